"""Solvers, as programs in our own primitives. Each adds its op and its primitive to the dialects."""

from opsdialect._algorithms import retired, solve

__all__ = ["retired", "solve"]
