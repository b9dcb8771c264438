"""`floor_divide` and `remainder`, bit for bit as NumPy computes them."""

import math

from opsdialect.ir.dtypes import FLOAT32, FLOAT64
from opsdialect.lowering.builder.control import rarely, repeat_while
from opsdialect.lowering.builder.scalar import Scalar, constant, copysign, floor, fma, larger, select, shared
from opsdialect.lowering.math.floats import bits_of, flip_sign, format_of
from opsdialect.lowering.math.registry import routine


def _divide_sizes(quotient: Scalar, x: Scalar, size: Scalar) -> tuple[Scalar, Scalar]:
    """`x // size` and `x % size`, from `x / size` rounded, which must be small enough to tell integers apart."""
    whole = floor(quotient)
    rest = fma(-whole, size, x)
    was_rounded_up = rest < 0
    return select(was_rounded_up, whole - 1, whole), select(was_rounded_up, rest + size, rest)


def _long_remainder(dividend: Scalar, divisor: Scalar) -> Scalar:
    """C's `fmod` of two sizes, by long division with digits almost as wide as a float's fraction."""
    dtype, form = divisor.dtype, format_of(divisor.dtype)
    normal = select(divisor < form.smallest_normal, divisor * 2.0**form.fraction_bits, divisor)
    significand = ((bits_of(normal) & form.fraction_mask) | bits_of(constant(1, dtype))).view(dtype)

    def remove_digit(rest: Scalar) -> list[Scalar]:
        leading_power = (bits_of(rest) & ~form.fraction_mask).view(dtype)
        multiple = larger(leading_power * 2.0 ** (1 - form.fraction_bits) * significand, divisor)
        return [_divide_sizes(rest / multiple, rest, multiple)[1]]

    start = select((dividend < math.inf) & (divisor > 0), dividend, math.nan)
    return repeat_while(lambda rest: rest >= divisor, remove_digit, [start])[0]


def _divide_any_floats(x: Scalar, y: Scalar) -> list[Scalar]:
    """A huge quotient is not the exact one rounded: NumPy derives it from the remainder, with these roundings."""
    truncated = copysign(_long_remainder(abs(x), abs(y)), x)
    wraps = flip_sign(truncated, bits_of(y)) < 0
    quotient = (x - truncated) / y
    quotient = select(wraps, quotient - 1, quotient)
    whole = floor(quotient)
    whole = select(quotient - whole > 0.5, whole + 1, whole)
    return [select(y == 0, x / y, copysign(whole, x / y)), select(wraps, truncated + y, truncated)]


@shared
def _divide_floats(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    quotient = x / y
    is_hard = (abs(quotient) >= 2.0 ** (format_of(x.dtype).fraction_bits - 2)) | (abs(y) == math.inf)
    usual = _divide_sizes(quotient, flip_sign(x, bits_of(y)), abs(y))
    whole, rest = rarely(is_hard, lambda: _divide_any_floats(x, y), usual)
    return whole, copysign(rest, y)


def _floor_quotient(x: Scalar, y: Scalar) -> Scalar:
    """For a divisor that cannot trap."""
    if y.known is None and x.dtype.itemsize < 8:  # vector units divide only floats; twice the width is exact
        wide = FLOAT64 if x.dtype.itemsize == 4 else FLOAT32
        return floor(x.to(wide) / y.to(wide)).to(x.dtype)
    truncated = x // y
    if x.dtype.kind == "u":
        return truncated
    return truncated - ((truncated * y != x) & ((x ^ y) < 0)).to(x.dtype)


def _divide_integers(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    may_trap = (y == 0) | (y == -1) if x.dtype.kind == "i" else y == 0
    divisor = select(may_trap, 1, y)
    quotient = _floor_quotient(x, divisor)
    return select(may_trap, x * y, quotient), x - quotient * divisor


routine("floor_divide", "f")(lambda x, y: _divide_floats(x, y)[0])
routine("remainder", "f")(lambda x, y: _divide_floats(x, y)[1])
routine("floor_divide", "iu")(lambda x, y: _divide_integers(x, y)[0])
routine("remainder", "iu")(lambda x, y: _divide_integers(x, y)[1])
