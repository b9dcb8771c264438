"""The smooth and the bounded activation functions of neural networks.

A gate multiplies by `scale`, so that a closed one gives 0 even at an infinity.
"""

import math

from opsdialect.dialects.ops.declare import Operand
from opsdialect.dialects.ops.pointwise import KEEPS_ZERO, pointwise
from opsdialect.dialects.ops.promotion import real_common, real_floating
from opsdialect.dialects.prim.arithmetic import scale, showing_nan, square, where
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.elementary import erfc, expm1, logaddexp, logistic
from opsdialect.ir.graph import Value, expect

_TAIL, _LIFT = -70, 32  # below their sum, the logistic function rounds to the exponential


def _gated(x: Value, opening: Value) -> Value:
    """`x * sigmoid(opening)`. In the tail `x` lends the gate a factor, which keeps the gate from being subnormal."""
    is_tail = opening < _TAIL
    lent = where(is_tail, constant(math.exp(-_LIFT), x.dtype), 1)
    return scale(x * lent, logistic(where(is_tail, opening + _LIFT, opening), 0))


@pointwise(real_floating, namespace="nn")
def sigmoid(x: Value, /) -> Value:
    """`1 / (1 + exp(-x))`."""
    return logistic(x, 0)


@pointwise(real_floating, namespace="nn")
def softplus(x: Value, /) -> Value:
    """`log(1 + exp(x))`."""
    return logaddexp(x, 0)


@pointwise(real_floating, KEEPS_ZERO, namespace="nn")
def silu(x: Value, /) -> Value:
    """`x * sigmoid(x)`."""
    return _gated(x, x)


@pointwise(real_floating, KEEPS_ZERO, namespace="nn")
def gelu(x: Value, /, approximate: bool = False) -> Value:
    """`x` times the normal distribution function, or times `(1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2`."""
    expect(approximate in (False, True), "True or False as approximate")
    if approximate:
        linear = math.sqrt(8 / math.pi)
        return _gated(x, x * (linear + linear * 0.044715 * square(x)))
    return scale(x, erfc(x * -math.sqrt(0.5)) * 0.5)


@pointwise(real_floating, KEEPS_ZERO, namespace="nn")
def elu(x: Value, /, alpha: Operand = 1.0) -> Value:
    """`x` where it is positive, and `alpha * expm1(x)` elsewhere."""
    return where(x > 0, x, alpha * expm1(x))


@pointwise(real_common, KEEPS_ZERO, namespace="nn")
def relu6(x: Value, /) -> Value:
    """`x` held between 0 and 6. The slope at both corners is 0."""
    return where(x <= 0, 0, where(x >= 6, 6, showing_nan(x)))
