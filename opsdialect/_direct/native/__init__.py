"""The solver's native routines, written in the builder's statements. Each is compiled for a dtype on first use."""
