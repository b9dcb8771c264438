"""The table from primitives to the functions that lower them, for those that are no part of a map."""

from collections.abc import Callable
from typing import Any

from opsdialect.ir.primitive import Primitive

LOWERINGS: dict[Primitive, Callable[..., Any]] = {}
"""Each takes the launcher, the operands and the parameters, and gives one or more results."""
TAKE_REGISTERS: set[Primitive] = set()
"""Those whose lowering also takes small tensors that are not in memory."""


def lowers(primitive: Primitive, takes_registers: bool = False) -> Callable[[Callable[..., Any]], None]:
    if takes_registers:
        TAKE_REGISTERS.add(primitive)
    return lambda function: LOWERINGS.update({primitive: function})
