"""Rough costs of a front in cycles, from its pivots, their strips, its rest and that one's strips.

The formulas serve NumPy's arrays and the builder's scalars alike. They know nothing of the machine or of the threads,
so an analysis is the same everywhere.
"""

from typing import Any

from opsdialect._direct.tables import TILE

_FOR_A_FRONT, _FOR_A_STORED_VECTOR, _FOR_AN_UPDATED_VECTOR, _FOR_A_PRODUCT = 120.0, 12.0, 6.0, 0.6


def panel_vectors(pivots: Any, pivot_strips: Any, rest_strips: Any) -> Any:
    return pivot_strips * (pivot_strips - 1) * (TILE // 2) + (rest_strips + 1) * pivots


def update_vectors(rest_strips: Any) -> Any:
    return rest_strips * (rest_strips + 1) * (TILE // 2)


def to_factorise(pivots: Any, pivot_strips: Any, rest: Any, rest_strips: Any) -> Any:
    update = update_vectors(rest_strips)
    products = pivots * (update + pivots * (rest_strips / 2 + pivot_strips / 6))
    stored = panel_vectors(pivots, pivot_strips, rest_strips)
    return _FOR_A_FRONT + stored * _FOR_A_STORED_VECTOR + update * _FOR_AN_UPDATED_VECTOR + products * _FOR_A_PRODUCT


def to_solve(pivots: Any, pivot_strips: Any, rest: Any, rest_strips: Any) -> Any:
    return _FOR_A_FRONT / 4 + rest * 2 + panel_vectors(pivots, pivot_strips, rest_strips) * _FOR_A_STORED_VECTOR


def to_merge(*front: Any) -> Any:
    """What amalgamation lessens: a factorisation, and the sweeps of a solve and of its adjoint."""
    return to_factorise(*front) + 4 * to_solve(*front)
