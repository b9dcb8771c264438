"""Other shapes and orders of the same elements. Nearly all are views."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import cut, dense, is_known, is_surely, require, static, with_rank
from opsdialect._forms.registry import form
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.stand_in import StandIn, Strides, View
from opsdialect._functions.catalogue import od

_MOST_SLICES = 8


def _is_fortrans(order: Any, x: Any) -> bool:
    if order not in (None, "C", "F") and not (order in ("A", "K") and np.ndim(x) < 2):
        raise TypeError(f'order={order!r} cannot be compiled, since a trace does not know the strides; give "C" or "F"')
    return bool(order == "F")


@form("numpy.reshape", shares_memory=True)
def _reshape(a: Any, shape: Any = None, order: Any = "C", *, copy: bool | None = None) -> Any:
    if copy is False:
        raise TypeError("copy=False cannot be compiled, since a trace does not know the strides; leave it out")
    if _is_fortrans(order, a):
        backwards = tuple(shape)[::-1] if isinstance(shape, tuple | list) or np.ndim(shape) else shape
        return od.transpose(_reshape(od.transpose(a), backwards, copy=copy))
    return od.reshape(a, shape).copy() if copy else od.reshape(a, shape)


@form("numpy.ravel", shares_memory=True)
def _ravel(a: Any, order: Any = "C") -> Any:
    a = asarray(a)
    return (a.T if _is_fortrans(order, a) else a).ravel()


@form("numpy.moveaxis", shares_memory=True)
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    a = asarray(a) if isinstance(a, list | tuple) else a
    moved = dict(zip(normalize_axis_tuple(destination, a.ndim), normalize_axis_tuple(source, a.ndim), strict=True))
    others = (axis for axis in range(a.ndim) if axis not in moved.values())
    return od.transpose(a, [moved[axis] if axis in moved else next(others) for axis in range(a.ndim)])


@form("numpy.rollaxis", shares_memory=True)
def _rollaxis(a: Any, axis: int, start: int = 0) -> Any:
    axis, start = normalize_axis_index(axis, a.ndim), start + a.ndim * (start < 0)
    return moveaxis(a, axis, require(start, 0 <= start <= a.ndim, "start is out of range") - (axis < start))


@form("numpy.fliplr", shares_memory=True)
def _fliplr(m: Any) -> Any:
    return od.flip(m, 1)


@form("numpy.flipud", shares_memory=True)
def _flipud(m: Any) -> Any:
    return od.flip(m, 0)


@form("numpy.rot90", shares_memory=True)
def _rot90(m: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> Any:
    m = asarray(m)
    first, second = normalize_axis_tuple(tuple(axes), m.ndim)
    turns = static(k, "the number of turns") % 4
    flipped = od.flip(m, [(), second, (first, second), first][turns])
    return od.swapaxes(flipped, first, second) if turns % 2 else flipped


def with_three_axes(x: Any) -> Any:
    return od.expand_dims(x, [(0, 1, 2), (0, 2), 2][x.ndim]) if x.ndim < 3 else x


def _of_each(function: Callable[[Any], Any]) -> Callable[..., Any]:
    def of_each(*arys: Any) -> Any:
        results = tuple(function(asarray(x)) for x in arys)
        return results[0] if len(results) == 1 else results

    return of_each


form("numpy.atleast_1d", shares_memory=True)(_of_each(lambda x: with_rank(x, 1)))
form("numpy.atleast_2d", shares_memory=True)(_of_each(lambda x: with_rank(x, 2)))
form("numpy.atleast_3d", shares_memory=True)(_of_each(with_three_axes))


@form("numpy.broadcast_shapes")
def broadcast_shapes(*args: Any) -> tuple[Any, ...]:
    joint = od.zeros((), bool)
    for shape in args:
        joint = joint | od.zeros(shape, bool)
    return tuple(joint.shape)


@form("numpy.broadcast_arrays", shares_memory=True)
def broadcast_arrays(*args: Any) -> tuple[Any, ...]:
    arrays = list(map(asarray, args))
    shape = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(x if is_known((shape, x.shape)) and x.shape == shape else od.broadcast_to(x, shape) for x in arrays)


@form("numpy.unstack", shares_memory=True)
def _unstack(x: Any, *, axis: int = 0) -> tuple[Any, ...]:
    rows = moveaxis(asarray(x), axis, 0)
    return tuple(rows[row] for row in range(static(rows.shape[0], "the number of parts")))


@form("numpy.array_split", shares_memory=True)
def _array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    ary, cuts = asarray(ary), indices_or_sections
    axis = normalize_axis_index(axis, ary.ndim)
    if not isinstance(cuts, list | tuple) and not np.ndim(cuts):
        parts = static(cuts, "the number of parts")
        size, longer = divmod(ary.shape[axis], require(parts, parts > 0, "the number of parts must be positive"))
        cuts = [part * size + longer - (longer - part) * (longer > part) for part in range(1, parts)]
    ends = [None, *(concrete(cuts) if is_known(cuts) else cuts), None]
    return [cut(ary, axis, start, stop) for start, stop in pairwise(ends)]


@form("numpy.split", shares_memory=True)
def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    split = od.split if is_known(indices_or_sections) else _array_split
    return list(split(ary, indices_or_sections, axis))


def _splitting(axis: int, least_rank: int) -> Callable[[Any, Any], list[Any]]:
    def split(ary: Any, indices_or_sections: Any) -> list[Any]:
        ary = asarray(ary)
        require(ary, ary.ndim >= least_rank, f"expected an array of at least {least_rank} axes")
        return _split(ary, indices_or_sections, min(axis, ary.ndim - 1))

    return split


form("numpy.vsplit", shares_memory=True)(_splitting(0, least_rank=2))
form("numpy.hsplit", shares_memory=True)(_splitting(1, least_rank=1))
form("numpy.dsplit", shares_memory=True)(_splitting(2, least_rank=3))


def _windows(x: Any, axis: int, width: Any) -> Any:
    """Along a new last axis. The derivative of a few slices fuses, where that of the op is a scatter."""
    if is_surely((width > 0) & (width <= _MOST_SLICES)):
        x = require(x, x.shape[axis] >= width, "a window must fit into the array")
        return od.stack([cut(x, axis, start, start - width + 1 or None) for start in range(width)], -1)
    return apply_named("sliding_windows", x, width, axis)


@form("numpy.lib.stride_tricks.sliding_window_view", shares_memory=True)
def _sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Any:
    x, widths = asarray(x), list(window_shape) if np.iterable(window_shape) else [window_shape]
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    require(x, len(widths) == len(axes), "window_shape needs one width for each axis")

    def read() -> Any:
        windows = dense(x)
        for own, width in zip(axes, widths):
            windows = _windows(windows, own, int(width) if is_known(width) else width)
        return windows

    view = read()
    if isinstance(x, StandIn):
        view._memory, view._changes_seen = x._memory, x._memory.changes
        view._view, view._strides = View(x, read, None), Strides.GAPS | Strides.SHUFFLED
    return view
