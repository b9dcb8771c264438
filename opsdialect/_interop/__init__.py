"""Other libraries' ways in: NumPy's functions, PyTorch, and the names that pickles hold."""
