"""The gamma function, its logarithm, and that one's derivatives.

Below 7.5 the recurrence moves the argument to within 0.5 of 2, where polynomials hold. Above, Stirling's series does.
Below -0.5 the argument is reflected, which costs nothing unless some lane needs it.
"""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from opsdialect.dialects.prim.series import STIRLING_FROM, bernoulli_numbers, stirling_series
from opsdialect.ir.dtypes import FLOAT32, INT32
from opsdialect.lowering.builder.control import rarely
from opsdialect.lowering.builder.scalar import Scalar, constant, copysign, fma, lookup, round_even, select, smaller
from opsdialect.lowering.math.exponential import reduce_exponential, times_power_of_two
from opsdialect.lowering.math.floats import ordered_sum, two_product, two_sum
from opsdialect.lowering.math.logarithm import log_extended, log_of_parts, split_positive
from opsdialect.lowering.math.polynomials import polynomial, series
from opsdialect.lowering.math.registry import routine
from opsdialect.lowering.math.special_coefficients import DIGAMMA, GAMMALN, SINPI

_LOG_ROOT_TWO_PI = 0.9189385332046728
_OUT_OF_RANGE = 300  # gamma has overflowed here, and its reflection has vanished
_FACTORIALS = np.array([*(float(math.factorial(n)) for n in range(171)), math.inf])


class _Shifted(NamedTuple):
    """For the argument `size`, reflected if need be: gamma is `gamma(2 + offset)` times or over `product`."""

    size: Scalar
    offset: Scalar
    product: Scalar
    slope: Scalar
    """That of the product."""
    divides: Scalar


def _is_reflected(x: Scalar) -> Scalar:
    return x < -0.5


def _offset(x: Scalar) -> Scalar:
    return x - round_even(x)


def _is_pole(x: Scalar) -> Scalar:
    return (x <= 0) & (x == round_even(x))


def _shift(x: Scalar) -> _Shifted:
    size = select(_is_reflected(x), -x, x)
    whole, one = round_even(size), constant(1, x.dtype)
    two_steps = copysign(fma(size, size, size), size)  # which would lose the sign of a zero
    product = select(whole < 1, two_steps, select(whole < 2, size, select(whole > 2, size - 1, one)))
    slope = select(whole < 1, fma(size, 2, 1), select(whole == 2, 0, one))
    for step in range(2, int(STIRLING_FROM) - 1):
        counts, factor = whole > step + 1, size - step
        product, slope = select(counts, product * factor, product), select(counts, fma(slope, factor, product), slope)
    return _Shifted(size, size - whole, product, slope, whole < 2)


def _logarithm_and_reciprocal(shifted: _Shifted) -> tuple[Scalar, Scalar]:
    """Of the product, or of a large argument itself. One of each serves both methods, and a value and its slope."""
    chosen = select(shifted.size < STIRLING_FROM, shifted.product, shifted.size)
    return log_of_parts(*split_positive(abs(chosen))), 1 / chosen


def _stirling_remainder(reciprocal: Scalar) -> Scalar:
    return reciprocal * series(reciprocal * reciprocal, stirling_series(reciprocal.dtype))


def _times_sine(factor: Scalar | float, t: Scalar) -> tuple[Scalar, Scalar]:
    """`factor * sin(pi t) / pi` and its last rounding error, for `|t| <= 0.5`."""
    high, low = two_product(t, factor)
    return ordered_sum(high, fma(high, t * t * polynomial(t * t, SINPI), low))


def _cotangent(x: Scalar) -> Scalar:
    """`pi cot(pi x)`."""
    return _times_sine(math.pi, 0.5 - abs(_offset(x)))[0] / _times_sine(1, _offset(x))[0]


@routine("gammaln", "f")
def gammaln(x: Scalar) -> Scalar:
    shifted = _shift(x)
    size, offset, (logarithm, reciprocal) = shifted.size, shifted.offset, _logarithm_and_reciprocal(shifted)
    near = fma(offset, polynomial(offset, GAMMALN), select(shifted.divides, -logarithm, logarithm))
    far = fma(size - 0.5, logarithm - 1, _stirling_remainder(reciprocal) + (_LOG_ROOT_TWO_PI - 0.5))
    direct = select(size < STIRLING_FROM, near, far)

    def reflected() -> list[Scalar]:
        sine, low = _times_sine(size, offset)
        value = select(_is_pole(x), math.inf, -log_of_parts(*split_positive(abs(sine)), low / sine) - direct)
        return [select(x == -math.inf, x, value)]

    return rarely(_is_reflected(x), reflected, [select(x == 0, math.inf, direct)])[0]


