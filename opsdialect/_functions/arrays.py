"""The functions whose usual signature is not just an op's operands and then its attributes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from opsdialect._arrays.argument_types import ArrayLike, Axes, DTypeLike, Shape
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.tracing.traced import Traced
from opsdialect.ir import dtypes


def concat(arrays: Iterable[ArrayLike], /, axis: int | None = 0) -> Array:
    """The arrays one after another along an axis that they have. They are all dense or all sparse."""
    return apply_named("concat", *arrays, axis=axis)


def stack(arrays: Iterable[ArrayLike], /, axis: int = 0) -> Array:
    """Arrays of one shape, one after another along a new axis."""
    return apply_named("stack", *arrays, axis=axis)


def split(x: ArrayLike, /, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """`x` cut along an axis: into so many equal parts, or before each of the given indices."""
    if isinstance(indices_or_sections, Traced):
        raise at_users_line(TypeError("the number of parts must be known at compile time"), "split")
    parts = apply_named("split", x, indices_or_sections, axis)
    return list(parts) if isinstance(parts, tuple) else [parts]


def roll(x: ArrayLike, /, shift: ArrayLike, axis: Axes | None = None) -> Array:
    """`x` rotated along each axis by its shift; by default, along the flattened array. A shift may be traced."""
    shift = shift.tolist() if isinstance(shift, np.ndarray) else shift
    return apply_named("roll", x, *(shift if isinstance(shift, tuple | list) else [shift]), axis=axis)


def pad(x: ArrayLike, /, pad_width: ArrayLike, mode: str = "constant", *, constant_values: ArrayLike = 0) -> Array:
    """`x` with a border. The mode is "constant", "edge", "wrap", "reflect" or "symmetric".

    `pad_width` and `constant_values` are each a number, a pair (before, after), or such a pair for each axis.
    """
    return apply_named("pad", x, constant_values, pad_width=pad_width, mode=mode)


def einsum(subscripts: str, /, *operands: ArrayLike, optimize: object = True) -> Array:
    """A sum of products in Einstein's notation. The result is sparse if it keeps every sparse axis.

    Three or more operands are contracted cheapest first, whatever `optimize` says.
    """
    return apply_named("einsum", *operands, subscripts=subscripts)


def full(shape: Shape, fill_value: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """An array filled with `fill_value`, which broadcasts."""
    return apply_named("full", fill_value, shape=shape, dtype=dtype)


def _count_steps(start: Any, stop: Any, step: Any) -> Any:
    bounds = [x if isinstance(x, Traced) else np.asarray(x) for x in (start, stop, step)]
    if any(x.ndim or dtypes.kind(x.dtype) not in "biuf" for x in bounds):
        raise at_users_line(TypeError("start, stop and step are real scalars of at most 64 bits"), "arange")
    are_whole = not any(dtypes.is_inexact(x.dtype) for x in bounds)
    if any(isinstance(x, Traced) for x in bounds):
        start, stop, step = (apply_named("astype", x, np.int64 if are_whole else float) for x in (start, stop, step))
        count = -((start - stop) // step if are_whole else apply_named("floor", (start - stop) / step))
        return apply_named("maximum", count.astype(np.int64), 0)
    start, stop, step = (np.asarray(x).item() for x in bounds)
    if not step or not math.isfinite((stop - start) / step):
        raise at_users_line(ValueError(f"there is no range from {start} to {stop} in steps of {step}"), "arange")
    return max(-((start - stop) // step) if are_whole else math.ceil((stop - start) / step), 0)


def arange(
    start: ArrayLike, stop: ArrayLike | None = None, step: ArrayLike = 1, dtype: DTypeLike | None = None
) -> Array:
    """The numbers from `start`, by default 0, up to but without `stop`. Traced bounds give a run-time extent."""
    start, stop = (0, start) if stop is None else (start, stop)
    length = _count_steps(start, stop, step)
    if dtype is None:
        kinds: list[Any] = [getattr(x, "dtype", x) for x in (start, stop, step)]
        dtype = np.result_type(np.int64, *kinds)
    return apply_named("arange", start, step, length=length, dtype=dtype)


def _given(x: ArrayLike | None, default: int) -> ArrayLike:
    return default if x is None else x


def layer_norm(
    x: ArrayLike,
    /,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: Axes = -1,
    eps: ArrayLike = 1e-5,
) -> Array:
    """`(x - mean) / sqrt(var + eps) * weight + bias` over `axis`. The weight and bias have the shape of those axes."""
    return apply_named("layer_norm", x, _given(weight, 1), _given(bias, 0), eps, axis=axis)


def rms_norm(x: ArrayLike, /, weight: ArrayLike | None = None, *, axis: Axes = -1, eps: ArrayLike = 1e-6) -> Array:
    """`x / sqrt(mean(abs(x) ** 2) + eps) * weight` over `axis`. A sparse array keeps its pattern."""
    return apply_named("rms_norm", x, _given(weight, 1), eps, axis=axis)


def uniform(
    key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None, minval: ArrayLike = 0.0, maxval: ArrayLike = 1.0
) -> Array:
    """`minval + (maxval - minval) * u`, with `u` uniform in [0, 1), by default as float64."""
    return apply_named("uniform", key, minval, maxval, shape=shape, dtype=dtype)


def split_key(key: ArrayLike, num: Shape = 2) -> Array:
    """An array of new keys, independent of each other and of the numbers that `key` gives."""
    return apply_named("split_key", key, shape=num)
