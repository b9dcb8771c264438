"""Convolution and correlation under the signatures of NumPy and of `scipy.signal`.

Those that the libraries always sum directly do so here. An FFT would turn the tails of a distribution into noise.
"""

from typing import Any

import numpy as np

from opsdialect._arrays.argument_types import ArrayLike, Axes
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.dispatch import apply_named
from opsdialect._functions.arrays import pad
from opsdialect._functions.construct import asarray
from opsdialect.ir import dtypes

_BORDERS = {
    **dict.fromkeys(("fill", "pad"), "constant"),
    **dict.fromkeys(("wrap", "circular"), "wrap"),
    **dict.fromkeys(("symm", "symmetric"), "symmetric"),
}


def _checked_mode(name: str, mode: str) -> str:
    if mode not in ("full", "same", "valid"):
        raise at_users_line(ValueError(f'the mode is "full", "same" or "valid", not {mode!r}'), name)
    return mode


def _of_vectors(name: str, a: Any, v: Any, mode: str) -> Array:
    if max(np.ndim(a), np.ndim(v)) > 1:
        raise at_users_line(ValueError(f"expected vectors; opsdialect.scipy.signal.{name} takes any rank"), name)
    a, v = (x if np.ndim(x) else apply_named("reshape", x, (1,)) for x in (a, v))
    return apply_named(name, a, v, mode="longer" if _checked_mode(name, mode) == "same" else mode, method="direct")


def convolve_vectors(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """`numpy.convolve`."""
    return _of_vectors("convolve", a, v, mode)


def correlate_vectors(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """`numpy.correlate`."""
    return _of_vectors("correlate", a, v, mode)


def convolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto") -> Array:
    """The convolution of two arrays of one rank. The method is "direct", "fft", or "auto" for the cheaper."""
    return apply_named("convolve", in1, in2, mode=_checked_mode("convolve", mode), method=method)


def correlate(in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto") -> Array:
    """The correlation of two arrays of one rank, with the second conjugated. The methods are those of `convolve`."""
    return apply_named("correlate", in1, in2, mode=_checked_mode("correlate", mode), method=method)


def fftconvolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Axes | None = None) -> Array:
    """The convolution over `axes`, by default all, as a product of spectra. The other axes broadcast."""
    arrays: list[Any] = [asarray(x) for x in (in1, in2)]
    floats = (x.astype(dtypes.computed_as(x.dtype) if dtypes.is_inexact(x.dtype) else np.float64) for x in arrays)
    return apply_named("convolve", *floats, mode=_checked_mode("fftconvolve", mode), method="fft", axes=axes)


def _of_images(name: str, in1: Any, in2: Any, mode: str, boundary: str, fillvalue: Any) -> Array:
    title, image, kernel = f"{name}2d", asarray(in1), asarray(in2)
    if (image.ndim, kernel.ndim) != (2, 2):
        raise at_users_line(ValueError("expected two arrays with two axes each"), title)
    if boundary not in _BORDERS:
        raise at_users_line(ValueError(f'the boundary is "fill", "wrap" or "symm", not {boundary!r}'), title)
    if np.size(fillvalue) != 1:
        raise at_users_line(ValueError("the fillvalue is one number"), title)
    if _checked_mode(title, mode) == "valid":
        return apply_named(name, image, kernel, mode="valid", method="direct")
    dtype = np.result_type(image.dtype, kernel.dtype)
    if np.iscomplexobj(fillvalue) and not dtypes.is_complex(dtype):
        raise at_users_line(ValueError("the fillvalue cannot be complex where the arrays are real"), title)
    widths = [(k - 1, k - 1) if mode == "full" else (k // 2, (k - 1) // 2) for k in kernel.shape]
    widths = [pair[::-1] if name == "correlate" else pair for pair in widths]
    bordered = pad(image.astype(dtype), widths, _BORDERS[boundary], constant_values=fillvalue)
    return apply_named(name, bordered, kernel, mode="valid", method="direct")


def convolve2d(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", boundary: str = "fill", fillvalue: ArrayLike = 0
) -> Array:
    """The convolution of two matrices. Around the first lies `fillvalue`, itself ("wrap") or its mirror ("symm")."""
    return _of_images("convolve", in1, in2, mode, boundary, fillvalue)


def correlate2d(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", boundary: str = "fill", fillvalue: ArrayLike = 0
) -> Array:
    """The correlation of two matrices, with the second conjugated. The boundaries are those of `convolve2d`."""
    return _of_images("correlate", in1, in2, mode, boundary, fillvalue)
