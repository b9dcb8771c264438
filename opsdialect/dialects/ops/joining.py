"""The ops that put arrays side by side, cut them apart, rotate them or give them a border."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from opsdialect.dialects.ops import construction
from opsdialect.dialects.ops.axes import Axes, as_shape, one_axis
from opsdialect.dialects.ops.counts import expect_flat_indices, joined_extent
from opsdialect.dialects.ops.cumulative import along
from opsdialect.dialects.ops.declare import Operand, op
from opsdialect.dialects.ops.layouts import dense, is_sparse, rebuild, without_trailing_axes
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.ops.rearranging import expand_dims, indexed
from opsdialect.dialects.prim import indexing, windows
from opsdialect.dialects.prim.arithmetic import convert, maximum, minimum, where
from opsdialect.dialects.prim.array import broadcast_to, index_along, iota, reduce, reshape, size_of
from opsdialect.dialects.prim.boundary import as_scalar, as_tensor, check, extent_value, same_extent
from opsdialect.dialects.prim.patterns import coordinates, pattern_of, values_of
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT64, UINT64
from opsdialect.ir.graph import Extent, Shape, Value, as_extent, may_equal


def places_of(x: Value) -> list[Value]:
    """The coordinates of a sparse array's entries, wide enough for arithmetic."""
    return [convert(index, dtype=INT64) for index in coordinates(pattern_of(x))]


def placed(like: Value, values: Value, places: Sequence[Value], shape: Shape) -> Value:
    """A sparse array in the format of `like`, with the values at new coordinates."""
    moved = construction.coo(values, *places, shape=shape)
    return rebuild(like, pattern_of(moved), values_of(moved))


def _with(shape: Shape, axis: int, extent: Extent) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _common_shape(shapes: Sequence[Shape], what: str) -> Shape:
    if not all(may_equal(shape, shapes[0]) for shape in shapes):
        raise ValueError(f"the arrays must agree in {what}")
    return tuple(functools.reduce(same_extent, extents) for extents in zip(*shapes))


def _expect_some(arrays: Sequence[Value]) -> None:
    if not arrays:
        raise ValueError("expected at least one array")


@op(None)
def concat(*arrays: Value, axis: int | None = 0) -> Value:
    """The arrays one after another along an axis that they have. They are all dense or all sparse."""
    _expect_some(arrays)
    parts = [along(x, None)[0] if axis is None else as_tensor(x) for x in arrays]
    if len({x.rank for x in parts}) > 1 or not parts[0].rank:
        raise ValueError("the arrays must have the same number of axes, and at least one")
    dtype, axis = result_dtype(*parts), one_axis(0 if axis is None else axis, parts[0].rank)
    shape = _common_shape([_with(x.shape, axis, 1) for x in parts], f"every extent but that of axis {axis}")
    parts = [cast(x, dtype) for x in parts]
    if not any(map(is_sparse, parts)):
        return windows.concat(*(reshape(x, shape=_with(shape, axis, x.shape[axis])) for x in parts), axis=axis)
    if not all(map(is_sparse, parts)):
        raise TypeError("sparse and dense arrays do not mix here; use od.sparse.from_dense(x) or A.to_dense()")
    ranks = {pattern_of(x).rank for x in parts}
    if len(ranks) > 1 or axis >= min(ranks):
        parts = [without_trailing_axes(x) for x in parts]
    places, length = [places_of(x) for x in parts], extent_value(0)
    for x, own in zip(parts, places):
        own[axis] += length
        length += extent_value(x.shape[axis])
    values, *joined = (windows.concat(*column, axis=0) for column in (map(values_of, parts), *zip(*places)))
    return placed(parts[0], values, joined, _with(shape, axis, joined_extent(*(x.shape[axis] for x in parts))))


