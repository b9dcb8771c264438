"""Reductions. Those of a sparse array count its absent entries as zeros, and are dense."""

from opsdialect.dialects import dtypes
from opsdialect.dialects.dtypes import BOOL, INT64, UINT64, DType
from opsdialect.dialects.ops.axes import Axes, some_axes
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import is_sparse
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim.array import broadcast, reduce
from opsdialect.dialects.prim.graph import Value
from opsdialect.dialects.prim.indexing import scatter
from opsdialect.dialects.prim.patterns import coordinate, pattern_of, values_of


def fold_stored(x: Value, combiner: str, axes: tuple[int, ...]) -> Value:
    """Fold `axes` away: all of a dense value's elements, or a sparse one's stored entries."""
    keep = tuple(axis for axis in range(x.rank) if axis not in axes)
    if not is_sparse(x):
        return reduce(x, combiner=combiner, keep=keep)
    pattern, values = pattern_of(x), values_of(x)
    sparse_axes = [axis for axis in keep if axis < pattern.rank]
    dense_axes = tuple(axis - pattern.rank + 1 for axis in keep if axis >= pattern.rank)
    if not sparse_axes:
        return reduce(values, combiner=combiner, keep=dense_axes)
    indices = [coordinate(pattern, axis=axis) for axis in sparse_axes]
    shape = tuple(x.shape[axis] for axis in sparse_axes)
    return scatter(reduce(values, combiner=combiner, keep=(0, *dense_axes)), *indices, combiner=combiner, shape=shape)


def restore_axes(folded: Value, axes: tuple[int, ...], keepdims: bool = True) -> Value:
    """With `keepdims`, put the folded axes back with extent 1."""
    if not keepdims:
        return folded
    keep = tuple(axis for axis in range(folded.rank + len(axes)) if axis not in axes)
    extents = dict(zip(keep, folded.shape))
    return broadcast(folded, axes=keep, shape=tuple(extents.get(axis, 1) for axis in range(len(keep) + len(axes))))


def accumulator_dtype(x: Value, dtype: DType | None) -> DType:
    """The dtype of a sum: the one asked for, or NumPy's default, in which small integers widen."""
    if dtype is not None:
        return dtypes.canonical(dtype)
    return {"b": INT64, "i": INT64, "u": UINT64}.get(x.dtype.kind, x.dtype)


@op()
def sum_(x: Value, /, axis: Axes = None, dtype: DType | None = None, *, keepdims: bool = False) -> Value:
    """The sum over `axis`: one axis, several, or by default all."""
    axes, x = some_axes(axis, x.rank), cast(x, accumulator_dtype(x, dtype))
    return restore_axes(fold_stored(x, "max" if x.dtype == BOOL else "sum", axes), axes, keepdims)
