"""Copies with elements repeated, put in or left out."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import (
    along,
    cut,
    dense,
    flat,
    integers,
    is_known,
    is_surely,
    larger,
    require,
    with_extent,
    with_rank,
    with_shape,
)
from opsdialect._forms.numpy.searching import searchsorted
from opsdialect._forms.numpy.selecting import flatnonzero
from opsdialect._forms.numpy.shapes import moveaxis
from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.known import concrete
from opsdialect._functions.catalogue import od


def owners(counts: Any) -> Any:
    """Each place of the vector, as often as its count says."""
    if is_known(counts):
        return dense(np.repeat(np.arange(len(counts)), concrete(counts)))
    counts = integers(counts, "counts")
    counts = require(counts, counts >= 0, "a count cannot be negative")
    return searchsorted(od.cumsum(counts), od.arange(od.sum(counts)), "right")


@form("numpy.repeat")
def _repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, counts = asarray(a), dense(repeats)
    if axis is None or not a.ndim:
        a, axis = od.reshape(a, -1), 0
    axis, shape = normalize_axis_index(axis, a.ndim), a.shape
    before, extent, after = shape[:axis], shape[axis], shape[axis + 1 :]
    if counts.ndim and not is_surely(counts.size == 1):
        counts = with_shape(counts, (extent,), "expected one count, or one for each element")
        return od.take(a, owners(repeats if is_known((repeats, extent)) else counts), axis)
    count = np.ravel(concrete(repeats))[0] if is_known(repeats) else od.reshape(counts, ())
    copies = od.broadcast_to(od.expand_dims(a, axis + 1), (*before, extent, count, *after))
    return od.reshape(copies, (*before, extent * count, *after)).copy()


@form("numpy.resize")
def resize(a: Any, new_shape: Any) -> Any:
    """The elements over and over, or zeros if there are none."""
    a, shape = flat(a), tuple(new_shape) if np.iterable(new_shape) else (new_shape,)
    return od.reshape(od.pad(a, (0, 1))[od.arange(math.prod(shape)) % larger(a.shape[0], 1)], shape)


def _listed(obj: Any, extent: Any) -> Any:
    """The indices that a slice, a mask or indices stand for."""
    if isinstance(obj, slice):
        return od.arange(extent)[obj]
    return flatnonzero(obj) if dense(obj).dtype == bool else integers(obj)


@form("numpy.delete")
def _delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    arr, axis = along(arr, axis)
    extent = arr.shape[axis]
    if is_known((extent, (obj.start, obj.stop) if isinstance(obj, slice) else obj)):
        return od.take(arr, np.delete(np.arange(extent), concrete(obj)), axis)
    if not isinstance(obj, slice) and dense(obj).dtype == bool:
        return od.take(arr, flatnonzero(~with_shape(dense(obj), (extent,), "the mask must fit the axis")), axis)
    dropped = _listed(obj, extent)
    if dropped.ndim:
        return od.take(arr, flatnonzero(od.ones(extent, bool).at[dropped].set(False)), axis)
    kept = od.arange(extent - 1)  # one index leaves the extent as well known as it was
    return od.take(arr, kept + (kept >= od.arange(extent)[dropped]), axis)


@form("numpy.insert")
def _insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    arr, axis = along(arr, axis)
    extent, values = arr.shape[axis], with_rank(dense(values, arr.dtype), arr.ndim)
    places = _listed(obj, extent)
    require(places, places.ndim <= 1, "expected one index, or a vector of them")
    places = require(places, (places >= -extent) & (places <= extent), "an index is out of bounds", IndexError)
    values = values if places.ndim else moveaxis(values, 0, axis)
    count = values.shape[axis] if is_surely(places.size == 1) else places.size
    values = od.broadcast_to(values, with_extent(arr.shape, axis, count))
    if isinstance(obj, int | np.integer) and is_surely(-extent <= obj) and is_surely(obj <= extent):
        return od.concat([cut(arr, axis, None, obj), values, cut(arr, axis, obj)], axis)
    # A new element sorts just before the old one at its place.
    new = od.broadcast_to(od.where(places < 0, places + extent, places), (count,))
    return od.take(od.concat([values, arr], axis), od.argsort(od.concat([new, od.arange(extent)])), axis)
