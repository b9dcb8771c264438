"""The QR factorisation."""

from collections.abc import Sequence

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense import stacks
from opsdialect._algorithms.dense.readings import read_along
from opsdialect._algorithms.dense.stacks import OnStacks, adjoint, columns, corner, flipped, rows, times, triangle
from opsdialect._algorithms.dense.triangular import divided_on_the_right
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.prim import lapack
from opsdialect.dialects.prim.arithmetic import abs_, convert, real, where
from opsdialect.dialects.prim.boundary import check, extent_value
from opsdialect.ir.graph import Node, Spec, Value, current_graph, tensor
from opsdialect.ir.primitive import Autodiff, Effect, Tangents


def _reflections(a: Value) -> tuple[Value, ...]:
    m, n = a.shape[-2:]
    lengths = stacks.lapack_lengths(m, n + stacks.room_for_blocks(n, n))[1:]
    return lapack.geqrf.apply([flipped(a)], {"shape": (stacks.least(m, n), *lengths)})[:2]


class Qr(OnStacks):
    """`Q` and `R`. If it is `complete`, `Q` is square."""

    effect = Effect.NONE

    def infer(self, a: Value, *, complete: bool, where: str) -> list[Spec]:
        lapack.expect_matrices(a)
        *stack, m, n = a.shape
        k = m if complete else stacks.least(m, n)
        return [tensor(a.dtype, (*stack, m, k)), tensor(a.dtype, (*stack, k, n))]

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        (a,), (change,), (m, n) = node.operands, tangents, node.operands[0].shape[-2:]
        assert change is not None
        k = stacks.least(m, n)
        q, r = corner(node.results[0], k), corner(node.results[1], k, n)
        with current_graph().at(node.params["where"]):
            sizes = abs_(corner(r, k))
            noise = float(np.finfo(a.dtype).eps) * stacks.fold(flipped(sizes), "max")
            check(
                stacks.all_of(~(stacks.diagonal(sizes) <= noise)),
                LinAlgError,
                "qr has no derivative where the rank is not full",
            )
            beyond = read_along(autodiff, node.results[0], -1) & (
                stacks.places(node.results[0].shape[-1]) >= extent_value(k)
            )
            check(
                stacks.all_of(~beyond),
                LinAlgError,
                'the further columns of a complete Q have no derivative; use mode="reduced"',
            )
        moved = divided_on_the_right(corner(change, k), corner(r, k), lower=False)
        inner = times(adjoint(q), moved)
        below, phases = triangle(inner, lower=True, strict=True), inner - convert(real(inner), dtype=inner.dtype)
        turn = where(rows(inner.shape) == columns(inner.shape), phases, below - adjoint(below))
        dq, dr = moved + times(q, turn - inner), triangle(times(adjoint(q), change) - times(turn, r), lower=False)
        return [stacks.padded(dq, node.results[0].shape), stacks.padded(dr, node.results[1].shape)]

    def expand(self, a: Value, *, complete: bool, **params: str) -> Sequence[Value]:
        (m, n), (packed, factors) = a.shape[-2:], _reflections(a)
        k = m if complete else stacks.least(m, n)
        start = stacks.padded(corner(packed, stacks.least(m, n), m), (*a.shape[:-2], k, m))
        q = lapack.orgqr(start, factors, shape=stacks.lapack_lengths(k + stacks.room_for_blocks(k, k)))
        return [stacks.or_identity(flipped(q), n), triangle(flipped(corner(packed, k)), lower=False)]


_qr = Qr()


@op(None)
def qr(a: Value, /, complete: bool = False) -> tuple[Value, ...]:
    """`Q` with orthonormal columns, and the upper triangular `R`. If it is `complete`, `Q` is square."""
    return stacks.as_given(a.dtype, *_qr.here(stacks.matrices(a), complete=bool(complete)))
