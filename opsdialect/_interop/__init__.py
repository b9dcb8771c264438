"""Other libraries' ways in: NumPy's functions, PyTorch, and stored pickles."""
