"""Checks of a program's input that can only be made when it runs."""

from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.prim.array import reduce
from opsdialect.dialects.prim.boundary import check
from opsdialect.ir.dtypes import BOOL
from opsdialect.ir.errors import ERRORS
from opsdialect.ir.graph import Value, expect


@op(None)
def require(x: Value, holds: Value, /, message: str, error: str = "ValueError") -> Value:
    """`x`. The call raises that error, with the message, unless all of `holds` is true."""
    expect(holds.dtype == BOOL and error in ERRORS, "a boolean condition, and the name of a known error")
    expect(isinstance(message, str) and "{}" not in message, "a message without {}")
    check(reduce(dense(holds), combiner="min", keep=()), ERRORS[error], message)
    return dense(x)
