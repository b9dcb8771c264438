"""Medians and quantiles. Each line is sorted, which puts its NaNs last, and read at two neighbouring places."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._forms.numpy.operands import as_lines, axes_of, dense, flat, is_surely, require
from opsdialect._forms.numpy.shapes import moveaxis
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import example
from opsdialect.ir import dtypes


def _plotting_position(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


_PLACES: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda n, q: (n - 1) * q,
    "lower": lambda n, q: od.floor((n - 1) * q),
    "higher": lambda n, q: od.ceil((n - 1) * q),
    "nearest": lambda n, q: od.rint((n - 1) * q),
    "midpoint": lambda n, q: (od.floor((n - 1) * q) + od.ceil((n - 1) * q)) / 2,
    "inverted_cdf": lambda n, q: od.ceil(n * q) - 1,
    "averaged_inverted_cdf": lambda n, q: (od.ceil(n * q) - 1 + od.floor(n * q)) / 2,
    "closest_observation": lambda n, q: od.rint(n * q) - 1,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}
"""For each method, where the quantile `q` lies among `n` sorted elements."""
_ONE_ELEMENT = {"closest_observation", "higher", "inverted_cdf", "lower", "nearest"}


class _Sorted:
    def __init__(self, a: Any, axis: Any, skips_nan: bool) -> None:
        self.axes = axes_of(a, axis)
        lines = od.sort(as_lines(a, self.axes))
        extent = lines.shape[-1]
        nans = od.sum(od.isnan(lines), -1, keepdims=True) if dtypes.is_inexact(a.dtype) else 0
        self.count = dense(extent - nans if skips_nan else extent)
        self.is_nan = (self.count == 0) | (False if skips_nan else nans > 0)
        spare = [(0, 0)] * (lines.ndim - 1) + [(0, 1)]
        self._lines = lines if is_surely(extent > 0) else od.pad(lines, spare)

    def at(self, places: Any, dtype: Any) -> Any:
        """For each line, the elements at a vector of places, or at the nearest that it has."""
        places = od.clip(places.astype(np.int64), 0, od.maximum(self.count - 1, 0))
        found = od.take_along_axis(self._lines, places) if self.count.ndim else od.take(self._lines, places, -1)
        return found.astype(dtype)

    def finished(self, values: Any, shape: tuple[Any, ...], keepdims: bool) -> Any:
        """With the values of each line first, in that shape."""
        if dtypes.is_inexact(values.dtype):
            values = od.where(self.is_nan, math.nan, values)
        else:
            values = require(values, ~self.is_nan, "an empty axis has no quantile", IndexError)
        values = od.reshape(moveaxis(values, -1, 0), (*shape, *values.shape[:-1]))
        return od.expand_dims(values, tuple(len(shape) + axis for axis in self.axes)) if keepdims else values


def _median(skips_nan: bool) -> Callable[..., Any]:
    def median(a: Any, axis: Any = None, *, overwrite_input: bool = False, keepdims: bool = False) -> Any:
        a = dense(a)
        lines, dtype = _Sorted(a, axis, skips_nan), np.median(example(a)).dtype
        places = (lines.count - od.arange(2)) // 2
        middle = lines.at(places, dtype)
        mean = od.where(lines.count % 2 == 1, middle[..., :1], od.mean(middle, -1, keepdims=True))
        return lines.finished(mean, (), keepdims)

    return median


def _quantile(own: Callable[..., Any], whole: int, skips_nan: bool) -> Callable[..., Any]:
    def quantile(
        a: Any,
        q: Any,
        axis: Any = None,
        *,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        a, fractions = dense(a), flat(q) / whole
        dtype = own(example(a), example(q), method=method).dtype
        fractions = require(fractions, (fractions >= 0) & (fractions <= 1), f"q must lie from 0 to {whole}")
        lines = _Sorted(a, axis, skips_nan)
        places = _PLACES[method](lines.count.astype(fractions.dtype), fractions)
        below = od.floor(places)
        values = lines.at(below, dtype)
        if method not in _ONE_ELEMENT and dtypes.is_inexact(dtype):
            above, share = lines.at(below + 1, dtype), (places - below).astype(dtype)
            values = od.where(share < 0.5, values + (above - values) * share, above - (above - values) * (1 - share))
        return lines.finished(values, dense(q).shape, keepdims)

    return quantile


for _prefix in ("", "nan"):
    form(f"numpy.{_prefix}median")(_median(skips_nan=bool(_prefix)))
    for _name, _whole in (("quantile", 1), ("percentile", 100)):
        form(f"numpy.{_prefix}{_name}")(_quantile(getattr(np, _prefix + _name), _whole, skips_nan=bool(_prefix)))
