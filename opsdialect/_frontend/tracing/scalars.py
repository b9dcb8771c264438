"""Operators between Python's own scalars, where Python and NumPy differ."""

from collections.abc import Sequence
from typing import Any

from opsdialect._arrays.arguments import is_number
from opsdialect._frontend.tracing.trace import trace_of
from opsdialect._frontend.tracing.traced import Traced
from opsdialect.dialects.ops.python_scalars import OPERATORS, integer_operator
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Kind


def _is_python_integer(x: Any) -> bool:
    if isinstance(x, Traced):
        return x._spec.kind is Kind.SCALAR and not dtypes.is_inexact(x.dtype)
    return is_number(x) and isinstance(x, int)


def python_operator(name: str, operands: Sequence[Any]) -> Any:
    """What Python gives, if all the operands are its integers or booleans. Otherwise None: NumPy's rule holds."""
    if (name not in OPERATORS and name != "divmod") or not all(map(_is_python_integer, operands)):
        return None
    if name == "divmod":
        return tuple(python_operator(part, operands) for part in ("floor_divide", "remainder"))
    if name == "pow" and isinstance(operands[1], int) and operands[1] < 0:
        return operands[0] ** float(operands[1])
    trace = trace_of(next(x for x in operands if isinstance(x, Traced)))
    return trace.apply(integer_operator, operands, {"name": name})
