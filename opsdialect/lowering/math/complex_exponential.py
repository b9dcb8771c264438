"""The complex functions made of a real exponential, a sine and a cosine: exp and the circular and hyperbolic ones."""

from collections.abc import Callable
from math import inf, log

from opsdialect.lowering.builder.control import rarely
from opsdialect.lowering.builder.elements import Complex
from opsdialect.lowering.builder.scalar import Scalar, copysign, fma, select, shared
from opsdialect.lowering.math import exponential
from opsdialect.lowering.math.basic import scale_complex
from opsdialect.lowering.math.coefficients import HALF_PI, LN2, LN2_QUARTER_TURNS
from opsdialect.lowering.math.complex_arithmetic import conjugate, swap
from opsdialect.lowering.math.floats import bits_of, format_of, two_product, two_sum, with_exponent_field
from opsdialect.lowering.math.registry import routine
from opsdialect.lowering.math.trigonometric import reduce_huge, sincos

_TANH_IS_ONE = 20.0
"""From here on, exp(-2x) is nothing beside 1; up to here, exp(4x) fits a float32."""


def _leaves_range(x: Scalar) -> Scalar:
    """Whether `x` is NaN, or its exponential comes near overflow or underflow."""
    return ~(abs(x) < -log(format_of(x.dtype).smallest_normal) - 2)


def _exp_and_expm1(x: Scalar) -> tuple[Scalar, Scalar]:
    """For an `x` that stays in range."""
    form, (k, p) = format_of(x.dtype), exponential.reduce_exponential(x)
    power = with_exponent_field(bits_of(k + (form.rounder + form.bias)), x.dtype)
    return fma(p, power, power), fma(p, power, power - 1)


def _times(factor: Scalar, x: Scalar) -> Scalar:
    """A zero factor stays as it is, even against infinity or NaN."""
    return select(factor == 0, factor, factor * x)


def times_exp(
    direction: Complex, x: Scalar, factor: Complex | None = None, exp: Callable[[Scalar], Scalar] = exponential.exp
) -> Complex:
    """`direction * exp(x) * factor`, which may be in range where exp(x) is not.

    As in Annex G, a modulus of zero or infinity shows through a NaN direction.
    """
    root, lost = exp(x * 0.5), direction.real != direction.real
    cosine, sine = select(lost & (abs(x) == inf), 1, direction.real), select(lost & (x == -inf), 0, direction.imag)
    half = Complex(_times(cosine, root), _times(sine, root))
    real, imag = half if factor is None else scale_complex(factor, half)
    return Complex(_times(real, root), _times(imag, root))


@routine("exp", "c")
@shared
def exp(z: Complex) -> Complex:
    (sine, cosine), (size, _) = sincos(z.imag), _exp_and_expm1(z.real)
    usual = Complex(size * cosine, size * sine)
    return Complex(*rarely(_leaves_range(z.real), lambda: times_exp(Complex(cosine, sine), z.real), usual))


def _times_ln2(x: Scalar) -> list[Scalar]:
    """The product, and what rounding took from it."""
    ln2_high, ln2_low = LN2[x.dtype.name]
    high, low = two_product(x, ln2_high)
    return [high, fma(x, ln2_low, low)]


