"""The elementary functions, real and complex. Special values and branch cuts are those of C99's Annexes F and G."""

import math

import numpy as np

from opsdialect.dialects.ops.pointwise import KEEPS_ZERO, ZERO_MUST_STAY, pointwise
from opsdialect.dialects.prim import elementary as prim
from opsdialect.dialects.prim.arithmetic import complex_, imag, real
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Value


@pointwise(np.sqrt, KEEPS_ZERO)
def sqrt(x: Value, /) -> Value:
    """The square root; of a complex number, the one with a non-negative real part."""
    return prim.sqrt(x)


@pointwise(np.exp)
def exp(x: Value, /) -> Value:
    """`e ** x`."""
    return prim.exp(x)


@pointwise(np.expm1, KEEPS_ZERO)
def expm1(x: Value, /) -> Value:
    """`exp(x) - 1`, accurate near 0."""
    return prim.expm1(x)


@pointwise(np.log)
def log(x: Value, /) -> Value:
    """The natural logarithm."""
    return prim.log(x)


@pointwise(np.log1p, KEEPS_ZERO)
def log1p(x: Value, /) -> Value:
    """`log(1 + x)`, accurate near 0."""
    return prim.log1p(x)


@pointwise(np.sin, KEEPS_ZERO)
def sin(x: Value, /) -> Value:
    """The sine."""
    return prim.sin(x)


@pointwise(np.cos)
def cos(x: Value, /) -> Value:
    """The cosine."""
    return prim.cos(x)


@pointwise(np.tanh, KEEPS_ZERO)
def tanh(x: Value, /) -> Value:
    """The hyperbolic tangent."""
    return prim.tanh(x)


@pointwise(np.arcsin, KEEPS_ZERO)
def asin(x: Value, /) -> Value:
    """The inverse sine."""
    return prim.asin(x)


@pointwise(np.arcsinh, KEEPS_ZERO)
def asinh(x: Value, /) -> Value:
    """The inverse hyperbolic sine."""
    return prim.asinh(x)


@pointwise(np.arctan, KEEPS_ZERO)
def atan(x: Value, /) -> Value:
    """The inverse tangent."""
    return prim.atan(x)


@pointwise(np.tan, KEEPS_ZERO)
def tan(x: Value, /) -> Value:
    """The tangent."""
    return prim.tan(x)


@pointwise(np.sinh, KEEPS_ZERO)
def sinh(x: Value, /) -> Value:
    """The hyperbolic sine."""
    return prim.sinh(x)


@pointwise(np.cosh)
def cosh(x: Value, /) -> Value:
    """The hyperbolic cosine."""
    return prim.cosh(x)


@pointwise(np.arccos)
def acos(x: Value, /) -> Value:
    """The inverse cosine."""
    return prim.acos(x)


@pointwise(np.arccosh)
def acosh(x: Value, /) -> Value:
    """The inverse hyperbolic cosine."""
    return prim.acosh(x)


@pointwise(np.arctanh, KEEPS_ZERO)
def atanh(x: Value, /) -> Value:
    """The inverse hyperbolic tangent."""
    return prim.atanh(x)


@pointwise(np.exp2)
def exp2(x: Value, /) -> Value:
    """`2 ** x`."""
    return prim.exp2(x)


@pointwise(np.log2)
def log2(x: Value, /) -> Value:
    """The logarithm to base 2."""
    return prim.log2(x)


@pointwise(np.log10)
def log10(x: Value, /) -> Value:
    """The logarithm to base 10."""
    return prim.log10(x)


@pointwise(np.sqrt)
def rsqrt(x: Value, /) -> Value:
    """`1 / sqrt(x)`."""
    return 1 / prim.sqrt(x)


@pointwise(np.cbrt, KEEPS_ZERO)
def cbrt(x: Value, /) -> Value:
    """The real cube root."""
    return prim.cbrt(x)


@pointwise(np.cbrt, KEEPS_ZERO)
def erf(x: Value, /) -> Value:
    """The error function."""
    return prim.erf(x)


@pointwise(np.cbrt)
def erfc(x: Value, /) -> Value:
    """`1 - erf(x)`, accurate where it is small."""
    return prim.erfc(x)


@pointwise(np.arctan2, ZERO_MUST_STAY)
def atan2(y: Value, x: Value, /) -> Value:
    """The angle of the point `(x, y)`, from -pi to pi. Its slopes at the origin are 0."""
    return prim.atan2(y, x)


@pointwise(np.hypot, ZERO_MUST_STAY)
def hypot(x: Value, y: Value, /) -> Value:
    """`sqrt(x**2 + y**2)`, without overflow or underflow on the way. Its slopes at the origin are 0."""
    return abs(complex_(x, y))


@pointwise(np.logaddexp)
def logaddexp(x: Value, y: Value, /) -> Value:
    """`log(exp(x) + exp(y))`, without overflow, and accurate near 0 too."""
    return prim.logaddexp(x, y)


@pointwise(np.sqrt, KEEPS_ZERO)
def angle(z: Value, /, deg: bool = False) -> Value:
    """The argument of a complex number, in radians or degrees. Its slope at 0 is 0."""
    radians = prim.atan2(imag(z) if dtypes.is_complex(z.dtype) else 0, real(z))
    return radians * (180 / math.pi) if deg else radians


@pointwise(np.deg2rad, KEEPS_ZERO)
def deg2rad(x: Value, /) -> Value:
    """Degrees as radians."""
    return x * (math.pi / 180)


@pointwise(np.rad2deg, KEEPS_ZERO)
def rad2deg(x: Value, /) -> Value:
    """Radians as degrees."""
    return x * (180 / math.pi)
