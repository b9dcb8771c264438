"""`kernel-schedule`: write on each map the schedule that `kernel-to-loops` would choose for it."""

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from opsdialect.dialects.kernel import MapOp
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.scalar import Scalar
from opsdialect.lowering.host.program import lower_function
from opsdialect.lowering.machine import machine_named
from opsdialect.transforms.rebuild import functions_of


@dataclass(frozen=True)
class ScheduleKernels(ModulePass):
    """A schedule that is there already is checked and kept.

    The choice rests on which extents are constant and which are equal, and only the host program knows that. So this
    pass writes the host program of a copy, in the course of which the copy's maps get their schedules.
    """

    name = "kernel-schedule"

    arch: str = "host"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        machine, maps = machine_named(self.arch), _maps_of(op)
        if not maps:
            return
        copy = op.clone()
        copied_maps, launcher = _maps_of(copy), _WithoutKernels(copy, machine)
        for function in functions_of(copy):
            lower_function(function, launcher)
        for original, copied in zip(maps, copied_maps):
            original.schedule = copied.schedule


class _WithoutKernels(Launcher):
    def launch(self, tasks: Scalar, work: Scalar, body: Callable[[Scalar, Scalar], None]) -> None:
        """Writing the kernels is most of the work of lowering, and decides no schedule."""


def _maps_of(module: ModuleOp) -> list[MapOp]:
    return [op for op in module.walk() if isinstance(op, MapOp)]
