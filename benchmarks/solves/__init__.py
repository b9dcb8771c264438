"""Direct sparse solves, beside SciPy and the specialised libraries."""
