"""LU factors of dense matrices, as values of a graph. Equal nodes are shared, so all their uses factorise once.

Rows are first scaled by powers of two, which rounds nothing, so that a small pivot means a lost rank.
"""

import math
from typing import NamedTuple

import numpy as np

from opsdialect._algorithms.dense import stacks
from opsdialect._algorithms.dense.linear_maps import fits_lanes
from opsdialect._algorithms.dense.stacks import all_of, by_column, columns, flipped, fold, rows
from opsdialect.dialects.ops.cumulative import prod
from opsdialect.dialects.prim.arithmetic import abs_, convert, floor, maximum, minimum, sign, where
from opsdialect.dialects.prim.array import index_along
from opsdialect.dialects.prim.boundary import as_tensor, extent_value
from opsdialect.dialects.prim.elementary import exp, exp2, log2, sqrt
from opsdialect.dialects.prim.factors import dense_factors
from opsdialect.dialects.prim.lapack import getrf, getrs
from opsdialect.dialects.prim.small_matrices import Status, is_small, small_lu, small_lu_solve
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Value

_FEWEST_ROWS_TO_FIND_AGAIN = 64
"""A smaller matrix is factorised sooner than Python is called."""


class DenseFactorisation(NamedTuple):
    is_finite: Value
    is_regular: Value
    """These two are of the whole stack."""
    columns: Value
    pivots: Value
    scales: Value

    def solve(self, b: Value, *, adjoint: bool) -> Value:
        if fits_lanes(self.columns, b):
            return small_lu_solve(self.columns, self.pivots, self.scales, b, adjoint=adjoint)
        stacks.lapack_lengths(b.shape[-1])
        given, scales = flipped(b), by_column(self.scales, flipped(b).shape)
        solutions = getrs(given if adjoint else given * scales, self.columns, self.pivots, adjoint=adjoint)
        return flipped(solutions * scales if adjoint else solutions)

    def _signed_pivots(self) -> Value:
        steps, pivots = index_along(self.pivots.rank - 1, self.pivots.shape), stacks.diagonal(self.columns)
        return where(convert(self.pivots, dtype=INT64) == steps + 1, pivots, -pivots)

    def slogdet(self) -> tuple[Value, ...]:
        pivots = self._signed_pivots()
        return sign(prod(sign(pivots), axis=-1)), fold(log2(abs_(pivots)) - log2(self.scales), "sum") * math.log(2)

    def determinant(self) -> Value:
        """The plain product is more accurate, but only a few scaled pivots are sure to stay in range."""
        if not is_small(self.columns):
            turn, logarithm = self.slogdet()
            return turn * exp(logarithm)
        power = fold(log2(self.scales), "sum")
        half = floor(power / 2)
        product: Value = prod(self._signed_pivots(), axis=-1)
        return where(product == 0, 0, product * exp2(-half) * exp2(half - power))

    def without_zero_pivots(self) -> "DenseFactorisation":
        """Those of a matrix that differs by a rounding error."""
        is_zero = (rows(self.columns.shape) == columns(self.columns.shape)) & (self.columns == 0)
        return self._replace(columns=where(is_zero, float(np.finfo(self.columns.dtype).eps), self.columns))


def dense_factorisation(a: Value) -> DenseFactorisation:
    if is_small(a):
        *factors, status = small_lu.apply([a], {"scaled": True})
        worst = fold(status, "max", status.rank)
        return DenseFactorisation(worst != int(Status.NOT_FINITE), all_of(status != int(Status.SINGULAR)), *factors)
    if a.rank == 2 and (not isinstance(size := a.shape[0], int) or size >= _FEWEST_ROWS_TO_FIND_AGAIN):
        return DenseFactorisation(*dense_factors.apply([a], {})[1:])
    scales = _row_scales(a)
    factors_, pivots, status = getrf.apply([flipped(a) * by_column(scales, a.shape)], {})
    return DenseFactorisation(
        stacks.is_finite(a), all_of(status == 0) & _has_large_pivots(factors_), factors_, pivots, scales
    )


def _row_scales(a: Value) -> Value:
    """For each row, the power of two that takes its largest element into [0.5, 1)."""
    largest, limits = fold(abs_(a), "max"), np.finfo(a.dtype)
    guess = floor(log2(largest))
    exponent = where(exp2(guess) > largest, guess, guess + 1)  # the logarithm may have rounded up to a whole number
    return exp2(-where(largest > 0, minimum(maximum(exponent, limits.minexp), limits.maxexp - 2), 0))


def _has_large_pivots(factors: Value) -> Value:
    """Whether each pivot stands out from the rounding errors of its column of the upper factor."""
    sizes = abs_(factors)
    count = convert(as_tensor(extent_value(factors.shape[-1])), dtype=sizes.dtype)
    noise = sqrt(count) * float(np.finfo(sizes.dtype).eps) * fold(stacks.triangle(sizes, lower=True), "max")
    return all_of(~(stacks.diagonal(sizes) <= noise))
