"""A tile's rows in the order of `runtime.patterns.locality`, for the nests that gather whole rows of an array."""

from collections.abc import Callable, Sequence
from math import prod

from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.scalar import Scalar, select, smaller
from opsdialect.lowering.cpu.schedule import schedule_of
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.schedule.nest import Jump, Nest, Range, Segments
from opsdialect.lowering.tiles.table import Tile, TileTable

_ROWS_AHEAD = 2
"""For what a row gathers. Its entries are asked for twice as early, and its pointers earlier still."""


def may_jump(nest: Nest) -> bool:
    """Whether it is wide, and no result has terms from two rows."""
    is_wide = nest.columns is not None and not nest.is_bound_by_columns and schedule_of(nest).order[0] == ROWS
    return is_wide and all(target.keep[:1] in ((ROWS,), (ENTRIES,)) for target in nest.targets)


def gathers_beyond_cache(nests: Sequence[Nest], machine: Machine) -> bool:
    """Whether a line or more is gathered for each entry from main memory. From a cache, jumps cost what they save."""
    tables = [buffer for nest in nests if may_jump(nest) for buffer, _, axes in nest.gathers if axes]
    sizes = ([x.dtype.itemsize * prod(e.known or 0 for e in x.shape[first:]) for first in (0, 1)] for x in tables)
    return any(whole >= machine.memory.bytes_beyond_cache and row >= machine.caches.line for whole, row in sizes)


def for_visits(
    nest: Nest, table: TileTable, tile: Tile, jumps: Scalar, run: Callable[[dict[int, Range], Segments], None]
) -> None:
    """One row at a time if it `jumps`."""
    (first, end), pointers = tile.rows, table.row_pointers

    def row_at(position: Scalar) -> Scalar:
        own = smaller(position, nest.extents[ROWS] - 1)
        return control.when(jumps, lambda: [table.visits.load_index(own)], [own])[0]

    def visit(position: Scalar, _: object) -> None:
        row, near, far, furthest = (row_at(position + n * _ROWS_AHEAD) for n in (0, 1, 2, 4))
        pointers.prefetch(furthest)
        own, coming = ((pointers.load_index(x), pointers.load_index(x + 1)) for x in (row, near))
        start, stop = (select(jumps, *pair) for pair in zip(own, tile.entries))
        jump = Jump(jumps, coming[0] - own[0], coming[1] - 1, far - row, pointers.load_index(far) - own[0])
        segments = tile.segments_within((start, stop))._replace(jump=jump)
        run({ROWS: (row, select(jumps, row + 1, end)), ENTRIES: (start, stop)}, segments)

    control.for_range(first, select(jumps, end, first + 1), 1, visit)
