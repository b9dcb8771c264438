"""Solvers, as programs in our own primitives. Each adds its op and its primitive to the dialects."""

from opsdialect._algorithms import determinants, retired, solve
from opsdialect._algorithms.dense import functions, orthogonal
from opsdialect._algorithms.eigen import problems

__all__ = ["determinants", "functions", "orthogonal", "problems", "retired", "solve"]
