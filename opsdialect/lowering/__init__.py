"""From level to level, down to machine code."""
