"""One row of independent references for each elementwise op."""

from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp
import numpy as np


class Reference(NamedTuple):
    numpy: Callable
    """Gives the dtype and the special values, and for an exact op the values too."""
    exact: Callable | None = None
    """For an op that rounds more than once: the function in mpmath, real or complex."""
    slopes: tuple[Callable, ...] = ()
    """The derivatives of `exact`, one for each operand."""


REFERENCES = {
    "abs": Reference(np.abs),
    "acos": Reference(np.acos, mp.acos, (lambda x: -1 / (mp.sqrt(1 - x) * mp.sqrt(1 + x)),)),
    "acosh": Reference(np.acosh, mp.acosh, (lambda x: 1 / (mp.sqrt(x - 1) * mp.sqrt(x + 1)),)),
    "add": Reference(np.add),
    "asin": Reference(np.asin, mp.asin, (lambda x: 1 / (mp.sqrt(1 - x) * mp.sqrt(1 + x)),)),
    "asinh": Reference(np.asinh, mp.asinh, (lambda x: 1 / mp.sqrt(1 + x * x),)),
    "atan": Reference(np.atan, mp.atan, (lambda x: 1 / (1 + x * x),)),
    "atanh": Reference(np.atanh, mp.atanh, (lambda x: 1 / ((1 - x) * (1 + x)),)),
    "bitwise_and": Reference(np.bitwise_and),
    "bitwise_invert": Reference(np.bitwise_invert),
    "bitwise_or": Reference(np.bitwise_or),
    "bitwise_xor": Reference(np.bitwise_xor),
    "conj": Reference(np.conj),
    "cos": Reference(np.cos, mp.cos, (lambda x: -mp.sin(x),)),
    "cosh": Reference(np.cosh, mp.cosh, (mp.sinh,)),
    "divide": Reference(np.divide),
    "equal": Reference(np.equal),
    "exp": Reference(np.exp, mp.exp, (mp.exp,)),
    "exp2": Reference(np.exp2, lambda x: mp.power(2, x), (lambda x: mp.power(2, x) * mp.ln2,)),
    "expm1": Reference(np.expm1, mp.expm1, (mp.exp,)),
    "floor": Reference(np.floor),
    "floor_divide": Reference(np.floor_divide),
    "greater": Reference(np.greater),
    "greater_equal": Reference(np.greater_equal),
    "imag": Reference(np.imag),
    "leaky_relu": Reference(lambda x: np.maximum(x, 0.01 * x)),
    "less": Reference(np.less),
    "less_equal": Reference(np.less_equal),
    "log": Reference(np.log, mp.log, (lambda x: 1 / x,)),
    "log10": Reference(np.log10, lambda x: mp.log(x) / mp.ln10, (lambda x: 1 / (x * mp.ln10),)),
    "log1p": Reference(np.log1p, mp.log1p, (lambda x: 1 / (1 + x),)),
    "log2": Reference(np.log2, lambda x: mp.log(x) / mp.ln2, (lambda x: 1 / (x * mp.ln2),)),
    "maximum": Reference(np.maximum),
    "minimum": Reference(np.minimum),
    "multiply": Reference(np.multiply),
    "negative": Reference(np.negative),
    "not_equal": Reference(np.not_equal),
    "positive": Reference(np.positive),
    "pow": Reference(np.pow, mp.power, (lambda x, y: y * x**y / x, lambda x, y: x**y * mp.log(x))),
    "real": Reference(np.real),
    "relu": Reference(lambda x: np.maximum(x, 0)),
    "remainder": Reference(np.remainder),
    "sign": Reference(np.sign),
    "sin": Reference(np.sin, mp.sin, (mp.cos,)),
    "sinh": Reference(np.sinh, mp.sinh, (mp.cosh,)),
    "sqrt": Reference(np.sqrt, mp.sqrt, (lambda x: 1 / (2 * mp.sqrt(x)),)),
    "square": Reference(np.square),
    "subtract": Reference(np.subtract),
    "tan": Reference(np.tan, mp.tan, (lambda x: mp.sec(x) ** 2,)),
    "tanh": Reference(np.tanh, mp.tanh, (lambda x: mp.sech(x) ** 2,)),
    "where": Reference(np.where),
}
