"""The coefficients of the explicit methods, which are read from SciPy's classes."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

EXPLICIT_METHODS = ("RK23", "RK45", "DOP853")


class Tableau(NamedTuple):
    """Each matrix has a column for every stage, those that only the dense output needs included."""

    stages: int
    """Those of a step. The last is at the step's result, and so is the next step's first."""
    nodes: NDArray[Any]
    weights: NDArray[Any]
    errors: NDArray[Any]
    """A row for each estimate."""
    error_order: int
    dense: NDArray[Any]
    """A row for each power of the time, which goes from -1 to 0. It gives the difference from the step's result."""


@functools.cache
def tableau_of(method: str) -> Tableau:
    import scipy.integrate

    given = getattr(scipy.integrate, method)
    stages, nodes = given.n_stages + 1, np.array([*given.C, 1, *getattr(given, "C_EXTRA", ())])

    def padded(rows: Any) -> NDArray[Any]:
        return np.array([np.pad(row, (0, len(nodes) - len(row))) for row in rows])

    weights, elapsed = padded([*given.A, given.B, *getattr(given, "A_EXTRA", ())]), Polynomial([1, 1])
    if method == "DOP853":  # Hermite's cubic, and four more terms
        whole, (first, last) = weights[stages - 1], np.eye(len(nodes))[[0, stages - 1]]
        errors, terms = [given.E5, given.E3], [whole, first - whole, 2 * whole - first - last, *given.D]
        basis = [elapsed ** (n // 2 + 1) * (1 - elapsed) ** ((n + 1) // 2) for n in range(len(terms))]
    else:
        errors, terms = [given.E], list(given.P.T)
        basis = [elapsed ** (n + 1) for n in range(len(terms))]
    dense = np.array([np.pad(p.coef, (0, len(terms) - p.degree())) for p in basis]).T @ np.array(terms)
    dense[0] = 0
    return Tableau(stages, nodes, weights, padded(errors), given.error_estimator_order, dense)
