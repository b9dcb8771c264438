"""What formulas on stacks of matrices are written with."""

from typing import Any

from numpy.linalg import LinAlgError

from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.products import matmul
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim import arithmetic
from opsdialect.dialects.prim.arithmetic import conj, convert, where
from opsdialect.dialects.prim.array import broadcast, index_along, reduce, reshape, transpose
from opsdialect.dialects.prim.boundary import as_tensor, check, extent_value, same_extent
from opsdialect.dialects.prim.windows import pad, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, DType
from opsdialect.ir.graph import Extent, Node, Shape, Value, as_extent, current_graph, may_equal
from opsdialect.ir.primitive import Effect, Indexing, Lowering, Primitive, Sparsity, all_members_at_once


class OnStacks(Primitive):
    """Its parameter `where` is the user's position, which its checks name."""

    indexing, lowering, effect = Indexing.WHOLE, Lowering.EXPANDED, Effect.MAY_FAIL
    is_algorithm = True
    batch = all_members_at_once

    def dependence(self, node: Node, sparsity: Sparsity) -> None:
        sparsity.mixed(node, range(node.operands[0].rank - 2))

    def here(self, *operands: Value, **params: Any) -> tuple[Value, ...]:
        return self.apply(operands, {**params, "where": current_graph().position})


def matrices(a: Value, square: bool = False, dtype: DType | None = None) -> Value:
    """`a` in the dtype that it is computed in."""
    if a.rank < 2 or (square and not may_equal(a.shape[-1:], a.shape[-2:-1])):
        raise LinAlgError(f"expected a {'square ' * square}matrix, or a stack of them")
    a = cast(dense(a), dtypes.computed_as(dtype or floating_dtype(a.dtype)))
    return reshape(a, shape=(*a.shape[:-2], *[same_extent(*a.shape[-2:])] * 2)) if square else a


def floating_dtype(dtype: DType) -> DType:
    return dtype if dtypes.is_inexact(dtype) else FLOAT64


def as_given(dtype: DType, *results: Value) -> tuple[Value, ...]:
    """The results of a 16-bit operand are rounded to its dtype."""
    wide = dtypes.computed_as(dtype)
    return tuple(convert(x, dtype=dtype) if x.dtype == wide != dtype else x for x in results)


def flipped(x: Value) -> Value:
    return transpose(x, (*range(x.rank - 2), x.rank - 1, x.rank - 2))


def adjoint(x: Value) -> Value:
    return conj(flipped(x))


def times(*factors: Value) -> Value:
    """The matrix product, from the right."""
    product: Value = matmul(factors[0], times(*factors[1:])) if factors[1:] else factors[0]
    return product


def rows(shape: Shape) -> Value:
    return index_along(len(shape) - 2, shape)


def columns(shape: Shape) -> Value:
    return index_along(len(shape) - 1, shape)


def by_row(vectors: Value, shape: Shape) -> Value:
    """Matrices with each element of the vectors all along its row."""
    return broadcast(vectors, axes=tuple(range(vectors.rank)), shape=shape)


def by_column(vectors: Value, shape: Shape) -> Value:
    return broadcast(vectors, axes=(*range(vectors.rank - 1), vectors.rank), shape=shape)


def identity(shape: Shape, dtype: DType) -> Value:
    return convert(rows(shape) == columns(shape), dtype=dtype)


def triangle(x: Value, lower: bool, strict: bool = False) -> Value:
    offsets = (rows(x.shape) - columns(x.shape)) * (1 if lower else -1)
    return where(offsets >= int(strict), x, 0)


def hermitian(x: Value) -> Value:
    """The matrices that the lower triangles stand for."""
    below, on_diagonal = triangle(x, lower=True, strict=True), convert(arithmetic.real(x), dtype=x.dtype)
    return where(rows(x.shape) == columns(x.shape), on_diagonal, below + adjoint(below))


def diagonal(x: Value) -> Value:
    """Of square matrices."""
    stack, size = x.shape[:-2], x.shape[-1]
    if not isinstance(size, int):
        return fold(where(rows(x.shape) == columns(x.shape), x, 0), "sum")
    flat = reshape(x, shape=(*stack, size * size))
    return slice_(flat, starts=(0,) * flat.rank, steps=(*[1] * len(stack), size + 1), shape=(*stack, size))


def corner(x: Value, *extents: Extent) -> Value:
    """The first so many along the last axes."""
    return slice_(x, starts=(0,) * x.rank, steps=(1,) * x.rank, shape=(*x.shape[: -len(extents)], *extents))


def fold(x: Value, combiner: str, axes: int = 1) -> Value:
    """Over the last axes."""
    return reduce(x, combiner=combiner, keep=tuple(range(x.rank - axes)))


def all_of(x: Value) -> Value:
    return fold(x, "min", x.rank)


def is_finite(x: Value) -> Value:
    return all_of(x - x == 0)


def least(first: Extent, second: Extent) -> Extent:
    return as_extent(arithmetic.minimum(extent_value(first), extent_value(second)))


def lapack_lengths(*lengths: Extent) -> Shape:
    """None is 0, which LAPACK would take for a mistake."""
    for length in lengths:
        check(
            extent_value(length) < 2**31 - 1, OverflowError, "the matrix is too large for LAPACK's integers of 32 bits"
        )
    return tuple(length + 1 for length in lengths)


def room_for_blocks(m: Extent, n: Extent) -> Extent:
    """The workspace with which LAPACK goes by blocks, and not column by column."""
    block = least(least(m, n), 64)
    return block * (m + n + block + 1) * 2


def places(count: Extent) -> Value:
    return index_along(0, (count,))


def padded(x: Value, shape: Shape) -> Value:
    """With zeros after it."""
    return x if x.shape == shape else pad(x, starts=(0,) * x.rank, steps=(1,) * x.rank, shape=shape)


def or_identity(basis: Value, rank: Extent) -> Value:
    """LAPACK is not called for an empty matrix, of which any basis will do."""
    if isinstance(rank, int):
        return basis if rank else identity(basis.shape, basis.dtype)
    return where(as_tensor(extent_value(rank) > 0), basis, identity(basis.shape, basis.dtype))