def _angle_of_exp2(size: Scalar) -> list[Scalar]:
    """`size * log(2)` modulo 2 pi, as a sum whose second term is too small for its square to count."""
    form, (half_pi, half_pi_low, _) = format_of(size.dtype), HALF_PI[size.dtype.name]

    def reduced() -> list[Scalar]:
        holder, r, low = reduce_huge(size, LN2_QUARTER_TURNS)
        k = holder - form.rounder
        whole, whole_low = two_product(k, half_pi)
        angle, lost = two_sum(whole, r)
        return [angle, fma(k, half_pi_low, whole_low) + lost + low]

    return list(rarely(size >= 2.0 ** (form.fraction_bits // 2 - 2), reduced, _times_ln2(size)))


@routine("exp2", "c")
@shared
def exp2(z: Complex) -> Complex:
    def real_exp2(x: Scalar) -> Scalar:
        return exponential.exp(*_times_ln2(x))

    angle, nudge = _angle_of_exp2(abs(z.imag))
    sine, cosine = sincos(angle)
    direction = Complex(fma(-nudge, sine, cosine), fma(nudge, cosine, sine) * copysign(1.0, z.imag))
    size = real_exp2(z.real)
    usual = Complex(size * direction.real, size * direction.imag)
    return Complex(*rarely(_leaves_range(z.real * log(2)), lambda: times_exp(direction, z.real, exp=real_exp2), usual))


@routine("expm1", "c")
@shared
def expm1(z: Complex) -> Complex:
    (sine, cosine), power = sincos(z.imag), exp(z)
    versine = select(cosine > 0.5, sine * sine / (1 + cosine), 1 - cosine)
    real = fma(copysign(_exp_and_expm1(z.real)[1], z.real), cosine, -versine)
    return Complex(select(_leaves_range(z.real), power.real - 1, real), power.imag)


@shared
def _sin_and_cos(z: Complex) -> tuple[Complex, Complex]:
    sine, cosine = sincos(z.real)
    height = abs(z.imag)

    def careful() -> list[Scalar]:
        root = exponential.exp(height * 0.5)
        known = select((height == inf) & (sine != sine), 1, cosine)
        with_cosh = [_times(_times(factor, root), root * 0.5) for factor in (sine, known)]
        with_sinh = [select(height == 0, z.imag, part * copysign(1.0, z.imag)) for part in with_cosh]
        return [*with_cosh, *with_sinh]

    growth, rise = _exp_and_expm1(height)
    fall = rise / growth  # 1 - exp(-height)
    cosh, sinh = fma(rise * 0.5, fall, 1), copysign((rise + fall) * 0.5, z.imag)
    usual = [sine * cosh, cosine * cosh, sine * sinh, cosine * sinh]
    sin_cosh, cos_cosh, sin_sinh, cos_sinh = rarely(_leaves_range(height) | (sine != sine), careful, usual)
    return Complex(sin_cosh, cos_sinh), Complex(cos_cosh, -sin_sinh)


routine("sin", "c")(lambda z: _sin_and_cos(z)[0])
routine("cos", "c")(lambda z: _sin_and_cos(z)[1])
routine("sinh", "c")(lambda z: swap(_sin_and_cos(swap(z))[0]))
routine("cosh", "c")(lambda z: conjugate(_sin_and_cos(swap(z))[1]))


@shared
def _tanh_and_slope(z: Complex) -> tuple[Complex, Complex]:
    """With e = exp(2|x|), 2 sqrt(e) cosh(z) is (e + 1) cos y + i (e - 1) sin y: nothing cancels, even beside a pole."""
    sine, cosine = sincos(z.imag)
    width, side = abs(z.real), copysign(1.0, z.real)

    def careful() -> list[Scalar]:
        root, lost = exponential.exp(-width), (width == inf) & (sine != sine)
        product = sine * cosine * 4
        factors = (product, (cosine - sine) * (cosine + sine) * 4, product * -2 * side)
        imag, *slope = (select(lost, 0, _times(_times(factor, root), root)) for factor in factors)
        return [select(slope[0] == slope[0], side, slope[0]), imag, *slope]

    growth, below = _exp_and_expm1(width + width)
    above, gain = below + 2, growth * 4
    weighted = gain * cosine
    divisor = fma(below, below, weighted * cosine)
    factor = 1 / divisor
    a, b = above * cosine * factor, below * sine * factor
    value = [copysign(below * above / divisor, z.real), weighted * sine * factor]
    slope = [fma(a, a, -(b * b)) * gain, a * b * (side * -2 * gain)]
    parts = rarely(~(width < _TANH_IS_ONE), careful, value + slope)
    return Complex(*parts[:2]), Complex(*parts[2:])


routine("tanh", "c")(lambda z: _tanh_and_slope(z)[0])
routine("tanh_slope", "c")(lambda z: _tanh_and_slope(z)[1])
routine("tan", "c")(lambda z: swap(_tanh_and_slope(swap(z))[0]))
routine("tan_slope", "c")(lambda z: conjugate(_tanh_and_slope(swap(z))[1]))
