"""The primitives that move elements by index. Their indices must be in range: the `ops` level sees to that."""

from collections.abc import Sequence

from opsdialect.dialects.prim.arithmetic import convert, where
from opsdialect.dialects.prim.array import (
    broadcast,
    expect_combiner,
    expect_shape,
    extreme_tangent,
    fold_widely,
    zeros_like,
)
from opsdialect.dialects.prim.boundary import extent_value
from opsdialect.ir import dtypes
from opsdialect.ir.graph import (
    Extent,
    Node,
    Shape,
    Spec,
    Tangents,
    Value,
    expect,
    expect_tensor,
    may_equal,
    primitive,
    tensor,
)


def _expect_indices(*indices: Value) -> None:
    expect(bool(indices), "an index")
    expect_tensor(*indices)
    for index in indices:
        expect(index.rank == 1 and index.dtype.kind == "i", "vectors of signed indices")
        expect(may_equal(index.shape, indices[0].shape), "indices of one length")


def flatten_indices(indices: Sequence[Value], shape: Shape) -> Value:
    """The row-major position in `shape` of each tuple of indices."""
    flat = convert(indices[0], dtype=dtypes.INT64)
    for index, extent in zip(indices[1:], shape[1:]):
        flat = flat * extent_value(extent) + convert(index, dtype=dtypes.INT64)
    return flat


@primitive
def gather(x: Value, *indices: Value) -> Spec:
    """`result[t] = x[indices[0][t], indices[1][t], ...]`, on the leading axes."""
    expect_tensor(x)
    _expect_indices(*indices)
    expect(len(indices) <= x.rank, "at most one index for each axis")
    return tensor(x.dtype, (*indices[0].shape, *x.shape[len(indices) :]))


@primitive
def scatter(x: Value, *indices: Value, combiner: str, shape: Shape) -> Spec:
    """Each `x[t]` is folded into `result[indices[0][t], ...]`. `shape` gives the extents that are indexed."""
    expect_tensor(x)
    _expect_indices(*indices)
    expect_shape(shape)
    expect_combiner(combiner, x.dtype)
    expect(len(shape) == len(indices) and may_equal(x.shape[:1], indices[0].shape), "an index for each row")
    return tensor(x.dtype, (*shape, *x.shape[1:]))


scatter.simplifies(lambda x, *indices, **params: fold_widely(lambda wide: scatter(wide, *indices, **params), x))


@gather.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    x, *indices = node.operands
    return scatter(cotangent, *indices, combiner="sum", shape=x.shape[: len(indices)])


@scatter.differentiates
def _(node: Node, tangents: Tangents) -> Value:
    indices, tangent, shape = node.operands[1:], tangents[0], node.params["shape"]
    assert tangent is not None
    if node.params["combiner"] in ("sum", "merge"):
        return node.reapply(tangent, *indices)
    best = gather(node.result, *indices)
    return extreme_tangent(node, tangent, best, lambda terms: scatter(terms, *indices, combiner="sum", shape=shape))


scatter.transposes(lambda node, cotangent, position: gather(cotangent, *node.operands[1:]))


@primitive
def accumulate(x: Value, index: Value, *, combiner: str, shape: Shape) -> Spec:
    """A `scatter` of a vector that the fuser has chosen to run as written, on a CPU. It has no derivative."""
    expect_tensor(x)
    _expect_indices(index)
    expect_shape(shape)
    expect_combiner(combiner, x.dtype)
    expect(
        may_equal(x.shape, index.shape) and [type(extent) for extent in shape] == [int], "a vector, and a known extent"
    )
    return tensor(x.dtype, shape)


@primitive
def remap(x: Value, source: Value, target: Value, *, partial: bool) -> Spec:
    """A gather that reads no row twice, so that its transpose is one too.

    `source` gives each row of the result its row of `x`, and `target` is the inverse. If the map is partial,
    -1 marks a row without a partner, which is zero in the result.
    """
    expect_tensor(x)
    _expect_indices(source)
    _expect_indices(target)
    expect(may_equal(x.shape[:1], target.shape), "a target for each row")
    return tensor(x.dtype, (*source.shape, *x.shape[1:]))


