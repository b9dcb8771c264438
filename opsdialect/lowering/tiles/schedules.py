"""Every nest of a launch gets its schedule: the one on its map, or else the machine's choice."""

from opsdialect.dialects.schedules import CpuSchedule, GpuSchedule, Schedule, ScheduleAttr
from opsdialect.ir.errors import located
from opsdialect.ir.syntax import first_position
from opsdialect.lowering.cpu import schedule as cpu
from opsdialect.lowering.gpu import schedule as gpu
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.schedule.nest import Nest


def give_schedule(nest: Nest, machine: Machine) -> None:
    """A map that has no schedule is left with the chosen one, which is how `kernel-schedule` learns of it."""
    op = nest.source
    if op is None and nest.schedule is not None:  # a routine's own
        return
    if op is None or op.schedule is None:
        nest.schedule = gpu.choose(nest, machine) if machine.is_gpu else cpu.choose(nest, machine)
        if op is not None:
            op.schedule = ScheduleAttr.of(nest.schedule)
        return
    try:
        _adopt(nest, machine, op.schedule.data)
    except ValueError as error:
        raise located(error, first_position(op), op.name) from None


def _adopt(nest: Nest, machine: Machine, schedule: Schedule) -> None:
    if isinstance(schedule, GpuSchedule) != machine.is_gpu:
        kind = "a CPU" if machine.is_gpu else "a GPU"
        raise ValueError(f"its schedule is for {kind}, and not for {machine.name}; remove it to have one chosen")
    if isinstance(schedule, CpuSchedule):
        cpu.adopt(nest, schedule)
    else:
        gpu.adopt(nest, machine, schedule)
