"""Importing this declares the compiled forms of SciPy's functions."""

from opsdialect._forms.scipy import linalg, odes, special, transforms  # noqa: F401
