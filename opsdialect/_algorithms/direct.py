"""Solves by LU factors. Equal nodes are shared, so a solve and its derivatives factorise once.

Rows are first scaled by powers of two, which rounds nothing, so that a small pivot means a lost rank.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from opsdialect.dialects.prim.arithmetic import abs_, convert, floor, maximum, minimum, where
from opsdialect.dialects.prim.array import index_along, reduce, reshape, transpose
from opsdialect.dialects.prim.boundary import as_tensor, check, extent_value
from opsdialect.dialects.prim.elementary import exp2, log2, sqrt
from opsdialect.dialects.prim.factors import getrf, getrs, sparse_lu, sparse_lu_solve
from opsdialect.ir.graph import Value


class Factorisation(NamedTuple):
    solve: Callable[..., Value]
    """`solve(b, adjoint=...)`, for a vector or the columns of a matrix."""
    is_finite: Value
    is_regular: Value


def factorise(values: Value, *pattern: Value) -> Factorisation:
    """That of a dense matrix, or of the values on a pattern."""
    if not pattern:
        return _factorise_dense(values)
    factors, is_finite, is_regular = sparse_lu.apply([values, *pattern], {})
    return Factorisation(partial(sparse_lu_solve, factors), is_finite, is_regular)


def _factorise_dense(a: Value) -> Factorisation:
    scales = _row_scales(a)
    columns, pivots, status = getrf.apply([transpose(a, (1, 0)) * scales], {})

    def solve(b: Value, *, adjoint: bool) -> Value:
        rows = transpose(b, (1, 0)) if b.rank == 2 else reshape(b, shape=(1, *b.shape))
        check(extent_value(rows.shape[0]) < 2**31, OverflowError, "LAPACK takes fewer than 2**31 right-hand sides")
        rows = reshape(rows, shape=(rows.shape[0], *scales.shape))
        solutions = getrs(rows if adjoint else rows * scales, columns, pivots, adjoint=adjoint)
        return transpose(solutions * scales if adjoint else solutions, (1, 0))

    return Factorisation(solve, _all(a - a == 0), (status == 0) & _has_large_pivots(columns))


def _all(x: Value) -> Value:
    return reduce(x, combiner="min", keep=())


def _row_scales(a: Value) -> Value:
    """For each row, the power of two that takes its largest element into [0.5, 1)."""
    largest, limits = reduce(abs_(a), combiner="max", keep=(0,)), np.finfo(a.dtype)
    guess = floor(log2(largest))
    exponent = where(exp2(guess) > largest, guess, guess + 1)  # the logarithm may have rounded up to a whole number
    return exp2(-where(largest > 0, minimum(maximum(exponent, limits.minexp), limits.maxexp - 2), 0))


def _has_large_pivots(columns: Value) -> Value:
    """Whether each pivot stands out from the rounding errors of its column of the upper factor."""
    sizes, (column, row) = abs_(columns), (index_along(axis, columns.shape) for axis in (0, 1))
    pivots, largest = (
        reduce(where(part, sizes, 0), combiner="max", keep=(0,)) for part in (row == column, row <= column)
    )
    count = convert(as_tensor(extent_value(columns.shape[0])), dtype=sizes.dtype)
    return _all(~(pivots <= sqrt(count) * float(np.finfo(sizes.dtype).eps) * largest))
