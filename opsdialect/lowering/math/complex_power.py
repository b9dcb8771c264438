"""Complex powers: repeated products for a small whole exponent, and otherwise exp(w log z) with extra digits."""

from math import inf, nan

from opsdialect.ir.dtypes import FLOAT64
from opsdialect.lowering.builder.control import rarely, repeat_while
from opsdialect.lowering.builder.elements import Complex
from opsdialect.lowering.builder.scalar import Scalar, constant, floor, fma, select
from opsdialect.lowering.math.basic import multiply, scale_complex, square
from opsdialect.lowering.math.complex_arithmetic import choose, factored, is_extreme, plain_quotient, squared_modulus
from opsdialect.lowering.math.complex_exponential import times_exp
from opsdialect.lowering.math.floats import format_of, two_sum
from opsdialect.lowering.math.inverse import atan2
from opsdialect.lowering.math.logarithm import log_extended
from opsdialect.lowering.math.registry import routine
from opsdialect.lowering.math.trigonometric import sincos

_MOST_PRODUCTS = 100
"""NumPy multiplies for whole exponents below this."""

_LOG_4_HIGH, _LOG_4_LOW = float.fromhex("0x1.62e42feep0"), float.fromhex("0x1.a39ef35793c76p-32")
"""The first has 32 bits, so its product with an exponent is exact."""


def _exact_dot(a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> tuple[Scalar, Scalar]:
    """`a * b + c * d`, and what rounding took from it. A zero factor gives zero, even against infinity."""
    first, second = (select((x == 0) | (y == 0), 0, x * y) for x, y in ((a, b), (c, d)))
    total, lost = two_sum(first, second)
    return total, lost + (fma(a, b, -first) + fma(c, d, -second))


def _log_modulus(z: Complex) -> tuple[Scalar, Scalar]:
    (x, y), _, exponent = factored(z)
    size, size_lost = _exact_dot(x, x, y, y)
    high, low = log_extended(size)
    total, lost = two_sum(exponent * _LOG_4_HIGH, high * 0.5)
    lost = lost + fma(exponent, _LOG_4_LOW, (low + size_lost / size) * 0.5)
    rounded, lost = two_sum(total, lost)
    return select(exponent == inf, inf, select(size == size, rounded, nan)), lost


def _is_zero(z: Complex) -> Scalar:
    return (z.real == 0) & (z.imag == 0)


def _scaled(z: Complex, factor: Complex | None) -> Complex:
    return z if factor is None else scale_complex(factor, z)


def _widen(z: Complex) -> Complex:
    return Complex(z.real.to(FLOAT64), z.imag.to(FLOAT64))


def _by_logarithm(z: Complex, w: Complex, less: int, factor: Complex | None) -> Complex:
    """In float64. log |z| can reach 745, so its last bit alone would cost hundreds of eps."""
    (real, real_low), imag = two_sum(w.real, constant(-less, FLOAT64)), w.imag
    (size, size_low), angle = _log_modulus(z), atan2(z.imag, z.real)
    growth, growth_low = _exact_dot(real, size, -imag, angle)
    turn, turn_low = _exact_dot(imag, size, real, angle)
    lows = (growth_low + fma(real, size_low, real_low * size), turn_low + fma(imag, size_low, real_low * angle))
    sine, cosine = sincos(turn)
    direction = Complex(cosine, sine)
    nudge = multiply(direction, Complex(*(select(abs(low) < 2.0**-10, low, 0) for low in lows)))
    power = times_exp(Complex(cosine + nudge.real, sine + nudge.imag), growth, factor)
    at_zero = select(real > 0, constant(0, FLOAT64), nan)
    return choose(_is_zero(z), _scaled(Complex(at_zero, at_zero), factor), power)


def _by_products(z: Complex, count: Scalar) -> Complex:
    def is_odd(number: Scalar) -> Scalar:
        return floor(number * 0.5) != number * 0.5

    def step(remaining: Scalar, *parts: Scalar) -> list[Scalar]:
        base, power, half = square(Complex(*parts[:2])), Complex(*parts[2:]), floor(remaining * 0.5)
        return [half, *base, *choose(is_odd(half), multiply(power, base), power)]

    first = choose(is_odd(count), z, _one(count))
    return Complex(*repeat_while(lambda remaining, *_: remaining > 1, step, [count, *z, *first])[3:])


def _one(like: Scalar) -> Complex:
    return Complex(constant(1, like.dtype), constant(0, like.dtype))


@routine("pow", "c")
def power(z: Complex, w: Complex, less: int = 0, factor: Complex | None = None) -> Complex:
    dtype, count = z.real.dtype, w.real - less
    is_whole = (w.imag == 0) & (floor(w.real) == w.real) & (abs(count) < _MOST_PRODUCTS)
    product, is_negative = _by_products(z, select(is_whole, abs(count), 0)), count < 0
    size = abs(product.real) + abs(product.imag)
    # Products that underflow lose digits. Those that overflow are right, unless a NaN arose or a factor is to come.
    is_sound = (size >= format_of(dtype).smallest_normal) | _is_zero(z)
    is_sound = is_sound | (count == 1) if factor is None else is_sound & (size < inf)
    is_sound = select(is_negative, ~is_extreme(squared_modulus(product)), is_sound)

    def general() -> list[Scalar]:
        wide = _by_logarithm(_widen(z), _widen(w), less, None if factor is None else _widen(factor))
        return [part.to(dtype) for part in wide]

    usual = _scaled(choose(is_negative, plain_quotient(_one(count), product), product), factor)
    return Complex(*rarely(~(is_whole & is_sound), general, usual))


routine("pow_term", "c")(lambda factor, z, w, less=0: power(z, w, less, factor))
