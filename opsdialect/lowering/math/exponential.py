"""The exponentials and hyperbolic functions. All write their argument as `k log(2) + r` with `|r| <= log(2) / 2`."""

import math

from opsdialect.lowering.builder.scalar import Scalar, copysign, fma, larger, select, smaller
from opsdialect.lowering.math.coefficients import COSH, EXPM1, LN2, SINH
from opsdialect.lowering.math.floats import bits_of, clamp, format_of, two_product, with_exponent_field
from opsdialect.lowering.math.polynomials import polynomial
from opsdialect.lowering.math.registry import routine

_LN2 = math.log(2)
_HEADROOM = 64  # binary orders by which a factor is raised, so that it is normal even if the result is not
_ONE_SIDED = 40  # from this k on, 2**-k is lost beside 2**k


def _nearest_multiple(x: Scalar, offset: int, factor: float = 1) -> tuple[Scalar, Scalar]:
    """The integer `k` nearest to `factor x / log(2)`, and a float with `k + offset` in its low bits."""
    rounder = format_of(x.dtype).rounder + offset
    holder = fma(x, factor / _LN2, rounder)
    return holder - rounder, holder


def _excess(x: Scalar, k: Scalar, low: Scalar | None = None) -> Scalar:
    """`expm1(x + low - k log(2))`."""
    ln2_high, ln2_low = LN2[x.dtype.name]
    return _small_expm1(fma(k, -ln2_high, x), k * -ln2_low if low is None else fma(k, -ln2_low, low))


def _small_expm1(high: Scalar, low: Scalar) -> Scalar:
    r = high + low
    return high + fma(r * r, polynomial(r, EXPM1), low)


def _two_factors(holder: Scalar) -> tuple[Scalar, Scalar]:
    """Two normal numbers whose product is `2**k`, from `k + 2 * bias` in the low bits of `holder`."""
    fields = bits_of(holder)
    half = fields >> 1
    return with_exponent_field(half, holder.dtype), with_exponent_field(fields - half, holder.dtype)


def reduce_exponential(x: Scalar) -> tuple[Scalar, Scalar]:
    """`k` and `p` with `exp(x) = 2**k * (1 + p)`. `k` is an integer, and `p` is accurate relative to itself.

    `|k|` stops at three times the exponent's bias, where a product with any float has left the range.
    """
    limit = 3 * format_of(x.dtype).bias * _LN2
    x = clamp(x, -limit, limit)
    k, _ = _nearest_multiple(x, 0)
    return k, _excess(x, k)


def times_power_of_two(x: Scalar, k: Scalar) -> Scalar:
    """`x * 2**k`, for a float `k` that holds an integer. `|k|` stops at about twice the exponent's bias."""
    form = format_of(x.dtype)
    first, second = _two_factors(clamp(k, 2 - 2 * form.bias, 2 * form.bias) + (form.rounder + 2 * form.bias))
    return x * first * second


def _reduce_in_range(x: Scalar, low: Scalar | None = None) -> tuple[Scalar, Scalar]:
    """Like `reduce_exponential`, for results that are floats; `k` comes in the form that `_two_factors` takes."""
    form = format_of(x.dtype)
    inside = clamp(x, -(form.bias + form.fraction_bits + 2) * _LN2, (form.bias + 1.25) * _LN2)
    k, holder = _nearest_multiple(inside, 2 * form.bias)
    return holder, _excess(inside, k, None if low is None else select(inside == x, low, 0))


@routine("exp", "f")
def exp(x: Scalar, low: Scalar | None = None) -> Scalar:
    """`e ** (x + low)`, where `low` is no more than a few rounding errors of `x`."""
    holder, p = _reduce_in_range(x, low)
    first, second = _two_factors(holder)
    return fma(p, first, first) * second


