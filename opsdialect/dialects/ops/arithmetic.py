"""The arithmetic operators, and the ops that bound numbers or take them apart."""

import numpy as np

from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import map_values
from opsdialect.dialects.ops.pointwise import KEEPS_ZERO, ZERO_MUST_STAY, Alone, Sparsity, pointwise
from opsdialect.dialects.ops.promotion import common, real_floating
from opsdialect.dialects.prim import arithmetic as prim
from opsdialect.dialects.prim import elementary
from opsdialect.dialects.prim.array import full, reduce, zeros_like
from opsdialect.dialects.prim.boundary import as_tensor, check
from opsdialect.dialects.prim.markers import with_derivative
from opsdialect.dialects.prim.masking import intersect
from opsdialect.dialects.prim.narrowing import with_parts
from opsdialect.dialects.prim.patterns import agreed, union
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, DType
from opsdialect.ir.graph import Value

_SUM = Sparsity((Alone.DENSIFIES, Alone.DENSIFIES), union)
_PRODUCT = Sparsity((Alone.STORED, Alone.STORED), intersect)
_QUOTIENT = Sparsity((Alone.STORED,), agreed)

_MOST_MULTIPLIED_COMPLEX_POWER = 8  # each product costs about one of the 8 eps that complex powers may lose


@pointwise(np.add, _SUM)
def add(x: Value, y: Value, /) -> Value:
    """`x + y`."""
    return x | y if x.dtype == BOOL else x + y


@pointwise(np.subtract, _SUM)
def subtract(x: Value, y: Value, /) -> Value:
    """`x - y`."""
    return x - y


@pointwise(np.multiply, _PRODUCT, stay_real=(0, 1))
def multiply(x: Value, y: Value, /) -> Value:
    """`x * y`. A real factor scales each part of a complex one."""
    return x & y if x.dtype == BOOL else x * y


@pointwise(np.divide, _QUOTIENT, stay_real=(1,))
def divide(x: Value, y: Value, /) -> Value:
    """`x / y`, a true division even by a scalar."""
    return x / y


@pointwise(np.floor_divide, _QUOTIENT)
def floor_divide(x: Value, y: Value, /) -> Value:
    """`x // y`. An integer divided by 0 gives 0."""
    return x // y


@pointwise(np.remainder, _QUOTIENT)
def remainder(x: Value, y: Value, /) -> Value:
    """`x % y`, exactly, with the sign of `y`. An integer modulo 0 is 0."""
    return x % y


@op()
def divmod_(x: Value, y: Value, /) -> tuple[Value, Value]:
    """`x // y` and `x % y`."""
    return floor_divide(x, y), remainder(x, y)


@pointwise(np.fmod, _QUOTIENT)
def fmod(x: Value, y: Value, /) -> Value:
    """The remainder of a truncated division, exactly, with the sign of `x`. An integer modulo 0 is 0."""
    if dtypes.is_inexact(x.dtype):
        side = prim.copysign(1, x)  # unlike `abs`, a product with this has a slope at 0
        return (x * side) % abs(y) * side
    rest = x % y
    return prim.where((rest != 0) & ((x ^ y) < 0), rest - y, rest)


@pointwise(np.power, Sparsity((Alone.IF_ZERO,)))
def pow_(x: Value, y: Value, /) -> Value:
    """`x ** y`. An integer to a negative integer power raises ValueError."""
    if x.dtype.kind == "i":
        natural = reduce(y >= 0, combiner="min", keep=())
        check(natural, ValueError, "integers to negative integer powers are not allowed")
    exponent = y.known
    if exponent == 0:
        return full(x.shape, 1, x.dtype)
    if exponent == 1:
        return x
    if exponent == 2:
        return prim.square(x)
    if exponent == 0.5:
        return elementary.sqrt(x)
    if exponent == -1 and dtypes.is_inexact(x.dtype):
        return 1 / x
    if dtypes.is_complex(x.dtype) and exponent in range(3, _MOST_MULTIPLIED_COMPLEX_POWER + 1):
        half, odd = divmod(int(exponent.real), 2)
        even = prim.square(pow_(x, half))
        return even * x if odd else even
    return x**y


