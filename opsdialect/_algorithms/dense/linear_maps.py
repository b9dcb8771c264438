"""What solves and triangular products have in common: they are linear in `b`, and act on its columns."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

from opsdialect._algorithms.dense.stacks import OnStacks, floating_dtype, matrices
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim.arithmetic import complex_, convert, imag, real
from opsdialect.dialects.prim.array import broadcast_shapes, broadcast_to, reshape, size_of, transpose
from opsdialect.dialects.prim.boundary import same_extent
from opsdialect.dialects.prim.lapack import expect_matrices
from opsdialect.dialects.prim.small_matrices import is_small
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Node, Spec, Value, expect, may_equal
from opsdialect.ir.primitive import Batch

_MOST_COLUMNS_IN_A_LANE = 256


class OnColumns(OnStacks, abc.ABC):
    """A map that `a` stands for, or its `adjoint`, applied to `b`."""

    def infer(self, a: Value, b: Value, **params: Any) -> Spec:
        expect_matrices(a, b, square=True)
        expect(may_equal(a.shape[:-1], b.shape[:-1]), "right-hand sides with the matrix's rows")
        return b.spec

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        a, _, *options = node.operands
        return self(a, cotangent, *options, **{**node.params, "adjoint": not node.params["adjoint"]})

    def batch(self, node: Node, batch: Batch) -> Sequence[Value]:
        a, b, *options = node.operands
        if any(map(batch.varies, (a, *options))):
            return [node.reapply(*map(batch.of, node.operands))]
        return [_as_more_columns(lambda wide: node.reapply(a, wide, *options), batch.of(b), 1)]


def fits_lanes(a: Value, b: Value) -> bool:
    """Many columns of one small matrix would take one lane of one thread."""
    count = b.shape[-1]
    return is_small(a) and (a.rank > 2 or (isinstance(count, int) and count <= _MOST_COLUMNS_IN_A_LANE))


def _as_more_columns(solve: Callable[[Value], Value], b: Value, count: int) -> Value:
    """The first axes of `b`, which the matrix lacks, share its factors."""
    order = [*range(count, b.rank - 1), *range(count), b.rank - 1]
    moved, kept = transpose(b, order), b.rank - count - 1
    wide = solve(reshape(moved, shape=(*moved.shape[:kept], size_of(moved.shape[kept:]))))
    parted = reshape(wide, shape=(*wide.shape[:kept], *moved.shape[kept:]))
    return transpose(parted, [order.index(axis) for axis in range(b.rank)])


def on_columns(a: Value, b: Value, solve: Callable[[Value, Value], Value]) -> Value:
    """`solve` with NumPy's promotion and broadcasting. `b` is one vector, or a stack of matrices."""
    result = floating_dtype(result_dtype(a, b))
    dtype, is_vector = dtypes.computed_as(result), b.rank == 1
    a = matrices(a, square=True, dtype=dtype if dtypes.is_complex(a.dtype) else dtypes.real_part(dtype))
    b = reshape(dense(b), shape=(*b.shape, 1)) if is_vector else dense(b)
    if b.rank < 2 or not may_equal(a.shape[-1:], b.shape[-2:-1]):
        raise ValueError("expected a square matrix, and a vector or matrix with as many rows")
    stack, size = broadcast_shapes(a.shape[:-2], b.shape[:-2]), same_extent(a.shape[-1], b.shape[-2])
    b = broadcast_to(cast(reshape(b, shape=(*b.shape[:-2], size, b.shape[-1])), dtype), (*stack, size, b.shape[-1]))
    extra = b.rank - a.rank
    a = broadcast_to(reshape(a, shape=(*a.shape[:-2], size, size)), (*stack[extra:], size, size))

    def solved(part: Value) -> Value:
        return _as_more_columns(lambda wide: solve(a, wide), part, extra)

    x = solved(b) if a.dtype == dtype else complex_(solved(real(b)), solved(imag(b)))  # real factors serve both parts
    return convert(reshape(x, shape=x.shape[:-1]) if is_vector else x, dtype=result)
