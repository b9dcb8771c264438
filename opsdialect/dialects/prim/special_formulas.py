"""The beta function and its logarithm, as formulas in primitives.

The recurrence raises the larger argument to where Stirling's series holds. Its leading terms are cancelled by hand, so
that neither the value nor its derivatives lose digits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from opsdialect.dialects.prim.arithmetic import floor, rint, square, where
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.elementary import cos, exp, log, log1p, pow_, sin, tan
from opsdialect.dialects.prim.markers import with_derivative
from opsdialect.dialects.prim.series import STIRLING_FROM, stirling_series
from opsdialect.dialects.prim.special import gamma, gammaln
from opsdialect.ir.graph import Value

_STEPS = math.ceil(STIRLING_FROM)


def horner(x: Value, coefficients: Sequence[float]) -> Value:
    """A polynomial of two or more terms, lowest power first."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total


def _stirling_remainder(x: Value) -> Value:
    return horner(square(1 / x), stirling_series(x.dtype)) * (1 / x)


def _is_pole(x: Value) -> Value:
    return (x <= 0) & (x == floor(x))


def _parity(whole: Value) -> Value:
    return where(floor(whole * 0.5) * 2 == whole, constant(1, whole.dtype), -1)


def _sine_ratio(a: Value, b: Value) -> Value:
    """`sin(pi (a + b)) / sin(pi a)`. The quotient has exact zeros, and the addition formula an accurate slope."""
    first, second = a - rint(a), b - rint(b)
    total, turn = first + second, second * math.pi
    quotient = sin((total - rint(total)) * math.pi) / sin(first * math.pi) * _parity(rint(total))
    return with_derivative(quotient, cos(turn) + sin(turn) / tan(first * math.pi)) * _parity(rint(b))


def _remainder_drop(x: Value, step: Value) -> Value:
    """`_stirling_remainder` at `x` less that at `x + step`, by divided differences, which do not cancel."""
    here, there = 1 / x, 1 / (x + step)
    *rest, last = stirling_series(x.dtype)
    value, difference = constant(last, x.dtype), constant(0, x.dtype)
    for coefficient in reversed(rest):
        value, difference = value * square(here) + coefficient, difference * square(there) + value
    return step * here * there * (value + there * (here + there) * difference)


class _Reduced(NamedTuple):
    """The beta function is `factor * beta(small, large)`, where the sum of the two is positive."""

    small: Value
    large: Value
    factor: Value
    is_infinite: Value


def _reduce(a: Value, b: Value) -> _Reduced:
    a, b = where(a < b, a, b), where(a < b, b, a)
    total = a + b
    is_reflected = total <= 0
    # As in SciPy, a pole of the sum makes up for that of one argument.
    factor = where(is_reflected, where(_is_pole(a), _parity(b), _sine_ratio(a, b)), 1)
    is_infinite = _is_pole(b) | (_is_pole(a) & ~(is_reflected & (b == floor(b)))) | (a == -math.inf)
    a = where(is_reflected, 1 - total, a)
    return _Reduced(where(a < b, a, b), where(a < b, b, a), factor, is_infinite)


def _raised(small: Value, large: Value) -> tuple[Value, Value]:
    """`raised` and `rest`, such that `gamma(large) / gamma(small + large)` is `exp(rest) / (small + raised)**small`."""
    raised, steps = large + _STEPS, 1 + small / large
    for k in range(1, _STEPS):
        steps *= 1 + small / (large + k)
    series = small - (raised - 0.5) * log1p(small / raised) + _remainder_drop(raised, small)
    return raised, where(large == math.inf, 0, series + log(steps))


def _logarithm(small: Value, large: Value) -> Value:
    raised, rest = _raised(small, large)
    of_both = (math.log(2 * math.pi) - log(small)) * 0.5 - small * log1p(raised / small) + _stirling_remainder(small)
    return where(small < STIRLING_FROM, gammaln(small) - small * log(small + raised) + rest, of_both + (rest - small))


def _plain_where_small(large: Value, plain: Value, general: Value) -> Value:
    """There the definition has the better value, exact at 1 and 2. But its slope is a difference that may cancel."""
    return with_derivative(where(large < STIRLING_FROM, plain, general), general)


def betaln(a: Value, b: Value) -> Value:
    small, large, factor, is_infinite = _reduce(a, b)
    plain = gammaln(small) + (gammaln(large) - gammaln(small + large))
    value = _plain_where_small(large, plain, _logarithm(small, large))
    return where(is_infinite, math.inf, value + log(abs(factor)))


def beta(a: Value, b: Value) -> Value:
    """The exponential of a large logarithm loses digits, so a product serves where it can."""
    small, large, factor, is_infinite = _reduce(a, b)
    raised, rest = _raised(small, large)
    root = pow_(small + raised, small * -0.5)  # the whole power may overflow where the product does not
    plain = gamma(small) * (gamma(large) / gamma(small + large))
    product = _plain_where_small(large, plain, gamma(small) * root * exp(rest) * root)
    by_logarithm = exp(_logarithm(small, large)) * where(small < 0, _parity(floor(small)), 1)
    value = where(abs(small) < STIRLING_FROM, product, by_logarithm)
    return where(is_infinite, math.inf, value * factor)
