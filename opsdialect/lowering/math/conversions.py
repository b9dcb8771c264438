"""Conversions between dtypes. Those of 16-bit floats use integer arithmetic, since targets may lack instructions."""

import numpy as np

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT32, FLOAT64, DType
from opsdialect.lowering.builder.elements import NARROW_BITS, Complex, Element, Narrow
from opsdialect.lowering.builder.scalar import Scalar, constant, larger, select, smaller
from opsdialect.lowering.math.registry import routine

_BITS = np.dtype(np.uint32)
_REBIAS = (127 - 15) << 23  # between the exponents of float32 and float16
_SMALLEST_NORMAL_HALF = 2.0**-14


@routine("convert", "biufc")
def convert(x: Element, dtype: DType) -> Element:
    if x.dtype == dtype:
        return x
    if isinstance(x, Narrow):
        widen = _widen_bfloat if dtypes.is_bfloat16(x.dtype) else _widen_half
        return convert(widen(x.bits), dtype)
    if dtypes.is_complex(dtype):
        part = dtypes.real_part(dtype)
        return (
            Complex(x.real.to(part), x.imag.to(part))
            if isinstance(x, Complex)
            else Complex(x.to(part), constant(0, part))
        )
    if isinstance(x, Complex):
        return (x.real != 0) | (x.imag != 0) if dtype == BOOL else convert(x.real, dtype)
    if dtypes.computed_as(dtype) != dtype:
        narrow = _narrow_bfloat if dtypes.is_bfloat16(dtype) else _narrow_half
        return Narrow(narrow(_round_to_odd(x)), dtype)
    return _saturate(x, dtype) if x.dtype.kind == "f" and dtypes.is_integer(dtype) else x.to(dtype)


def _saturate(x: Scalar, dtype: DType) -> Scalar:
    limits = np.iinfo(dtype)
    beyond = float(limits.max + 1)
    inside = smaller(larger(x, float(limits.min)), np.nextafter(x.dtype.type(beyond), 0).item())
    return select(x >= beyond, limits.max, select(x == x, inside.to(dtype), 0))


def _round_to_odd(x: Scalar) -> Scalar:
    """`x` as a float32 whose last bit records any lost ones, so that rounding it again rounds only once."""
    if x.dtype == FLOAT32:
        return x
    if dtypes.is_integer(x.dtype) and x.dtype.itemsize == 8:  # float64 would round it first
        odd = (x | ((x & 0x7FF) + 0x7FF)) >> 11 << 11
        x = select(abs(x.to(FLOAT64)) < 2.0**53, x, odd)
    wide = x.to(FLOAT64)
    rounded = wide.to(FLOAT32)
    back = rounded.to(FLOAT64)
    towards_zero = rounded.view(_BITS) - (abs(back) > abs(wide)).to(_BITS)
    return (towards_zero | (back != wide).to(_BITS)).view(FLOAT32)


def _widen_bfloat(upper: Scalar) -> Scalar:
    return (upper.to(_BITS) << 16).view(FLOAT32)


def _narrow_bfloat(x: Scalar) -> Scalar:
    bits = x.view(_BITS)
    upper = bits >> 16
    return select(x == x, (bits + 0x7FFF + (upper & 1)) >> 16, upper | 0x40).to(NARROW_BITS)


def _widen_half(half: Scalar) -> Scalar:
    bits = half.to(_BITS)
    magnitude = (bits & 0x7FFF) << 13
    normal = magnitude + select(magnitude >= 0x7C00 << 13, constant(2 * _REBIAS, _BITS), _REBIAS)
    subnormal = (normal + (1 << 23)).view(FLOAT32) - _SMALLEST_NORMAL_HALF
    return (select(magnitude < 1 << 23, subnormal.view(_BITS), normal) | ((bits & 0x8000) << 16)).view(FLOAT32)


def _narrow_half(x: Scalar) -> Scalar:
    size = abs(x)
    bits = size.view(_BITS)
    normal = smaller((bits - _REBIAS + 0xFFF + ((bits >> 13) & 1)) >> 13, 0x7C00)
    subnormal = (size + 0.5).view(_BITS) & 0x7FF  # beside 0.5, float32's last bit is float16's smallest step
    magnitude = select(x == x, select(size < _SMALLEST_NORMAL_HALF, subnormal, normal), 0x7E00)
    return (magnitude | ((x.view(_BITS) >> 16) & 0x8000)).to(NARROW_BITS)
