"""Powers of real numbers and of integers."""

import math

import numpy as np

from opsdialect.lowering.loops.control import repeat_while
from opsdialect.lowering.loops.scalar import Scalar, constant, copysign, floor, fma, select
from opsdialect.lowering.math.exponential import exp
from opsdialect.lowering.math.floats import two_product, two_sum
from opsdialect.lowering.math.logarithm import log_extended
from opsdialect.lowering.math.registry import routine

_MULTIPLIED_POWERS = range(5)  # their products stay within 2 ulp


def _by_squaring(x: Scalar, exponent: int) -> Scalar:
    if exponent < 2:
        return x if exponent else constant(1, x.dtype)
    even = _by_squaring(x * x, exponent // 2)
    return even * x if exponent % 2 else even


@routine("pow", "f")
def power(x: Scalar, y: Scalar, less: int = 0) -> Scalar:
    """`x ** (y - less)`. `exp` magnifies the error of its argument, so that is carried in two floats."""
    if y.known is not None and y.known % 1 == 0 and int(y.known) - less in _MULTIPLIED_POWERS:
        return _by_squaring(x, int(y.known) - less)
    logarithm, logarithm_low = log_extended(abs(x))
    exponent, exponent_low = two_sum(y, -less) if less else (y, None)
    product, low = two_product(exponent, logarithm)
    low = fma(exponent, logarithm_low, low)
    if exponent_low is not None:
        low = fma(exponent_low, logarithm, low)
    size = select((exponent == 0) | (x == 1) | ((x == -1) & (y == y)), 1, exp(product, low))

    is_whole, is_even = floor(y) == y, floor(y * 0.5) == y * 0.5
    signed = select(is_whole & (is_even if less % 2 else ~is_even), copysign(size, x), size)
    return select(~is_whole & (x < 0) & (x > -math.inf), math.nan, signed)


@routine("pow", "iu")
def integer_power(x: Scalar, y: Scalar) -> Scalar:
    """It wraps. The exponent is read as unsigned, so the loop ends even for one that the op refuses."""
    exponent = y.view(np.dtype(f"u{y.dtype.itemsize}"))
    if exponent.known is not None:
        return _by_squaring(x, exponent.known)

    def take_bit(product: Scalar, base: Scalar, bits: Scalar) -> list[Scalar]:
        return [select((bits & 1) != 0, product * base, product), base * base, bits >> 1]

    return repeat_while(lambda product, base, bits: bits != 0, take_bit, [constant(1, x.dtype), x, exponent])[0]
