"""Counting in bins. Derivatives flow to the weights and to the edges, and counts have none."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect._forms.numpy.operands import (
    dense,
    flat,
    inexact,
    integers,
    is_known,
    is_surely,
    larger,
    require,
    static,
    with_shape,
)
from opsdialect._forms.numpy.searching import searchsorted
from opsdialect._forms.numpy.ufunc_methods import reduce
from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.known import concrete
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import common_dtype


def _totals(places: Any, count: Any, weights: Any) -> Any:
    if weights is None:
        return od.zeros(count, np.int64).at[places].add(1)
    weights = with_shape(dense(weights), places.shape, "expected one weight for each element")
    return od.zeros(count, weights.dtype).at[places].add(weights)


@form("numpy.bincount")
def _bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    places = integers(x, "elements")
    require(places, places.ndim == 1, "expected a vector")
    places = require(
        require(places, minlength >= 0, "minlength cannot be negative"), places >= 0, "an element is negative"
    )
    largest = int(np.max(concrete(x))) if is_known(x) and np.size(x) else reduce(np.maximum, places, initial=-1)
    if weights is not None:
        require(weights, dense(weights).dtype.kind != "c", "the weights must be real", TypeError)
    return _totals(places, larger(largest + 1, minlength), None if weights is None else dense(weights, np.float64))


def _limits(a: Any, limits: Any) -> tuple[Any, Any]:
    if limits is not None and is_known(limits):
        low, high = np.histogram_bin_edges([], 1, concrete(limits)).tolist()
        return low, high
    if limits is None:
        a = inexact(a)
        low = od.where(a.size > 0, reduce(np.minimum, a, None, initial=math.inf), 0)
        high = od.where(a.size > 0, reduce(np.maximum, a, None, initial=-math.inf), 1)
    else:
        low, high = inexact(limits[0]), inexact(limits[1])
    low = require(low, od.isfinite(low) & od.isfinite(high) & (low <= high), "the range must be finite and ascending")
    margin = (low == high).astype(low.dtype) / 2
    return low - margin, high + margin


def _edges(a: Any, bins: Any, limits: Any, are_like_a: bool = False) -> Any:
    if isinstance(bins, str):
        raise TypeError(f"bins={bins!r} cannot be compiled; give their number, or their edges")
    require(a, a.dtype.kind != "c", "expected real numbers", TypeError)
    if (edges := dense(bins)).ndim:
        require(edges, edges.ndim == 1, "the edges must be a vector")
        return require(edges, ~(edges[1:] < edges[:-1]), "the edges must increase monotonically")
    low, high = _limits(a, limits)
    count = require(bins, bins > 0, "the number of bins must be positive") + 1
    dtype = common_dtype(low, high, inexact(a)) if are_like_a else None
    if is_known((low, high, count)):  # an element on an edge then falls into the very bin that NumPy gives it
        return dense(np.linspace(low, high, int(count), dtype=dtype))
    return od.linspace(low, high, count, dtype=dtype)


@form("numpy.histogram_bin_edges")
def _histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    """As in NumPy, the weights have no say."""
    return _edges(dense(a), bins, range, are_like_a=True)


def _binned(samples: Sequence[Any], edges: Sequence[Any], weights: Any, density: bool | None) -> Any:
    """What lies outside goes into a further bin at either end of each axis, which is dropped."""
    places, shape = 0, [own.shape[0] + 1 for own in edges]
    for x, own, extent in zip(samples, edges, shape):
        places = places * extent + searchsorted(own, x, "right") - (x == own[-1])
    totals = od.reshape(_totals(places, math.prod(shape), weights), shape)[(slice(1, -1),) * len(shape)].copy()
    if not density:
        return totals
    result = totals / od.sum(totals)
    for later, own in enumerate(reversed(edges)):
        result = result / (own[1:] - own[:-1]).astype(np.float64)[(..., *[None] * later)]
    return result


@form("numpy.histogram")
def _histogram(a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None) -> Any:
    a = dense(a)
    edges = _histogram_bin_edges(a, bins, range)
    weights = None if weights is None else flat(with_shape(dense(weights), a.shape, "the weights must have a's shape"))
    return _binned([flat(a)], [edges], weights, density), edges


@form("numpy.histogramdd")
def _histogramdd(sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    rows = dense(sample).T if hasattr(sample, "shape") else dense(sample)
    rows = rows[None] if rows.ndim == 1 else rows
    count = len(bins) if isinstance(bins, list | tuple) else static(rows.shape[0], "the number of coordinates")
    rows = require(rows, rows.shape[0] == count, "expected bins for each coordinate")
    each = zip(bins if np.iterable(bins) else [bins] * count, [None] * count if range is None else range, strict=True)
    edges = [_edges(rows[n], own, limits) for n, (own, limits) in enumerate(each)]
    weights = None if weights is None else dense(weights, np.float64)
    return _binned([rows[n] for n, _ in enumerate(edges)], edges, weights, density).astype(np.float64), edges


@form("numpy.histogram2d")
def _histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    is_pair = len(bins) == 2 if isinstance(bins, list | tuple) else np.ndim(bins) and is_surely(bins.shape[0] == 2)
    totals, edges = _histogramdd([x, y], list(bins) if is_pair else [bins, bins], range, density, weights)
    return totals, *edges