@remap.simplifies
def _(x: Value, source: Value, target: Value, *, partial: bool) -> Value | None:
    inner = x.made_by(remap)
    return inner.operands[0] if inner and not partial and inner.operands[1] is target else None


@remap.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    _, source, target = node.operands
    return node.reapply(cotangent, target, source)


@primitive
def put(base: Value, x: Value, index: Value) -> Spec:
    """`base`, with row `index[t]` replaced by `x[t]`. The indices are distinct; a negative one is skipped."""
    expect_tensor(base, x)
    _expect_indices(index)
    expect(base.rank > 0 and x.dtype == base.dtype, "operands of one dtype")
    expect(may_equal(x.shape, (*index.shape, *base.shape[1:])), "a row for each index")
    return base.spec


@put.differentiates
def _(node: Node, tangents: Tangents) -> Value:
    base, x = (zeros_like(like) if t is None else t for like, t in zip(node.operands[:2], tangents))
    return put(base, x, node.operands[2])


@put.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    _, x, index = node.operands
    if position == 0:
        return put(cotangent, zeros_like(x), index)
    skipped = index < 0
    return where(broadcast(skipped, axes=(0,), shape=x.shape), 0, gather(cotangent, where(skipped, 0, index)))


@primitive
def concat(*parts: Value, axis: int) -> Spec:
    expect(bool(parts) and axis in range(parts[0].rank), "operands that have the axis")
    expect_tensor(*parts)
    before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
    for part in parts:
        others = (*part.shape[:axis], *part.shape[axis + 1 :])
        expect(part.dtype == parts[0].dtype and may_equal(others, (*before, *after)), "parts that fit together")
    return tensor(parts[0].dtype, (*before, sum(part.shape[axis] for part in parts), *after))


concat.simplifies(lambda *parts, axis: parts[0] if len(parts) == 1 else None)


@concat.differentiates
def _(node: Node, tangents: Tangents) -> Value:
    return node.reapply(*(zeros_like(part) if t is None else t for part, t in zip(node.operands, tangents)))


@concat.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    axis, part = node.params["axis"], node.operands[position]
    start = sum(earlier.shape[axis] for earlier in node.operands[:position])
    starts = tuple(start if other == axis else 0 for other in range(part.rank))
    return slice_(cotangent, starts=starts, steps=(1,) * part.rank, shape=part.shape)


def _expect_window(x: Value, starts: Shape, steps: tuple[int, ...], shape: Shape) -> None:
    expect_tensor(x)
    expect_shape(shape)
    expect(x.rank == len(starts) == len(steps) == len(shape) and 0 not in steps, "a start and step for each axis")


def _expect_inside(whole: Shape, starts: Shape, steps: tuple[int, ...], window: Shape) -> None:
    """As far as the extents are known. An empty window touches nothing, wherever it starts."""
    if all(isinstance(count, int) and count > 0 for count in window):
        for extent, start, step, count in zip(whole, starts, steps, window):
            if isinstance(extent, int) and isinstance(start, int) and isinstance(count, int):
                expect(0 <= start < extent and 0 <= start + step * (count - 1) < extent, "a window inside the array")


@primitive
def slice_(x: Value, *, starts: tuple[Extent, ...], steps: tuple[int, ...], shape: Shape) -> Spec:
    """`result[i] = x[starts + steps * i]`."""
    _expect_window(x, starts, steps, shape)
    _expect_inside(x.shape, starts, steps, shape)
    return tensor(x.dtype, shape)


@primitive
def pad(x: Value, *, starts: tuple[Extent, ...], steps: tuple[int, ...], shape: Shape) -> Spec:
    """`result[starts + steps * i] = x[i]`, and zero elsewhere."""
    _expect_window(x, starts, steps, shape)
    _expect_inside(shape, starts, steps, x.shape)
    return tensor(x.dtype, shape)


def _whole_window(x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Value | None:
    return x if shape == x.shape and set(starts) <= {0} and set(steps) <= {1} else None


slice_.simplifies(_whole_window)
pad.simplifies(_whole_window)
slice_.transposes(lambda node, cotangent, _: pad(cotangent, **{**node.params, "shape": node.operands[0].shape}))
pad.transposes(lambda node, cotangent, _: slice_(cotangent, **{**node.params, "shape": node.operands[0].shape}))
