"""Solvers, as programs in our own primitives. Each adds its op and its primitive to the dialects."""

from opsdialect._algorithms import determinants, retired, solve

__all__ = ["determinants", "retired", "solve"]
