"""The ops of `od.fft`: NumPy's Fourier transforms, and SciPy's cosine and sine transforms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect.dialects.ops import joining
from opsdialect.dialects.ops.axes import Axes, as_shape, one_axis, some_axes
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.promotion import cast, floating
from opsdialect.dialects.prim import fourier
from opsdialect.dialects.prim.arithmetic import convert, minimum, where
from opsdialect.dialects.prim.array import iota
from opsdialect.dialects.prim.boundary import as_tensor, check, extent_value
from opsdialect.dialects.prim.fourier import cropped, padded, with_extents
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Shape, Value, as_extent

_NORMS = ("backward", "ortho", "forward")
_WHOLE_AXIS = -1


def _divisor(norm: str | None, inverse: bool) -> str:
    if norm is not None and norm not in _NORMS:
        raise ValueError(f'the norm is "backward", "ortho" or "forward", not {norm!r}')
    return fourier.DIVISORS[:: -1 if inverse else 1][_NORMS.index(norm or "backward")]


def _widened(x: Value) -> Value:
    x = floating(dense(x))
    return cast(x, dtypes.computed_as(x.dtype))


def _as_complex(x: Value) -> Value:
    x = _widened(x)
    return cast(x, fourier.complex_of(x.dtype))


def _as_narrow_as(x: Value, result: Value) -> Value:
    return result if dtypes.computed_as(x.dtype) == x.dtype else cast(result, x.dtype)


def _line(x: Value, n: Any, axis: int) -> tuple[Shape | None, tuple[int]]:
    """The `s` and `axes` that mean what `n` and `axis` do."""
    return None if n is None else as_shape(n), (one_axis(axis, x.rank),)


def _extents(x: Value, s: Any, axes: Axes) -> tuple[tuple[int, ...], Shape]:
    """The axes to transform, and the length of each."""
    given = None if s is None else as_shape(s, allowed=(_WHOLE_AXIS,))
    chosen = some_axes(tuple(range(-len(given), 0)) if axes is None and given is not None else axes, x.rank)
    if given is not None and len(given) != len(chosen):
        raise ValueError(f"{len(given)} lengths do not go with {len(chosen)} axes")
    lengths = given or (_WHOLE_AXIS,) * len(chosen)
    return chosen, tuple(x.shape[axis] if n == _WHOLE_AXIS else n for axis, n in zip(chosen, lengths))


def _expect_points(lengths: Shape, fewest: int = 1) -> None:
    for n in lengths:
        check(extent_value(n) >= fewest, ValueError, f"this transform needs a length of {fewest} or more, not {{}}", n)


def _resized(x: Value, axes: Sequence[int], lengths: Shape) -> Value:
    """Cut off, or continued with zeros."""
    shape, origin = with_extents(x.shape, axes, lengths), (0,) * x.rank
    kept = (a if a == b else as_extent(minimum(extent_value(a), extent_value(b))) for a, b in zip(x.shape, shape))
    return padded(cropped(x, origin, tuple(kept)), origin, shape)


def _complex(x: Value, s: Any, axes: Axes, norm: str | None, inverse: bool) -> Value:
    (axes, lengths), divisor = _extents(x, s, axes), _divisor(norm, inverse)
    if not axes:
        return dense(x)
    _expect_points(lengths)
    return fourier.fft(_resized(_as_complex(x), axes, lengths), axes=axes, inverse=inverse, divisor=divisor)


def _from_real(x: Value, s: Any, axes: Axes, norm: str | None, inverse: bool) -> Value:
    axes, lengths = _extents(x, s, axes)
    if dtypes.is_complex(x.dtype):
        raise TypeError("it takes real numbers; fft takes complex ones too")
    if not axes:
        raise ValueError("expected at least one axis to transform")
    _expect_points(lengths)
    signal = _resized(_widened(x), axes, lengths)
    return fourier.fft_from_real(signal, axes=axes, inverse=inverse, divisor=_divisor(norm, inverse))


def _to_real(x: Value, s: Any, axes: Axes, norm: str | None, inverse: bool) -> Value:
    (axes, lengths), divisor = _extents(x, s, axes), _divisor(norm, inverse)
    if not axes:
        raise ValueError("expected at least one axis to transform")
    *others, length = lengths
    half = x.shape[axes[-1]] if s is None else length // 2 + 1
    length = 2 * (half - 1) if s is None else length
    _expect_points((*others, length))
    spectrum = _resized(_as_complex(x), axes, (*others, half))
    if others:  # apart, since this works in place and SciPy's own first step would not
        spectrum = fourier.fft(spectrum, axes=axes[:-1], inverse=inverse, divisor=divisor)
    signal = fourier.fft_to_real(spectrum, axes=axes[-1:], inverse=inverse, divisor=divisor, length=(length,))
    return _as_narrow_as(x, signal)


@op("fft")
def fft(x: Value, /, n: int | None = None, axis: int = -1, norm: str | None = None) -> Value:
    """The discrete Fourier transform along an axis. The operand is first cut or padded to `n`."""
    return _complex(x, *_line(x, n, axis), norm, inverse=False)


@op("fft")
def fft2(x: Value, /, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None) -> Value:
    """`fftn`, by default over the last two axes."""
    return _complex(x, s, axes, norm, inverse=False)


@op("fft")
def fftn(x: Value, /, s: Axes = None, axes: Axes = None, norm: str | None = None) -> Value:
    """The discrete Fourier transform over `axes`, by default all.

    The operand is first cut or padded to the lengths `s`.
    """
    return _complex(x, s, axes, norm, inverse=False)


@op("fft")
def ifft(x: Value, /, n: int | None = None, axis: int = -1, norm: str | None = None) -> Value:
    """The inverse of `fft` along an axis. The operand is first cut or padded to `n`."""
    return _complex(x, *_line(x, n, axis), norm, inverse=True)


@op("fft")
def ifft2(x: Value, /, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None) -> Value:
    """`ifftn`, by default over the last two axes."""
    return _complex(x, s, axes, norm, inverse=True)


@op("fft")
def ifftn(x: Value, /, s: Axes = None, axes: Axes = None, norm: str | None = None) -> Value:
    """The inverse of `fftn` over `axes`, by default all. The operand is first cut or padded to the lengths `s`."""
    return _complex(x, s, axes, norm, inverse=True)


@op("fft")
def rfft(x: Value, /, n: int | None = None, axis: int = -1, norm: str | None = None) -> Value:
    """The Fourier transform of real numbers, without its negative frequencies, along an axis.

    The operand is first cut or padded to `n`.
    """
    return _from_real(x, *_line(x, n, axis), norm, inverse=False)


@op("fft")
def rfft2(x: Value, /, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None) -> Value:
    """`rfftn`, by default over the last two axes."""
    return _from_real(x, s, axes, norm, inverse=False)


@op("fft")
def rfftn(x: Value, /, s: Axes = None, axes: Axes = None, norm: str | None = None) -> Value:
    """The Fourier transform of real numbers, without its negative frequencies, over `axes`, by default all.

    The operand is first cut or padded to the lengths `s`.
    """
    return _from_real(x, s, axes, norm, inverse=False)


@op("fft")
def irfft(x: Value, /, n: int | None = None, axis: int = -1, norm: str | None = None) -> Value:
    """The inverse of `rfft` along an axis. By default `n`, the result's length, is even."""
    return _to_real(x, *_line(x, n, axis), norm, inverse=True)


