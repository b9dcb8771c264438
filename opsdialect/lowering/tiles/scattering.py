"""A pattern's tiles whose launch also scatters one number for each entry, as `A.T @ y` does.

A private array takes the terms of a fixed share of the tiles, in their order. If there are enough such arrays for the
threads, a task runs a whole share, and scatters each tile's terms while they are in the cache. Otherwise all the terms
are stored first. The bits are the same.
"""

from collections.abc import Iterator, Sequence

from opsdialect.lowering.builder.launcher import Launcher, thread_count
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, select
from opsdialect.lowering.builder.statements import only_if, span
from opsdialect.lowering.schedule.nest import Nest, Scatter
from opsdialect.lowering.tiles.base import Partials
from opsdialect.lowering.tiles.scatters import WORK_PER_TERM, PrivateArrays, task_count
from opsdialect.lowering.tiles.sparse import PatternTiles, is_for_whole_rows
from opsdialect.lowering.tiles.table import Tile
from opsdialect.runtime.patterns.tiles import CAPACITY


class ScatteringTiles(PatternTiles):
    def __init__(self, launcher: Launcher, nests: Sequence[Nest], pattern: PatternRef, scatter: Scatter) -> None:
        super().__init__(launcher, nests, pattern)
        self._slots = self._threads()
        self._terms, self._shares = scatter.terms, task_count(scatter, self._machine)
        self._is_at_once = (self._shares >= thread_count()) & ~self._jumps
        stretches = sum(
            (ceil_divide(n, self._shares) for n in (self._table.whole_count, self._table.piece_count)), index(0)
        )
        self._arrays = PrivateArrays(scatter, self._machine, self._shares, stretches, index(CAPACITY))

    def run(self) -> list[Partials]:
        unfinished = super().run()
        self._launcher.launch(self._shares, self._pattern.entries * WORK_PER_TERM, self._finish)
        return [*unfinished, self._arrays.partials()]

    def _is_whole(self, scratch: Buffer) -> Scalar:
        return ~self._is_at_once if scratch is self._terms else super()._is_whole(scratch)

    def _task_count(self, phase: Scalar) -> Scalar:
        return select(self._is_at_once & is_for_whole_rows(phase), self._shares, super()._task_count(phase))

    def _tiles_of(self, task: Scalar, phase: Scalar) -> Iterator[Scalar]:
        scatters = self._is_at_once & is_for_whole_rows(phase)
        with only_if(scatters):
            self._arrays.clear(task)
        bounds = zip(self._share(task, self._table.whole_count), (task, task + 1))
        for number in span(*(select(scatters, *pair) for pair in bounds)):
            yield number
            with only_if(scatters):
                self._arrays.add(task, Tile(self._table, number).entries)

    def _share(self, task: Scalar, count: Scalar) -> tuple[Scalar, Scalar]:
        return count * task // self._shares, count * (task + 1) // self._shares

    def _finish(self, task: Scalar, thread: Scalar) -> None:
        """What is left: the pieces of long rows, whose terms have waited in their slots, and perhaps all the rest."""
        table = self._table
        with only_if(~self._is_at_once):
            self._arrays.clear(task)
        (first, end), (first_piece, end_piece) = (self._share(task, n) for n in (table.whole_count, table.piece_count))
        for step in span(select(self._is_at_once, end, first), end + end_piece - first_piece):
            piece = step - end + first_piece
            tile = Tile(table, select(step < end, step, table.whole_count + piece))
            self._enter(tile, self._slots + piece)
            self._arrays.add(task, tile.entries)
        self._arrays.finish(task)
