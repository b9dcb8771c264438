"""Importing this declares the compiled forms of SciPy's functions."""

from opsdialect._forms.scipy import eigen, iterative, linalg, operators, special, transforms  # noqa: F401
