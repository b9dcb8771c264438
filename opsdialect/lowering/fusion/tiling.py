"""Which sweeps share a launch: those over the same rows, where each reads only its own tile of the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from opsdialect.dialects.prim.array import size_of
from opsdialect.dialects.prim.narrowing import storage_of
from opsdialect.dialects.prim.patterns import entry_count
from opsdialect.ir.graph import Value
from opsdialect.lowering.fusion.placement import is_entry_count
from opsdialect.lowering.fusion.sweeps import Sweep
from opsdialect.lowering.tuning import FusionTuning

_MOST_LAUNCHES_TRIED = 16  # so that the search takes linear time


@dataclass(eq=False)
class Launch:
    sweeps: list[Sweep] = field(default_factory=list)
    pattern: Value | None = None

    def admits(self, sweep: Sweep, tuning: FusionTuning) -> bool:
        if sum(x.formula.size for x in (*self.sweeps, sweep) if x.formula) > tuning.most_ops_in_launch:
            return False
        if sum(len(x.outputs) for x in self.sweeps) * tuning.ops_per_output >= tuning.most_ops_in_sweep:
            return False
        pattern = self.pattern if self.pattern is not None else sweep.pattern
        if pattern is None:
            return sweep.domain[:1] == self.sweeps[0].domain[:1]
        tables = {table for x in self.sweeps for table in _tables_of(x, tuning)}
        if tables and not tables.issuperset(_tables_of(sweep, tuning)):
            return False
        newcomers = [sweep] if self.pattern is not None else [*self.sweeps, sweep]
        return all(_fits_tiles_of(pattern, newcomer, tuning) for newcomer in newcomers)


def _tables_of(sweep: Sweep, tuning: FusionTuning) -> list[Value]:
    """The arrays whose rows it gathers along a pattern, and which stay in the cache only if no other competes."""
    assert sweep.formula is not None
    if len(sweep.domain) < 2 or not is_entry_count(sweep.domain[0]):
        return []
    gathered = (x for x, stays_in_tile in sweep.formula.reads if not stays_in_tile and x.rank > 1)
    return [x for x in gathered if tuning.competes(x.shape, x.dtype.itemsize)]


def _fits_tiles_of(pattern: Value, sweep: Sweep, tuning: FusionTuning) -> bool:
    if sweep.pattern is not None:
        return sweep.pattern is pattern
    width = size_of([extent for extent in sweep.domain[1:] if isinstance(extent, int)])
    if sweep.is_special and isinstance(width, int) and width > tuning.widest_product_in_sparse_tiles:
        return False
    partial = [value for value in sweep.outputs if sweep.tile_axis_of(value) is None]
    on_its_axes = sweep.domain[:1] in ((pattern.shape[0],), (entry_count(pattern),))
    sizes = (size_of(value.shape) if all(isinstance(e, int) for e in value.shape) else None for value in partial)
    return on_its_axes and all(isinstance(size, int) and size <= tuning.largest_sparse_partial_result for size in sizes)


def group(sweeps: Sequence[Sweep], homes: Mapping[Value, Sweep], tuning: FusionTuning) -> list[Launch]:
    """Put each sweep of one epoch into the first launch that can take it."""
    launches: list[Launch] = []
    numbers: dict[Sweep, int] = {}
    for sweep in sweeps:
        assert sweep.formula is not None
        earliest = max(len(launches) - _MOST_LAUNCHES_TRIED, 0)
        for value, stays_in_tile in sweep.formula.reads:
            producer = homes.get(value) or homes.get(storage_of(value))  # a view may be stored in its own right
            if producer in numbers:
                is_local = stays_in_tile and producer.tile_axis_of(value) is not None
                earliest = max(earliest, numbers[producer] + (0 if is_local else 1))
        number = next((n for n in range(earliest, len(launches)) if launches[n].admits(sweep, tuning)), len(launches))
        if number == len(launches):
            launches.append(Launch())
        launches[number].sweeps.append(sweep)
        if sweep.pattern is not None:
            launches[number].pattern = sweep.pattern
        numbers[sweep] = number
    return launches
