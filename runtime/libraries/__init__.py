"""Other libraries' routines that compiled code calls."""
