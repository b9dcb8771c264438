"""The ops that rearrange an array's axes."""

from typing import Any

from opsdialect.dialects.ops.axes import Axes, as_shape, some_axes
from opsdialect.dialects.ops.counts import rough_size
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import is_sparse, rebuild, without_trailing_axes
from opsdialect.dialects.prim import array, patterns
from opsdialect.dialects.prim.array import size_of, squeezed
from opsdialect.dialects.prim.boundary import as_tensor, check, extent_value
from opsdialect.dialects.prim.patterns import pattern_of, values_of
from opsdialect.ir.graph import Shape, Value


@op()
def transpose(x: Value, /, axes: Axes = None) -> Value:
    """`x` with its axes in the given order, by default reversed. A sparse array keeps its format."""
    order = some_axes(axes, x.rank)[:: -1 if axes is None else 1]
    if len(order) != x.rank:
        raise ValueError(f"the axes {axes} are not a permutation of {x.rank}")
    if not is_sparse(x):
        return array.transpose(as_tensor(x), order)
    if max(order[: pattern_of(x).rank]) >= pattern_of(x).rank:
        x = without_trailing_axes(x)
    pattern = pattern_of(x)
    sparse_order, dense_order = order[: pattern.rank], [axis - pattern.rank + 1 for axis in order[pattern.rank :]]
    values = array.transpose(patterns.permute_values(values_of(x), pattern, sparse_order), [0, *dense_order])
    return rebuild(x, patterns.permuted(pattern, axes=sparse_order), values)


@op()
def reshape(x: Value, /, shape: Any) -> Value:
    """The same elements in row-major order, in a new shape. One extent may be -1, for whatever is left."""
    extents = _completed(as_shape(shape, allowed=(-1,)), x)
    if not is_sparse(x):
        return array.reshape(as_tensor(x), shape=extents)
    if not extents:
        raise ValueError("a sparse array has at least one axis; A.to_dense() gives a dense one")
    # The dense trailing axes stay dense if the new shape has a place to split at.
    trailing = size_of(values_of(x).shape[1:])
    splits = [split for split in range(1, len(extents) + 1) if size_of(extents[split:]) == trailing != 0]
    if not splits:
        x, splits = without_trailing_axes(x), [len(extents)]
    split = min(splits, key=lambda split: abs(len(extents) - split - (values_of(x).rank - 1)))
    values = array.reshape(values_of(x), shape=(values_of(x).shape[0], *extents[split:]))
    return rebuild(x, patterns.reshaped(pattern_of(x), shape=extents[:split]), values)


def _completed(shape: Shape, x: Value) -> Shape:
    if shape.count(-1) > 1:
        raise ValueError("only one extent may be -1")
    size, given = size_of(x.shape), size_of(extent for extent in shape if extent != -1)
    message = f"{{}} elements do not fill the shape {shape}"
    if -1 in shape:
        check(extent_value(given) > 0, ValueError, message, size)
        shape = tuple(size // given if extent == -1 else extent for extent in shape)
    if isinstance(size, int) and isinstance(size_of(shape), int):  # which may be beyond 64 bits, if sparse
        if size != size_of(shape):
            raise ValueError(message.format(size))
    elif size != size_of(shape):
        check(extent_value(size) == extent_value(size_of(shape)), ValueError, message, size)
    is_known = all(isinstance(extent, int) for extent in (*x.shape, *shape))
    if not is_known and max(len(squeezed(x.shape)), len(squeezed(shape))) > 1:  # run-time products may have wrapped
        before, after = rough_size(x.shape), rough_size(shape)
        if before is not after:
            message = "{} elements do not fill a shape of {}, or an extent is not below 2**63"
            check(abs(before - after) <= before * 2.0**-40, ValueError, message, before, after)
    return shape
