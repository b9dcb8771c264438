"""Solvers, as programs in our own primitives. Each adds its op and its primitive to the dialects."""

from opsdialect._algorithms import determinants, retired, roots, solve
from opsdialect._algorithms.dense import functions, orthogonal
from opsdialect._algorithms.eigen import problems
from opsdialect._algorithms.ode import initial_values

__all__ = ["determinants", "functions", "initial_values", "orthogonal", "problems", "retired", "roots", "solve"]
