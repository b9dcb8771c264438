"""The frequencies of `od.fft`, and its transforms under the signatures of `scipy.fft`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._arrays.argument_types import ArrayLike, Axes, Integer
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._fourier import calls  # noqa: F401 (it registers host functions)
from opsdialect._frontend.dispatch import apply_named
from opsdialect.ir import dtypes


def fftfreq(n: Integer, d: ArrayLike = 1.0) -> Array:
    """The frequencies of `fft`'s result, in cycles per unit of `d`, for `n` samples that are `d` apart."""
    return apply_named("fftfreq", d, n=n)


def rfftfreq(n: Integer, d: ArrayLike = 1.0) -> Array:
    """The frequencies of `rfft`'s result, in cycles per unit of `d`, for `n` samples that are `d` apart."""
    return apply_named("fftfreq", d, n=n, real=True)


def _transformed(name: str, x: Any, plan: object = None, **options: Any) -> Array:
    if plan is not None:
        raise at_users_line(TypeError(f"scipy.fft.{name} cannot be compiled with plan=; leave it out"))
    if getattr(x, "dtype", None) == np.float16:  # SciPy never gives that
        x = apply_named("astype", x, dtypes.FLOAT32)
    return apply_named(name, x, **options)


def _fourier_along_one(name: str) -> Callable[..., Array]:
    def transform(
        x: ArrayLike,
        n: Integer | None = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: object = None,
    ) -> Array:
        """A Fourier transform along an axis."""
        return _transformed(name, x, plan, n=n, axis=axis, norm=norm)

    return transform


def _fourier_along_several(name: str, default_axes: Axes | None) -> Callable[..., Array]:
    def transform(
        x: ArrayLike,
        s: Axes | None = None,
        axes: Axes | None = default_axes,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: object = None,
    ) -> Array:
        """A Fourier transform over several axes."""
        return _transformed(name, x, plan, s=s, axes=axes, norm=norm)

    return transform


def _trigonometric_along_one(name: str) -> Callable[..., Array]:
    def transform(
        x: ArrayLike,
        type: int = 2,
        n: Integer | None = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        """A cosine or sine transform along an axis."""
        return _transformed(name, x, type=type, n=n, axis=axis, norm=norm, orthogonalize=orthogonalize)

    return transform


def _trigonometric_along_several(name: str) -> Callable[..., Array]:
    def transform(
        x: ArrayLike,
        type: int = 2,
        s: Axes | None = None,
        axes: Axes | None = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        """A cosine or sine transform over several axes."""
        return _transformed(name, x, type=type, s=s, axes=axes, norm=norm, orthogonalize=orthogonalize)

    return transform


def _shift(name: str) -> Callable[..., Array]:
    def shift(x: ArrayLike, axes: Axes | None = None) -> Array:
        """A spectrum with its zero frequency moved to the middle of `axes`, or back."""
        return apply_named(name, x, axes=axes)

    return shift


_FOURIER, _TRIGONOMETRIC = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"), ("dct", "idct", "dst", "idst")

AS_IN_SCIPY: dict[str, Callable[..., Array]] = {
    **{name: _fourier_along_one(name) for name in _FOURIER},
    **{f"{name}2": _fourier_along_several(f"{name}n", (-2, -1)) for name in _FOURIER},
    **{f"{name}n": _fourier_along_several(f"{name}n", None) for name in _FOURIER},
    **{name: _trigonometric_along_one(name) for name in _TRIGONOMETRIC},
    **{f"{name}n": _trigonometric_along_several(f"{name}n") for name in _TRIGONOMETRIC},
    **{name: _shift(name) for name in ("fftshift", "ifftshift")},
    "fftfreq": fftfreq,
    "rfftfreq": rfftfreq,
}
