"""Numbers held as sums of several float64 words, for the rare results that cancel too far for one."""

import math
from collections.abc import Sequence
from decimal import Context
from fractions import Fraction
from functools import cache

import numpy as np

from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.lowering.builder.control import repeat_while
from opsdialect.lowering.builder.scalar import Scalar, constant, larger, lookup, round_even
from opsdialect.lowering.math.exponential import times_power_of_two
from opsdialect.lowering.math.floats import two_product, two_sum

_LN2 = Fraction(Context(prec=60).ln(2))
_TAYLOR_TERMS = {2: 17, 3: 28}  # by the number of words, for 77 and 145 bits
_HEADROOM = 400  # binary orders by which terms are raised, so that no word that matters is subnormal
_VANISHES = -800  # the exponential of this is far below the smallest subnormal number


def _words(number: Fraction, count: int) -> list[float]:
    return [float(number), *_words(number - Fraction(float(number)), count - 1)] if count else []


@cache
def _taylor_tables(count: int) -> list[np.ndarray[tuple[int], np.dtype[np.float64]]]:
    """The coefficients of `expm1(r) / r`, one table for each word."""
    rows = [_words(Fraction(1, math.factorial(n + 1)), count) for n in range(_TAYLOR_TERMS[count])]
    return [np.array(column) for column in zip(*rows)]


def _sum(levels: Sequence[Sequence[Scalar]]) -> list[Scalar]:
    """One word for each level of terms. The rounding errors of a level join the next."""
    words: list[Scalar] = []
    errors: list[Scalar] = []
    for level in levels:
        (total, *terms), errors = [*level, *errors], []
        for term in terms:
            total, error = two_sum(total, term)
            errors.append(error)
        words.append(total)
    return words


def _multiply_add(xs: Sequence[Scalar], ys: Sequence[Scalar], zs: Sequence[Scalar]) -> list[Scalar]:
    """`xs * ys + zs`, in as many words as `zs` has."""
    levels = [[z] for z in zs]
    for i, x in enumerate(xs):
        for j, y in enumerate(ys[: len(zs) - i]):
            for level, term in zip(levels[i + j :], two_product(x, y)):
                level.append(term)
    return _sum(levels)


def _raised_exp(x: Scalar, count: int) -> tuple[Scalar, list[Scalar]]:
    """A power of two and the words of a rest, whose sum is `exp(x) * 2**_HEADROOM`."""
    x, zeros = larger(_VANISHES, x), [constant(0, FLOAT64)] * count
    k = round_even(x * float(1 / _LN2))
    r = _multiply_add([-k], [constant(word, FLOAT64) for word in _words(_LN2, count)], [x, *zeros[1:]])

    def horner_step(left: Scalar, *series: Scalar) -> list[Scalar]:
        position = larger(left - 1, 0)
        return [position, *_multiply_add(series, r, [lookup(table, position) for table in _taylor_tables(count)])]

    _, *series = repeat_while(lambda left, *_: left > 0, horner_step, [constant(_TAYLOR_TERMS[count], INT64), *zeros])
    power = times_power_of_two(constant(1, FLOAT64), k + _HEADROOM)
    return power, _multiply_add([word * power for word in r], series, zeros)


def expm1_plus_exp(x: Scalar, y: Scalar, count: int) -> tuple[Scalar, Scalar]:
    """`expm1(x) + exp(y)` and its rounding error, computed in `count` words, for `-3 < x < 0` and `y <= x`."""
    (x_power, x_rest), (y_power, y_rest) = _raised_exp(x, count), _raised_exp(y, count)
    levels = [list(pair) for pair in zip(x_rest, y_rest)]
    levels[0] += [x_power - 2.0**_HEADROOM, y_power]
    total, *lower = _sum(levels)
    low = constant(0, FLOAT64)
    for word in lower:
        total, error = two_sum(total, word)
        low = low + error
    return total * 2.0**-_HEADROOM, low * 2.0**-_HEADROOM
