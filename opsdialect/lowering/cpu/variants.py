"""The copies of a nest's loops that one schedule stands for: usually one, and more for runs of rows or a second try."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from opsdialect.dialects.schedules import ENTRIES, ROWS, CpuSchedule
from opsdialect.lowering.cpu.schedule import has_second_try
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.schedule.nest import Nest
from opsdialect.runtime.patterns.tiles import ENTRIES_IN_STEP, ROWS_IN_BAND_STEP, ROWS_IN_STEP


@dataclass(frozen=True)
class Variant:
    order: tuple[int, ...]
    lane_axis: int | None
    width: int
    unroll: Mapping[int, int]
    """By axis. Along the lane axis it counts vectors."""
    lanes_are_parts: bool = False
    """Whether, with no axis in lanes, two lanes hold the parts of a complex factor."""
    has_even_rows: bool = False
    """Whether a pattern's rows are equally long and fill their unrolled steps, which then share one inner loop."""
    is_band: bool = False
    """Whether each of those rows also has the columns of the one before, plus one, so that they can run in lanes."""
    reads_past_rows: bool = False
    """Whether lanes past a row's end read the next row's entries, so that only the fold needs a mask."""
    is_second_try: bool = False
    """Whether it runs only if a result of the first is not finite, and then adds whole terms in their order."""

    def lanes_along(self, axis: int) -> int:
        return self.width if axis == self.lane_axis else 1


def as_scheduled(schedule: CpuSchedule) -> Variant:
    width, unroll = 2 if schedule.paired else schedule.width, dict(zip(schedule.order, schedule.unroll))
    return Variant(schedule.order, schedule.lanes, width, unroll, lanes_are_parts=schedule.paired)


def for_runs(nest: Nest, scalar: Variant) -> tuple[Variant, Variant, Variant, Variant]:
    """For each of a tile's four runs of rows.

    A short row's loop costs as much as its body, and its end is mispredicted. So it takes fewer, larger steps.
    """
    even = replace(scalar, unroll={**scalar.unroll, ROWS: ROWS_IN_STEP}, has_even_rows=True)
    band = replace(even, is_band=nest.is_bound_by_columns)
    if scalar.lanes_are_parts:
        return band, even, scalar, scalar
    if band.is_band:
        band = replace(band, lane_axis=ROWS, width=ROWS_IN_BAND_STEP, unroll=scalar.unroll)
    masked = replace(scalar, lane_axis=ENTRIES, width=ENTRIES_IN_STEP)
    # An index that comes of one row and another's entry could be out of range.
    is_safe = not any({ROWS, ENTRIES} <= access.axes for access in nest.reads)
    return band, even, replace(masked, reads_past_rows=is_safe), masked


def second_try(nest: Nest, machine: Machine, first: Variant) -> Variant | None:
    """Small code, with lanes for the results alone."""
    if not has_second_try(nest):
        return None
    folded = nest.folded_by(nest.targets[0])
    order = (*(axis for axis in first.order if axis not in folded), *sorted(folded))
    lane_axis = None if first.lane_axis in folded else first.lane_axis
    width = machine.vector_bytes // nest.element_size if lane_axis is None else first.width
    return Variant(order, lane_axis, width, dict.fromkeys(order, 1), is_second_try=True)
