"""The table from primitives to the routines that lower them."""

from collections.abc import Callable
from typing import Any

from opsdialect.ir.graph import Primitive

ROUTINES: dict[Primitive, Callable[..., Any]] = {}
"""Each takes the launcher, the operands and the parameters, and gives one or more new buffers."""


def lowers(primitive: Primitive) -> Callable[[Callable[..., Any]], None]:
    return lambda function: ROUTINES.update({primitive: function})