@op(None)
def stack(*arrays: Value, axis: int = 0) -> Any:
    """Arrays of one shape, one after another along a new axis."""
    _expect_some(arrays)
    _common_shape([x.shape for x in arrays], "shape")
    axis = one_axis(axis, arrays[0].rank + 1)
    return concat(*(expand_dims(x, axis=axis) for x in arrays), axis=axis)


@op(None)
def split(x: Value, /, sections: int | Shape, axis: int = 0) -> list[Value]:
    """`x` cut along an axis: into so many equal parts, or before each of the given indices."""
    axis = one_axis(axis, x.rank)
    length = x.shape[axis]
    if type(sections) is int and sections > 0:
        message = f"an extent of {{}} does not split into {sections} equal parts"
        check(extent_value(length) % sections == 0, ValueError, message, length)
        sections = tuple(length // sections * part for part in range(1, sections))
    if not isinstance(sections, tuple) or any(isinstance(cut, float | str | tuple | None) for cut in sections):
        raise ValueError(f"expected a positive number of parts or a sequence of indices, not {sections!r}")
    cuts = map(extent_value, (0, *sections, length))
    return [indexed(x, axis, "?:?", start, stop) for start, stop in itertools.pairwise(cuts)]


def _rolled(x: Value, shift: Value, axis: int | None) -> Value:
    axes = range(x.rank) if axis is None else [axis]
    extents = tuple(x.shape[a] for a in axes)
    if is_sparse(x):
        expect_flat_indices(extents)
    length, shift = extent_value(size_of(extents)), as_scalar(shift)
    wide = UINT64 if shift.dtype == UINT64 else INT64
    shift = convert(convert(shift, dtype=wide) % convert(length, dtype=wide), dtype=INT64)
    if is_sparse(x):
        x = x if max(axes) < pattern_of(x).rank else without_trailing_axes(x)
        places = places_of(x)
        moved = (indexing.flatten_indices([places[a] for a in axes], extents) - (length - shift)) % length
        for a in reversed(axes):
            moved, places[a] = moved // extent_value(x.shape[a]), moved % extent_value(x.shape[a])
        return placed(x, values_of(x), places, x.shape)
    if axis is None:
        return reshape(_rolled(along(x, None)[0], shift, 0), shape=x.shape)
    origin, steps = (0,) * x.rank, (1,) * x.rank
    head, tail = (
        windows.slice_(x, starts=_with(origin, axis, start), steps=steps, shape=_with(x.shape, axis, as_extent(size)))
        for start, size in ((0, length - shift), (as_extent(length - shift), shift))
    )
    return reshape(windows.concat(tail, head, axis=axis), shape=x.shape)


@op(None)
def roll(x: Value, /, *shifts: Value, axis: Axes = None) -> Value:
    """`x` rotated along each axis by its shift; by default, along the flattened array."""
    if not all(dtypes.is_integer(shift.dtype) and not shift.rank for shift in shifts):
        raise TypeError("a shift is an integer")
    axes = [None if a is None else one_axis(a, x.rank) for a in (axis if isinstance(axis, tuple) else (axis,))]
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"{len(shifts)} shifts do not go with {len(axes)} axes")
    for shift, a in zip(shifts * len(axes), axes) if len(shifts) == 1 else zip(shifts, axes * len(shifts)):
        x = _rolled(as_tensor(x), shift, a)
    return as_tensor(x)


def _mirrored(i: Value, period: Value, repeats_edge: bool) -> Value:
    return minimum(i % period, period - int(repeats_edge) - i % period)


_BORDERS: dict[str, Callable[[Value, Value], Value]] = {
    "edge": lambda i, length: minimum(maximum(i, 0), length - 1),
    "wrap": lambda i, length: i % length,
    "reflect": lambda i, length: _mirrored(i, 2 * length - 2, repeats_edge=False),
    "symmetric": lambda i, length: _mirrored(i, 2 * length, repeats_edge=True),
}
"""For each mode, the index that stands in for one outside the axis."""


