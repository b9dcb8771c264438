"""The primitives that the host program runs without a kernel."""

from typing import Any

from opsdialect.dialects import loops
from opsdialect.dialects.prim import patterns
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import check_, dim, to_scalar
from opsdialect.dialects.prim.custom import after
from opsdialect.lowering.builder.control import when
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import SparseRef
from opsdialect.lowering.builder.scalar import Scalar, effect, index
from opsdialect.lowering.routines.registry import lowers

lowers(after, takes_registers=True)(lambda _, x, *others: x.viewed_as(x.shape))
lowers(dim, takes_registers=True)(lambda _, x, axis: x.shape[axis])
lowers(reshape, takes_registers=True)(lambda _, x, shape: x.viewed_as(map(index, shape)))
lowers(to_scalar, takes_registers=True)(lambda _, x: [x.read_back()])
lowers(patterns.entries)(lambda _, pattern: pattern.entries)
lowers(patterns.pattern_of)(lambda _, x: x.pattern)
lowers(patterns.values_of)(lambda _, x: x.values)
lowers(patterns.assemble, takes_registers=True)(lambda _, pattern, values, format: SparseRef(pattern, values))


@lowers(check_)
def _(launcher: Launcher, condition: Scalar, *details: Scalar, **params: Any) -> list[Any]:
    def fail() -> None:
        effect(loops.FailOp, details, **params)

    return when(~condition, fail)