def factored_exp(x: Scalar, low: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """`p` and two powers of two whose product with `1 + p` is `exp(x + low)`, so that a caller can round last."""
    holder, p = _reduce_in_range(x, low)
    return p, *_two_factors(holder)


def _scaled_exp2(x: Scalar, factor: float) -> Scalar:
    form, (ln2_high, ln2_low) = format_of(x.dtype), LN2[x.dtype.name]
    inside, rounder = clamp(x, -(form.bias + form.fraction_bits + 2), form.bias + 2), form.rounder + 2 * form.bias
    holder = inside + rounder
    fraction = inside - (holder - rounder)
    high, low = two_product(fraction, ln2_high)
    first, second = _two_factors(holder)
    return fma(_small_expm1(high, fma(fraction, ln2_low, low)), factor, factor) * first * second


routine("exp2", "f")(lambda x: _scaled_exp2(x, 1))
routine("exp2_slope", "f")(lambda x: _scaled_exp2(x, _LN2))


@routine("expm1", "f")
def expm1(x: Scalar) -> Scalar:
    form = format_of(x.dtype)
    holder, p = _reduce_in_range(x)
    holder = larger(holder, form.rounder + 2 * form.bias - _HEADROOM)
    half = with_exponent_field(bits_of(holder) - (form.bias + 1), x.dtype)  # 2**k itself may overflow
    return select(abs(x) < 2 * form.smallest_normal, x, fma(p, half, half - 0.5) * 2)


def _tanh_and_slope(x: Scalar) -> tuple[Scalar, Scalar]:
    """With `e = exp(-2 |x|)` they are `(1 - e) / (1 + e)` and `4 e / (1 + e)**2`, for one division."""
    form, (ln2_high, ln2_low) = format_of(x.dtype), LN2[x.dtype.name]
    size = smaller((form.bias + form.fraction_bits + 4) * _LN2 / 2, abs(x))
    k, holder = _nearest_multiple(size, form.bias + _HEADROOM, -2)
    r = fma(k, -ln2_low, fma(k, -ln2_high, size * -2))
    p = fma(r * r, polynomial(r, EXPM1), r)
    raised = with_exponent_field(bits_of(holder), x.dtype)
    power = raised * 2.0**-_HEADROOM
    numerator = fma(-p, power, 1 - power)
    reciprocal = 1 / fma(p, power, 1 + power)
    rough = numerator * reciprocal
    residual = fma(rough, numerator, fma(-p, power, fma(rough, -2, 1 - power)))  # undoes the last four roundings
    slope = fma(p, raised, raised) * (reciprocal * reciprocal) * 2.0 ** (2 - _HEADROOM)
    return copysign(fma(residual, reciprocal, rough), x), slope


routine("tanh", "f")(lambda x: _tanh_and_slope(x)[0])
routine("tanh_slope", "f")(lambda x: _tanh_and_slope(x)[1])


def _sinh_and_cosh(x: Scalar) -> tuple[Scalar, Scalar]:
    """By the addition formulas for `k log(2) + r`, which need no division."""
    form, (ln2_high, ln2_low) = format_of(x.dtype), LN2[x.dtype.name]
    size = smaller((form.bias + 3) * _LN2, abs(x))
    k, holder = _nearest_multiple(size, 0)
    linear, low = fma(k, -ln2_high, size), k * -ln2_low
    r = linear + low
    square = r * r
    odd, even = fma(r * square, polynomial(square, SINH), low), square * polynomial(square, COSH)

    near = bits_of(smaller(holder, form.rounder + _ONE_SIDED))  # the rest of k comes last, since 2**k may overflow
    rising, falling = (with_exponent_field(power + (form.bias - 1), x.dtype) for power in (near, -near))
    rest = with_exponent_field(bits_of(holder) - near + form.bias, x.dtype)
    difference, total = rising - falling, rising + falling
    sinh = difference + fma(total, linear, fma(difference, even, fma(total, odd, rising - difference - falling)))
    cosh = rising + fma(difference, linear, fma(total, even, fma(difference, odd, falling)))
    return copysign(sinh * rest, x), cosh * rest


routine("sinh", "f")(lambda x: _sinh_and_cosh(x)[0])
routine("cosh", "f")(lambda x: _sinh_and_cosh(x)[1])
