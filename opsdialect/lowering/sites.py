"""What compiled code calls in Python. Cached programs refer to these functions, and load without the compiler."""

from collections.abc import Mapping
from typing import Any

from opsdialect.dialects.prim.text import fill_extents
from opsdialect.ir.errors import failure
from opsdialect.runtime.libraries import superlu as factors  # noqa: F401 (they register their plans)
from opsdialect.runtime.patterns import construction  # noqa: F401 (they register their plans)
from opsdialect.runtime.patterns.plans import PLANS


def call_plan(name: str, params: Mapping[str, Any], *inputs: Any) -> Any:
    operands, filled = fill_extents(params, inputs)
    return PLANS[name](*operands, **filled)


def fail(*description: Any) -> None:
    raise failure(*description)
