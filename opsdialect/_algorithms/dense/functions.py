"""Functions of a matrix. They avoid eigenvectors, whose derivatives fail at a repeated value."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense import stacks
from opsdialect._algorithms.dense.inverses import dense_solve
from opsdialect._algorithms.dense.linear_maps import OnColumns
from opsdialect._algorithms.dense.spectra import svd
from opsdialect._algorithms.dense.stacks import OnStacks, adjoint, by_row, flipped, fold, times
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim.arithmetic import abs_, convert, floor, maximum, minimum, where
from opsdialect.dialects.prim.array import broadcast_to, reshape
from opsdialect.dialects.prim.boundary import as_scalar, check, same_extent
from opsdialect.dialects.prim.elementary import exp, exp2, log2
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.lapack import expect_matrices
from opsdialect.dialects.prim.markers import stop_gradient
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT64
from opsdialect.ir.families import HostCall
from opsdialect.ir.graph import Node, Size, Spec, Value, current_graph, expect, may_equal, scalar, tensor
from opsdialect.ir.primitive import Autodiff, Tangents, all_members_at_once, no_derivative

_DEGREE, _REACH = 13, 4.25
"""Of Pade's approximant, and the norm up to which it and its derivative are exact in double precision."""
_PADE = [math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)]
_FIRST_ERROR = math.factorial(_DEGREE) ** 2 / math.factorial(2 * _DEGREE) / math.factorial(2 * _DEGREE + 1)


class Pinv(OnStacks):
    """Singular values up to `cutoff` times the largest count as zero. The derivative is Golub and Pereyra's."""

    def infer(self, a: Value, cutoff: Value, *, where: str) -> Spec:
        expect_matrices(a)
        expect(cutoff.dtype == dtypes.real_part(a.dtype) and may_equal(cutoff.shape, a.shape[:-2]), "a cutoff for each")
        return flipped(a).spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        if (change := tangents[0]) is None:
            return None
        a, p, is_tall = node.operands[0], node.result, _is_tall(node.operands[0])
        if not is_tall:  # so that no product is larger than the matrix
            a, p, change = adjoint(a), adjoint(p), adjoint(change)
        across, back = times(times(p, adjoint(p)), adjoint(change)), times(adjoint(change), adjoint(p))
        moved = across + times(back - times(p, change) - times(across, a) - times(times(p, a), back), p)
        return moved if is_tall else adjoint(moved)

    def expand(self, a: Value, cutoff: Value, **params: Any) -> Sequence[Value]:
        v, inverses, uh = _factors_of_pinv(a, cutoff, params["where"])
        return [times(v, uh * by_row(inverses, uh.shape))]


class LeastSquares(OnColumns):
    """`pinv(a) @ b`, or the same with the `adjoint` of `a`.

    The factors are applied one by one. Their product would leave a residual of epsilon times the condition number.
    """

    def infer(self, a: Value, b: Value, *cutoff: Value, **params: Any) -> Spec:
        expect_matrices(a, b)
        shape = flipped(a).shape if params["adjoint"] else a.shape
        expect(may_equal(shape[:-1], b.shape[:-1]), "right-hand sides with the matrix's rows")
        return tensor(b.dtype, (*b.shape[:-2], shape[-1], b.shape[-1]))

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        (a, b, cutoff), (da, db, _), x = node.operands, tangents, node.result
        if da is None:
            return None if db is None else node.reapply(a, db, cutoff)

        def back(y: Value) -> Value:
            return self.transpose(node, y, 1)

        matrix, da = (adjoint(a), adjoint(da)) if node.params["adjoint"] else (a, da)
        turned = times(adjoint(da), back(x))
        moved = back(times(adjoint(da), b - times(matrix, x))) - times(da, x) - times(matrix, turned)
        return turned + node.reapply(a, moved if db is None else moved + db, cutoff)

    def expand(self, a: Value, b: Value, cutoff: Value, **params: Any) -> Sequence[Value]:
        left, inverses, right = _factors_of_pinv(a, cutoff, params["where"])
        left, right = (adjoint(right), adjoint(left)) if params["adjoint"] else (left, right)
        parts = times(right, b)
        return [times(left, parts * by_row(inverses, parts.shape))]


def _factors_of_pinv(a: Value, cutoff: Value, position: str) -> tuple[Value, Value, Value]:
    with current_graph().at(position):
        u, values, vh = svd(a, full_matrices=False)
    is_kept = values > by_row(cutoff * fold(values, "max"), values.shape)
    return adjoint(vh), where(is_kept, 1 / values, 0), adjoint(u)


def _is_tall(a: Value) -> bool:
    m, n = a.shape[-2:]
    return not (isinstance(m, int) and isinstance(n, int)) or m >= n


class _BySchur(HostCall):
    """SciPy's routine on each of a stack, and whether all went well."""

    jvp = no_derivative

    def infer(self, a: Value, *others: Value) -> list[Spec]:
        expect_matrices(a, *others, square=True)
        return [a.spec, scalar(BOOL)]


class Sylvester(OnColumns):
    """The `x` with `a @ x + x @ a == b`, or the same with the `adjoint` of `a`."""

    batch = all_members_at_once

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        (da, db), x = tangents, node.result
        da = adjoint(da) if da is not None and node.params["adjoint"] else da
        change = total([db, None if da is None else -(times(da, x) + times(x, da))])
        return None if change is None else node.reapply(node.operands[0], change)

    def expand(self, a: Value, b: Value, **params: Any) -> Sequence[Value]:
        x, is_solved = _schur_sylvester.apply([adjoint(a) if params["adjoint"] else a, b], {})
        with current_graph().at(params["where"]):
            check(is_solved, LinAlgError, "the square root of a singular matrix has no derivative")
        return [x]