@routine("digamma", "f")
def digamma(x: Scalar) -> Scalar:
    shifted = _shift(x)
    size, offset, (logarithm, reciprocal) = shifted.size, shifted.offset, _logarithm_and_reciprocal(shifted)
    at_offset = fma(offset, polynomial(offset, DIGAMMA), 1 - np.euler_gamma)
    near = fma(select(shifted.divides, -shifted.slope, shifted.slope), reciprocal, at_offset)
    terms = [(2 * k + 1) * term for k, term in enumerate(stirling_series(x.dtype))]
    far = fma(-reciprocal, fma(reciprocal, series(reciprocal * reciprocal, terms), 0.5), logarithm)
    direct = select(size < STIRLING_FROM, near, select(size < math.inf, far, size))

    def reflected() -> list[Scalar]:
        return [select(_is_pole(x), math.nan, direct + 1 / size + _cotangent(size))]

    return rarely(_is_reflected(x), reflected, [direct])[0]


def _stirling_exponent(size: Scalar) -> tuple[Scalar, Scalar]:
    """`gammaln(size)` as a sum, since the exponential magnifies its rounding error."""
    logarithm, logarithm_low = log_extended(size)
    high, low = two_product(size - 0.5, logarithm - 1)
    high, error = two_sum(high, _stirling_remainder(1 / size) + (_LOG_ROOT_TWO_PI - 0.5))
    return high, fma(size - 0.5, logarithm_low, low + error)


@routine("gamma", "f")
def gamma(x: Scalar) -> Scalar:
    size, offset, product, _, divides = _shift(x)
    is_near, is_reflected, one = size < STIRLING_FROM, _is_reflected(x), constant(1, x.dtype)
    high, low = _stirling_exponent(smaller(_OUT_OF_RANGE, size))
    high, low = select(is_near, offset * polynomial(offset, GAMMALN), high), select(is_near, 0, low)
    above, below = select(is_near & ~divides, product, one), select(is_near & divides, product, one)

    def reflected() -> list[Scalar]:
        is_even = _offset(round_even(size) * 0.5) == 0
        return [below, select(offset == 0, math.nan, above * _times_sine(select(is_even, -size, size), offset)[0])]

    above, below = rarely(is_reflected, reflected, [above, below])
    k, p = reduce_exponential(select(is_reflected, -high, high))
    p = fma(select(is_reflected, -low, low), 1 + p, p)
    value = times_power_of_two(fma(above, p, above) / below, k)
    value = select(abs(x) < 2.0**-60, 1 / x, value)  # the quotient above overflows a little before this one

    # A factorial is rounded once, and so is exact where it can be.
    is_whole = (x >= STIRLING_FROM) & (offset == 0)
    position = select(is_whole, smaller(x, len(_FACTORIALS)), 1).to(INT32) - 1
    return rarely(is_whole, lambda: [lookup(_FACTORIALS, position).to(x.dtype)], [value])[0]


def _whole_power(x: Scalar, exponent: int) -> Scalar:
    if exponent == 1:
        return x
    root = _whole_power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


def _scaled_zeta(x: Scalar, order: int) -> Scalar:
    """`order! * sum((x + k) ** -(order + 1))`: a few terms, and Euler and Maclaurin's formula for the rest.

    The factorial goes into each power as its root, so that nothing overflows before the result does.
    """
    count, power = 5 if x.dtype == FLOAT32 else 9, order + 1
    root = float(Decimal(math.factorial(order)) ** (1 / Decimal(power)))
    corrections = [
        float(number * math.comb(order + 2 * k - 1, 2 * k)) / root ** (2 * k)
        for k, number in enumerate(bernoulli_numbers(count), 1)
    ]
    ratio = root / (x + count)
    rest = fma(ratio, fma(ratio, series(ratio * ratio, corrections), order / (2 * root)), 1)
    total = _whole_power(ratio, order) * (rest * (root / order))
    for k in reversed(range(count)):
        total += _whole_power(root / (x + k), power)
    return total


def _cotangent_derivative(order: int) -> list[float]:
    """`(-1)**order` times that derivative of `q = pi cot(pi x)`, in powers of `q`. The first is `pi**2 + q**2`."""
    terms = [0.0, 1.0]
    for _ in range(order):
        slope = [n * term for n, term in enumerate(terms)][1:]
        terms = [math.pi**2 * a + b for a, b in zip([*slope, 0, 0], [0, 0, *slope])]
    return terms


@routine("polygamma", "f")
def polygamma(x: Scalar, order: int) -> Scalar:
    is_reflected, sign = _is_reflected(x), 1 if order % 2 else -1
    direct = _scaled_zeta(select(is_reflected, 1 - x, x), order)

    def reflected() -> list[Scalar]:
        q, terms = _cotangent(x), _cotangent_derivative(order)
        periodic = series(q * q, terms[::2]) if order % 2 else q * series(q * q, terms[1::2])
        return [select(_is_pole(x), math.inf, periodic - direct * sign)]

    return rarely(is_reflected, reflected, [direct])[0] * sign
