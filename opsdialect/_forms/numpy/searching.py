"""Sorting in part and by several keys, and searching in what is sorted."""

from typing import Any

import numpy as np

from opsdialect._forms.numpy.operands import along, dense, integers, require
from opsdialect._forms.numpy.shapes import moveaxis
from opsdialect._forms.registry import form
from opsdialect._frontend.control import scan
from opsdialect._frontend.dispatch import apply_named
from opsdialect._functions.catalogue import od


@form("numpy.searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    return apply_named("searchsorted", dense(a) if sorter is None else dense(a)[integers(sorter)], dense(v), side)


@form("numpy.digitize")
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    x, bins, side = dense(x), dense(bins), "left" if right else "right"
    if "c" in (x.dtype.kind, bins.dtype.kind):
        raise TypeError("expected real numbers")
    falls, rises = od.any(bins[1:] < bins[:-1]), od.any(bins[1:] > bins[:-1])
    bins = require(bins, ~(falls & rises), "the bins must increase or decrease monotonically")
    found = searchsorted(od.where(falls, od.flip(bins), bins), x, side)
    return od.where(falls, bins.shape[0] - found, found)


def _partitioned(a: Any, kth: Any, axis: int | None) -> tuple[Any, int]:
    """A sorted array is partitioned at every place, so these need only be in range."""
    (a, axis), kth = along(a, axis), integers(kth)
    extent = a.shape[axis]
    return require(a, (kth >= -extent) & (kth < extent) | (a.size == 0), "kth is out of bounds"), axis


@form("numpy.partition")
def _partition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return od.sort(*_partitioned(a, kth, axis))


@form("numpy.argpartition")
def _argpartition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return od.argsort(*_partitioned(a, kth, axis))


@form("numpy.sort_complex")
def _sort_complex(a: Any) -> Any:
    ordered = od.sort(dense(a))
    return ordered.astype(np.sort_complex(np.ones(1, ordered.dtype)).dtype)


@form("numpy.lexsort")
def lexsort(keys: Any, axis: int = -1) -> Any:
    """Each sort is stable, so the last key counts most."""

    def refined(order: Any, key: Any) -> tuple[Any, None]:
        return od.take_along_axis(order, od.argsort(od.take_along_axis(moveaxis(key, axis, -1), order))), None

    first, *others = map(dense, keys) if isinstance(keys, list | tuple) else [dense(keys)[0]]
    order = od.argsort(moveaxis(first, axis, -1))
    for key in others:
        order, _ = refined(order, key)
    if not isinstance(keys, list | tuple):
        order, _ = scan(refined, order, dense(keys)[1:])
    return moveaxis(order, -1, axis)
