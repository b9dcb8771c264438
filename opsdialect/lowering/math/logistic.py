"""`logaddexp` and its derivatives, all from the ratio of the smaller of `exp(x)` and `exp(y)` to the larger."""

from opsdialect.lowering.loops.scalar import Scalar, larger, select, smaller
from opsdialect.lowering.math.exponential import exp
from opsdialect.lowering.math.floats import two_sum
from opsdialect.lowering.math.logarithm import log1p, log1p_slope
from opsdialect.lowering.math.registry import routine


def _ratio(x: Scalar, y: Scalar) -> Scalar:
    if y.known == 0:
        return exp(-abs(x))
    # The difference keeps its rounding error, which `exp` would magnify. Equal infinities have none.
    return select(x == y, 1, exp(*two_sum(smaller(x, y), -larger(y, x))))


@routine("logaddexp", "f")
def logaddexp(x: Scalar, y: Scalar) -> Scalar:
    return larger(y, x) + log1p(_ratio(x, y))


@routine("logistic", "f")
def logistic(x: Scalar, y: Scalar) -> Scalar:
    return select(x >= y, 1, _ratio(x, y)) * log1p_slope(_ratio(x, y))


@routine("logistic_slope", "f")
def logistic_slope(x: Scalar, y: Scalar) -> Scalar:
    share = log1p_slope(_ratio(x, y))
    return _ratio(x, y) * (share * share)
