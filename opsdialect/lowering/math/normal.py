"""The scaled error function, the normal distribution's, and the inverses.

All that have a tail take it from `erfcx`, which neither overflows nor underflows for positive arguments.
"""

import math

from opsdialect.ir.dtypes import FLOAT32, INT32
from opsdialect.lowering.builder.control import rarely, repeat_while
from opsdialect.lowering.builder.scalar import Scalar, constant, fma, select, smaller, sqrt
from opsdialect.lowering.math.exponential import exp, factored_exp
from opsdialect.lowering.math.floats import two_product
from opsdialect.lowering.math.logarithm import log, log_of_parts, split_positive
from opsdialect.lowering.math.polynomials import polynomial
from opsdialect.lowering.math.registry import routine
from opsdialect.lowering.math.special_coefficients import ERFCX, ERFCX_SLOPE, ERFINV_FAR, ERFINV_NEAR

_PIVOT, _NEAR_CENTRE, _FAR_CENTRE = 3.75, 3.125, 0.40625  # as in the formulas for ERFCX and ERFINV
_FLAT = 2.0**60  # from here on, the variable of ERFCX rounds to 1
_VANISHED = 40.0  # exp(-x**2 / 2) rounds to 0 here
_RECURS_BACKWARDS = 1.0
_PEAK = 1 / math.sqrt(2 * math.pi)


def _share(t: Scalar) -> Scalar:
    return smaller(_FLAT, t) / (smaller(_FLAT, t) + _PIVOT)


def _positive_erfcx(t: Scalar) -> Scalar:
    return fma(_share(t), polynomial(fma(_share(t), 2, -1), ERFCX), 0.5) / (0.5 + t)


def _twice_rising_bell(x: Scalar) -> Scalar:
    return 2 * exp(*two_product(x, x))


def _ratios_from_above(x: Scalar, order: int) -> Scalar:
    """The derivative of `erfcx` of that order over the first, by the continued fraction of successive ratios."""
    start = order + (32 if x.dtype == FLOAT32 else 160)

    def step(n: Scalar, ratio: Scalar, product: Scalar) -> list[Scalar]:
        ratio = (n * 2).to(x.dtype) / fma(x, -2, ratio)
        return [n - 1, ratio, select(n <= order, product * ratio, product)]

    settled = -2 * start / (x + sqrt(fma(x, x, 2 * start)))
    return repeat_while(lambda n, *_: n > 1, step, [constant(start, INT32), settled, constant(1, x.dtype)])[2]


@routine("erfcx", "f")
def erfcx(x: Scalar, order: int) -> Scalar:
    """The derivative of that order. They obey `f[n + 1] = 2 x f[n] + 2 n f[n - 1]`, which cancels for positive `x`."""
    size = abs(x)
    value = select(x < 0, _twice_rising_bell(x) - _positive_erfcx(size), _positive_erfcx(size))
    if order == 0:
        return value
    falling = polynomial(fma(_share(size), 2, -1), ERFCX_SLOPE) / (0.5 + size) / (0.5 + size)
    slope = select(x < 0, fma(2 * x, value, -2 / math.sqrt(math.pi)), falling)
    if order == 1:
        return slope
    lower, current = value, slope
    for n in range(1, order):
        lower, current = current, fma(2 * x, current, 2 * n * lower)
    return rarely(x > _RECURS_BACKWARDS, lambda: [slope * _ratios_from_above(x, order)], [current])[0]


def _mills(x: Scalar) -> Scalar:
    """`ndtr(-|x|) * exp(x**2 / 2)`."""
    return _positive_erfcx(abs(x) * math.sqrt(0.5)) * 0.5


def _times_bell(factor: Scalar | float, x: Scalar) -> Scalar:
    """`factor * exp(-x**2 / 2)`."""
    size = smaller(_VANISHED, abs(x))
    p, first, second = factored_exp(*two_product(size * -0.5, size))
    return fma(p, factor, factor) * first * second


@routine("ndtr", "f")
def ndtr(x: Scalar) -> Scalar:
    tail = _times_bell(_mills(x), x)
    return select(x < 0, tail, 1 - tail)


@routine("ndtr_slope", "f")
def ndtr_slope(x: Scalar) -> Scalar:
    return _times_bell(_PEAK, x)


def _scaled_ndtr(x: Scalar) -> Scalar:
    """`ndtr(x)`, without the bell curve's factor where `x` is negative."""
    return select(x < 0, _mills(x), 1 - _times_bell(_mills(x), x))


@routine("log_ndtr", "f")
def log_ndtr(x: Scalar) -> Scalar:
    tail, scaled = _times_bell(_mills(x), x), _scaled_ndtr(x)
    lost = ((1 - scaled) - tail) * fma(tail, fma(tail, 2, 1), 1)  # the factor is close enough to 1 / scaled
    logarithm = log_of_parts(*split_positive(scaled), select(x < 0, 0, lost))
    return select(x < 0, fma(x * -0.5, x, logarithm), -abs(logarithm))


@routine("log_ndtr_slope", "f")
def log_ndtr_slope(x: Scalar) -> Scalar:
    return select(x < -_FLAT, -x, select(x < 0, _PEAK, ndtr_slope(x)) / _scaled_ndtr(x))


def _inverse_ratio(gap: Scalar) -> Scalar:
    """`erfinv(t) / t`, from `1 - t**2`."""
    w = -log(gap)

    def far() -> list[Scalar]:
        return [select(gap == 0, math.inf, sqrt(w) * polynomial(1 / sqrt(sqrt(w)) - _FAR_CENTRE, ERFINV_FAR))]

    return rarely(w > 2 * _NEAR_CENTRE, far, [polynomial(w - _NEAR_CENTRE, ERFINV_NEAR)])[0]


@routine("erfinv", "f")
def erfinv(x: Scalar) -> Scalar:
    return x * _inverse_ratio(fma(-x, x, 1))


@routine("ndtri", "f")
def ndtri(p: Scalar) -> Scalar:
    return fma(p, 2, -1) * math.sqrt(2) * _inverse_ratio(fma(-4 * p, p, 4 * p))


@routine("ndtri_slope", "f")
def ndtri_slope(p: Scalar) -> Scalar:
    """The reciprocal of the bell curve would magnify the quantile's rounding error, and Mills's ratio does not."""
    tail = smaller(p, 1 - p)
    return select(tail == 0, math.inf, _mills(ndtri(p)) * (1 / _PEAK) / tail)