@pointwise(np.negative, KEEPS_ZERO)
def negative(x: Value, /) -> Value:
    """`-x`."""
    return -x


@pointwise(np.positive, KEEPS_ZERO)
def positive(x: Value, /) -> Value:
    """`+x`."""
    return x


@pointwise(np.square, KEEPS_ZERO)
def square(x: Value, /) -> Value:
    """`x * x`."""
    return prim.square(x)


@pointwise(np.absolute, KEEPS_ZERO)
def abs_(x: Value, /) -> Value:
    """The modulus. Its slope is `sign(x)`, so 0 at 0."""
    return x if x.dtype == BOOL else abs(x)


@pointwise(np.sign, KEEPS_ZERO)
def sign(x: Value, /) -> Value:
    """`x / abs(x)`, and 0 at 0."""
    return prim.sign(x)


@pointwise(np.reciprocal)
def reciprocal(x: Value, /) -> Value:
    """`1 / x`. That of an integer is truncated, and 0 at 0."""
    return 1 / x if dtypes.is_inexact(x.dtype) else prim.where(abs(x) == 1, x, 0)


def _bound(x: Value, y: Value, *, larger: bool) -> Value:
    """The larger or the smaller. Complex numbers are ordered as in NumPy: by real part, then imaginary."""
    if not dtypes.is_complex(x.dtype):
        return prim.maximum(x, y) if larger else prim.minimum(x, y)
    high, low = (x, y) if larger else (y, x)
    leads = prim.where(
        prim.real(x) == prim.real(y), prim.imag(high) >= prim.imag(low), prim.real(high) > prim.real(low)
    )
    chosen = prim.where((x != x) | (leads & (y == y)), x, y)
    model = prim.where((x == y) | (chosen != chosen), (x + y) * 0.5, chosen)
    return with_derivative(chosen, prim.showing_nan(model))


@pointwise(common, ZERO_MUST_STAY)
def maximum(x: Value, y: Value, /) -> Value:
    """The larger, or NaN if either is. Ties share the gradient equally."""
    return _bound(x, y, larger=True)


@pointwise(common, ZERO_MUST_STAY)
def minimum(x: Value, y: Value, /) -> Value:
    """The smaller, or NaN if either is. Ties share the gradient equally."""
    return _bound(x, y, larger=False)


@pointwise(common, Sparsity((Alone.IF_ZERO,)), namespace=None)
def clip(x: Value, lowest: Value, highest: Value, /) -> Value:
    """`minimum(maximum(x, lowest), highest)`."""
    return _bound(_bound(x, lowest, larger=True), highest, larger=False)


@pointwise(common, KEEPS_ZERO)
def real(x: Value, /) -> Value:
    """The real part."""
    return prim.real(x) if dtypes.is_complex(x.dtype) else x


@pointwise(common, KEEPS_ZERO)
def imag(x: Value, /) -> Value:
    """The imaginary part."""
    return prim.imag(x) if dtypes.is_complex(x.dtype) else zeros_like(x)


@pointwise(real_floating, KEEPS_ZERO, namespace=None)
def from_parts(real: Value, imag: Value, /) -> Value:
    """The complex number with these parts. Unlike `real + 1j * imag`, it keeps an infinite part to itself."""
    return with_parts(real, imag)


@pointwise(np.conjugate, KEEPS_ZERO)
def conj(x: Value, /) -> Value:
    """The complex conjugate."""
    return prim.conj(x) if dtypes.is_complex(x.dtype) else x


@op()
def astype(x: Value, /, dtype: DType) -> Value:
    """`x` converted to `dtype`. A float that an integer type cannot hold saturates, and NaN becomes 0."""
    return map_values(lambda values: prim.convert(values, dtype=dtypes.canonical(dtype)), as_tensor(x))
