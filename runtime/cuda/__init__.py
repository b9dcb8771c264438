"""The GPU: its driver, its memory, and programs that run there."""
