"""Importing this declares the compiled forms of SciPy's functions."""

from opsdialect._forms.scipy import iterative, linalg, odes, operators, special, transforms  # noqa: F401
