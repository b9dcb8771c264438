"""Differences, slopes, integrals and interpolation of sampled values."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import axes_of, cut, dense, flat, inexact, require, with_extent, with_shape
from opsdialect._forms.numpy.searching import searchsorted
from opsdialect._forms.numpy.shapes import moveaxis
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import common_dtype
from opsdialect.ir import dtypes


@form("numpy.diff", shares_memory=True)
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n <= 0:
        return require(a, n == 0, f"the order must not be negative, but is {n}")
    a = asarray(a)
    axis = normalize_axis_index(axis, a.ndim)
    if prepend is not None or append is not None:
        parts = [dense(x) for x in (prepend, a, append) if x is not None]
        a = od.concat([x if x.ndim else od.broadcast_to(x, with_extent(a.shape, axis, 1)) for x in parts], axis)
    difference = od.not_equal if a.dtype == bool else od.subtract
    for _ in range(n):
        a = difference(cut(a, axis, 1), cut(a, axis, None, -1))
    return a


@form("numpy.ediff1d")
def _ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    ary = flat(ary)
    parts = [flat(x) for x in (to_begin, ary[1:] - ary[:-1], to_end) if x is not None]
    if not all(np.can_cast(x.dtype, ary.dtype, "same_kind") for x in parts):
        raise TypeError(f"to_begin and to_end must fit into {ary.dtype}")
    return od.concat([x.astype(ary.dtype) for x in parts])


def _end_slope(f: Any, first: Any, second: Any, order: int) -> Any:
    """At the first row. `first` and `second` are the steps to the next two."""
    slope = (f[1] - f[0]) / first
    return slope if order == 1 else slope + (slope - (f[2] - f[1]) / second) * (first / (first + second))


def _slopes(f: Any, spacing: Any, order: int) -> Any:
    """Along the first axis."""
    f = require(f, f.shape[0] > order, f"an axis needs at least {order + 1} elements")
    if dense(spacing).ndim:
        places = with_shape(inexact(spacing), f.shape[:1], "the coordinates must be a vector that fits the axis")
        steps = od.expand_dims(_diff(places), tuple(range(1, f.ndim)))
        chords = _diff(f, axis=0) / steps
        inner = (chords[:-1] * steps[1:] + chords[1:] * steps[:-1]) / (steps[:-1] + steps[1:])
        near_ends = steps[0], steps[order - 1], steps[-1], steps[-order]
    else:
        inner, near_ends = (f[2:] - f[:-2]) / (2.0 * spacing), (spacing,) * 4
    first, last = _end_slope(f, *near_ends[:2], order), -_end_slope(f[::-1], *near_ends[2:], order)
    return od.reshape(od.concat([first[None], inner, last[None]]).astype(f.dtype), f.shape)


@form("numpy.gradient")
def _gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = inexact(f)
    axes, spacings = axes_of(f, axis), varargs or (1.0,)
    if len(spacings) == 1 and not dense(spacings[0]).ndim:
        spacings *= len(axes)
    require(f, len(spacings) == len(axes), "expected one spacing, or one for each axis", TypeError)
    require(f, edge_order in (1, 2), "edge_order is 1 or 2")
    slopes = [moveaxis(_slopes(moveaxis(f, own, 0), step, edge_order), 0, own) for own, step in zip(axes, spacings)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@form("numpy.trapezoid")
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = dense(y)
    own = normalize_axis_index(axis, y.ndim)
    if x is not None:
        x = dense(x)
        dx = _diff(x)[(..., *[None] * (y.ndim - 1 - own))] if x.ndim == 1 else _diff(x, axis=axis)
    return od.sum(od.multiply(dx, cut(y, own, 1) + cut(y, own, None, -1)) / 2.0, axis)


@form("numpy.unwrap")
def _unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Any:
    p = dense(p)
    axis, dtype, jumps = normalize_axis_index(axis, p.ndim), common_dtype(p, period), _diff(p, axis=axis)
    half = period / 2 if dtypes.is_inexact(dtype) else period // 2
    wrapped = (jumps + half) % period - half
    wrapped = od.where((wrapped == -half) & (jumps > 0) & (2 * half == period), half, wrapped)
    corrections = od.where(abs(jumps) < (period / 2 if discont is None else discont), 0, wrapped - jumps)
    return od.concat([cut(p, axis, None, 1), cut(p, axis, 1) + od.cumsum(corrections, axis)], axis).astype(dtype)


def _between(x: Any, x0: Any, x1: Any, f0: Any, f1: Any) -> Any:
    """On the line through two points. Where an infinity spoils that, it is as in NumPy."""
    slope = (f1 - f0) / od.where(x1 == x0, 1, x1 - x0)
    value, from_the_right = slope * (x - x0) + f0, slope * (x - x1) + f1
    mended = od.where((x == x0) | (od.isnan(from_the_right) & (f0 == f1)), f0, from_the_right)
    return od.where(od.isnan(value) & ~od.isnan(x), mended, value)


@form("numpy.interp")
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    require(x, common_dtype(x, xp).kind != "c", "x and xp must be real", TypeError)
    x, xp, fp = dense(x, np.float64), dense(xp, np.float64), dense(fp, np.result_type(common_dtype(fp), np.float64))
    fp = with_shape(fp, (xp.size,), "xp and fp must be vectors of one length")
    xp = require(xp, xp.size > 0, "there are no sample points")
    if period is not None:
        period = abs(require(period, period != 0, "the period cannot be zero"))
        x, xp, left, right = x % period, xp % period, None, None
        order = od.argsort(xp)
        xp, fp = xp[order], od.pad(fp[order], 1, "wrap")
        xp = od.concat([xp[-1:] - period, xp, xp[:1] + period])
    following = searchsorted(xp, x, "right")
    below, above = od.maximum(following - 1, 0), od.minimum(following, xp.shape[0] - 1)
    values = _between(x, xp[below], xp[above], fp[below], fp[above])
    values = od.where(x < xp[0], fp[0] if left is None else dense(left, fp.dtype), values)
    return od.where(x > xp[-1], fp[-1] if right is None else dense(right, fp.dtype), values)
