"""Bessel functions of the first kind and of whole order, plain and modified.

Orders 0 and 1 have a polynomial near 0, and another in `1 / x` for what multiplies the wave or the exponential further
out. Higher orders arise only in derivatives, where they are added to lower ones.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import count, takewhile

import numpy as np

from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.scalar import Scalar, fma, select, sqrt
from opsdialect.lowering.math import special_coefficients as fitted
from opsdialect.lowering.math.exponential import exp, reduce_exponential, times_power_of_two
from opsdialect.lowering.math.floats import bits_of, flip_sign
from opsdialect.lowering.math.polynomials import polynomial, series
from opsdialect.lowering.math.registry import routine
from opsdialect.lowering.math.trigonometric import sincos

_J_FAR, _I_FAR = 4, 12  # as in the formulas of the polynomials
_J_TABLES = (
    (fitted.J0_NEAR, fitted.J0_IN_PHASE, fitted.J0_ACROSS),
    (fitted.J1_NEAR, fitted.J1_IN_PHASE, fitted.J1_ACROSS),
)
_I_TABLES = (fitted.I0_NEAR, fitted.I0_FAR), (fitted.I1_NEAR, fitted.I1_FAR)


def _with_parity(value: Scalar, x: Scalar, order: int) -> Scalar:
    """From the value at `|x|`."""
    return flip_sign(value, bits_of(x)) if order % 2 else value


def _terms(first: Fraction, ratios: Iterator[Fraction], dtype: DType) -> list[float]:
    """Those of a series, for as long as they count beside the largest."""
    terms, negligible = [first], Fraction(float(np.finfo(dtype).eps)) / 8
    for ratio in ratios:
        if abs(terms[-1]) < negligible * max(map(abs, terms)):
            break
        terms.append(terms[-1] * ratio)
    return list(map(float, terms))


def _taylor(size: Scalar, order: int, sign: int, reach: int) -> Scalar:
    """Of J for a negative `sign`, and of I for a positive one. Dividing by `reach` keeps its terms in range."""
    ratios = (Fraction(sign * reach**2, 4 * k * (k + order)) for k in count(1))
    terms, t = _terms(Fraction(reach, 2) ** order / math.factorial(order), ratios, size.dtype), size * (1 / reach)
    total = series(t * t, terms)
    for _ in range(order):
        total *= t
    return total


def _low_j(size: Scalar, order: int) -> Scalar:
    (near_table, in_phase, across), square = _J_TABLES[order], size * size
    near = fma(square, polynomial(square - 8, near_table), 0.5**order) * fma(square, -fitted.J_ZEROS[order], 1)
    reciprocal, (sine, cosine) = 1 / size, sincos(size)
    variable = fma(reciprocal, 2 * _J_FAR, -1)
    waves = (sine - cosine, -(sine + cosine)) if order else (sine + cosine, sine - cosine)
    far = fma(polynomial(variable, in_phase), waves[0], polynomial(variable, across) * -reciprocal * waves[1])
    return select(size < _J_FAR, near * size if order else near, far * sqrt(reciprocal))


@routine("bessel_j", "f")
def bessel_j(x: Scalar, order: int) -> Scalar:
    size = abs(x)
    if order < 2:
        return _with_parity(_low_j(size, order), x, order)
    lower, current = _low_j(size, 0), _low_j(size, 1)
    for n in range(1, order):  # this is stable where the argument exceeds the order
        lower, current = current, fma(2 * n * (1 / size), current, -lower)
    return _with_parity(select(size < order, _taylor(size, order, -1, order), current), x, order)


def _near_i(size: Scalar, order: int) -> Scalar:
    if order > 1:
        return _taylor(size, order, 1, _I_FAR)
    even = fma(size * size, polynomial(size * size, _I_TABLES[order][0]), 0.5**order)
    return even * size if order else even


def _far_scaled_i(size: Scalar, order: int) -> Scalar:
    reciprocal = 1 / size
    lower, current = (polynomial(fma(reciprocal, 2 * _I_FAR, -1), table) for _, table in _I_TABLES)
    for n in range(1, order):
        lower, current = current, fma(-2 * n * reciprocal, current, lower)
    return (current if order else lower) * sqrt(reciprocal)


@routine("bessel_i", "f")
def bessel_i(x: Scalar, order: int) -> Scalar:
    size = abs(x)
    scaled, (k, p) = _far_scaled_i(size, order), reduce_exponential(size)
    far = select(size < math.inf, times_power_of_two(fma(scaled, p, scaled), k), math.nan)  # as in SciPy
    return _with_parity(select(size < _I_FAR, _near_i(size, order), far), x, order)


def _scaled_i(x: Scalar, order: int) -> Scalar:
    size = abs(x)
    return _with_parity(select(size < _I_FAR, _near_i(size, order) * exp(-size), _far_scaled_i(size, order)), x, order)


routine("i0e", "f")(lambda x: _scaled_i(x, 0))
routine("i1e", "f")(lambda x: _scaled_i(x, 1))


@routine("i0e_derivative", "f")
def i0e_derivative(x: Scalar, order: int) -> Scalar:
    """At `|x|`. As a sum of Bessel functions it would cancel.

    It is also a multiple of `exp(-2 x) M(1/2, order + 1, 2 x)`, and both series of Kummer's M have terms of one sign.
    """
    size, half = abs(x), Fraction(1, 2)
    reach = np.finfo(x.dtype).nmant * 3 // 8 + 2 + 2 * order  # from here on, the asymptotic series gets small enough
    rising = math.prod(half + k for k in range(order)) * Fraction(-1) ** order
    ratios = (2 * reach * (half + k) / ((order + 1 + k) * (k + 1)) for k in count())
    unit = 2 ** reach.bit_length()  # a power of two, so that the variable is exact
    terms = _terms(rising * 2**order / math.factorial(order), ratios, x.dtype)
    near = series(size * (1 / unit), [term * (unit / reach) ** k for k, term in enumerate(terms)]) * exp(-2 * size)

    ratios = ((order + half + k) * (half + k) / (2 * reach * (k + 1)) for k in count())
    terms = _terms(rising, takewhile(lambda ratio: ratio < 1, ratios), x.dtype)
    far = series(reach * (1 / size), terms) * sqrt(1 / size) * (1 / math.sqrt(2 * math.pi))
    for _ in range(order):
        far *= 1 / size
    return select(size < reach, near, far)
