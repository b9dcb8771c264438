"""The ops that round floats, or deal in their signs, neighbours and special values."""

import math
from collections.abc import Callable

import numpy as np

from opsdialect.dialects.ops.pointwise import FIRST_KEEPS_ZERO, KEEPS_ZERO, ZERO_MUST_STAY, pointwise
from opsdialect.dialects.ops.promotion import common
from opsdialect.dialects.prim import arithmetic as prim
from opsdialect.dialects.prim.array import full
from opsdialect.dialects.prim.boundary import constant
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Value, expect


def _by_parts(function: Callable[[Value], Value], x: Value) -> Value:
    return prim.complex_(function(prim.real(x)), function(prim.imag(x))) if dtypes.is_complex(x.dtype) else function(x)


@pointwise(np.floor, KEEPS_ZERO)
def floor(x: Value, /) -> Value:
    """The largest integer not above `x`."""
    return prim.floor(x) if dtypes.is_inexact(x.dtype) else x


@pointwise(np.ceil, KEEPS_ZERO)
def ceil(x: Value, /) -> Value:
    """The smallest integer not below `x`."""
    return -prim.floor(-x) if dtypes.is_inexact(x.dtype) else x


@pointwise(np.trunc, KEEPS_ZERO)
def trunc(x: Value, /) -> Value:
    """`x` without its fraction."""
    return prim.copysign(prim.floor(abs(x)), x) if dtypes.is_inexact(x.dtype) else x


@pointwise(np.rint, KEEPS_ZERO)
def rint(x: Value, /) -> Value:
    """The nearest integer as a float; of two, the even one."""
    return _by_parts(prim.rint, x)


@pointwise(common, KEEPS_ZERO)
def round_(x: Value, /, decimals: int = 0) -> Value:
    """`rint(x * 10**decimals) / 10**decimals`, in the dtype of `x`."""
    expect(isinstance(decimals, int | np.integer) and abs(decimals) <= 308, "an integer from -308 to 308 as decimals")
    unit = float(10 ** abs(int(decimals)))

    def rounded(part: Value) -> Value:
        if decimals < 0:
            return prim.rint(part / unit) * unit
        return prim.rint(part * unit) / unit if decimals else prim.rint(part)

    if dtypes.is_inexact(x.dtype):
        return _by_parts(rounded, x)
    return x if decimals >= 0 else prim.convert(rounded(prim.convert(x, dtype=dtypes.FLOAT64)), dtype=x.dtype)


@pointwise(np.copysign, FIRST_KEEPS_ZERO)
def copysign(x: Value, y: Value, /) -> Value:
    """The size of `x` with the sign of `y`."""
    return prim.copysign(x, y)


@pointwise(np.signbit, KEEPS_ZERO)
def signbit(x: Value, /) -> Value:
    """Whether the sign bit is set, as it is in -0.0."""
    return prim.copysign(1, x) < 0


@pointwise(np.nextafter, ZERO_MUST_STAY, widens=False)
def nextafter(x: Value, y: Value, /) -> Value:
    """The float next to `x` in the direction of `y`. Its slope is 1 for `x` and 0 for `y`."""
    return prim.nextafter(x, y)


@pointwise(common, KEEPS_ZERO)
def isnan(x: Value, /) -> Value:
    """Whether `x`, or either of its parts, is NaN."""
    return prim.not_equal(x, x)


@pointwise(common, KEEPS_ZERO)
def isinf(x: Value, /) -> Value:
    """Whether `x`, or either of its parts, is infinite."""
    if dtypes.is_complex(x.dtype):
        return (abs(prim.real(x)) == math.inf) | (abs(prim.imag(x)) == math.inf)
    return abs(x) == math.inf if dtypes.is_inexact(x.dtype) else full(x.shape, False, dtypes.BOOL)


@pointwise(common)
def isfinite(x: Value, /) -> Value:
    """Whether `x` is neither infinite nor NaN."""
    if dtypes.is_complex(x.dtype):
        return (abs(prim.real(x)) < math.inf) & (abs(prim.imag(x)) < math.inf)
    return abs(x) < math.inf if dtypes.is_inexact(x.dtype) else full(x.shape, True, dtypes.BOOL)


@pointwise(common, KEEPS_ZERO, widens=False)
def nan_to_num(x: Value, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Value:
    """`x` with numbers in place of NaN and the infinities; for those, by default, the ends of the dtype's range."""

    def replaced(part: Value) -> Value:
        largest = prim.nextafter(constant(math.inf, part.dtype), 0)
        result = prim.where(part == math.inf, largest if posinf is None else posinf, part)
        result = prim.where(part == -math.inf, -largest if neginf is None else neginf, result)
        return prim.where(prim.not_equal(part, part), nan, result)

    return _by_parts(replaced, x) if dtypes.is_inexact(x.dtype) else x
