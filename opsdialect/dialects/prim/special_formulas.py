"""The beta function and its logarithm, as formulas in primitives.

Where an argument is large, the leading terms of Stirling's series are cancelled by hand, so that neither the value nor
its derivatives lose digits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from opsdialect.dialects.prim.arithmetic import floor, rint, square, where
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.elementary import exp, log, log1p, pow_, sin
from opsdialect.dialects.prim.series import STIRLING_FROM, stirling_series
from opsdialect.dialects.prim.special import gamma, gammaln
from opsdialect.ir.graph import Value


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


def _sin_pi(x: Value) -> Value:
    return sin((x - rint(x)) * math.pi) * _parity(rint(x))


class _Reduced(NamedTuple):
    """The beta function is `factor * beta(small, large)`, where the sum of the two is positive."""

    small: Value
    large: Value
    factor: Value
    is_far: Value
    """Whether Stirling's series holds for `large` and for the sum."""
    excess: Value
    """There, `gammaln(large) - gammaln(small + large) + small * log(small + large)`."""
    is_infinite: Value


def _reduce(a: Value, b: Value) -> _Reduced:
    a, b = where(a < b, a, b), where(a < b, b, a)
    total = a + b
    is_reflected = total <= 0
    # As in SciPy, a pole of the sum makes up for that of one argument.
    factor = where(is_reflected, where(_is_pole(a), _parity(b), _sin_pi(total) / _sin_pi(a)), 1)
    is_infinite = _is_pole(b) | (_is_pole(a) & ~(is_reflected & (b == floor(b)))) | (a == -math.inf)
    a = where(is_reflected, 1 - total, a)
    small, large = where(a < b, a, b), where(a < b, b, a)
    total = small + large
    remainders = _stirling_remainder(large) - _stirling_remainder(total)
    excess = where(large == math.inf, 0, small - (large - 0.5) * log1p(small / large) + remainders)
    return _Reduced(small, large, factor, (large >= STIRLING_FROM) & (total >= STIRLING_FROM), excess, is_infinite)


def _logarithm(reduced: _Reduced) -> Value:
    small, large, total = reduced.small, reduced.large, reduced.small + reduced.large
    of_small = gammaln(small)
    near = of_small + (gammaln(large) - gammaln(total))
    one_far = of_small - small * log(total) + reduced.excess
    both_far = (
        (math.log(2 * math.pi) - log(small)) * 0.5
        - small * log1p(large / small)
        + (reduced.excess - small + _stirling_remainder(small))
    )
    return where(reduced.is_far, where(small < STIRLING_FROM, one_far, both_far), near)


def betaln(a: Value, b: Value) -> Value:
    reduced = _reduce(a, b)
    return where(reduced.is_infinite, math.inf, _logarithm(reduced) + log(abs(reduced.factor)))


def beta(a: Value, b: Value) -> Value:
    """The exponential of a large logarithm loses digits, so a product of gamma functions serves where it can."""
    reduced = _reduce(a, b)
    small, large, total = reduced.small, reduced.large, reduced.small + reduced.large
    quotient = where(reduced.is_far, pow_(total, -small) * exp(reduced.excess), gamma(large) / gamma(total))
    by_logarithm = exp(_logarithm(reduced)) * where(small < 0, _parity(floor(small)), 1)
    value = where(abs(small) < STIRLING_FROM, gamma(small) * quotient, by_logarithm)
    return where(reduced.is_infinite, math.inf, value * reduced.factor)
