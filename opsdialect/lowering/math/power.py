"""Powers of real numbers and of integers, and the cube root."""

import math

import numpy as np

from opsdialect.lowering.builder.control import rarely, repeat_while
from opsdialect.lowering.builder.scalar import Scalar, constant, copysign, floor, fma, select
from opsdialect.lowering.math.basic import scale
from opsdialect.lowering.math.coefficients import ROUGH_CBRT
from opsdialect.lowering.math.exponential import exp
from opsdialect.lowering.math.floats import bits_of, format_of, two_product, two_sum, with_exponent_field
from opsdialect.lowering.math.logarithm import log_extended, split_positive
from opsdialect.lowering.math.polynomials import polynomial
from opsdialect.lowering.math.registry import routine

_MULTIPLIED_POWERS = range(5)  # their products stay within 2 ulp


def _by_squaring(x: Scalar, exponent: int) -> Scalar:
    if exponent < 2:
        return x if exponent else constant(1, x.dtype)
    even = _by_squaring(x * x, exponent // 2)
    return even * x if exponent % 2 else even


def _multiplied_exponent(y: Scalar, less: int) -> int | None:
    is_whole = y.known is not None and y.known % 1 == 0
    return int(y.known) - less if is_whole and int(y.known) - less in _MULTIPLIED_POWERS else None


def _logarithm_of_power(x: Scalar, y: Scalar, less: int) -> tuple[Scalar, Scalar]:
    """`(y - less) * log(|x|)` as a sum, since `exp` magnifies the error of its argument."""
    logarithm, logarithm_low = log_extended(abs(x))
    exponent, exponent_low = two_sum(y, -less) if less else (y, None)
    product, low = two_product(exponent, logarithm)
    low = fma(exponent, logarithm_low, low)
    return product, low if exponent_low is None else fma(exponent_low, logarithm, low)


@routine("pow", "f")
def power(x: Scalar, y: Scalar, less: int = 0) -> Scalar:
    if (exponent := _multiplied_exponent(y, less)) is not None:
        return _by_squaring(x, exponent)
    size = select((y == less) | (x == 1) | ((x == -1) & (y == y)), 1, exp(*_logarithm_of_power(x, y, less)))
    is_whole, is_even = floor(y) == y, floor(y * 0.5) == y * 0.5
    signed = select(is_whole & (is_even if less % 2 else ~is_even), copysign(size, x), size)
    return select(~is_whole & (x < 0) & (x > -math.inf), math.nan, signed)


@routine("pow_term", "f")
def power_term(factor: Scalar, x: Scalar, y: Scalar, less: int = 0) -> Scalar:
    """Where the power alone would overflow or lose digits, the factor meets one part of it at a time."""
    if (exponent := _multiplied_exponent(y, less)) is not None:
        return scale(scale(factor, x), _by_squaring(x, exponent - 1)) if exponent else factor
    whole = power(x, y, less)

    def by_halves() -> list[Scalar]:
        root = exp(*(part * 0.5 for part in _logarithm_of_power(x, y, less)))
        return [scale(scale(factor, root), copysign(root, whole))]

    is_extreme = (abs(whole) < format_of(x.dtype).smallest_normal) | (abs(whole) == math.inf)
    return rarely(is_extreme & (x != 0), by_halves, [scale(factor, whole)])[0]


@routine("pow", "iu")
def integer_power(x: Scalar, y: Scalar) -> Scalar:
    """It wraps. The exponent is read as unsigned, so the loop ends even for one that the op refuses."""
    exponent = y.view(np.dtype(f"u{y.dtype.itemsize}"))
    if exponent.known is not None:
        return _by_squaring(x, exponent.known)

    def take_bit(product: Scalar, base: Scalar, bits: Scalar) -> list[Scalar]:
        return [select((bits & 1) != 0, product * base, product), base * base, bits >> 1]

    return repeat_while(lambda product, base, bits: bits != 0, take_bit, [constant(1, x.dtype), x, exponent])[0]


@routine("cbrt", "f")
def cbrt(x: Scalar) -> Scalar:
    """A power of eight comes out exactly, and one step of Newton's method refines an estimate for the rest."""
    form, size = format_of(x.dtype), abs(x)
    k, f = split_positive(size)
    holder = fma(k, 1 / 3, form.rounder + form.bias)
    spare = fma(holder - (form.rounder + form.bias), -3, k)

    def spare_power(base: float) -> Scalar:
        return select(spare == 0, 1, select(spare > 0, constant(base, x.dtype), 1 / base))

    rough = fma(f, polynomial(f, ROUGH_CBRT), 1) * spare_power(math.cbrt(2))
    square, square_low = two_product(rough, rough)
    residual = fma(-square_low, rough, fma(-square, rough, (1 + f) * spare_power(2)))
    root = (rough + residual / (square * 3)) * with_exponent_field(bits_of(holder), x.dtype)
    return select((size > 0) & (size < math.inf), copysign(root, x), x)
