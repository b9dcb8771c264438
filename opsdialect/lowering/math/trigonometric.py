"""`sin`, `cos` and `tan`, from the argument's distance to the nearest multiple of pi / 2."""

import math
from collections.abc import Sequence

import numpy as np

from opsdialect.ir.dtypes import FLOAT32, FLOAT64
from opsdialect.lowering.builder.control import rarely
from opsdialect.lowering.builder.scalar import Scalar, constant, fma, larger, lookup, round_even, select, shared
from opsdialect.lowering.math.coefficients import COS, HALF_PI, QUARTER_TURN_EXPONENTS, QUARTER_TURNS, SIN
from opsdialect.lowering.math.floats import (
    bits_of,
    divide_sums,
    flip_sign,
    format_of,
    ordered_sum,
    two_product,
    two_sum,
    with_exponent_field,
)
from opsdialect.lowering.math.polynomials import polynomial
from opsdialect.lowering.math.registry import routine

_HUGE = {FLOAT32: 2.0**17, FLOAT64: 2.0**40}  # from here on, three parts of pi / 2 are too few


def _reduce(size: Scalar) -> list[Scalar]:
    """`size = k pi / 2 + r + low`. Gives a float with `k` in its low bits, `r` and `low`."""
    rounder, (first, second, third) = format_of(size.dtype).rounder, HALF_PI[size.dtype.name]
    holder = fma(size, 2 / math.pi, rounder)
    k = holder - rounder
    exact = fma(k, -first, size)
    r = exact - k * second  # with the product rounded, `exact - r` below is exact
    return [holder, r, fma(k, -third, fma(k, -second, exact - r))]


def _modulo_four(x: Scalar) -> Scalar:
    return fma(round_even(x * 0.25), -4, x)


def reduce_huge(size: Scalar, table: Sequence[float] = QUARTER_TURNS) -> list[Scalar]:
    """`_reduce` by Payne and Hanek's method: in `size = n * 2**e`, with `n` whole, only `2**e` modulo 2 pi counts."""
    wide, form, exponents = size.to(FLOAT64), format_of(FLOAT64), QUARTER_TURN_EXPONENTS
    last_place = (bits_of(wide) >> form.fraction_bits) - (form.bias + form.fraction_bits)
    row = larger(last_place - exponents.start, 0) // exponents.step
    n = wide * with_exponent_field(form.bias - exponents.start - row * exponents.step, FLOAT64)
    parts = np.array(table).reshape(len(exponents), -1).T.copy()
    first, second, third, fourth = (two_product(n, lookup(part, row)) for part in parts)

    # The whole turns cancel exactly, before any sum can round away the 60 or so bits that may cancel with them.
    turns, low = two_sum(_modulo_four(first[0]) + _modulo_four(first[1]), _modulo_four(second[0]))
    k = round_even(turns)
    turns, low = two_sum(turns - k, low)
    for term in (second[1], third[0]):
        turns, error = two_sum(turns, term)
        low += error
    low += third[1] + fourth[0]

    half_pi, half_pi_low, _ = HALF_PI["float64"]
    r, error = two_product(turns, half_pi)
    r, low = ordered_sum(r, fma(low, half_pi, fma(turns, half_pi_low, error)))
    narrow = r.to(size.dtype)
    return [k.to(size.dtype) + format_of(size.dtype).rounder, narrow, (r - narrow.to(FLOAT64) + low).to(size.dtype)]


@shared
def _reduce_any(size: Scalar) -> list[Scalar]:
    return rarely(size >= _HUGE[size.dtype], lambda: reduce_huge(size), _reduce(size))


def sincos(x: Scalar) -> tuple[Scalar, Scalar]:
    holder, r, low = _reduce_any(abs(x))
    square = r * r
    sine = r + fma(r * square, polynomial(square, SIN), low)
    cosine = fma(square, polynomial(square, COS), 1)
    k, to_sign = bits_of(holder), 8 * x.dtype.itemsize - 2
    is_odd = (k & 1) != 0
    return (
        flip_sign(select(is_odd, cosine, sine), (k << to_sign) ^ bits_of(x)),
        flip_sign(select(is_odd, sine, cosine), (k + 1) << to_sign),
    )


routine("sin", "f")(lambda x: sincos(x)[0])
routine("cos", "f")(lambda x: sincos(x)[1])


@routine("tan", "f")
def tan(x: Scalar) -> Scalar:
    """The quotient of a sine and a cosine that keep their last rounding errors."""
    holder, r, low = _reduce_any(abs(x))
    square = r * r
    sine = ordered_sum(r, fma(r * square, polynomial(square, SIN), fma(square * -0.5, low, low)))
    cosine = ordered_sum(constant(1, x.dtype), fma(square, polynomial(square, COS), -r * low))
    k = bits_of(holder)
    is_odd = (k & 1) != 0
    above = [select(is_odd, *pair) for pair in zip(cosine, sine)]
    below = [select(is_odd, *pair) for pair in zip(sine, cosine)]
    return flip_sign(divide_sums(*above, *below), (k << (8 * x.dtype.itemsize - 1)) ^ bits_of(x))


@routine("tan_slope", "f")
def tan_slope(x: Scalar) -> Scalar:
    return fma(tan(x), tan(x), 1)
