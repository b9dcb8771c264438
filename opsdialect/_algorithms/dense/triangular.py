"""Triangular solves and products, and the Cholesky factorisation."""

from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense import stacks
from opsdialect._algorithms.dense.linear_maps import OnColumns, fits_lanes, on_columns
from opsdialect._algorithms.dense.stacks import OnStacks, adjoint, all_of, columns, flipped, rows, times, triangle
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.prim import lapack
from opsdialect.dialects.prim.arithmetic import conj, convert, real, scale, where
from opsdialect.dialects.prim.array import full
from opsdialect.dialects.prim.boundary import check, constant
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.small_matrices import is_small, small_cholesky, small_triangular_solve
from opsdialect.ir.graph import Node, Spec, Value, current_graph
from opsdialect.ir.primitive import Autodiff, Effect, Tangents


class Triangular(OnColumns):
    """`b` times a triangle of `a`, or if it `divides`, times that one's inverse. A `unit` diagonal is all ones."""

    effect = Effect.NONE

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        (a, b), (da, db), params = node.operands, tangents, node.params
        if da is not None:
            da = triangle(da, params["lower"], strict=params["unit"])
            da = times(adjoint(da) if params["adjoint"] else da, node.result if params["divides"] else b)
        if not params["divides"]:
            return total([da, None if db is None else node.reapply(a, db)])
        change = total([db, None if da is None else -da])
        return None if change is None else node.reapply(a, change)

    def expand(self, a: Value, b: Value, *, divides: bool, **options: bool) -> Sequence[Value]:
        if divides and fits_lanes(a, b):
            return [small_triangular_solve(a, b, **options)]
        if not divides and is_small(a):
            a = where(rows(a.shape) == columns(a.shape), 1 if options["unit"] else a, triangle(a, options["lower"]))
            return [times(adjoint(a) if options["adjoint"] else a, b)]
        stacks.lapack_lengths(b.shape[-1])
        routine = lapack.trsm if divides else lapack.trmm
        return [routine(b, a, full((*a.shape[:-2], 1, 1), 1, a.dtype), **options)]


_triangular = Triangular()


def divided(a: Value, b: Value, lower: bool, adjoint: bool = False, unit: bool = False) -> Value:
    return _triangular(a, b, divides=True, lower=lower, adjoint=adjoint, unit=unit)


def divided_on_the_right(b: Value, a: Value, lower: bool, is_adjoint: bool = False) -> Value:
    return adjoint(divided(a, adjoint(b), lower, not is_adjoint))


class Cholesky(OnStacks):
    """The lower factor of the Hermitian matrix that the lower triangle stands for."""

    def infer(self, a: Value, *, where: str) -> Spec:
        lapack.expect_matrices(a, square=True)
        return a.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        factor, (change,) = node.result, tangents
        assert change is not None
        inner = divided(factor, adjoint(divided(factor, stacks.hermitian(change), lower=True)), lower=True)
        half = convert(scale(real(inner), constant(0.5, real(inner).dtype)), dtype=inner.dtype)
        inner = where(rows(inner.shape) == columns(inner.shape), half, triangle(inner, lower=True))
        return _triangular(factor, inner, divides=False, lower=True, adjoint=False, unit=False)

    def expand(self, a: Value, **params: Any) -> Sequence[Value]:
        factor, status = (small_cholesky if is_small(a) else lapack.potrf).apply([a], {})
        with current_graph().at(params["where"]):
            check(all_of(status == 0), LinAlgError, "the matrix is not positive definite")
        return [factor if is_small(a) else triangle(factor, lower=True)]


_cholesky = Cholesky()


@op("linalg")
def cholesky(a: Value, /, *, upper: bool = False) -> Value:
    """The lower triangular `L` with `L @ L.conj().T == a`, or the `upper` one. It reads that triangle of `a`."""
    x = stacks.matrices(a, square=True)
    (factor,) = _cholesky.here(flipped(x) if upper else x)
    return stacks.as_given(a.dtype, flipped(factor) if upper else factor)[0]


@op(None)
def solve_triangular(a: Value, b: Value, /, lower: bool = False, trans: str = "N", unit: bool = False) -> Value:
    """The `x` with `a @ x == b`, from one triangle of `a`. `trans` is as in `solve`; a `unit` diagonal is unread."""
    if trans not in ("N", "T", "H"):
        raise ValueError(f'trans is "N", "T" or "H", not {trans!r}')

    def solve(a: Value, b: Value) -> Value:
        if not unit:
            check(all_of(stacks.diagonal(a) != 0), LinAlgError, "the matrix is singular: it has a zero on its diagonal")
        x = divided(a, conj(b) if trans == "T" else b, bool(lower), trans != "N", bool(unit))
        return conj(x) if trans == "T" else x

    return on_columns(a, b, solve)
