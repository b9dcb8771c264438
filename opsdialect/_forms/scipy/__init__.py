"""Importing this declares the compiled forms of SciPy's functions."""

from opsdialect._forms.scipy import linalg, multivariate, quadrature, special, stats, transforms  # noqa: F401
