"""The tiles of a pattern: runs of rows with about equally many entries.

A row that is too long for one tile is cut into pieces. A piece cannot run all the nests in one go, since the next nest
may need a fold over the whole row. So one kernel is launched several times, and is told the phase:

| Phase | Tasks | Each runs |
|---|---|---|
| -1 | the tiles of whole rows | every nest |
| one for each nest | the pieces | that nest, whose folds along the row go to a spare row of the piece's own |
| one more after a nest with such folds | the pieces | if it is a row's first piece: the join of its spare rows |

Most patterns have no long row, and so only the first launch. If some nests take the rows in another order
(`visits.py`), that launch is one for each nest too, with the phases counting up to -1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.ir.dtypes import BOOL
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, PatternRef, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, constant, index, larger, select, smaller
from opsdialect.lowering.cpu.schedule import schedule_of
from opsdialect.lowering.machine import WARP, Machine
from opsdialect.lowering.schedule.nest import Access, Nest, Range, Segments, Target
from opsdialect.lowering.tiles.base import Tiles, generate, row_size
from opsdialect.lowering.tiles.schedules import give_schedule
from opsdialect.lowering.tiles.table import Tile, TileTable
from opsdialect.lowering.tiles.visits import for_visits, gathers_beyond_cache, may_jump
from opsdialect.runtime.patterns.tiles import CAPACITY


class _Phase(NamedTuple):
    nest: Nest
    is_join: bool


def _phases_of(nests: Sequence[Nest]) -> list[_Phase]:
    phases = []
    for nest in nests:
        phases.append(_Phase(nest, is_join=False))
        if _row_folds(nest):
            phases.append(_Phase(nest, is_join=True))
    return phases


def _row_folds(nest: Nest) -> list[Target]:
    return [target for target in nest.targets if nest.pattern and target.keep[:1] == (ROWS,)]


def _kept_of_a_row(nest: Nest, row_fold: Target) -> list[Scalar]:
    return [nest.extents[axis] for axis in row_fold.keep[1:]]


def is_wide(nest: Nest, machine: Machine) -> bool:
    """Whether a few rows may be work for a whole GPU. Such a nest needs a launch of its own, to be cut across them."""
    return machine.is_gpu and (nest.width.known is None or nest.width.known > 2 * machine.gpu.strip_width)


class PatternTiles(Tiles):
    """Its nests run over the pattern itself, or are dense with the pattern's rows or entries as their first axis."""

    def __init__(self, launcher: Launcher, nests: Sequence[Nest], pattern: PatternRef) -> None:
        super().__init__(launcher, nests)
        self._pattern, self._phases = pattern, _phases_of(nests)
        self._strips = self._strip_count(nests[0])
        self._table = TileTable(pattern, self._limits())
        self.count = self._table.count
        may_gain = not self._machine.is_gpu and gathers_beyond_cache(nests, self._machine)
        self._jumps = self._table.request_visits() if may_gain else constant(False, BOOL)
        self._are_apart = self._jumps & (len(nests) > 1)

    # On the host

    def _strip_count(self, nest: Nest) -> Scalar:
        """The tasks that share a tile, each with a part of the last axis."""
        if not is_wide(nest, self._machine) or any(nest.axes[-1] not in target.keep for target in nest.targets):
            return index(1)
        return larger(ceil_divide(nest.span(nest.axes[-1]), self._machine.gpu.strip_width), 1)

    def _limits(self) -> dict[str, int]:
        assumed = self._tuning.assumed_width
        widest = max((nest.width.known or assumed for nest in self._nests if nest.pattern), default=assumed)
        widest = ceil(widest / (self._strips.known or 1))
        fitting = self._tuning.sparse_points >> (widest - 1).bit_length()
        size = min(max(fitting, self._tuning.fewest_entries), CAPACITY)
        if not self._machine.is_gpu:
            return {"size": size}
        return {"size": size, "enough": self._tuning.enough_tiles, "smallest": min(max(fitting, 1), size)}

    def _most_entries(self) -> Scalar:
        return smaller(self._pattern.entries, CAPACITY)

    def _tile_lengths(self, nest: Nest) -> dict[int, Scalar]:
        if nest.pattern:
            return dict.fromkeys((ROWS, ENTRIES), index(CAPACITY))
        return {nest.axes[0]: CAPACITY * nest.span(nest.axes[0], first=1)}

    def _starts_with_entries(self, dense: Nest) -> bool:
        return dense.extents[0].same(self._pattern.entries)

    def _is_by_entry(self, nest: Nest, target: Target) -> bool:
        return target.keep[:1] == (ENTRIES,) if nest.pattern else self._starts_with_entries(nest)

    def _allocate(self, nest: Nest, target: Target) -> None:
        pieces = self._table.piece_count
        if target in _row_folds(nest):
            target.buffer.allocate(self._pattern.shape[0] + pieces, *_kept_of_a_row(nest, target))
        elif self._is_private(target) and self._is_by_entry(nest, target):
            # A piece's values must last from one phase to the next, so it has a slot of its own after the threads'.
            in_slots = (self._threads() + pieces) * self._most_entries()
            entries = select(self._is_whole(target.buffer), self._pattern.entries, in_slots)
            target.buffer.allocate(entries, row_size(target.buffer))
            self._scratch.append(target.buffer)
        else:
            target.buffer.allocate()

    def _is_whole(self, scratch: Buffer) -> Scalar:
        """Whether it must hold every tile after all, for a later launch."""
        return self._are_apart

    def _task_count(self, phase: Scalar) -> Scalar:
        return select(is_for_whole_rows(phase), self._table.whole_count, self._table.piece_count)

    def _launch(self) -> None:
        threads = self._threads()
        if not self._machine.is_gpu and any(schedule_of(nest).by_runs for nest in self._nests):
            self._table.request_runs()
        if not self._machine.is_gpu and any(nest.is_bound_by_columns for nest in self._nests):
            self._table.request_columns()
        phase_count = select(self._table.piece_count > 0, index(len(self._phases)), 0)
        first_phase = select(self._are_apart, index(-len(self._nests)), -1)
        control.for_range(first_phase, phase_count, 1, lambda phase, _: self._launch_phase(phase, threads))

    def _launch_phase(self, phase: Scalar, threads: Scalar) -> None:
        table, is_whole = self._table, is_for_whole_rows(phase)
        first_tile = select(is_whole, 0, table.whole_count)
        work = self._work // larger(self.count, 1) * select(is_whole, table.whole_count, table.piece_count)

        def run_task(task: Scalar, thread: Scalar) -> None:
            task, strip = (task, index(0)) if self._strips.known == 1 else (task // self._strips, task % self._strips)
            for own in self._tiles_of(task, phase):
                self._run_tile(Tile(table, first_tile + own), strip, select(is_whole, thread, threads + own), phase)

        self._launcher.launch(self._task_count(phase) * self._strips, work, run_task)

    # In the kernel

    def _tiles_of(self, task: Scalar, phase: Scalar) -> Iterator[Scalar]:
        """A loop over them, counted from the first of the phase."""
        yield task

    def _enter(self, tile: Tile, slot: Scalar) -> None:
        """`slot` is its place in the scratch buffers."""
        for buffer in self._scratch:
            shift = select(self._is_whole(buffer), 0, slot * self._most_entries() - tile.entries[0])
            buffer.origin = shift * row_size(buffer)

    def _run_tile(self, tile: Tile, strip: Scalar, slot: Scalar, phase: Scalar) -> None:
        self._enter(tile, slot)
        for number, (nest, is_join) in enumerate(self._phases):
            if not is_join:
                self._run_nest(nest, tile, strip, phase, number)
                continue
            for target in _row_folds(nest):
                self._join(nest, target, tile, strip, phase, number)

    def _run_nest(self, nest: Nest, tile: Tile, strip: Scalar, phase: Scalar, own_phase: int) -> None:
        destinations = self._destinations(nest, tile.number)
        for target in _row_folds(nest):
            size = size_of(_kept_of_a_row(nest, target))
            destinations[target] = replace(target.buffer, origin=tile.shift * size)

        def run(ranges: dict[int, Range], segments: Segments | None) -> None:
            generate(nest, self._machine, ranges | self._in_strip(nest, strip), destinations, segments)

        def run_all() -> None:
            if self._jumps.known is not False and may_jump(nest):
                for_visits(nest, self._table, tile, self._jumps & is_for_whole_rows(phase), run)
            else:
                run(self._ranges(nest, tile), tile.segments_within(tile.entries) if nest.pattern else None)

        is_own_turn = phase == self._nests.index(nest) - len(self._nests)
        control.when(select(self._are_apart, is_own_turn, is_for_whole_rows(phase)) | (phase == own_phase), run_all)

    def _ranges(self, nest: Nest, tile: Tile) -> dict[int, Range]:
        if nest.pattern:
            return {ROWS: tile.rows, ENTRIES: tile.entries}
        start, stop = tile.entries if self._starts_with_entries(nest) else tile.own_rows
        merged_in = nest.span(nest.axes[0], first=1)
        return {nest.axes[0]: (start * merged_in, stop * merged_in)}

    def _in_strip(self, nest: Nest, strip: Scalar) -> dict[int, Range]:
        if self._strips.known == 1:
            return {}
        span = nest.span(nest.axes[-1])
        length = ceil_divide(span, self._strips * WARP) * WARP
        return {nest.axes[-1]: (smaller(strip * length, span), smaller((strip + 1) * length, span))}

    def _join(self, nest: Nest, row_fold: Target, tile: Tile, strip: Scalar, phase: Scalar, own_phase: int) -> None:
        """Fold the spare rows of a long row's pieces into that row."""
        row, shift, pieces, size = tile.first_row, tile.shift, tile.pieces, size_of(_kept_of_a_row(nest, row_fold))
        spare_rows = row_fold.buffer.viewed_as((pieces, size), (row + shift) * size)
        total = Target(row_fold.buffer.viewed_as((size,), row * size), row_fold.combiner, (1,))
        join = Nest(
            (pieces, size),
            lambda point: [spare_rows.load(point.indices, point.mask)],
            [total],
            [Access(frozenset((0, 1)), (0, 1), 0 if size.known == 1 else 1)],
            nest.element_size,
            cost=self._machine.loops.heavy_cost + 1,  # it is rare, and this keeps its code small by not unrolling it
            is_contraction=True,  # so that the total stays in registers
        )
        give_schedule(join, self._machine)
        control.when(
            (phase == own_phase) & (pieces > 0), lambda: generate(join, self._machine, self._in_strip(join, strip), {})
        )


def is_for_whole_rows(phase: Scalar) -> Scalar:
    return phase < 0
