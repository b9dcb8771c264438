"""`logaddexp` and its derivatives, all from the ratio of the smaller of `exp(x)` and `exp(y)` to the larger."""

from opsdialect.ir.dtypes import FLOAT32, FLOAT64
from opsdialect.lowering.builder.control import rarely
from opsdialect.lowering.builder.scalar import Scalar, larger, select, smaller
from opsdialect.lowering.math.exponential import exp
from opsdialect.lowering.math.extended import expm1_plus_exp
from opsdialect.lowering.math.floats import two_sum
from opsdialect.lowering.math.logarithm import log1p, log1p_slope
from opsdialect.lowering.math.registry import routine

_DEEP_CANCELLATION = 2.0**-16  # a result below this share of its terms needs three words


def _ratio(x: Scalar, y: Scalar) -> Scalar:
    if y.known == 0:
        return exp(-abs(x))
    # The difference keeps its rounding error, which `exp` would magnify. Equal infinities have none.
    return select(x == y, 1, exp(*two_sum(smaller(x, y), -larger(y, x))))


def _cancelling_logaddexp(x: Scalar, y: Scalar, words: int) -> Scalar:
    high, low = expm1_plus_exp(larger(y, x), smaller(x, y), words)
    return log1p(high) + low / (1 + high)


@routine("logaddexp", "f")
def logaddexp(x: Scalar, y: Scalar) -> Scalar:
    """The larger operand and a positive correction. The more that these two cancel, the more digits are used."""
    largest, correction = larger(y, x), log1p(_ratio(x, y))
    result = largest + correction
    if y.known == 0:
        return result
    wide = x.to(FLOAT64), y.to(FLOAT64)

    def careful() -> list[Scalar]:
        better = larger(*wide) + log1p(_ratio(*wide)) if x.dtype == FLOAT32 else _cancelling_logaddexp(*wide, 2)
        is_deep = abs(better) < larger(*wide) * -_DEEP_CANCELLATION
        return [rarely(is_deep, lambda: [_cancelling_logaddexp(*wide, 3)], [better])[0].to(x.dtype)]

    return rarely((largest < 0) & (abs(result) < 2 * correction), careful, [result])[0]


@routine("logistic", "f")
def logistic(x: Scalar, y: Scalar) -> Scalar:
    return select(x >= y, 1, _ratio(x, y)) * log1p_slope(_ratio(x, y))


@routine("logistic_slope", "f")
def logistic_slope(x: Scalar, y: Scalar) -> Scalar:
    share = log1p_slope(_ratio(x, y))
    return _ratio(x, y) * (share * share)
