"""The integrals of samples in `scipy.integrate`."""

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opsdialect._arrays.blame import blaming_the_user
from opsdialect._forms.numpy.operands import cut, dense, inexact, is_known, is_surely, require, with_extent
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od


def _samples(y: Any, x: Any, dx: Any, axis: int) -> tuple[Any, Any, int]:
    """The values, the steps between them, which broadcast, and the axis."""
    y = inexact(y)
    axis = normalize_axis_index(axis, y.ndim)
    if x is None:
        return y, dx, axis
    x = dense(x)
    x = x[(..., *[None] * (y.ndim - 1 - axis))] if x.ndim == 1 else x
    own = axis - y.ndim + x.ndim
    x = require(x, own >= 0 and x.shape[own] == y.shape[axis], "x and y must be equally long on the axis")
    return y, od.expand_dims(cut(x, own, 1) - cut(x, own, None, -1), tuple(range(y.ndim - x.ndim))), axis


def _trapezoids(y: Any, steps: Any, axis: int) -> Any:
    return od.multiply(steps, cut(y, axis, 1) + cut(y, axis, None, -1)) / 2


@form("scipy.integrate.trapezoid")
@blaming_the_user("scipy.integrate.trapezoid")
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y, steps, axis = _samples(y, x, dx, axis)
    areas = _trapezoids(y, steps, axis)
    return od.sum(areas, axis - y.ndim).astype(y.dtype if areas.dtype.kind == y.dtype.kind else areas.dtype)


@form("scipy.integrate.cumulative_trapezoid")
@blaming_the_user("scipy.integrate.cumulative_trapezoid")
def _cumulative_trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None) -> Any:
    y, steps, axis = _samples(y, x, dx, axis)
    y = require(y, y.shape[axis] > 0, "it needs at least one sample")
    sums = od.cumsum(_trapezoids(y, steps, axis), axis)
    if initial is None:
        return sums
    sums = require(sums, initial == 0, "initial must be None or 0")
    return od.concat([od.zeros(with_extent(sums.shape, axis, 1), sums.dtype), sums], axis)


def _ratio(top: Any, bottom: Any) -> Any:
    """Samples at one point count for nothing."""
    return od.where(bottom == 0, 0, top / bottom)


def _pairs_of_steps(y: Any, h: Any) -> Any:
    """The areas under the parabolas through each three samples, which lie on the last axis."""
    h0, h1 = h[..., :-1:2], h[..., 1::2]
    weights = 2 - _ratio(h1, h0), (h0 + h1) * _ratio(h0 + h1, h0 * h1), 2 - _ratio(h0, h1)
    return (h0 + h1) / 6 * (weights[0] * y[..., :-2:2] + weights[1] * y[..., 1:-1:2] + weights[2] * y[..., 2::2])


def _from_the_end(x: Any, place: int) -> Any:
    """It is zero if there are too few."""
    return od.sum(x[..., -place : 1 - place or None], -1)


def _last_step(y: Any, h: Any) -> Any:
    """The area over it, under the parabola through the last three samples."""
    h0, h1 = _from_the_end(h, 2), _from_the_end(h, 1)
    last = _ratio(h1 * (2 * h1 + 3 * h0), h0 + h1) * _from_the_end(y, 1)
    middle = _ratio(h1 * (h1 + 3 * h0), h0) * _from_the_end(y, 2)
    return (last + middle - _ratio(h1**3, h0 * (h0 + h1)) * _from_the_end(y, 3)) / 6


@functools.cache
def _simpson_widens() -> bool:
    """Before SciPy 1.18, points of single precision give a result of double precision."""
    import scipy.integrate

    points = np.arange(3, dtype=np.float32)
    return np.result_type(scipy.integrate.simpson(points, x=points)) != points.dtype


@form("scipy.integrate.simpson")
@blaming_the_user("scipy.integrate.simpson")
def _simpson(y: Any, x: Any = None, *, dx: Any = 1.0, axis: int = -1) -> Any:
    y, steps, axis = _samples(y, x, dx, axis)
    y, count = require(y, y.shape[axis] > 0, "it needs at least one sample", IndexError), y.shape[axis]
    line = od.sum(_trapezoids(y, steps, axis), axis)
    if is_surely(count == 2):
        return line
    order = (*range(axis), *range(axis + 1, y.ndim), axis)
    y, h = od.transpose(y, order), dense(steps) * np.float64(1)
    if x is None:
        total = od.multiply(dx, od.sum(y[..., :-2:2] + 4 * y[..., 1:-1:2] + y[..., 2::2], -1)) / 3
        h = od.stack([h, h], -1)
    else:
        h = od.transpose(h, order)
        total = od.sum(_pairs_of_steps(y, h), -1)
    dtype = total.dtype if _simpson_widens() else line.dtype
    if is_known(count):
        return (total if count % 2 else total + _last_step(y, h)).astype(dtype)
    return od.where(count % 2 == 1, total, od.where(count == 2, line, total + _last_step(y, h))).astype(dtype)
