"""The coefficients of Stirling's series, which the math library and the formulas of ops both sum."""

import math
from fractions import Fraction
from functools import cache

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType

STIRLING_FROM = 7.5


@cache
def bernoulli_numbers(count: int) -> tuple[Fraction, ...]:
    """Those of index 2, 4 and so on."""
    numbers = [Fraction(1)]
    for n in range(1, 2 * count + 1):
        numbers.append(-sum((math.comb(n + 1, k) * b for k, b in enumerate(numbers)), Fraction()) / (n + 1))
    return tuple(numbers[2::2])


def stirling_series(dtype: DType) -> list[float]:
    """Of `1 / x`, `1 / x**3` and so on, in `gammaln(x) - (x - 0.5) log(x) + x - log(2 pi) / 2`."""
    count = 9 if dtypes.real_part(dtype) == dtypes.FLOAT64 else 3
    return [float(number / (2 * k * (2 * k - 1))) for k, number in enumerate(bernoulli_numbers(count), 1)]
