"""Python's operators between Python's integers and booleans, which differ from NumPy's: an integer never wraps around.

Compiled code has 64 bits for one. So a result is exact, or else it raises OverflowError.
"""

import operator
from collections.abc import Callable

from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim.arithmetic import convert, minimum, square
from opsdialect.dialects.prim.boundary import as_scalar, check
from opsdialect.dialects.prim.elementary import exp2
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64, UINT64
from opsdialect.ir.graph import Kind, Value, expect
from opsdialect.ir.syntax import from_attribute

_Operator = Callable[..., Value]


def _power(x: Value, y: Value) -> Value:
    return square(x) if y.known == 2 else x**y


OPERATORS: dict[str, tuple[_Operator, _Operator | None]] = {
    "add": (operator.add, operator.add),
    "subtract": (operator.sub, operator.sub),
    "multiply": (operator.mul, operator.mul),
    "negative": (operator.neg, operator.neg),
    "positive": (lambda x: x, None),
    "abs": (abs, abs),
    "pow": (_power, _power),
    "floor_divide": (operator.floordiv, operator.truediv),
    "remainder": (operator.mod, None),
    "bitwise_left_shift": (operator.lshift, lambda x, y: x * exp2(minimum(y, 128))),
    "bitwise_right_shift": (operator.rshift, None),
    "bitwise_and": (operator.and_, None),
    "bitwise_or": (operator.or_, None),
    "bitwise_xor": (operator.xor, None),
    "bitwise_invert": (operator.invert, operator.neg),
}
"""By the name of the op for arrays: the operator on 64 bits and, if it can overflow, roughly the same on floats."""

_SYMBOLS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "negative": "-", "positive": "+", "pow": "**"},
    **{"floor_divide": "//", "remainder": "%", "bitwise_left_shift": "<<", "bitwise_right_shift": ">>"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "bitwise_invert": "~"},
}
_AS_WRITTEN = {"abs": "abs", **{name: f"operator {symbol}" for name, symbol in _SYMBOLS.items()}}
_UNARY = ("negative", "positive", "abs", "bitwise_invert")
_MODULAR = ("add", "subtract", "multiply", "bitwise_and")  # they take a negative number beside one of 2**63 or more
_LOGICAL = ("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert")
_OVERFLOW = "a Python integer has grown past 64 bits; compute with floats, or with an int64 array if it should wrap"


@op(None)
def integer_operator(*operands: Value, name: str) -> Value:
    """Python's operator on its integers and booleans. Where the result needs more than 64 bits it raises OverflowError.

    `name` is that of the op for arrays, such as "multiply". `~` of a boolean is its logical negation.
    """
    expect(name in OPERATORS and len(operands) == (1 if name in _UNARY else 2), "an operator's name and its operands")
    expect(all(x.kind is Kind.SCALAR and not dtypes.is_inexact(x.dtype) for x in operands), "integers or booleans")
    exactly, roughly = OPERATORS[name]
    if name in _LOGICAL and all(x.dtype == BOOL for x in operands):
        return exactly(*operands)
    integers = [x if x.dtype == UINT64 else convert(x, dtype=INT64) for x in operands]
    _check_domain(name, integers[-1])
    dtype = UINT64 if any(x.dtype == UINT64 for x in integers) else INT64
    result = exactly(*(convert(x, dtype=dtype) if name in _MODULAR else as_scalar(cast(x, dtype)) for x in integers))
    if roughly:  # wrapping around moves a result by a multiple of 2**64, and rounding by far less
        error = roughly(*(convert(x, dtype=FLOAT64) for x in integers)) - convert(result, dtype=FLOAT64)
        check((error < 2.0**62) & (error > -(2.0**62)), OverflowError, _OVERFLOW)
    return result


integer_operator.title = lambda attributes: _AS_WRITTEN[from_attribute(attributes["name"])]


def _check_domain(name: str, right: Value) -> None:
    if name in ("floor_divide", "remainder"):
        check(right != 0, ZeroDivisionError, "integer division or modulo by zero")
    elif name in ("bitwise_left_shift", "bitwise_right_shift"):
        check(right >= 0, ValueError, "negative shift count")
    elif name == "pow":
        check(right >= 0, ValueError, "an integer to a negative power would be a float; make the base a float")
