"""The ops that add, drop, repeat, reverse or choose along axes. All are reshapes, broadcasts and indexing."""

from typing import Any

from opsdialect.dialects.ops import shapes
from opsdialect.dialects.ops.axes import Axes, as_shape, one_axis, some_axes
from opsdialect.dialects.ops.cumulative import along
from opsdialect.dialects.ops.declare import Operand, op
from opsdialect.dialects.ops.indexing import getitem
from opsdialect.dialects.ops.layouts import dense, densify, is_sparse, stretch
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim import array
from opsdialect.dialects.prim.array import index_along
from opsdialect.dialects.prim.boundary import as_tensor, check, extent_value, same_extent
from opsdialect.dialects.prim.convolution import sliding
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Shape, Value, as_extent, may_equal


def reshaped(x: Value, shape: Shape) -> Value:
    """A dense or sparse `x` in another shape."""
    result: Value = shapes.reshape(x, shape=shape)
    return result


def indexed(x: Value, axis: int, part: str, *operands: Value) -> Value:
    """`x[:, :, part]`, with `part` on the given axis."""
    result: Value = getitem(x, *operands, key=", ".join([*[":"] * axis, part]))
    return result


@op()
def permute_dims(x: Value, /, axes: Axes = None) -> Any:
    """`x` with its axes in the given order, as `transpose` gives it."""
    return shapes.transpose(x, axes=axes)


@op()
def swapaxes(x: Value, /, axis1: int, axis2: int) -> Any:
    """`x` with two axes exchanged."""
    first, second = one_axis(axis1, x.rank), one_axis(axis2, x.rank)
    return shapes.transpose(x, axes=tuple({first: second, second: first}.get(axis, axis) for axis in range(x.rank)))


@op()
def matrix_transpose(x: Value, /) -> Any:
    """Each matrix of a batch transposed."""
    return swapaxes(x, axis1=-2, axis2=-1)


@op()
def squeeze(x: Value, /, axis: Axes = None) -> Value:
    """`x` without the given axes of extent 1, by default all of them."""
    if axis is None and not all(isinstance(extent, int) for extent in x.shape):
        raise ValueError("the rank cannot depend on an extent that is known only at run time; give the axis")
    axes = [a for a, extent in enumerate(x.shape) if extent == 1] if axis is None else some_axes(axis, x.rank)
    for dropped in axes:
        message = f"only an axis of extent 1 can be dropped, and axis {dropped} has {{}}"
        check(extent_value(x.shape[dropped]) == 1, ValueError, message, x.shape[dropped])
    return reshaped(x, tuple(extent for a, extent in enumerate(x.shape) if a not in axes))


@op()
def expand_dims(x: Value, /, axis: int | tuple[int, ...] = 0) -> Value:
    """`x` with new axes of extent 1, at the given places in the result."""
    given = axis if isinstance(axis, tuple) else (axis,)
    rank, extents = x.rank + len(given), iter(x.shape)
    new = some_axes(given, rank)
    return reshaped(x, tuple(1 if a in new else next(extents) for a in range(rank)))


@op()
def broadcast_to(x: Value, /, shape: Any) -> Value:
    """`x` repeated along new leading axes, and along those of extent 1."""
    extents = as_shape(shape)
    if not is_sparse(x):
        return array.broadcast_to(as_tensor(x), extents)
    pairs = [(old, new) for old, new in zip(x.shape[::-1], extents[::-1]) if old != 1]
    if len(extents) < x.rank or not all(may_equal((old,), (new,)) for old, new in pairs):
        raise ValueError(f"the shape {x.shape} does not broadcast to {extents}")
    for pair in pairs:
        same_extent(*pair)
    return stretch(x, extents)


@op()
def tile(x: Value, /, reps: Any) -> Value:
    """`x` repeated so many times along each axis."""
    counts = as_shape(reps)
    rank = max(x.rank, len(counts))
    pairs = list(zip(*((*[1] * (rank - len(side)), *side) for side in (counts, x.shape))))
    single = reshaped(x, tuple(item for _, extent in pairs for item in (1, extent)))
    repeated = broadcast_to(single, shape=tuple(item for pair in pairs for item in pair))
    return reshaped(repeated, tuple(count * extent for count, extent in pairs))


@op()
def flip(x: Value, /, axis: Axes = None) -> Any:
    """`x` reversed along the given axes, by default all."""
    axes = some_axes(axis, x.rank)
    flipped = getitem(x, key=", ".join("::-1" if a in axes else ":" for a in range(x.rank)))
    return flipped if is_sparse(x) else array.reshape(flipped, shape=x.shape)


def _expect_integers(indices: Value) -> None:
    if not dtypes.is_integer(indices.dtype) or is_sparse(indices):
        raise TypeError("the indices are a dense array of integers")


@op()
def take(x: Value, /, indices: Operand, axis: int | None = None) -> Value:
    """The slices at `indices` along `axis`, by default of the flattened array. One out of range raises IndexError."""
    if 0 in indices.shape:  # an empty list has no dtype of its own
        indices = cast(indices, dtypes.INT64)
    _expect_integers(indices)
    return indexed(*along(x, axis), "?", indices)


@op()
def take_along_axis(x: Value, /, indices: Operand, axis: int | None = -1) -> Value:
    """From each line along `axis`, the elements at that line of `indices`. The result is dense."""
    _expect_integers(indices)
    x, axis = along(x, axis)
    if indices.rank != x.rank:
        raise ValueError(f"the indices need as many axes as the array, {x.rank}, but have {indices.rank}")
    lines = [tuple(extent if a == own else 1 for a, extent in enumerate(x.shape)) for own in range(x.rank)]
    key = [indices if own == axis else index_along(own, shape) for own, shape in enumerate(lines)]
    return densify(getitem(x, *key, key=", ".join("?" * x.rank)))


@op(None)
def sliding_windows(x: Value, /, width: Any, axis: int = -1) -> Value:
    """For each place along `axis` at which they fit, so many neighbours, along a new last axis."""
    x, axis, (extent,) = dense(x), one_axis(axis, x.rank), as_shape(width)
    count = extent_value(x.shape[axis]) - extent_value(extent) + 1
    check(count > 0, ValueError, "a window of {} does not fit into an extent of {}", extent, x.shape[axis])
    return sliding(x, axes=(axis,), shape=(*x.shape[:axis], as_extent(count), *x.shape[axis + 1 :]), window=(extent,))