@op("fft")
def irfft2(x: Value, /, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None) -> Value:
    """`irfftn`, by default over the last two axes."""
    return _to_real(x, s, axes, norm, inverse=True)


@op("fft")
def irfftn(x: Value, /, s: Axes = None, axes: Axes = None, norm: str | None = None) -> Value:
    """The inverse of `rfftn` over `axes`, by default all.

    `s` gives the result's lengths, and by default the last is even.
    """
    return _to_real(x, s, axes, norm, inverse=True)


@op("fft")
def hfft(x: Value, /, n: int | None = None, axis: int = -1, norm: str | None = None) -> Value:
    """The real Fourier transform of a Hermitian signal, given its first half, along an axis.

    By default `n`, the result's length, is even.
    """
    return _to_real(x, *_line(x, n, axis), norm, inverse=False)


@op("fft")
def hfftn(x: Value, /, s: Axes = None, axes: Axes = None, norm: str | None = None) -> Value:
    """The real Fourier transform of a Hermitian signal, given its first half, over `axes`, by default all.

    `s` gives the result's lengths, and by default the last is even.
    """
    return _to_real(x, s, axes, norm, inverse=False)


@op("fft")
def ihfft(x: Value, /, n: int | None = None, axis: int = -1, norm: str | None = None) -> Value:
    """The inverse of `hfft` along an axis. The operand is first cut or padded to `n`."""
    return _from_real(x, *_line(x, n, axis), norm, inverse=True)


@op("fft")
def ihfftn(x: Value, /, s: Axes = None, axes: Axes = None, norm: str | None = None) -> Value:
    """The inverse of `hfftn` over `axes`, by default all. The operand is first cut or padded to the lengths `s`."""
    return _from_real(x, s, axes, norm, inverse=True)


