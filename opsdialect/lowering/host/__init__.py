"""The host program, which allocates, plans, checks, calls and launches."""
