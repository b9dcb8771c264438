"""Which stages share a launch: those over the same rows, where each reads only its own tile of the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from opsdialect.dialects.prim.array import squeezed
from opsdialect.dialects.prim.graph import Extent, Value
from opsdialect.dialects.prim.patterns import entry_count
from opsdialect.lowering.fusion.placement import storage_of
from opsdialect.lowering.fusion.stages import Stage

_LARGEST_PARTIAL_RESULT = 1024  # a pattern's tiles are many, and each leaves one


@dataclass(eq=False)
class Launch:
    stages: list[Stage] = field(default_factory=list)
    pattern: Value | None = None

    def admits(self, stage: Stage) -> bool:
        pattern = self.pattern if self.pattern is not None else stage.pattern
        if pattern is None:
            return stage.domain[:1] == self.stages[0].domain[:1]
        newcomers = [stage] if self.pattern is not None else [*self.stages, stage]
        return all(_fits_tiles_of(pattern, newcomer) for newcomer in newcomers)


def _fits_tiles_of(pattern: Value, stage: Stage) -> bool:
    if stage.pattern is not None:
        return stage.pattern is pattern
    partial = [value for value in stage.outputs if stage.tile_axis_of(value) is None]
    on_its_axes = stage.domain[:1] in ((pattern.shape[0],), (entry_count(pattern),))
    return on_its_axes and all(_is_small(squeezed(value.shape)) for value in partial)


def _is_small(shape: Sequence[Extent]) -> bool:
    size = 1
    for extent in shape:
        size *= extent if isinstance(extent, int) else _LARGEST_PARTIAL_RESULT + 1
    return size <= _LARGEST_PARTIAL_RESULT


def group(stages: Sequence[Stage], homes: Mapping[Value, Stage]) -> list[Launch]:
    """Put each stage of one epoch into the first launch that can take it."""
    launches: list[Launch] = []
    numbers: dict[Stage, int] = {}
    for stage in stages:
        assert stage.body is not None
        earliest = 0
        for value, stays_in_tile in stage.body.reads:
            producer = homes.get(value) or homes.get(storage_of(value))  # a view may be stored in its own right
            if producer in numbers:
                is_local = stays_in_tile and producer.tile_axis_of(value) is not None
                earliest = max(earliest, numbers[producer] + (0 if is_local else 1))
        number = next((n for n in range(earliest, len(launches)) if launches[n].admits(stage)), len(launches))
        if number == len(launches):
            launches.append(Launch())
        launches[number].stages.append(stage)
        if stage.pattern is not None:
            launches[number].pattern = stage.pattern
        numbers[stage] = number
    return launches
