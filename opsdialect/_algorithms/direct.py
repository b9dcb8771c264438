"""Factors as values of a graph. Equal nodes are shared, so a solve and its derivatives factorise once.

Rows are first scaled by powers of two, which rounds nothing, so that a small pivot means a lost rank.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect.dialects.ops.cumulative import prod
from opsdialect.dialects.prim.arithmetic import abs_, convert, floor, maximum, minimum, sign, where
from opsdialect.dialects.prim.array import index_along, reduce, reshape, transpose
from opsdialect.dialects.prim.boundary import as_tensor, check, extent_value
from opsdialect.dialects.prim.elementary import exp2, log2, sqrt
from opsdialect.dialects.prim.factors import dense_factors, getrf, getrs, sparse_factors, sparse_slogdet, sparse_solve
from opsdialect.dialects.prim.indexing import gather
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Value

_FEWEST_ROWS_TO_FIND_AGAIN = 64
"""A smaller dense matrix is factorised sooner than Python is called."""


class SparseFactorisation(NamedTuple):
    is_finite: Value
    is_regular: Value
    factors: Value

    def solve(self, b: Value, *, adjoint: bool) -> tuple[Value, Value | None]:
        """For a vector or the columns of a matrix. If the solution is checked, it also gives whether that passed."""
        x, is_accurate = sparse_solve.apply([self.factors, b], {"adjoint": adjoint})
        return x, is_accurate

    def slogdet(self) -> tuple[Value, ...]:
        return sparse_slogdet.apply([self.factors], {})


class DenseFactorisation(NamedTuple):
    is_finite: Value
    is_regular: Value
    columns: Value
    pivots: Value
    scales: Value

    def solve(self, b: Value, *, adjoint: bool) -> tuple[Value, Value | None]:
        rows = transpose(b, (1, 0)) if b.rank == 2 else reshape(b, shape=(1, *b.shape))
        check(extent_value(rows.shape[0]) < 2**31, OverflowError, "LAPACK takes fewer than 2**31 right-hand sides")
        rows = reshape(rows, shape=(rows.shape[0], *self.scales.shape))
        solutions = getrs(rows if adjoint else rows * self.scales, self.columns, self.pivots, adjoint=adjoint)
        return reshape(transpose(solutions * self.scales if adjoint else solutions, (1, 0)), shape=b.shape), None

    def slogdet(self) -> tuple[Value, ...]:
        (size,) = self.scales.shape
        steps = index_along(0, (size,))
        diagonal = gather(reshape(self.columns, shape=(size * size,)), steps * (extent_value(size) + 1))
        turn = sign(prod(where(convert(self.pivots, dtype=INT64) == steps + 1, sign(diagonal), -sign(diagonal))))
        logarithm = reduce(log2(abs_(diagonal)) - log2(self.scales), combiner="sum", keep=()) * math.log(2)
        is_finite = as_tensor(self.is_finite)
        return where(is_finite, turn, np.nan), where(is_finite, logarithm, np.nan)


def factorise(values: Value, *pattern: Value) -> SparseFactorisation | DenseFactorisation:
    """That of a dense matrix, or of the values on a pattern."""
    if pattern:
        factors, is_finite, is_regular = sparse_factors.apply([values, *pattern], {})
        return SparseFactorisation(is_finite, is_regular, factors)
    if not isinstance(size := values.shape[0], int) or size >= _FEWEST_ROWS_TO_FIND_AGAIN:
        return DenseFactorisation(*dense_factors.apply([values], {})[1:])
    scales = _row_scales(values)
    columns, pivots, status = getrf.apply([transpose(values, (1, 0)) * scales], {})
    is_regular = (status == 0) & _has_large_pivots(columns)
    return DenseFactorisation(_all(values - values == 0), is_regular, columns, pivots, scales)


def checked_factors(values: Value, *pattern: Value) -> SparseFactorisation | DenseFactorisation:
    factors = factorise(values, *pattern)
    check(factors.is_finite, LinAlgError, "the matrix has an infinite or NaN element")
    check(factors.is_regular, LinAlgError, f"the matrix is singular to the precision of {values.dtype}")
    return factors


def check_accuracy(is_accurate: Value, result: Value) -> None:
    message = f"the matrix is singular, or too unstable for an accurate result in {result.dtype}"
    check(is_accurate, LinAlgError, message)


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
