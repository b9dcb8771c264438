"""The elementary functions, which the math library implements.

A slope that no short formula gives accurately, such as `1 - tanh(x)**2`, is a primitive of its own. Its routine
shares its work with the function's, and its own slope closes the family, so every order exists.
"""

from collections.abc import Callable

from opsdialect.dialects.prim.arithmetic import INEXACT, NUMBERS, scale, square
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.graph import Value


def _function(name: str, slope: Callable[[Value, Value], Value], cost: int = 25) -> Elementwise:
    """`slope(y, x)` is the derivative at `x`, where the function is `y`."""
    return Elementwise(name, 1, INEXACT, slopes=[slope], cost=cost)


sqrt = _function("sqrt", lambda y, x: 0.5 / y, cost=6)
exp = _function("exp", lambda y, x: y)
expm1 = _function("expm1", lambda y, x: exp(x))
log = _function("log", lambda y, x: 1 / x)
log1p = _function("log1p", lambda y, x: log1p_slope(x))
sin = _function("sin", lambda y, x: cos(x))
cos = _function("cos", lambda y, x: -sin(x))
tanh = _function("tanh", lambda y, x: tanh_slope(x))
asin = _function("asin", lambda y, x: asin_slope(x))
asinh = _function("asinh", lambda y, x: asinh_slope(x))
atan = _function("atan", lambda y, x: atan_slope(x))

log1p_slope = _function("log1p_slope", lambda y, x: -square(y))
tanh_slope = _function("tanh_slope", lambda y, x: -2 * tanh(x) * y)
asin_slope = _function("asin_slope", lambda y, x: scale(x, y) * y * y)
asinh_slope = _function("asinh_slope", lambda y, x: -scale(x, y) * y * y)
atan_slope = _function("atan_slope", lambda y, x: -2 * scale(x, y) * y)

pow_: Elementwise = Elementwise(
    "pow",
    2,
    NUMBERS,
    cost=80,
    slopes=[
        lambda power, x, y, less=0: scale(y - less if less else y, pow_(x, y, less=less + 1)),
        lambda power, x, y, less=0: scale(power, log(x)),
    ],
)
"""`x ** (y - less)`. The subtraction is the routine's, since rounding it first would cost the slope its digits."""
