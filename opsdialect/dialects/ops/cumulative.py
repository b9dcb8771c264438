"""Running sums and products, and the product of all elements."""

from opsdialect.dialects.ops.axes import Axes, one_axis, some_axes
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense, is_sparse
from opsdialect.dialects.ops.lines import Lines, as_last_axis
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.ops.reductions import accumulator_dtype, count_along, restore_axes
from opsdialect.dialects.prim.arithmetic import convert, where
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import as_tensor
from opsdialect.dialects.prim.sequences import running_product, running_sum
from opsdialect.dialects.prim.windows import pad, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT64, DType
from opsdialect.ir.graph import Value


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
    x, result = _accumulated(x, dtype)
    if not is_sparse(x):
        x, axis = along(x, axis)
        return convert(running_product(x, axis=axis), dtype=result)
    lines = Lines(x, some_axes(None if axis is None else one_axis(axis, x.rank), x.rank))
    return along(cast(lines.with_values(where(lines.is_leading, _stored_products(lines), 0)), result), axis)[0]


def _last_product(x: Value) -> Value:
    """The end of the running product along the last axis. A spare zero in front stands in if that is empty."""
    *kept, length = x.shape
    origin, steps = (0,) * len(kept), (1,) * x.rank
    spared = pad(running_product(x, axis=len(kept)), starts=(*origin, 1), steps=steps, shape=(*kept, length + 1))
    return reshape(slice_(spared, starts=(*origin, length), steps=steps, shape=(*kept, 1)), shape=tuple(kept))


@op()
def prod(x: Value, /, axis: Axes = None, dtype: DType | None = None, *, keepdims: bool = False) -> Value:
    """The product over `axis`. Its derivatives of every order are right at zeros too."""
    axes = some_axes(axis, x.rank)
    x, result = _accumulated(x, dtype)
    if is_sparse(x):
        lines = Lines(x, axes)
        stored = lines.fold(where(lines.is_last, _stored_products(lines), 0), "sum")
        product = where(lines.has_gap, lines.fold(lines.values * 0, "sum"), stored)  # 0, or NaN from an infinity
    else:
        product = _last_product(as_last_axis(x, axes))
    is_empty = count_along(x, axes) == 0
    return restore_axes(convert(where(is_empty, 1, product), dtype=result), axes, keepdims)
