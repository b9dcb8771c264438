"""Complex quotients, moduli and square roots.

Each has a short formula that holds while squares neither overflow nor underflow. Elsewhere the same formula is applied
to a number near one, with a power of four taken out of it.
"""

from math import inf
from typing import NamedTuple

from opsdialect.ir.dtypes import INT32
from opsdialect.lowering.builder.control import rarely
from opsdialect.lowering.builder.elements import Complex
from opsdialect.lowering.builder.scalar import Scalar, constant, copysign, fma, larger, select, shared, sqrt
from opsdialect.lowering.math.floats import bits_of, format_of, with_exponent_field
from opsdialect.lowering.math.registry import routine


class Factored(NamedTuple):
    """`unit * root**2`, where `root` is `2**exponent`.

    The larger part of `unit` is in [1, 4), or below for a subnormal number. An infinity has an infinite `root` and
    `exponent`, and its direction for `unit`.
    """

    unit: Complex
    root: Scalar
    exponent: Scalar


def choose(condition: Scalar, z: Complex, w: Complex) -> Complex:
    return Complex(select(condition, z.real, w.real), select(condition, z.imag, w.imag))


def conjugate(z: Complex) -> Complex:
    return Complex(z.real, -z.imag)


def swap(z: Complex) -> Complex:
    """i conj(z), which turns a circular function into its hyperbolic twin and keeps every sign of zero."""
    return Complex(z.imag, z.real)


def squared_modulus(z: Complex) -> Scalar:
    return fma(z.real, z.real, z.imag * z.imag)


def is_infinite(z: Complex) -> Scalar:
    return (abs(z.real) == inf) | (abs(z.imag) == inf)


def is_extreme(size: Scalar) -> Scalar:
    """Whether `size` is NaN, or outside the middle half of the exponents, where any two numbers can be multiplied."""
    limit = 2.0 ** (format_of(size.dtype).bias // 2 - 1)
    return ~((size > 1 / limit) & (size < limit))


def factored(z: Complex) -> Factored:
    dtype, form = z.real.dtype, format_of(z.real.dtype)
    size = larger(larger(abs(z.real), abs(z.imag)), form.smallest_normal)
    exponent = ((bits_of(size) >> form.fraction_bits) - form.bias) >> 1
    root, shrink = (with_exponent_field(power + form.bias, dtype) for power in (exponent, -2 * exponent))
    infinite = is_infinite(z)
    unit = Complex(
        *(
            select(infinite, copysign(select(abs(part) == inf, constant(1, dtype), 0), part), part * shrink)
            for part in z
        )
    )
    return Factored(unit, select(infinite, inf, root), select(infinite, inf, exponent.to(INT32).to(dtype)))


def plain_quotient(z: Complex, w: Complex) -> Complex:
    # The real part rounds as the divisor does and the imaginary part has no FMA, so that z / z is exactly 1.
    divisor = squared_modulus(w)
    return Complex(fma(z.real, w.real, z.imag * w.imag) / divisor, (z.imag * w.real - z.real * w.imag) / divisor)


@routine("divide", "c")
@shared
def divide(x: Scalar | Complex, w: Scalar | Complex) -> Complex:
    z = x if isinstance(x, Complex) else Complex(x, constant(0, x.dtype))
    if isinstance(w, Scalar):
        return Complex(z.real / w, z.imag / w)

    def careful() -> Complex:
        above, below = factored(z), factored(w)
        ratio = above.root / below.root
        quotient = Complex(*(part * ratio * ratio for part in plain_quotient(above.unit, below.unit)))
        return choose(squared_modulus(below.unit) == 0, Complex(z.real * inf, z.imag * inf), quotient)

    size = abs(z.real) + abs(z.imag)
    extreme = is_extreme(squared_modulus(w)) | (is_extreme(size) & (size != 0))
    return Complex(*rarely(extreme, careful, plain_quotient(z, w)))


def plain_reciprocal(z: Complex) -> Complex:
    factor = 1 / squared_modulus(z)
    return Complex(z.real * factor, -z.imag * factor)


def careful_reciprocal(z: Complex) -> Complex:
    """For slopes: at a pole it is a real infinity, where a quotient has a NaN for its imaginary part."""
    unit, root, _ = factored(z)
    shrink, pole = 1 / (root * root), squared_modulus(unit) == 0
    real, imag = plain_reciprocal(unit)
    return Complex(select(pole, inf, real * shrink), select(pole, -z.imag, imag * shrink))


@routine("abs", "c")
@shared
def modulus(z: Complex) -> Scalar:
    def careful() -> list[Scalar]:
        unit, root, _ = factored(z)
        return [sqrt(squared_modulus(unit)) * (root * root)]

    return rarely(is_extreme(squared_modulus(z)), careful, [sqrt(squared_modulus(z))])[0]


def _plain_sign(z: Complex) -> Complex:
    size = sqrt(squared_modulus(z))
    return Complex(z.real / size, z.imag / size)


@routine("sign", "c")
@shared
def sign(z: Complex) -> Complex:
    def careful() -> list[Scalar]:
        unit = factored(z).unit
        return [select(squared_modulus(unit) == 0, 0, part) for part in _plain_sign(unit)]

    return Complex(*rarely(is_extreme(squared_modulus(z)), careful, _plain_sign(z)))


def _larger_part_of_root(z: Complex) -> Scalar:
    return sqrt((sqrt(squared_modulus(z)) + abs(z.real)) * 0.5)


def _root_from_parts(z: Complex, large: Scalar, small: Scalar) -> Complex:
    left = z.real < 0
    return Complex(select(left, small, large), copysign(select(left, large, small), z.imag))


def plain_sqrt(z: Complex) -> Complex:
    large = _larger_part_of_root(z)
    return _root_from_parts(z, large, abs(z.imag) / (large + large))


def careful_sqrt(z: Complex) -> Complex:
    unit, root, _ = factored(z)
    large, height = _larger_part_of_root(unit) * root, abs(z.imag)
    return _root_from_parts(z, large, select((large == 0) | (height == inf), height, height / (large + large)))


@routine("sqrt", "c")
@shared
def square_root(z: Complex) -> Complex:
    return Complex(*rarely(is_extreme(squared_modulus(z)), lambda: careful_sqrt(z), plain_sqrt(z)))
