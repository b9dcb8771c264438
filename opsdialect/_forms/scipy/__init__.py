"""Importing this declares the compiled forms of SciPy's functions."""

from opsdialect._forms.scipy import iterative, linalg, operators, roots, special, transforms  # noqa: F401
