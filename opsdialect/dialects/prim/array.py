"""The primitives that change shapes: broadcast and its transpose reduce, reshape, and iota."""

import math
from collections.abc import Callable, Iterable, Sequence

from opsdialect.dialects.prim.boundary import constant, same_extent
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType, Number
from opsdialect.ir.graph import (
    MAX_RANK,
    PRIMITIVES,
    Extent,
    Node,
    Shape,
    Size,
    Spec,
    Tangents,
    Value,
    expect,
    expect_tensor,
    may_equal,
    primitive,
    tensor,
)

COMBINERS = {"sum": "iufc", "merge": "iufc", "max": "biuf", "min": "biuf"}
"""How a fold combines elements, and the kinds of dtype it takes. A merge is a sum that starts from -0.0."""


def size_of(shape: Iterable[Extent]) -> Extent:
    return math.prod(shape)


def expect_shape(shape: Shape) -> None:
    if len(shape) > MAX_RANK:
        raise ValueError(f"the rank is limited to {MAX_RANK}")
    if not all(isinstance(extent, Size) or (type(extent) is int and extent >= 0) for extent in shape):
        raise ValueError(f"{shape} is not a shape")
    if any(isinstance(extent, int) and extent >= 2**63 for extent in shape):
        raise OverflowError(f"an extent must be below 2**63, and the shape would be {shape}")


def _expect_axes(axes: Sequence[int], rank: int) -> None:
    expect(len(set(axes)) == len(axes) and all(axis in range(rank) for axis in axes), "distinct axes in range")


def expect_combiner(combiner: str, dtype: DType) -> None:
    expect(dtypes.kind(dtype) in COMBINERS.get(combiner, ""), f"a combiner that takes {dtype}")


def fold_widely(fold: Callable[[Value], Value], x: Value) -> Value | None:
    """`fold(x)` by way of float32 if `x` is narrower, and otherwise None."""
    convert, wide = PRIMITIVES["convert"], dtypes.computed_as(x.dtype)
    return None if wide == x.dtype else convert(fold(convert(x, dtype=wide)), dtype=x.dtype)


@primitive
def iota(*, shape: Shape) -> Spec:
    """0, 1, 2, ..."""
    expect(len(shape) == 1, "one extent")
    expect_shape(shape)
    return tensor(dtypes.INT64, shape)


@primitive
def broadcast(x: Value, *, axes: tuple[int, ...], shape: Shape) -> Spec:
    """Axis `a` of `x` becomes axis `axes[a]`, and `x` repeats along the others.

    With no others it is a transpose, or just gives equal run-time extents other names.
    """
    expect_tensor(x)
    expect_shape(shape)
    _expect_axes(axes, len(shape))
    expect(may_equal(x.shape, tuple(shape[axis] for axis in axes)), "the operand's extents on the given axes")
    return tensor(x.dtype, shape)


@broadcast.simplifies
def _(x: Value, *, axes: tuple[int, ...], shape: Shape) -> Value | None:
    if axes == tuple(range(len(shape))) and shape == x.shape:
        return x
    if inner := x.made_by(broadcast):
        return broadcast(inner.operands[0], axes=tuple(axes[axis] for axis in inner.params["axes"]), shape=shape)
    return None


@broadcast.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    return reduce(cotangent, combiner="sum", keep=node.params["axes"])


@primitive
def reduce(x: Value, *, combiner: str, keep: tuple[int, ...]) -> Spec:
    """Axis `keep[a]` of `x` becomes axis `a`, and the others are folded."""
    expect_tensor(x)
    _expect_axes(keep, x.rank)
    expect_combiner(combiner, x.dtype)
    return tensor(x.dtype, (x.shape[axis] for axis in keep))


@reduce.simplifies
def _(x: Value, *, combiner: str, keep: tuple[int, ...]) -> Value | None:
    if any(extent != 1 for axis, extent in enumerate(x.shape) if axis not in keep):
        return fold_widely(lambda wide: reduce(wide, combiner=combiner, keep=keep), x)
    in_order = sorted(keep)
    kept = reshape(x, shape=tuple(x.shape[axis] for axis in in_order))
    return transpose(kept, [in_order.index(axis) for axis in keep])


@reduce.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    (x,), (tangent,), keep = node.operands, tangents, node.params["keep"]
    assert tangent is not None
    if node.params["combiner"] in ("sum", "merge"):
        return node.reapply(tangent)
    best = broadcast(node.result, axes=keep, shape=x.shape)
    return extreme_tangent(node, tangent, best, lambda terms: reduce(terms, combiner="sum", keep=keep))


