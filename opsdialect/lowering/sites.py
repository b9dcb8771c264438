"""What compiled code calls in Python. Cached programs refer to these functions, and load without the compiler."""

from collections.abc import Mapping
from typing import Any

from opsdialect.dialects.prim.text import fill_extents
from opsdialect.ir.errors import failure
from opsdialect.runtime.host_calls import HOST_FUNCTIONS
from opsdialect.runtime.libraries import lapack, superlu  # noqa: F401 (they register host functions)
from opsdialect.runtime.patterns import construction  # noqa: F401 (it registers plans)
from opsdialect.runtime.patterns.plans import PLANS

__all__ = ["HOST_FUNCTIONS", "PLANS", "call_host", "call_plan", "fail"]


def call_plan(name: str, params: Mapping[str, Any], *inputs: Any) -> Any:
    operands, filled = fill_extents(params, inputs)
    return PLANS[name].compute(*operands, **filled)


def call_host(name: str, params: Mapping[str, Any], *inputs: Any) -> Any:
    operands, filled = fill_extents(params, inputs)
    return HOST_FUNCTIONS[name](*operands, **filled)


def fail(*description: Any) -> None:
    raise failure(*description)
