"""Fourier transforms of many lines at once, with a line in each lane of a vector."""