def extreme_tangent(node: Node, tangent: Value, best: Value, add_up: Callable[[Value], Value]) -> Value:
    """That of a fold by max or min, given each element's result. Ties share it. A NaN result has only NaN slopes."""
    where, convert, x = PRIMITIVES["where"], PRIMITIVES["convert"], node.operands[0]
    wins = ~(x < best if node.params["combiner"] == "max" else x > best)
    share = 1 / convert(add_up(convert(wins, dtype=dtypes.INT64)), dtype=x.dtype)
    return PRIMITIVES["scale"](add_up(where(wins, tangent, 0)), where(node.result != node.result, math.nan, share))


@reduce.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    return broadcast(cotangent, axes=node.params["keep"], shape=node.operands[0].shape)


@primitive
def reshape(x: Value, *, shape: Shape) -> Spec:
    """The same elements in row-major order."""
    expect_tensor(x)
    expect_shape(shape)
    if all(isinstance(extent, int) for extent in (*x.shape, *shape)):
        expect(size_of(x.shape) == size_of(shape), "the same number of elements")
    return tensor(x.dtype, shape)


def long_axes(shape: Shape) -> tuple[int, ...]:
    """The axes whose extent is not known to be 1."""
    return tuple(axis for axis, extent in enumerate(shape) if extent != 1)


def squeezed(shape: Shape) -> Shape:
    return tuple(extent for extent in shape if extent != 1)


@reshape.simplifies
def _(x: Value, *, shape: Shape) -> Value | None:
    if shape == x.shape:
        return x
    if inner := x.made_by(reshape):
        return reshape(inner.operands[0], shape=shape)
    spread = x.made_by(broadcast)
    if spread and not spread.operands[0].rank:
        return broadcast(spread.operands[0], axes=(), shape=shape)
    if squeezed(shape) != squeezed(x.shape):
        return None
    # Axes of extent 1 are added by broadcasting, which elementwise ops and sampling see through.
    if shape != squeezed(shape):
        return broadcast(reshape(x, shape=squeezed(shape)), axes=long_axes(shape), shape=shape)
    if spread:
        (source,), remaining = spread.operands, long_axes(x.shape)
        axes = tuple(remaining.index(axis) for axis in spread.params["axes"] if axis in remaining)
        return broadcast(reshape(source, shape=squeezed(source.shape)), axes=axes, shape=shape)
    return None


@reshape.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    return reshape(cotangent, shape=node.operands[0].shape)


def keeps_axes(node: Node) -> bool:
    """Whether a reshape only drops axes of extent 1 or renames extents, so that no index changes."""
    before, after = squeezed(node.operands[0].shape), squeezed(node.result.shape)
    if len(before) != len(after):
        return False
    renamed = sum(a != b for a, b in zip(before, after))
    return renamed <= 1  # the sizes are equal, so a lone pair of extents is equal too


def transpose(x: Value, order: Sequence[int]) -> Value:
    """Axis `order[a]` of `x` becomes axis `a`."""
    axes = tuple(list(order).index(axis) for axis in range(x.rank))
    return broadcast(x, axes=axes, shape=tuple(x.shape[axis] for axis in order))


def full(shape: Shape, fill: Number, dtype: DType) -> Value:
    return broadcast(constant(fill, dtype), axes=(), shape=shape)


def zeros_like(x: Value) -> Value:
    return full(x.shape, 0, x.dtype)


def broadcast_shapes(*shapes: Shape) -> Shape:
    """NumPy's rule. A run-time extent is never stretched: it must equal the others."""
    rank = max(map(len, shapes))
    result: list[Extent] = [1] * rank
    for shape in shapes:
        for axis, extent in enumerate(shape, rank - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent != 1:
                if not may_equal((extent,), (result[axis],)):
                    raise ValueError("the shapes do not broadcast")
                result[axis] = same_extent(result[axis], extent)
    return tuple(result)


def broadcast_to(x: Value, shape: Shape) -> Value:
    offset = len(shape) - x.rank
    axes = tuple(axis + offset for axis in long_axes(x.shape))
    if offset < 0 or not may_equal(squeezed(x.shape), tuple(shape[axis] for axis in axes)):
        raise ValueError(f"the shape {x.shape} does not broadcast to {shape}")
    if x.shape == shape:
        return x
    for axis in axes:
        same_extent(x.shape[axis - offset], shape[axis])
    kept = tuple(shape[axis] for axis in axes)  # a run-time extent that is to be 1 stops counting as a long axis
    return broadcast(reshape(x, shape=kept if 1 in kept else squeezed(x.shape)), axes=axes, shape=shape)
