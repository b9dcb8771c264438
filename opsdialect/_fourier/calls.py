"""The host calls of `dialects/prim/fourier.py`: by our own code where that suits every axis, and else by SciPy's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct.routines import run_in
from opsdialect._fourier.tables import Kind, radices_of, tables_for
from opsdialect.lowering.machine import machine_named
from opsdialect.runtime.host_calls import host_function
from opsdialect.runtime.libraries import fourier as scipys

_Array = NDArray[Any]

_FEWEST_ELEMENTS = 1 << 13  # with fewer, the call takes longer than the work
_LONGEST_LINE = 1 << 13  # longer ones, side by side, leave the cache
_POWERS = {"one": 0, "root": -0.5, "size": -1}


@host_function
def fft(x: _Array, *, axes: tuple[int, ...], inverse: bool, divisor: str) -> _Array:
    if not _suits(x, x.shape, axes, "complex"):
        return scipys.fft(x, axes, inverse, divisor)
    return _along_each(x, x, axes, inverse, _scale(x.shape, axes, divisor))


@host_function
def fft_from_real(x: _Array, *, axes: tuple[int, ...], inverse: bool, divisor: str) -> _Array:
    if not _suits(x, x.shape, axes, "from_real"):
        return scipys.fft_from_real(x, axes, inverse, divisor)
    half = np.empty((*x.shape[:-1], x.shape[-1] // 2 + 1), np.result_type(x, np.complex64))
    _along(x, half, axes[-1], "from_real", inverse, _scale(x.shape, axes, divisor))
    return _along_each(half, half, axes[:-1], inverse, 1)


@host_function
def fft_to_real(x: _Array, *, axes: tuple[int, ...], inverse: bool, divisor: str, length: tuple[int]) -> _Array:
    shape = (*x.shape[: axes[-1]], *length, *x.shape[axes[-1] + 1 :])
    if not _suits(x, shape, axes, "to_real"):
        return scipys.fft_to_real(x, axes, inverse, divisor, shape)
    half, result = _along_each(x, np.empty_like(x), axes[:-1], inverse, 1), np.empty(shape, x.real.dtype)
    _along(half, result, axes[-1], "to_real", inverse, _scale(shape, axes, divisor))
    return result


host_function(scipys.trigonometric_transform)


def _width(x: _Array) -> int:
    return int(machine_named("host").vector_bytes // x.real.itemsize)


def _suits(x: _Array, shape: Sequence[int], axes: Sequence[int], kind: Kind) -> bool:
    """`kind` is that of the last of the axes. The lines must fill half of the lanes."""
    if math.prod(shape) < _FEWEST_ELEMENTS or (kind != "complex" and axes[-1] != len(shape) - 1):
        return False
    for axis in axes:
        inner = math.prod(shape[axis + 1 :])
        lines, own = inner if inner > 1 else math.prod(shape[:axis]), kind if axis == axes[-1] else "complex"
        if 2 * lines < _width(x) or shape[axis] > _LONGEST_LINE or not radices_of(shape[axis], own):
            return False
    return True


def _scale(shape: Sequence[int], axes: Sequence[int], divisor: str) -> float:
    return float(math.prod(shape[axis] for axis in axes) ** _POWERS[divisor])


def _along_each(x: _Array, result: _Array, axes: Sequence[int], inverse: bool, scale: float) -> _Array:
    """Without axes it is `x`."""
    for axis in reversed(axes):
        _along(x, result, axis, "complex", inverse, scale)
        x, scale = result, 1
    return x


def _along(x: _Array, result: _Array, axis: int, kind: Kind, inverse: bool, scale: float) -> None:
    dtype, length = x.real.dtype, (result if kind == "to_real" else x).shape[axis]
    parts = (array.reshape(-1).view(dtype) for array in (x, result))
    tables, outer, inner = (
        tables_for(length, kind, inverse, dtype),
        math.prod(x.shape[:axis]),
        math.prod(x.shape[axis + 1 :]),
    )
    run_in(__package__, "native.transform", *parts, tables, outer, inner, dtype.type(scale), width=_width(x))
