# tools/document_api.py writes this file from the module and the declarations of its ops.
"""Discrete Fourier, cosine and sine transforms."""

from opsdialect._functions.fourier import fftfreq, rfftfreq
from opsdialect.typing import Array, ArrayLike, Axes, Integer

__all__ = [
    "dct",
    "dctn",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfftn",
    "idct",
    "idctn",
    "idst",
    "idstn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

def dct(
    x: ArrayLike,
    /,
    type: Integer = 2,
    n: Integer | None = None,
    axis: Integer = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete cosine transform of type 1, 2, 3 or 4 along an axis, as SciPy defines it."""

def dctn(
    x: ArrayLike,
    /,
    type: Integer = 2,
    s: Axes | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """`dct` along each of `axes`, by default all."""

def dst(
    x: ArrayLike,
    /,
    type: Integer = 2,
    n: Integer | None = None,
    axis: Integer = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete sine transform of type 1, 2, 3 or 4 along an axis, as SciPy defines it."""

def dstn(
    x: ArrayLike,
    /,
    type: Integer = 2,
    s: Axes | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """`dst` along each of `axes`, by default all."""

def fft(x: ArrayLike, /, n: Integer | None = None, axis: Integer = -1, norm: str | None = None) -> Array:
    """The discrete Fourier transform along an axis. The operand is first cut or padded to `n`."""

def fft2(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = (-2, -1), norm: str | None = None) -> Array:
    """`fftn`, by default over the last two axes."""

def fftn(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = None, norm: str | None = None) -> Array:
    """The discrete Fourier transform over `axes`, by default all.

    The operand is first cut or padded to the lengths `s`.
    """

def fftshift(x: ArrayLike, /, axes: Axes | None = None) -> Array:
    """A spectrum with its zero frequency moved to the middle of `axes`, by default all."""

def hfft(x: ArrayLike, /, n: Integer | None = None, axis: Integer = -1, norm: str | None = None) -> Array:
    """The real Fourier transform of a Hermitian signal, given its first half, along an axis.

    By default `n`, the result's length, is even.
    """

def hfftn(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = None, norm: str | None = None) -> Array:
    """The real Fourier transform of a Hermitian signal, given its first half, over `axes`, by default all.

    `s` gives the result's lengths, and by default the last is even.
    """

def idct(
    x: ArrayLike,
    /,
    type: Integer = 2,
    n: Integer | None = None,
    axis: Integer = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dct` of that type."""

def idctn(
    x: ArrayLike,
    /,
    type: Integer = 2,
    s: Axes | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """`idct` along each of `axes`, by default all."""

def idst(
    x: ArrayLike,
    /,
    type: Integer = 2,
    n: Integer | None = None,
    axis: Integer = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dst` of that type."""

def idstn(
    x: ArrayLike,
    /,
    type: Integer = 2,
    s: Axes | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """`idst` along each of `axes`, by default all."""

def ifft(x: ArrayLike, /, n: Integer | None = None, axis: Integer = -1, norm: str | None = None) -> Array:
    """The inverse of `fft` along an axis. The operand is first cut or padded to `n`."""

def ifft2(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = (-2, -1), norm: str | None = None) -> Array:
    """`ifftn`, by default over the last two axes."""

def ifftn(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = None, norm: str | None = None) -> Array:
    """The inverse of `fftn` over `axes`, by default all. The operand is first cut or padded to the lengths `s`."""

def ifftshift(x: ArrayLike, /, axes: Axes | None = None) -> Array:
    """The inverse of `fftshift`."""

def ihfft(x: ArrayLike, /, n: Integer | None = None, axis: Integer = -1, norm: str | None = None) -> Array:
    """The inverse of `hfft` along an axis. The operand is first cut or padded to `n`."""

def ihfftn(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = None, norm: str | None = None) -> Array:
    """The inverse of `hfftn` over `axes`, by default all. The operand is first cut or padded to the lengths `s`."""

def irfft(x: ArrayLike, /, n: Integer | None = None, axis: Integer = -1, norm: str | None = None) -> Array:
    """The inverse of `rfft` along an axis. By default `n`, the result's length, is even."""

def irfft2(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = (-2, -1), norm: str | None = None) -> Array:
    """`irfftn`, by default over the last two axes."""

def irfftn(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = None, norm: str | None = None) -> Array:
    """The inverse of `rfftn` over `axes`, by default all.

    `s` gives the result's lengths, and by default the last is even.
    """

def rfft(x: ArrayLike, /, n: Integer | None = None, axis: Integer = -1, norm: str | None = None) -> Array:
    """The Fourier transform of real numbers, without its negative frequencies, along an axis.

    The operand is first cut or padded to `n`.
    """

def rfft2(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = (-2, -1), norm: str | None = None) -> Array:
    """`rfftn`, by default over the last two axes."""

def rfftn(x: ArrayLike, /, s: Axes | None = None, axes: Axes | None = None, norm: str | None = None) -> Array:
    """The Fourier transform of real numbers, without its negative frequencies, over `axes`, by default all.

    The operand is first cut or padded to the lengths `s`.
    """
