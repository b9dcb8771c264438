"""The complex functions made of a real logarithm and an angle: log and the inverse functions, with their slopes.

The rare paths only prepare other arguments, so a function holds one logarithm and one arctangent.
"""

from math import e, inf, log, log2, log10

from opsdialect.lowering.builder.control import rarely
from opsdialect.lowering.builder.elements import Complex
from opsdialect.lowering.builder.scalar import Scalar, constant, copysign, fma, larger, select, shared, smaller, sqrt
from opsdialect.lowering.math.basic import square
from opsdialect.lowering.math.complex_arithmetic import (
    careful_reciprocal,
    careful_sqrt,
    choose,
    conjugate,
    factored,
    is_extreme,
    is_infinite,
    plain_reciprocal,
    plain_sqrt,
    squared_modulus,
    swap,
)
from opsdialect.lowering.math.inverse import atan2
from opsdialect.lowering.math.logarithm import log_of_parts, split_normal
from opsdialect.lowering.math.registry import routine

_LOG_2 = log(2)


def _is_huge(z: Complex) -> Scalar:
    """Of a `z` for which 1 +- z**2 is extreme: whether it is far out, and not beside a branch point."""
    return (squared_modulus(z) > 2) | is_infinite(z)


def _real_log(size: Scalar, excess: Scalar) -> Scalar:
    """log(size), where `excess` is `size - 1` with all its digits. It is finite whatever `size` is."""
    k, f = split_normal(size)
    return log_of_parts(k, select(k == 0, excess, f))


def _offset(size: Scalar, ordinary: Scalar) -> Scalar:
    """What to add to `_real_log(size)`: `ordinary`, unless the true logarithm is not finite."""
    return select(size == 0, -inf, select(size < inf, ordinary, size))


def _log(z: Complex, excess: Scalar) -> Complex:
    """`excess` is |z|**2 - 1, with the digits that |z|**2 loses near the unit circle."""

    def careful() -> list[Scalar]:
        unit, _, exponent = factored(z)
        size = squared_modulus(unit)
        return [size, size - 1, _offset(size, exponent * (2 * _LOG_2))]

    size = select(excess > -0.5, excess + 1, squared_modulus(z))
    size, excess, offset = rarely(is_extreme(squared_modulus(z)), careful, [size, excess, constant(0, size.dtype)])
    return Complex(fma(_real_log(size, excess), 0.5, offset), atan2(z.imag, z.real))


@routine("log", "c")
@shared
def complex_log(z: Complex) -> Complex:
    x, y = abs(z.real), abs(z.imag)
    large, small = larger(x, y), smaller(y, x)
    return _log(z, fma(small, small, fma(large, large, -1)))


routine("log2", "c")(lambda z: Complex(*(part * log2(e) for part in complex_log(z))))
routine("log10", "c")(lambda z: Complex(*(part * log10(e) for part in complex_log(z))))


@routine("log1p", "c")
@shared
def log1p(z: Complex) -> Complex:
    x, y = z
    return _log(Complex(x + 1, y), fma(y, y, fma(x, x, x + x)))


@routine("log1p_slope", "c")
@shared
def log1p_slope(z: Complex) -> Complex:
    w = Complex(z.real + 1, z.imag)
    return Complex(*rarely(is_extreme(squared_modulus(w)), lambda: careful_reciprocal(w), plain_reciprocal(w)))


def _one_minus_square(z: Complex) -> Complex:
    """Rounds once where it matters, beside 1 and -1. The zero of a cut keeps its sign."""
    x, y = z
    return Complex(fma(y, y, fma(-x, x, 1)), x * -2 * y)


