"""Iterative solves, beside SciPy's GMRES and PyAMG."""
