"""The Python side of elementwise ops: other names for them, and `clip`, whose operands are optional."""

import numpy as np

from opsdialect._arrays.argument_types import ArrayLike
from opsdialect._arrays.array_type import Array
from opsdialect._frontend.dispatch import apply_named
from opsdialect.ir import dtypes

ALIASES = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "around": "round",
    "bitwise_not": "bitwise_invert",
    "conjugate": "conj",
    "degrees": "rad2deg",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "mod": "remainder",
    "power": "pow",
    "radians": "deg2rad",
    "right_shift": "bitwise_right_shift",
    "true_divide": "divide",
}


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """`x` held between the bounds that are given. If they cross, `max` wins. A tie shares the gradient equally."""
    if hasattr(x, "dtype") and dtypes.is_integer(x.dtype):  # a Python integer that cannot bind need not fit
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min < limits.min else min
        max = None if type(max) is int and max > limits.max else max
    if min is None:
        return apply_named("positive", x) if max is None else apply_named("minimum", x, max)
    return apply_named("maximum", x, min) if max is None else apply_named("clip", x, min, max)
