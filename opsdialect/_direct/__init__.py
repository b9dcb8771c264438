"""Factorisations of sparse matrices, and the host calls through which compiled code reaches them."""
