"""A few eigenvalues or singular values of a large problem, and their implicit derivatives."""
