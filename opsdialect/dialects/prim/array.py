"""The primitives that change shapes: broadcast and its transpose reduce, reshape, and iota."""

import math
from collections.abc import Callable, Iterable, Sequence

from opsdialect.dialects.prim.boundary import constant, same_extent
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType, Number
from opsdialect.ir.families import Aligned, Fold, Index, Located, View, batched_axes
from opsdialect.ir.graph import (
    MAX_RANK,
    PRIMITIVES,
    Extent,
    Node,
    Recursion,
    Shape,
    Size,
    Spec,
    Value,
    expect,
    expect_tensor,
    may_equal,
    tensor,
)
from opsdialect.ir.primitive import (
    Autodiff,
    Batch,
    Growth,
    Indexing,
    Sample,
    Sparsity,
    Tangents,
    member_by_member,
    zero_derivative,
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


class Iota(Aligned):
    """0, 1, 2, ..."""

    jvp, batch = zero_derivative, member_by_member

    def infer(self, *, shape: Shape) -> Spec:
        expect(len(shape) == 1, "one extent")
        expect_shape(shape)
        return tensor(dtypes.INT64, shape)

    def element(self, node: Node, index: Index, operands: Sequence[Value]) -> Value:
        return index[0]

    def is_free(self, node: Node) -> bool:
        return True


class Broadcast(View):
    """Axis `a` of `x` becomes axis `axes[a]`, and `x` repeats along the others.

    With no others it is a transpose, or just gives equal run-time extents other names.
    """

    growth = Growth.INHERITED

    def infer(self, x: Value, *, axes: tuple[int, ...], shape: Shape) -> Spec:
        expect_tensor(x)
        expect_shape(shape)
        _expect_axes(axes, len(shape))
        expect(may_equal(x.shape, tuple(shape[axis] for axis in axes)), "the operand's extents on the given axes")
        return tensor(x.dtype, shape)

    def simplify(self, x: Value, *, axes: tuple[int, ...], shape: Shape) -> Value | None:
        if axes == tuple(range(len(shape))) and shape == x.shape:
            return x
        if inner := x.made_by(self):
            return self(inner.operands[0], axes=tuple(axes[axis] for axis in inner.params["axes"]), shape=shape)
        if (inner := x.made_by(reshape)) and inner.operands[0].shape == shape and axes == long_axes(shape):
            return inner.operands[0]
        return None

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return reduce(cotangent, combiner="sum", keep=node.params["axes"])

    def batch(self, node: Node, batch: Batch) -> Value:
        shape = (batch.length, *node.result.shape)
        return self(batch.of(node.operands[0]), axes=batched_axes(node.params["axes"]), shape=shape)

    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        return tuple(index[axis] for axis in node.params["axes"]), None

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        axes, (at, free, shape) = node.params["axes"], sample
        source = yield node.operands[0], {a: at[axis] for a, axis in enumerate(axes) if axis in at}
        return self(source, axes=batched_axes([free.index(axis) for axis in axes if axis in free]), shape=shape)

    def keeps_order(self, node: Node) -> bool:
        axes = [axis for axis in node.params["axes"] if node.result.shape[axis] != 1]
        return axes == sorted(axes) and len(axes) == len(squeezed(node.result.shape))

    def repeats(self, node: Node) -> bool:
        return len(squeezed(node.result.shape)) > len(squeezed(node.operands[0].shape))

    def is_free(self, node: Node) -> bool:
        return True


class Reduce(Fold):
    """Axis `keep[a]` of `x` becomes axis `a`, and the others are folded."""

    def infer(self, x: Value, *, combiner: str, keep: tuple[int, ...]) -> Spec:
        expect_tensor(x)
        _expect_axes(keep, x.rank)
        expect_combiner(combiner, x.dtype)
        return tensor(x.dtype, (x.shape[axis] for axis in keep))

    def simplify(self, x: Value, *, combiner: str, keep: tuple[int, ...]) -> Value | None:
        if any(extent != 1 for axis, extent in enumerate(x.shape) if axis not in keep):
            return fold_widely(lambda wide: self(wide, combiner=combiner, keep=keep), x)
        in_order = sorted(keep)
        kept = reshape(x, shape=tuple(x.shape[axis] for axis in in_order))
        return transpose(kept, [in_order.index(axis) for axis in keep])

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        (x,), (tangent,), keep = node.operands, tangents, node.params["keep"]
        assert tangent is not None
        if node.params["combiner"] in ("sum", "merge"):
            return node.reapply(tangent)
        best = broadcast(node.result, axes=keep, shape=x.shape)
        return extreme_tangent(node, tangent, best, lambda terms: self(terms, combiner="sum", keep=keep))

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return broadcast(cotangent, axes=node.params["keep"], shape=node.operands[0].shape)

    def batch(self, node: Node, batch: Batch) -> Value:
        keep = batched_axes(node.params["keep"])
        return self(batch.of(node.operands[0]), combiner=node.params["combiner"], keep=keep)

    def dependence(self, node: Node, sparsity: Sparsity) -> None:
        sparsity.reduced(node, node.params["keep"])

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        keep, source = node.params["keep"], node.operands[0]
        inner = {keep[axis]: index for axis, index in sample.at.items()}
        remaining = [axis for axis in range(source.rank) if axis not in inner]
        kept = batched_axes([remaining.index(keep[axis]) for axis in sample.free])
        return self((yield source, inner), combiner=node.params["combiner"], keep=kept)


def extreme_tangent(node: Node, tangent: Value, best: Value, add_up: Callable[[Value], Value]) -> Value:
    """That of a fold by max or min, given each element's result. Ties share it. A NaN result has only NaN slopes."""
    where, convert, x = PRIMITIVES["where"], PRIMITIVES["convert"], node.operands[0]
    wins = ~(x < best if node.params["combiner"] == "max" else x > best)
    share = 1 / convert(add_up(convert(wins, dtype=dtypes.INT64)), dtype=x.dtype)
    return PRIMITIVES["scale"](add_up(where(wins, tangent, 0)), where(node.result != node.result, math.nan, share))


class Reshape(View):
    """The same elements in row-major order. A kernel sees through it only if it keeps the long axes."""

    growth, aliases = Growth.INHERITED, 0

    def infer(self, x: Value, *, shape: Shape) -> Spec:
        expect_tensor(x)
        expect_shape(shape)
        if all(isinstance(extent, int) for extent in (*x.shape, *shape)):
            expect(size_of(x.shape) == size_of(shape), "the same number of elements")
        return tensor(x.dtype, shape)

    def simplify(self, x: Value, *, shape: Shape) -> Value | None:
        if shape == x.shape:
            return x
        if inner := x.made_by(self):
            return self(inner.operands[0], shape=shape)
        spread = x.made_by(broadcast)
        if spread and not spread.operands[0].rank:
            return broadcast(spread.operands[0], axes=(), shape=shape)
        if squeezed(shape) != squeezed(x.shape):
            return None
        # Axes of extent 1 are added by broadcasting, which elementwise ops and sampling see through.
        if shape != squeezed(shape):
            return broadcast(self(x, shape=squeezed(shape)), axes=long_axes(shape), shape=shape)
        if spread:
            (source,), remaining = spread.operands, long_axes(x.shape)
            axes = tuple(remaining.index(axis) for axis in spread.params["axes"] if axis in remaining)
            return broadcast(self(source, shape=squeezed(source.shape)), axes=axes, shape=shape)
        return None

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return self(cotangent, shape=node.operands[0].shape)

    def batch(self, node: Node, batch: Batch) -> Value:
        return self(batch.of(node.operands[0]), shape=(batch.length, *node.result.shape))

    def indexing_of(self, node: Node) -> Indexing:
        """A view only drops axes of extent 1 or renames extents, so that no index changes."""
        before, after = squeezed(node.operands[0].shape), squeezed(node.result.shape)
        renamed = sum(a != b for a, b in zip(before, after))  # the sizes are equal, so a lone pair of extents is too
        return Indexing.VIEW if len(before) == len(after) and renamed <= 1 else Indexing.ALIAS

    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        source = node.operands[0]
        along = dict(zip(long_axes(source.shape), (index[axis] for axis in long_axes(node.result.shape))))
        return tuple(along.get(axis, extent(0)) for axis in range(source.rank)), None

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        if self.indexing_of(node) is not Indexing.VIEW:
            return None
        moved = dict(zip(long_axes(node.result.shape), long_axes(node.operands[0].shape)))
        inner = {moved[axis]: index for axis, index in sample.at.items() if axis in moved}
        return self((yield node.operands[0], inner), shape=sample.shape)

    def keeps_order(self, node: Node) -> bool:
        return True

    def is_free(self, node: Node) -> bool:
        return True


iota, broadcast, reduce, reshape = Iota(), Broadcast(), Reduce(), Reshape()


def long_axes(shape: Shape) -> tuple[int, ...]:
    """The axes whose extent is not known to be 1."""
    return tuple(axis for axis, extent in enumerate(shape) if extent != 1)


def squeezed(shape: Shape) -> Shape:
    return tuple(extent for extent in shape if extent != 1)


def transpose(x: Value, order: Sequence[int]) -> Value:
    """Axis `order[a]` of `x` becomes axis `a`."""
    axes = tuple(list(order).index(axis) for axis in range(x.rank))
    return broadcast(x, axes=axes, shape=tuple(x.shape[axis] for axis in order))


def index_along(axis: int, shape: Shape) -> Value:
    """Each element's own index on one axis."""
    return broadcast(iota(shape=(shape[axis],)), axes=(axis,), shape=shape)


def positions_in(shape: Shape) -> Value:
    """Each element's own place in row-major order."""
    return reshape(iota(shape=(size_of(shape),)), shape=shape)


def full(shape: Shape, fill: Number, dtype: DType) -> Value:
    return broadcast(constant(fill, dtype), axes=(), shape=shape)


def zeros_like(x: Value) -> Value:
    return full(x.shape, 0, x.dtype)


def or_zeros(derivatives: Tangents, likes: Sequence[Value]) -> list[Value]:
    return [zeros_like(like) if derivative is None else derivative for derivative, like in zip(derivatives, likes)]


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
