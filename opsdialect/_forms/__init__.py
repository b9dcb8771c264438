"""The compiled forms of NumPy's and SciPy's functions, as compositions of ours. Each family has a file."""