def _widths(pad_width: Any, rank: int) -> list[Shape]:
    """The widths before and after, for each axis. A flat list of all of them is how IR holds run-time ones."""
    rows = pad_width if isinstance(pad_width, tuple) else (pad_width,)
    if not any(isinstance(row, tuple) for row in rows):
        rows = tuple(zip(rows[::2], rows[1::2])) if len(rows) == 2 * rank > 0 else (rows,)
    pairs = [as_shape(row) for row in rows]
    if len(pairs) not in (1, rank) or any(len(pair) not in (1, 2) for pair in pairs):
        raise ValueError(f"pad_width is a number, a pair (before, after), or a pair for each axis, not {pad_width}")
    return [(pair[0], pair[-1]) for pair in (pairs * rank)[:rank]]


def _with_constant_border(x: Value, starts: Shape, shape: Shape, fill: Value) -> Value:
    fills = broadcast_to(fill, (x.rank, 2))
    if is_sparse(x):
        is_zero = reduce(fill == 0, combiner="min", keep=())
        check(is_zero, ValueError, "a border other than zero would not be sparse; use A.to_dense()")
        x = x if shape[pattern_of(x).rank :] == values_of(x).shape[1:] else without_trailing_axes(x)
        return placed(x, values_of(x), [i + extent_value(start) for i, start in zip(places_of(x), starts)], shape)
    padded = windows.pad(x, starts=starts, steps=(1,) * x.rank, shape=shape)
    if fill.known is not None and not any(fill.known.tobytes()):
        return padded
    for axis, (start, length) in enumerate(zip(starts, x.shape)):
        i = index_along(axis, shape) - extent_value(start)
        before, after = (indexed(fills, 0, f"{axis}, {side}") if fill.rank else fill for side in (0, 1))
        padded = where(i < 0, before, where(i < extent_value(length), padded, after))
    return padded


@op(None)
def pad(x: Value, /, constant_values: Operand = 0, *, pad_width: Any, mode: str = "constant") -> Value:
    """`x` with a border. The mode is "constant", "edge", "wrap", "reflect" or "symmetric"."""
    x, widths = as_tensor(x), _widths(pad_width, x.rank)
    shape = tuple(joined_extent(extent, *pair) for extent, pair in zip(x.shape, widths))
    if mode == "constant":
        starts = tuple(before for before, _ in widths)
        return _with_constant_border(x, starts, shape, dense(cast(constant_values, x.dtype)))
    if mode not in _BORDERS:
        raise ValueError(f"the mode is one of {', '.join(('constant', *_BORDERS))}, not {mode!r}")
    for axis, (before, after) in enumerate(widths):
        length = x.shape[axis]
        if (before, after) == (0, 0):
            continue
        if not is_sparse(x) and type(before) is type(after) is type(length) is int and max(before, after) < length:
            sides = _border(x, axis, mode, before, is_before=True), x, _border(x, axis, mode, after, is_before=False)
            x = windows.concat(*(side for side in sides if side.shape[axis]), axis=axis)
        else:
            i = iota(shape=(shape[axis],)) - extent_value(before)
            x = indexed(x, axis, "?", _BORDERS[mode](i, extent_value(length)))
    return x


def _border(x: Value, axis: int, mode: str, width: int, is_before: bool) -> Value:
    """One that is narrower than `x` is a window of it, which fuses where an index would be gathered."""
    last, inset = x.shape[axis] - 1, int(mode == "reflect")
    start, step = {
        "edge": (0 if is_before else last, 1),
        "wrap": (last + 1 - width if is_before else 0, 1),
    }.get(mode, (width - 1 + inset if is_before else last - inset, -1))
    starts, steps = _with((0,) * x.rank, axis, start), _with((1,) * x.rank, axis, step if width > 1 else 1)
    window = windows.slice_(x, starts=starts, steps=steps, shape=_with(x.shape, axis, 1 if mode == "edge" else width))
    return broadcast_to(window, _with(x.shape, axis, width))
