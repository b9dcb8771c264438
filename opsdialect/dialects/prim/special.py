"""The special functions that the math library implements, for real numbers.

Where a derivative's formula would cancel in a tail or divide by zero, the primitive has an `order`, and its slope is
made of its other orders.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect.dialects.prim.arithmetic import scale, sign, square, where
from opsdialect.dialects.prim.elementary import erf_slope
from opsdialect.dialects.prim.elementwise import Elementwise, slopes
from opsdialect.ir.graph import Spec, Value, expect

HIGHEST_ORDER = 64
"""The code of a routine grows with its order."""


def _function(name: str, slope: Callable[[Value, Value], Value], cost: int = 70) -> Elementwise:
    """`slope(y, x)` is the derivative at `x`, where the function is `y`."""
    return Elementwise(name, 1, "f", slopes(slope), cost=cost)


class _Family(Elementwise):
    """Functions that are told apart by a whole number. `slope(x, order)` is the derivative of one."""

    def __init__(self, name: str, lowest: int, slope: Callable[[Value, int], Value]) -> None:
        super().__init__(name, 1, "f", slopes(lambda _, x, order: slope(x, order)), cost=100)
        self._orders = range(lowest, HIGHEST_ORDER + 1)

    def infer(self, *operands: Value, **params: Any) -> Spec:
        order = params.get("order")
        is_valid = len(params) == 1 and type(order) is int and order in self._orders
        expect(is_valid, f"an order from {self._orders[0]} to {HIGHEST_ORDER}")
        return super().infer(*operands)


gamma = _function("gamma", lambda y, x: y * digamma(x), cost=150)
gammaln = _function("gammaln", lambda y, x: digamma(x))
digamma: Elementwise = _function("digamma", lambda y, x: polygamma(x, order=1))
polygamma: Elementwise = _Family("polygamma", 1, lambda x, order: polygamma(x, order=order + 1))

erfcx: Elementwise = _Family("erfcx", 0, lambda x, order: erfcx(x, order=order + 1))
"""The derivative of that order of `exp(x**2) * erfc(x)`."""

erfinv = _function("erfinv", lambda y, x: 1 / erf_slope(y))
ndtr = _function("ndtr", lambda y, x: ndtr_slope(x))
ndtr_slope: Elementwise = _function("ndtr_slope", lambda y, x: -scale(x, y), cost=25)
ndtri = _function("ndtri", lambda y, p: ndtri_slope(p))
ndtri_slope: Elementwise = _function("ndtri_slope", lambda y, p: ndtri(p) * y * y, cost=100)


def _log_ndtr_curvature(slope: Value, x: Value) -> Value:
    """In the left tail `x + slope` cancels. There `log_ndtr` is a parabola plus the logarithm of `erfcx`."""
    largest = float(np.finfo(x.dtype).max) ** 0.25
    t = where(x < -largest, largest, x * -math.sqrt(0.5))
    value, first, second = (erfcx(t, order=order) for order in range(3))
    return where(x < -1.5, (second / value - square(first / value)) * 0.5 - 1, -scale(slope, x + slope))


log_ndtr = _function("log_ndtr", lambda y, x: log_ndtr_slope(x))
log_ndtr_slope: Elementwise = _function("log_ndtr_slope", _log_ndtr_curvature)


def _j_slope(x: Value, order: int) -> Value:
    above = bessel_j(x, order=order + 1)
    return (bessel_j(x, order=order - 1) - above) * 0.5 if order else -above


def _i_slope(x: Value, order: int) -> Value:
    above = bessel_i(x, order=order + 1)
    return bessel_i(x, order=order - 1) * 0.5 + above * 0.5 if order else above


bessel_j: Elementwise = _Family("bessel_j", 0, _j_slope)
bessel_i: Elementwise = _Family("bessel_i", 0, _i_slope)

i0e_derivative: Elementwise = _Family(
    "i0e_derivative", 1, lambda x, order: sign(x) * i0e_derivative(x, order=order + 1)
)
"""The derivative of that order of `i0e`, at `abs(x)`. Right of 0, `i1e` is `i0e` plus its slope."""

i0e = _function("i0e", lambda y, x: sign(x) * i0e_derivative(x, order=1))
i1e = _function("i1e", lambda y, x: i0e_derivative(x, order=1) + i0e_derivative(x, order=2))
