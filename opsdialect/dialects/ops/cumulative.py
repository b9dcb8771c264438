"""Running sums and products, and the product of all elements."""

from opsdialect.dialects import dtypes
from opsdialect.dialects.dtypes import BOOL, INT64, DType
from opsdialect.dialects.ops import shapes
from opsdialect.dialects.ops.axes import Axes, one_axis, some_axes
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense, is_sparse
from opsdialect.dialects.ops.lines import Lines, as_last_axis
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.ops.reductions import accumulator_dtype, restore_axes
from opsdialect.dialects.prim.arithmetic import convert, where
from opsdialect.dialects.prim.array import full, reshape
from opsdialect.dialects.prim.boundary import as_tensor, extent_value
from opsdialect.dialects.prim.graph import Value
from opsdialect.dialects.prim.indexing import pad, slice_
from opsdialect.dialects.prim.sequences import running_product, running_sum


def along(x: Value, axis: int | None) -> tuple[Value, int]:
    """`x` and one of its axes. As in NumPy, None flattens it."""
    if axis is None or not x.rank:
        x = as_last_axis(as_tensor(x), range(x.rank))
    return x, one_axis(0 if axis is None else axis, x.rank)


def _accumulated(x: Value, dtype: DType | None) -> tuple[Value, DType]:
    """`x` in the dtype that it is accumulated in, and the result's dtype."""
    result = accumulator_dtype(x, dtype)
    return cast(cast(x, result), INT64 if result == BOOL else dtypes.computed_as(result)), result


@op()
def cumsum(x: Value, /, axis: int | None = None, dtype: DType | None = None) -> Value:
    """The running sum along `axis`, by default of the flattened array."""
    x, axis = along(dense(x), axis)
    x, result = _accumulated(x, dtype)
    return convert(running_sum(x, axis=axis, reverse=False), dtype=result)


def _stored_products(lines: Lines) -> Value:
    return running_product(lines.values, lines.earlier == 0, axis=0)


@op()
def cumprod(x: Value, /, axis: int | None = None, dtype: DType | None = None) -> Value:
    """The running product along `axis`, by default of the flattened array. A sparse array keeps its entries."""
    x, axis = along(x, axis)
    x, result = _accumulated(x, dtype)
    if not is_sparse(x):
        return convert(running_product(x, axis=axis), dtype=result)
    lines, last = Lines(as_last_axis(x, [axis])), x.rank - 1
    products = lines.with_values(where(lines.is_leading, _stored_products(lines), 0))
    return cast(shapes.transpose(products, axes=(*range(axis), last, *range(axis, last))), result)


@op()
def prod(x: Value, /, axis: Axes = None, dtype: DType | None = None, *, keepdims: bool = False) -> Value:
    """The product over `axis`. Its derivatives of every order are right at zeros too."""
    axes = some_axes(axis, x.rank)
    x, result = _accumulated(x, dtype)
    x = as_last_axis(x, axes)
    *kept, length = x.shape
    if is_sparse(x):
        lines = Lines(x)
        stored = lines.fold(where(lines.is_last, _stored_products(lines), 0), "sum")
        product = where(lines.first_gap == extent_value(length), stored, stored * 0)
    elif length == 0:
        product = full(tuple(kept), 1, x.dtype)
    else:
        # A spare element in front keeps the read in range if the axis turns out empty.
        origin, steps = (0,) * len(kept), (1,) * x.rank
        spared = pad(running_product(x, axis=len(kept)), starts=(*origin, 1), steps=steps, shape=(*kept, length + 1))
        product = reshape(slice_(spared, starts=(*origin, length), steps=steps, shape=(*kept, 1)), shape=tuple(kept))
    return restore_axes(convert(where(extent_value(length) == 0, 1, product), dtype=result), axes, keepdims)
