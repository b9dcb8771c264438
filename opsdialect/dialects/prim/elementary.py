"""The elementary functions, which the math library implements.

A slope that no short formula gives accurately, such as `1 - tanh(x)**2`, is a primitive of its own. Its routine
shares its work with the function's, and its own slope closes the family, so every order exists.
"""

import math
from collections.abc import Callable

from opsdialect.dialects.prim.arithmetic import INEXACT, NUMBERS, complex_, imag, real, scale, square, where
from opsdialect.dialects.prim.elementwise import Elementwise, slopes
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Value


def _function(name: str, slope: Callable[[Value, Value], Value], cost: int = 25, kinds: str = INEXACT) -> Elementwise:
    """`slope(y, x)` is the derivative at `x`, where the function is `y`."""
    return Elementwise(name, 1, kinds, slopes(slope), cost=cost)


sqrt = _function("sqrt", lambda y, x: 0.5 / y, cost=6)
exp = _function("exp", lambda y, x: y)
expm1 = _function("expm1", lambda y, x: exp(x))
log = _function("log", lambda y, x: 1 / x)
log1p = _function("log1p", lambda y, x: log1p_slope(x))
sin = _function("sin", lambda y, x: cos(x))
cos: Elementwise = _function("cos", lambda y, x: -sin(x))
tanh = _function("tanh", lambda y, x: tanh_slope(x))
asin = _function("asin", lambda y, x: asin_slope(x))
asinh = _function("asinh", lambda y, x: asinh_slope(x))
atan = _function("atan", lambda y, x: atan_slope(x))
tan = _function("tan", lambda y, x: tan_slope(x))
sinh = _function("sinh", lambda y, x: cosh(x))
cosh: Elementwise = _function("cosh", lambda y, x: sinh(x))
acos = _function("acos", lambda y, x: -asin_slope(x))
acosh = _function("acosh", lambda y, x: acosh_slope(x))
atanh = _function("atanh", lambda y, x: atanh_slope(x))
exp2 = _function("exp2", lambda y, x: y * math.log(2) if dtypes.is_complex(x.dtype) else exp2_slope(x))
log2 = _function("log2", lambda y, x: (1 / math.log(2)) / x)
log10 = _function("log10", lambda y, x: (1 / math.log(10)) / x)

log1p_slope: Elementwise = _function("log1p_slope", lambda y, x: -square(y))
tanh_slope: Elementwise = _function("tanh_slope", lambda y, x: -2 * tanh(x) * y)
asin_slope: Elementwise = _function("asin_slope", lambda y, x: scale(x, y) * y * y)
asinh_slope: Elementwise = _function("asinh_slope", lambda y, x: -scale(x, y) * y * y)
atan_slope: Elementwise = _function("atan_slope", lambda y, x: -2 * scale(x, y) * y)
exp2_slope: Elementwise = _function("exp2_slope", lambda y, x: y * math.log(2), kinds="f")
tan_slope: Elementwise = _function("tan_slope", lambda y, x: 2 * tan(x) * y)
acosh_slope: Elementwise = _function("acosh_slope", lambda y, x: -scale(x, y) * y * y)
atanh_slope: Elementwise = _function("atanh_slope", lambda y, x: 2 * scale(x, y) * y)

cbrt = _function("cbrt", lambda y, x: (1 / 3) / square(y), kinds="f")
erf = _function("erf", lambda y, x: erf_slope(x), cost=50, kinds="f")
erfc = _function("erfc", lambda y, x: -erf_slope(x), cost=50, kinds="f")
erf_slope: Elementwise = _function("erf_slope", lambda y, x: -2 * scale(x, y), kinds="f")


def _log_slope(y: Value, x: Value) -> Value:
    """That of `log(x + iy)`, whose imaginary part is the angle. It is taken as 0 at the origin."""
    z = complex_(x, y)
    return where(z == 0, 0, 1 / z)


atan2 = Elementwise(
    "atan2", 2, "f", slopes(lambda _, y, x: real(_log_slope(y, x)), lambda _, y, x: imag(_log_slope(y, x))), cost=35
)


def _of_difference(name: str, slope: Callable[[Value, Value, Value], Value]) -> Elementwise:
    """A function of `x - y`. The subtraction is the routine's, since rounding it first would cost digits."""
    return Elementwise(name, 2, "f", slopes(slope, lambda *values: -slope(*values)), cost=25)


logistic = _of_difference("logistic", lambda _, x, y: logistic_slope(x, y))
"""`exp(x) / (exp(x) + exp(y))`."""

logistic_slope: Elementwise = _of_difference("logistic_slope", lambda slope, x, y: -slope * tanh((x - y) * 0.5))
logaddexp = Elementwise(
    "logaddexp", 2, "f", slopes(lambda _, x, y: logistic(x, y), lambda _, x, y: logistic(y, x)), cost=50
)


def _times_power(factor: Value, x: Value, y: Value, less: int) -> Value:
    return pow_term(factor, x, y, **({"less": less} if less else {}))


pow_: Elementwise = Elementwise(
    "pow",
    2,
    NUMBERS,
    slopes(
        lambda _, x, y, less=0: _times_power(y - less if less else y, x, y, less + 1),
        lambda _, x, y, less=0: _times_power(log(x), x, y, less),
    ),
    cost=80,
)
"""`x ** (y - less)`. The subtraction is the routine's, since rounding it first would cost the slope its digits."""

pow_term: Elementwise = Elementwise(
    "pow_term",
    3,
    INEXACT,
    slopes(
        lambda _, factor, x, y, **params: pow_(x, y, **params),
        lambda _, factor, x, y, less=0: _times_power(scale(factor, y - less if less else y), x, y, less + 1),
        lambda _, factor, x, y, less=0: _times_power(scale(factor, log(x)), x, y, less),
    ),
    cost=80,
)
"""`scale(factor, x ** (y - less))`, which may be in range where the power alone is not."""
