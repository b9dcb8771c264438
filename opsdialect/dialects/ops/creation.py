"""The ops that make dense arrays from a shape and a few numbers."""

from typing import Any

from opsdialect.dialects.ops.axes import as_shape, one_axis
from opsdialect.dialects.ops.declare import Operand, op
from opsdialect.dialects.ops.layouts import dense, is_sparse, map_values
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim import array
from opsdialect.dialects.prim.arithmetic import convert, floor, maximum, where
from opsdialect.dialects.prim.array import broadcast, broadcast_shapes, broadcast_to, index_along, iota
from opsdialect.dialects.prim.boundary import check, constant, extent_value
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64, DType
from opsdialect.ir.graph import Extent, Kind, Value


def one_extent(extent: Any) -> Extent:
    """An attribute that is a single extent. A run-time one comes as a list of one."""
    shape = as_shape(extent)
    if len(shape) != 1:
        raise TypeError(f"expected one integer, not {extent!r}")
    return shape[0]


def _chosen(dtype: DType | None, default: DType) -> DType:
    return default if dtype is None else dtypes.canonical(dtype)


@op(None)
def full(fill_value: Value, /, shape: Any, dtype: DType | None = None) -> Value:
    """An array filled with `fill_value`, which broadcasts."""
    return broadcast_to(dense(cast(fill_value, _chosen(dtype, fill_value.dtype))), as_shape(shape))


@op()
def zeros(shape: Any, dtype: DType | None = None) -> Value:
    """An array of zeros, by default float64."""
    return array.full(as_shape(shape), 0, _chosen(dtype, FLOAT64))


@op()
def ones(shape: Any, dtype: DType | None = None) -> Value:
    """An array of ones, by default float64."""
    return array.full(as_shape(shape), 1, _chosen(dtype, FLOAT64))


@op()
def full_like(x: Value, /, fill_value: Operand, dtype: DType | None = None, *, shape: Any = None) -> Any:
    """An array filled with `fill_value`, by default with the shape and dtype of `x`."""
    if is_sparse(x) and shape is None:
        raise TypeError("the result would not be sparse; use A.map(od.ones_like), or od.full(A.shape, value)")
    return full(fill_value, shape=x.shape if shape is None else shape, dtype=_chosen(dtype, x.dtype))


@op()
def zeros_like(x: Value, /, dtype: DType | None = None, *, shape: Any = None) -> Any:
    """Zeros, by default with the shape and dtype of `x`. Those of a sparse array lie on its pattern."""
    if shape is None:
        return map_values(lambda values: array.full(values.shape, 0, _chosen(dtype, x.dtype)), x)
    return zeros(shape=shape, dtype=_chosen(dtype, x.dtype))


@op()
def ones_like(x: Value, /, dtype: DType | None = None, *, shape: Any = None) -> Any:
    """Ones, by default with the shape and dtype of `x`."""
    return full_like(x, 1, dtype=dtype, shape=shape)


@op()
def eye(N: Any, M: Any = None, k: int = 0, dtype: DType | None = None) -> Value:
    """An `N` by `M` matrix with ones on the diagonal `k`, by default square and float64."""
    if type(k) is not int:
        raise TypeError(f"k is an integer that is known at compile time, not {k!r}")
    shape = (one_extent(N), one_extent(N if M is None else M))
    return convert(index_along(1, shape) - index_along(0, shape) == k, dtype=_chosen(dtype, FLOAT64))


@op(None)
def arange(start: Value, step: Value, /, length: Any, dtype: DType | None = None) -> Value:
    """`start`, `start + step`, and so on. As in NumPy, the step is the difference of those two in `dtype`."""
    if start.rank or step.rank:
        raise ValueError("start and step are scalars")
    check(step != 0, ValueError, "the step cannot be zero")
    exact = result_dtype(constant(0, INT64), start, step)
    dtype = _chosen(dtype, exact)
    if dtype == BOOL:
        raise TypeError("dtype is an integer, floating or complex type, not bool")
    wide = dtypes.computed_as(dtype)
    first = convert(cast(start, dtype), dtype=wide)
    second = convert(convert(cast(start, exact) + cast(step, exact), dtype=dtype), dtype=wide)
    steps = convert(iota(shape=(one_extent(length),)), dtype=dtypes.real_part(wide))
    return convert(first + steps * (second - first), dtype=dtype)


@op()
def linspace(
    start: Operand, stop: Operand, num: Any = 50, endpoint: bool = True, *, dtype: DType | None = None, axis: int = 0
) -> Value:
    """`num` evenly spaced numbers from `start` to `stop`. For arrays of those, they run along a new axis."""
    inexact = result_dtype(start, stop, constant(0, FLOAT64, Kind.SCALAR))
    dtype, wide, count = _chosen(dtype, inexact), dtypes.computed_as(inexact), one_extent(num)
    ends = broadcast_shapes(start.shape, stop.shape)
    axis = one_axis(axis, len(ends) + 1)
    shape, others = (*ends[:axis], count, *ends[axis:]), (*range(axis), *range(axis + 1, len(ends) + 1))
    first, last = (broadcast(broadcast_to(dense(cast(x, wide)), ends), axes=others, shape=shape) for x in (start, stop))
    steps, intervals = index_along(axis, shape), maximum(extent_value(count) - int(bool(endpoint)), 1)
    part = dtypes.real_part(wide)
    spaced = convert(steps, dtype=part) * ((last - first) / convert(intervals, dtype=part)) + first
    spaced = where(steps == intervals, last, spaced)
    return convert(floor(spaced) if dtypes.is_integer(dtype) else spaced, dtype=dtype)