class Sqrtm(OnStacks):
    def infer(self, a: Value, *, where: str) -> Spec:
        expect_matrices(a, square=True)
        return a.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        return _sylvester(node.result, tangents[0], adjoint=False, **node.params)

    def expand(self, a: Value, *, where: str) -> Sequence[Value]:
        root, keeps_dtype = _schur_root.apply([a], {})
        with current_graph().at(where):
            check(
                keeps_dtype, ValueError, "the square root of this real matrix is complex; convert it with .astype first"
            )
        return [root]


_pinv, _least_squares, _sylvester, _sqrtm = Pinv(), LeastSquares(), Sylvester(), Sqrtm()
_schur_root, _schur_sylvester = _BySchur("schur_root"), _BySchur("schur_sylvester")


@op(None)
def pinv(a: Value, cutoff: Value, /) -> Value:
    """The pseudo-inverse. Singular values up to `cutoff` times the largest count as zero."""
    x = stacks.matrices(a)
    cutoffs = broadcast_to(cast(dense(cutoff), dtypes.real_part(x.dtype)), x.shape[:-2])
    return stacks.as_given(a.dtype, *_pinv.here(x, cutoffs))[0]


@op(None)
def least_squares(a: Value, b: Value, cutoff: Value, /) -> Value:
    """`pinv(a, cutoff) @ b` for two matrices, with a residual as small as rounding allows."""
    if (a.rank, b.rank) != (2, 2) or not may_equal(a.shape[:1], b.shape[:1]):
        raise LinAlgError("expected two matrices with as many rows")
    dtype, rows = stacks.floating_dtype(result_dtype(a, b)), same_extent(a.shape[0], b.shape[0])
    a, b = (reshape(stacks.matrices(x, dtype=dtype), shape=(rows, x.shape[1])) for x in (a, b))
    cutoff = broadcast_to(cast(dense(cutoff), dtypes.real_part(a.dtype)), ())
    return stacks.as_given(dtype, *_least_squares.here(a, b, cutoff, adjoint=False))[0]


@op(None)
def sqrtm(a: Value, /) -> Value:
    """The principal square root of a matrix."""
    return stacks.as_given(a.dtype, *_sqrtm.here(stacks.matrices(a, square=True)))[0]


def _norm(a: Value) -> Value:
    return maximum(fold(fold(abs_(a), "sum"), "max"), 0)


def _is_triangular(a: Value) -> Value:
    lower, upper = (fold(stacks.triangle(a, side, strict=True) == 0, "min", 2) for side in (False, True))
    return lower | upper


def _halvings(a: Value) -> Value:
    """After Al-Mohy and Higham: the norms of powers say how many are enough, unless the terms would then cancel."""
    limits = np.finfo(a.dtype)
    enough = -floor(-log2(_norm(a) / _REACH))
    enough = where((enough > 0) & (enough < math.inf), enough, 0)
    small = a * by_row(exp2(-enough), a.shape)
    second = times(small, small)
    fourth = times(second, second)
    spare = math.log2(_REACH) - maximum(log2(_norm(fourth)) / 4, log2(_norm(times(fourth, second))) / 6)

    def step(_: Value, sums: Value, logarithm: Value) -> list[Value]:
        sums = fold(abs_(small) * stacks.by_column(sums, a.shape), "sum")
        largest = maximum(fold(sums, "max"), float(limits.tiny))
        return [sums / by_row(largest, sums.shape), logarithm + log2(largest)]

    ones = broadcast_to(by_row(enough * 0 + 1, a.shape[:-1]), a.shape[:-1])
    error = scan(step, [ones, enough * 0], [], 2 * _DEGREE + 1)[1] - log2(_norm(small)) + math.log2(_FIRST_ERROR)
    spare = floor(minimum(minimum(spare, (math.log2(limits.eps / 2) - error) / (2 * _DEGREE)), limits.maxexp // 8))
    return where(spare > 0, maximum(enough - spare, 0), enough)


@op(None)
def expm(a: Value, /) -> Value:
    """The exponential of a matrix, by Pade's approximant and squaring."""
    x = stacks.matrices(a, square=True)
    halvings = _halvings(stop_gradient(x))
    x = x * by_row(exp2(-halvings), x.shape)
    second = times(x, x)
    fourth = times(second, second)
    powers = [stacks.identity(x.shape, x.dtype), second, fourth, times(fourth, second)]

    def series(weights: Sequence[float]) -> Value:
        low, high = (total([p * w for p, w in zip(*pair)]) for pair in ((powers, weights), (powers[1:], weights[4:])))
        assert low is not None and high is not None
        return low + times(powers[3], high)

    even, odd = series(_PADE[::2]), times(x, series(_PADE[1::2]))

    exponents, is_triangular = stacks.diagonal(x), _is_triangular(x)

    def square(step: Value, power: Value) -> list[Value]:
        """A slow rate beside a fast one is halved until it rounds away. On a triangle's diagonal it is restored."""
        squared = times(power, power)
        error = exp(exponents * exp2(convert(step + 1, dtype=halvings.dtype))) - stacks.diagonal(squared)
        error = stop_gradient(where(by_row(is_triangular, error.shape) & (error - error == 0), error, 0))
        squared = squared + by_row(error, x.shape) * powers[0]
        return [where(by_row(convert(halvings, dtype=INT64) > step, x.shape), squared, power)]

    most = as_scalar(convert(maximum(fold(halvings, "max", halvings.rank), 0), dtype=INT64))
    return stacks.as_given(
        a.dtype, *scan(square, [dense_solve(even - odd, even + odd, allows_nan=True)], [], Size(most))
    )[0]
