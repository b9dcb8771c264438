"""Logarithms. With `x = 2**k * (1 + f)` and `s = f / (2 + f)`, `log(x)` is `k log(2) + 2 atanh(s)`."""

import math
from collections.abc import Sequence

from opsdialect.ir.dtypes import FLOAT32
from opsdialect.lowering.builder.scalar import Scalar, constant, copysign, fma, select
from opsdialect.lowering.math.coefficients import LN2, LOG, LOG2_E, LOG10_2, LOG10_E, LOG_EXTENDED, TWO_THIRDS
from opsdialect.lowering.math.floats import bits_of, format_of, ordered_sum, two_product
from opsdialect.lowering.math.polynomials import polynomial
from opsdialect.lowering.math.registry import routine


def split_normal(x: Scalar) -> tuple[Scalar, Scalar]:
    """`k` and `f` of a positive normal number, with `1 + f` between the roots of 1/2 and 2."""
    form = format_of(x.dtype)
    lowest = bits_of(constant(math.sqrt(0.5), x.dtype))
    above = bits_of(x) - lowest
    k = above >> form.fraction_bits
    # Most vector units cannot convert 64-bit integers.
    return k.to(format_of(FLOAT32).integer).to(x.dtype), ((above & form.fraction_mask) + lowest).view(x.dtype) - 1


def split_positive(x: Scalar) -> tuple[Scalar, Scalar]:
    """`split_normal`, for subnormal numbers too."""
    form = format_of(x.dtype)
    is_subnormal = x < form.smallest_normal
    k, f = split_normal(select(is_subnormal, x * 2.0**form.fraction_bits, x))
    return select(is_subnormal, k - form.fraction_bits, k), f


def _beyond_linear(f: Scalar) -> tuple[Scalar, Scalar]:
    """Two factors of `log1p(f) - f`."""
    s = f / (2 + f)
    square = s * s
    return s, fma(square, polynomial(square, LOG), -f)  # 2 s = f - s f


def log_of_parts(k: Scalar, f: Scalar, correction: Scalar | None = None) -> Scalar:
    """`k log(2) + log1p(f) + correction`, for a correction of the size of a rounding error."""
    ln2_high, ln2_low = LN2[f.dtype.name]
    low = k * ln2_low if correction is None else fma(k, ln2_low, correction)
    return fma(k, ln2_high, f + fma(*_beyond_linear(f), low))


def _is_ordinary(x: Scalar) -> Scalar:
    return (x > 0) & (x < math.inf)


def _with_special_values(x: Scalar, logarithm: Scalar) -> Scalar:
    return select(_is_ordinary(x), logarithm, select(x == 0, -math.inf, select(x < 0, math.nan, x)))


@routine("log", "f")
def log(x: Scalar) -> Scalar:
    return _with_special_values(x, log_of_parts(*split_positive(x)))


def _log_to_base(x: Scalar, log_of_two: Sequence[float], log_of_e: Sequence[float]) -> Scalar:
    k, f = split_positive(x)
    s, factor = _beyond_linear(f)
    low = fma(s * factor, log_of_e[0], fma(f, log_of_e[1], k * log_of_two[1]))
    return _with_special_values(x, fma(k, log_of_two[0], fma(f, log_of_e[0], low)))


routine("log2", "f")(lambda x: _log_to_base(x, (1, 0), LOG2_E[x.dtype.name]))
routine("log10", "f")(lambda x: _log_to_base(x, LOG10_2[x.dtype.name], LOG10_E[x.dtype.name]))


@routine("log1p", "f")
def log1p(x: Scalar) -> Scalar:
    total = 1 + x
    lost = x - (total - 1)
    return _with_special_values(total, copysign(log_of_parts(*split_normal(total), lost * log1p_slope(x)), x))


@routine("log1p_slope", "f")
def log1p_slope(x: Scalar) -> Scalar:
    return 1 / (1 + x)


def log_extended(x: Scalar) -> tuple[Scalar, Scalar]:
    """`log(x)` as a sum, good to 11 more bits than a float has. The second term is 0 if the first is not finite."""
    (ln2_high, ln2_low), (two_thirds, two_thirds_low) = LN2[x.dtype.name], TWO_THIRDS[x.dtype.name]
    k, f = split_positive(x)
    reciprocal = 1 / (2 + f)
    s = f * reciprocal
    s_low = fma(-s, f, fma(s, -2, f)) * reciprocal

    square, square_low = two_product(s, s)
    cube, cube_low = two_product(square, s)
    cube_low = fma(square_low, s, cube_low)
    cubic, low = two_product(cube, two_thirds)
    low = fma(cube, two_thirds_low, fma(cube_low, two_thirds, low))
    low = fma(s_low * 2, fma(square, square, square) + 1, low)  # the slope of 2 atanh(s) is 2 / (1 - s**2)

    high, error = two_product(k, ln2_high)
    low += fma(k, ln2_low, error)
    for term in (s * 2, cubic, fma(cube, square, cube_low * square) * polynomial(square, LOG_EXTENDED)):
        high, error = ordered_sum(high, term)
        low += error
    high, low = ordered_sum(high, low)
    return _with_special_values(x, high), select(_is_ordinary(x), low, 0)
