"""The table from primitives to the functions that lower them, for those that are no part of a map."""

from collections.abc import Callable
from typing import Any

from opsdialect.ir.primitive import Primitive

LOWERINGS: dict[Primitive, Callable[..., Any]] = {}
"""Each takes the launcher, the operands and the parameters, and gives one or more results."""


def lowers(primitive: Primitive) -> Callable[[Callable[..., Any]], None]:
    return lambda function: LOWERINGS.update({primitive: function})