@shared
def _inverse_sine(z: Complex) -> tuple[Scalar, Scalar, Complex]:
    """p, v and the slope. With z = sin(u + iv) = x + iy and sqrt(1 - z**2) = p - iq, all in the first quadrant,

    tan u = x / p, and exp(2v) - 1 = 2 (y (y + p) + q (x + q)), in which no term is negative.
    """
    radicand, x, y = _one_minus_square(z), abs(z.real), abs(z.imag)

    def growth(root: Complex) -> Scalar:
        q = abs(root.imag)
        return fma(y, y + root.real, q * (x + q)) * 2

    def careful() -> list[Scalar]:
        huge, (unit, _, exponent) = _is_huge(z), factored(z)
        root = choose(huge, Complex(y, -z.real * copysign(1.0, z.imag)), careful_sqrt(radicand))
        # For a huge z, exp(v) is 2 |z|.
        rise = select(huge, fma(squared_modulus(unit), 4, -1), growth(root))
        offset = _offset(rise + 1, select(huge, exponent * (2 * _LOG_2), 0))
        return [select(x == 0, 1, root.real), rise, offset, *careful_reciprocal(root)]

    root, factor = plain_sqrt(radicand), 1 / sqrt(squared_modulus(radicand))
    usual = [root.real, growth(root), constant(0, x.dtype), root.real * factor, -root.imag * factor]
    p, rise, offset, *slope = rarely(is_extreme(squared_modulus(radicand)), careful, usual)
    return abs(p), abs(fma(_real_log(rise + 1, rise), 0.5, offset)), Complex(*slope)


@routine("asin", "c")
def asin(z: Complex) -> Complex:
    p, v, _ = _inverse_sine(z)
    return Complex(atan2(z.real, p), copysign(v, z.imag))


@routine("acos", "c")
def acos(z: Complex) -> Complex:
    p, v, _ = _inverse_sine(z)
    return Complex(atan2(p, z.real), copysign(v, -z.imag))


@routine("acosh", "c")
def acosh(z: Complex) -> Complex:
    p, v, _ = _inverse_sine(z)
    return Complex(v, select(v == v, copysign(atan2(p, z.real), z.imag), v))


@routine("acosh_slope", "c")
def acosh_slope(z: Complex) -> Complex:
    """The slope of asin, turned by a right angle; at a pole it stays a real infinity."""
    slope, side = _inverse_sine(z)[2], copysign(1.0, z.imag)
    return choose((abs(z.real) == 1) & (z.imag == 0), slope, Complex(slope.imag * side, -slope.real * side))


routine("asin_slope", "c")(lambda z: _inverse_sine(z)[2])
routine("asinh", "c")(lambda z: swap(asin(swap(z))))
routine("asinh_slope", "c")(lambda z: conjugate(_inverse_sine(swap(z))[2]))


@shared
def _atan_and_slope(z: Complex) -> tuple[Complex, Complex]:
    """With atan(x + iy) = u + iv and y >= 0: tan 2u = 2x / (1 - |z|**2), and exp(4v) - 1 = 4y / |z - i|**2."""
    x, y = z.real, abs(z.imag)
    across = fma(-y, y, 1)
    one_plus_square, from_pole = Complex(fma(x, x, across), (x + x) * z.imag), Complex(x, 1 - y)
    run = fma(-x, x, across)

    def careful() -> list[Scalar]:
        huge, (unit, root, exponent) = _is_huge(z), factored(from_pole)
        # Beside the pole, exp(4v) is 4 / |z - i|**2, and its power of two goes into the offset.
        power, size = root * root, squared_modulus(unit)
        ratio = select(huge, y / power, 1) * 4 / size
        rise = select(is_infinite(z) | (y == 0), 0, select(huge, ratio / power, ratio - 1))
        slope = careful_reciprocal(choose(huge, z, one_plus_square))
        return [
            select(huge & (x == x), unit.real / power, x) * 2,
            select(huge, -size, run),
            rise,
            _offset(rise + 1, select(huge | (y == 0), 0, exponent * -_LOG_2)),
            *choose(huge, square(slope), slope),
        ]

    usual = [x + x, run, y * 4 / squared_modulus(from_pole), constant(0, x.dtype), *plain_reciprocal(one_plus_square)]
    climb, run, rise, offset, *slope = rarely(is_extreme(squared_modulus(one_plus_square)), careful, usual)
    v = fma(_real_log(rise + 1, rise), 0.25, offset)
    return Complex(atan2(climb, run) * 0.5, copysign(v, z.imag)), Complex(*slope)


routine("atan", "c")(lambda z: _atan_and_slope(z)[0])
routine("atan_slope", "c")(lambda z: _atan_and_slope(z)[1])
routine("atanh", "c")(lambda z: swap(_atan_and_slope(swap(z))[0]))
routine("atanh_slope", "c")(lambda z: conjugate(_atan_and_slope(swap(z))[1]))
