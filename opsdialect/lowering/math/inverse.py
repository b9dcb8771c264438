"""The inverse trigonometric and hyperbolic functions, and their slopes."""

import math

from opsdialect.lowering.builder.scalar import Scalar, constant, copysign, fma, select, sqrt
from opsdialect.lowering.math.coefficients import ASIN, ATAN, HALF_PI
from opsdialect.lowering.math.floats import bits_of, format_of, ordered_sum, two_product
from opsdialect.lowering.math.logarithm import log_of_parts, split_normal
from opsdialect.lowering.math.polynomials import polynomial
from opsdialect.lowering.math.registry import routine

_DWARFS_ONE = 2.0**30  # beyond this, sqrt(x**2 + 1) rounds to x


def _angle(quarter_turns: Scalar, tangent: Scalar) -> Scalar:
    """`quarter_turns * pi / 2 + atan(tangent)`, for `|tangent| <= 1`."""
    half_pi, half_pi_low, _ = HALF_PI[tangent.dtype.name]
    square = tangent * tangent
    rest = fma(tangent * square, polynomial(square, ATAN), quarter_turns * half_pi_low)
    return fma(quarter_turns, half_pi, tangent + rest)


def _folded_tangent(x: Scalar) -> tuple[Scalar, Scalar]:
    is_steep = abs(x) > 1
    return is_steep, select(is_steep, -1 / abs(x), abs(x))


@routine("atan", "f")
def atan(x: Scalar) -> Scalar:
    is_steep, tangent = _folded_tangent(x)
    return copysign(_angle(select(is_steep, constant(1, x.dtype), 0), tangent), x)


@routine("atan_slope", "f")
def atan_slope(x: Scalar) -> Scalar:
    is_steep, tangent = _folded_tangent(x)  # x**2 overflows before the slope vanishes
    return select(is_steep, tangent * tangent, 1) / fma(tangent, tangent, 1)


@routine("atan2", "f")
def atan2(y: Scalar, x: Scalar) -> Scalar:
    rise, run = abs(y), abs(x)
    is_steep, is_left = rise > run, bits_of(x) < 0
    ratio = select(is_steep, run, rise) / select(is_steep, rise, run)
    ratio = select(rise == run, select(run == 0, run, 1), ratio)  # 0 / 0 and inf / inf
    quarter_turns = select(is_steep, 1, select(is_left, constant(2, x.dtype), 0))
    return copysign(_angle(quarter_turns, select(is_steep ^ is_left, -ratio, ratio)), y)


@routine("asin", "f")
def asin(x: Scalar) -> Scalar:
    """Above 1/2 it is `pi / 2 - 2 asin(sqrt((1 - x) / 2))`."""
    size = abs(x)
    is_high = size > 0.5
    square = select(is_high, fma(size, -0.5, 0.5), x * x)
    linear = select(is_high, sqrt(square) * -2, size)
    # pi / 2 enters as 1.5 and the remainder, so that the first sum is exact wherever the result is below 1.
    remainder = constant(math.fsum([*HALF_PI["float64"], -1.5]), x.dtype)
    rest = fma(linear * square, polynomial(square, ASIN), select(is_high, remainder, 0))
    return copysign(select(is_high, linear + 1.5, linear) + rest, x)


@routine("acos", "f")
def acos(x: Scalar) -> Scalar:
    """Above 1/2 it is `2 asin(sqrt((1 - x) / 2))`."""
    half_pi, half_pi_low, _ = HALF_PI[x.dtype.name]
    is_high = abs(x) > 0.5
    square = select(is_high, fma(abs(x), -0.5, 0.5), x * x)
    linear = select(is_high, copysign(sqrt(square) * 2, x), -x)
    quarter_turns = select(is_high, select(x < 0, constant(2, x.dtype), 0), 1)
    rest = fma(linear * square, polynomial(square, ASIN), quarter_turns * half_pi_low)
    return fma(quarter_turns, half_pi, linear + rest)


@routine("asin_slope", "f")
def asin_slope(x: Scalar) -> Scalar:
    return 1 / sqrt(fma(-x, x, 1))


def _hypotenuse(x: Scalar) -> Scalar:
    return select(abs(x) < _DWARFS_ONE, sqrt(fma(x, x, 1)), abs(x))


@routine("asinh", "f")
def asinh(x: Scalar) -> Scalar:
    """`log(x + sqrt(x**2 + 1))`, corrected for the rounding of the root and of the sum."""
    size, root = abs(x), _hypotenuse(x)
    is_moderate = size < _DWARFS_ONE
    total, lost = ordered_sum(root, size)
    lost = fma(fma(x, x, fma(-root, root, 1)), asinh_slope(x) * 0.5, lost)
    k, f = split_normal(select(is_moderate, total, size))
    logarithm = log_of_parts(select(is_moderate, k, k + 1), f, select(is_moderate, lost / total, 0))
    return copysign(select(size < math.inf, logarithm, size), x)


@routine("asinh_slope", "f")
def asinh_slope(x: Scalar) -> Scalar:
    return 1 / _hypotenuse(x)


def _leg(x: Scalar) -> Scalar:
    return select(x < _DWARFS_ONE, sqrt(select(x < 1, math.nan, fma(x, x, -1))), x)


@routine("acosh", "f")
def acosh(x: Scalar) -> Scalar:
    """`log(x + sqrt(x**2 - 1))`, corrected like `asinh`."""
    root, is_moderate = _leg(x), x < _DWARFS_ONE
    total, lost = ordered_sum(x, root)
    square, square_low = two_product(x, x)
    lost = fma(fma(-root, root, square - 1) + square_low, acosh_slope(x) * 0.5, lost)
    k, f = split_normal(select(is_moderate, total, x))
    logarithm = log_of_parts(select(is_moderate, k, k + 1), f, select(is_moderate, lost / total, 0))
    return select((x > 1) & (x < math.inf), logarithm, root)


@routine("acosh_slope", "f")
def acosh_slope(x: Scalar) -> Scalar:
    return 1 / _leg(x)


@routine("atanh", "f")
def atanh(x: Scalar) -> Scalar:
    """`log((1 + x) / (1 - x)) / 2`, corrected for the roundings of the quotient. It divides by way of its slope."""
    size, one, slope = abs(x), constant(1, x.dtype), atanh_slope(x)
    (above, above_low), (below, below_low) = ordered_sum(one, size), ordered_sum(one, -size)
    ratio = above * above * slope
    residual = fma(-ratio, below_low, fma(-ratio, below, above) + above_low)
    logarithm = log_of_parts(*split_normal(ratio), residual * (below * slope))
    is_linear = size < 2.0 ** -(format_of(x.dtype).fraction_bits // 2 + 1)
    at_the_ends = select(size == 1, constant(math.inf, x.dtype), math.nan)
    return copysign(select(is_linear, size, select(size < 1, logarithm * 0.5, at_the_ends)), x)


@routine("atanh_slope", "f")
def atanh_slope(x: Scalar) -> Scalar:
    return 1 / fma(-x, x, 1)
