"""`erf` and `erfc`. Near 0 a polynomial gives the first; further out, the second is a bell curve times a polynomial."""

import math

from opsdialect.lowering.builder.scalar import Scalar, constant, copysign, fma, select, smaller
from opsdialect.lowering.math.coefficients import ERF, ERFC
from opsdialect.lowering.math.exponential import factored_exp
from opsdialect.lowering.math.floats import divide_sums, ordered_sum, two_product
from opsdialect.lowering.math.polynomials import polynomial
from opsdialect.lowering.math.registry import routine

_CENTRAL = 0.5
_VANISHED = 28.0  # exp(-x**2) rounds to 0 here
_PIVOT, _LEVEL = 3.75, 1.25  # as in the formula for ERFC


def _size(x: Scalar) -> Scalar:
    return smaller(_VANISHED, abs(x))


def _bell(x: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """`exp(-x**2)`, factored."""
    return factored_exp(*two_product(-_size(x), _size(x)))


def _tail(x: Scalar) -> Scalar:
    """`erfc(|x|)`, outside the central part."""
    size, (p, first, second) = _size(x), _bell(x)
    ripple = polynomial((size - _PIVOT) / (size + _PIVOT), ERFC)
    level = fma(p, _LEVEL, _LEVEL)
    above = ordered_sum(level, fma(ripple, p, ripple) + fma(p, _LEVEL, _LEVEL - level))
    return divide_sums(*above, *ordered_sum(size * 2, constant(1, x.dtype))) * first * second


@routine("erf", "f")
def erf(x: Scalar) -> Scalar:
    return select(abs(x) < _CENTRAL, fma(x, polynomial(x * x, ERF), x), copysign(1 - _tail(x), x))


@routine("erfc", "f")
def erfc(x: Scalar) -> Scalar:
    linear, low = ordered_sum(constant(1, x.dtype), -x)
    central = linear + fma(-x, polynomial(x * x, ERF), low)
    return select(abs(x) < _CENTRAL, central, select(x < 0, 2 - _tail(x), _tail(x)))


@routine("erf_slope", "f")
def erf_slope(x: Scalar) -> Scalar:
    (p, first, second), peak = _bell(x), 2 / math.sqrt(math.pi)
    return fma(p, peak, peak) * first * second