def _trigonometric(
    x: Value, type_: int, s: Any, axes: Axes, norm: str | None, orthogonalize: bool | None, sine: bool, inverse: bool
) -> Value:
    (axes, lengths), divisor = _extents(x, s, axes), _divisor(norm, inverse)
    if type(type_) is not int or type_ not in fourier.INVERSE_TYPES:
        raise ValueError(f"the type is 1, 2, 3 or 4, not {type_!r}")
    if not axes:
        return dense(x)
    _expect_points(lengths, fewest=2 if type_ == 1 and not sine else 1)
    result = fourier.trigonometric_transform(
        _resized(_widened(x), axes, lengths),
        axes=axes,
        sine=sine,
        type=fourier.INVERSE_TYPES[type_] if inverse else type_,
        divisor=divisor,
        orthogonal=norm == "ortho" if orthogonalize is None else bool(orthogonalize),
    )
    return _as_narrow_as(x, result)


@op("fft")
def dct(
    x: Value,
    /,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Value:
    """The discrete cosine transform of type 1, 2, 3 or 4 along an axis, as SciPy defines it."""
    return _trigonometric(x, type, *_line(x, n, axis), norm, orthogonalize, sine=False, inverse=False)


@op("fft")
def dctn(
    x: Value,
    /,
    type: int = 2,
    s: Axes = None,
    axes: Axes = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Value:
    """`dct` along each of `axes`, by default all."""
    return _trigonometric(x, type, s, axes, norm, orthogonalize, sine=False, inverse=False)


@op("fft")
def idct(
    x: Value,
    /,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Value:
    """The inverse of `dct` of that type."""
    return _trigonometric(x, type, *_line(x, n, axis), norm, orthogonalize, sine=False, inverse=True)


@op("fft")
def idctn(
    x: Value,
    /,
    type: int = 2,
    s: Axes = None,
    axes: Axes = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Value:
    """`idct` along each of `axes`, by default all."""
    return _trigonometric(x, type, s, axes, norm, orthogonalize, sine=False, inverse=True)


@op("fft")
def dst(
    x: Value,
    /,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Value:
    """The discrete sine transform of type 1, 2, 3 or 4 along an axis, as SciPy defines it."""
    return _trigonometric(x, type, *_line(x, n, axis), norm, orthogonalize, sine=True, inverse=False)


@op("fft")
def dstn(
    x: Value,
    /,
    type: int = 2,
    s: Axes = None,
    axes: Axes = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Value:
    """`dst` along each of `axes`, by default all."""
    return _trigonometric(x, type, s, axes, norm, orthogonalize, sine=True, inverse=False)


@op("fft")
def idst(
    x: Value,
    /,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Value:
    """The inverse of `dst` of that type."""
    return _trigonometric(x, type, *_line(x, n, axis), norm, orthogonalize, sine=True, inverse=True)


@op("fft")
def idstn(
    x: Value,
    /,
    type: int = 2,
    s: Axes = None,
    axes: Axes = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Value:
    """`idst` along each of `axes`, by default all."""
    return _trigonometric(x, type, s, axes, norm, orthogonalize, sine=True, inverse=True)


def _shifted(x: Value, axes: Axes, sign: int) -> Value:
    x = dense(x)
    for axis in some_axes(axes, x.rank):
        x = joining.roll(x, sign * extent_value(x.shape[axis] // 2), axis=axis)
    return x


@op("fft")
def fftshift(x: Value, /, axes: Axes = None) -> Value:
    """A spectrum with its zero frequency moved to the middle of `axes`, by default all."""
    return _shifted(x, axes, 1)


@op("fft")
def ifftshift(x: Value, /, axes: Axes = None) -> Value:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1)


@op(None)
def fftfreq(d: Value, /, n: int, real: bool = False) -> Value:
    """The frequencies of `fft`, or if `real` those of `rfft`, for `n` samples that are `d` apart."""
    (length,) = lengths = as_shape(n)
    _expect_points(lengths)
    if d.rank:
        raise ValueError("the spacing is one number")
    count, cycles = extent_value(length), iota(shape=(length // 2 + 1 if real else length,))
    cycles = cycles if real else where(2 * cycles < count, cycles, cycles - count)
    dtype = np.result_type(dtypes.computed_as(d.dtype), np.float64)
    return convert(cycles, dtype=dtype) * (1 / (as_tensor(convert(count, dtype=dtype)) * cast(d, dtype)))
