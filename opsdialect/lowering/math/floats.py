"""The bits of float32 and float64, and sums and products that keep their rounding errors."""

from functools import cache
from typing import NamedTuple

import numpy as np

from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.scalar import Operand, Scalar, fma, larger, smaller


class Format(NamedTuple):
    integer: DType
    """The signed integer of the same size."""
    fraction_bits: int
    bias: int

    @property
    def sign_bit(self) -> int:
        return int(np.iinfo(self.integer).min)

    @property
    def fraction_mask(self) -> int:
        return (1 << self.fraction_bits) - 1

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def rounder(self) -> float:
        """Adding this rounds a small number to an integer, which the low bits of the sum then hold."""
        return 1.5 * 2.0**self.fraction_bits


@cache
def format_of(dtype: DType) -> Format:
    limits = np.finfo(dtype)
    return Format(np.dtype(f"i{dtype.itemsize}"), limits.nmant, limits.maxexp - 1)


def bits_of(x: Scalar) -> Scalar:
    return x.view(format_of(x.dtype).integer)


def flip_sign(x: Scalar, bits: Scalar) -> Scalar:
    """`x`, negated where the integer `bits` is negative."""
    return (bits_of(x) ^ (bits & format_of(x.dtype).sign_bit)).view(x.dtype)


def with_exponent_field(field: Scalar, dtype: DType) -> Scalar:
    """The power of two whose biased exponent is in the low bits of the integer `field`."""
    return (field << format_of(dtype).fraction_bits).view(dtype)


def clamp(x: Scalar, lowest: float, highest: float) -> Scalar:
    """NaN stays NaN."""
    return smaller(highest, larger(lowest, x))


def two_sum(x: Scalar, y: Operand) -> tuple[Scalar, Scalar]:
    """`x + y` and its rounding error."""
    total = x + y
    from_y = total - x
    return total, (x - (total - from_y)) + (y - from_y)


def ordered_sum(large: Scalar, small: Scalar) -> tuple[Scalar, Scalar]:
    """`two_sum`, if `large` is zero or has an exponent no less than that of `small`."""
    total = large + small
    return total, small - (total - large)


def two_product(x: Scalar, y: Operand) -> tuple[Scalar, Scalar]:
    """`x * y` and its rounding error."""
    product = x * y
    return product, fma(x, y, -product)


def divide_sums(x: Scalar, x_low: Scalar, y: Scalar, y_low: Scalar) -> Scalar:
    """`(x + x_low) / (y + y_low)` with one rounding, if the low terms are of the size of rounding errors."""
    reciprocal = 1 / y
    rough = x * reciprocal
    return fma(fma(-rough, y_low, fma(-rough, y, x) + x_low), reciprocal, rough)
