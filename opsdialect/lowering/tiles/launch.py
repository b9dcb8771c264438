"""A `kernel.tiled` as a launch: tiles, the buffers that they share or keep to themselves, and partial results.

The tiles depend on shapes and patterns alone, and partial results are folded in order, so the number of threads
never changes a bit.
"""

import abc
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import UNKNOWN, scalar, tensor
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.elements import Element, part_dtypes
from opsdialect.lowering.builder.launcher import Launcher, request_plan, thread_count
from opsdialect.lowering.builder.memory import Buffer, PatternRef, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, larger, select, smaller
from opsdialect.lowering.cpu.blocks import Blocks
from opsdialect.lowering.cpu.generate import generate
from opsdialect.lowering.cpu.schedule import HEAVY_COST, schedule_of
from opsdialect.lowering.cpu.variants import as_scheduled
from opsdialect.lowering.gpu import generate as gpu_generate
from opsdialect.lowering.gpu import schedule as gpu_schedule
from opsdialect.lowering.gpu.product import SIDE, Square
from opsdialect.lowering.gpu.schedule import ProductAxes, product_axes
from opsdialect.lowering.machine import BLOCK
from opsdialect.lowering.schedule.nest import Access, Nest, Point, Range, Segments, Target
from opsdialect.lowering.tiles.schedules import give_schedule
from opsdialect.runtime.patterns import tiles as table

_POINTS_PER_TILE, _HEAVY_POINTS_PER_TILE = 16384, 4096
_COST_PER_TILE = 2**21  # fewer points, where each runs a long loop of its own
_ROWS_FOR_REUSE = 48  # of a matrix product: enough to pay for fetching a strip of the other operand
_MOST_PARTIAL_ARRAYS, _ROWS_PER_PARTIAL_ARRAY = 32, 16
_LANE_ROWS = 256
_POINTS_PER_SPARSE_TILE, _FEWEST_ENTRIES, _ASSUMED_WIDTH = 65536, 128, 128
# A GPU needs about a thousand tiles to be busy.
_GPU_POINTS_PER_TILE, _GPU_POINTS_PER_SPARSE_TILE, _GPU_PARTIAL_ARRAYS, _GPU_COALESCED_ROWS = 4096, 16384, 1024, 32


def launch_nests(launcher: Launcher, nests: Sequence[Nest], pattern: PatternRef | None = None) -> None:
    """Run the nests in order, tile by tile, and give their targets memory."""
    for nest in nests:
        nest.has_pattern_tiles = pattern is not None
        give_schedule(nest, launcher.machine)
    if pattern is not None:
        _PatternTiles(launcher, nests, pattern).run()
    elif launcher.machine.is_gpu:
        _launch_dense_on_gpu(launcher, nests)
    else:
        _DenseTiles(launcher, nests).share_out()
    for nest in nests:
        for target in nest.targets:
            if not target.escapes:
                target.buffer.free()


def _launch_dense_on_gpu(launcher: Launcher, nests: Sequence[Nest]) -> None:
    """A product has square tiles, and so a launch of its own."""

    def squared_axes(nest: Nest) -> ProductAxes | None:
        return product_axes(nest, launcher.machine) if gpu_schedule.schedule_of(nest).squares else None

    for axes, run in itertools.groupby(nests, squared_axes):
        if axes is None:
            _GpuDenseTiles(launcher, list(run)).share_out()
            continue
        for nest in run:
            _ProductTiles(launcher, nest, axes).share_out()


class _Tiles(abc.ABC):
    count: Scalar

    def __init__(self, launcher: Launcher, nests: Sequence[Nest]) -> None:
        self._launcher, self._machine, self._nests = launcher, launcher.machine, nests
        self._generate = gpu_generate.generate if self._machine.is_gpu else generate
        self._work: Scalar = sum((nest.work for nest in nests), index(0))
        self._partials: dict[Target, Buffer] = {}
        self._scratch: list[Buffer] = []

    def run(self) -> None:
        for nest in self._nests:
            nest.tile_lengths = self._tile_lengths(nest)
            for target in nest.targets:
                if target.buffer.handle is None:
                    self._allocate(nest, target)
                if (parts := self._part_count(nest, target)).known != 1:
                    self._partials[target] = Buffer(
                        target.buffer.dtype, (parts, size_of(target.buffer.shape))
                    ).allocate()
        settled = [] if self._machine.is_gpu else [buffer for nest in self._nests for buffer in self._to_settle(nest)]
        self._launch()
        for buffer in settled:
            buffer.free()
        for target, partials in self._partials.items():
            fold_partials(self._launcher, partials, target.buffer, target.combiner)

    def _to_settle(self, nest: Nest) -> Iterator[Buffer]:
        """Give the sums that may run long in memory their second totals."""
        if not any(target.is_fold and target.keep for target in nest.targets):
            return
        blocks = Blocks(nest, as_scheduled(schedule_of(nest)))
        for target in nest.targets:
            if (is_long := blocks.is_long_in_memory(target)).known is not False:
                like = self._partials.get(target, target.buffer)
                target.settled = Buffer(like.dtype, ()).allocate(is_long.to(INT64), *like.capacity)
                yield target.settled

    @abc.abstractmethod
    def _tile_lengths(self, nest: Nest) -> dict[int, Scalar]:
        """The most that a tile has of each of the nest's axes that is cut."""

    @abc.abstractmethod
    def _allocate(self, nest: Nest, target: Target) -> None:
        """Give a target its memory."""

    @abc.abstractmethod
    def _launch(self) -> None:
        """Launch the kernel, in which each nest runs on its part of a tile."""

    def _part_count(self, nest: Nest, target: Target) -> Scalar:
        """How many tiles share the terms of one of the target's elements."""
        return self.count if nest.extents and nest.axes[0] in nest.folded_by(target) else index(1)

    def _part(self, nest: Nest, target: Target, tile: Scalar) -> Scalar:
        """Which of those this tile is."""
        return tile

    def _is_private(self, target: Target) -> bool:
        """Whether a thread can reuse one tile's worth of memory for the target, which then stays in cache."""
        return not target.escapes and not self._machine.is_gpu and self.count.known != 1

    def _threads(self) -> Scalar:
        return smaller(thread_count(), self.count)

    def _destinations(self, nest: Nest, tile: Scalar) -> dict[Target, Buffer]:
        partials = {target: self._partials[target] for target in nest.targets if target in self._partials}
        return {
            t: replace(buffer, origin=self._part(nest, t, tile) * buffer.shape[1]) for t, buffer in partials.items()
        }


def fold_partials(launcher: Launcher, partials: Buffer, result: Buffer, combiner: str) -> None:
    """Fold the rows of `partials` into `result`, and free them."""

    def compute(point: Point) -> list[Element]:
        return [partials.load(point.indices[::-1], point.mask)]

    read = Access(frozenset((0, 1)), (1, 0), 1 if partials.shape[1].known == 1 else 0)
    total = Target(result, combiner, (0,))
    element_size = part_dtypes(partials.dtype)[0].itemsize
    tiles = _GpuDenseTiles if launcher.machine.is_gpu else _DenseTiles
    nest = Nest(partials.shape[::-1], compute, [total], [read], element_size)
    give_schedule(nest, launcher.machine)
    tiles(launcher, [nest]).run()
    partials.free()


def _row_size(buffer: Buffer) -> Scalar:
    return size_of([extent for extent in buffer.shape if extent.known != 1][1:])


def _row_length(nest: Nest) -> Scalar:
    """The points of a row. A product reuses its operands, so there only the terms of one result count."""
    return size_of(map(nest.span, nest.folded_by(nest.targets[0]))) if nest.is_contraction else nest.width


class _DenseTiles(_Tiles):
    """Equal ranges of the first axis. If that leaves a lone nest too few, its other axes are cut as well."""

    _ENOUGH_TILES = 32
    _SHORTEST_RUN = 4096
    """Of adjacent elements, or of the terms of a partial result, along an axis other than the first."""
    _WIDEST_SHARED_ROW = 1 << 18
    """A wider one leaves the cache between two nests anyway."""

    def __init__(self, launcher: Launcher, nests: Sequence[Nest]) -> None:
        super().__init__(launcher, nests)
        # A lone nest has no one to line up with, so its merged axes are tiled as one.
        self._alone = len(nests) == 1
        first = nests[0]
        self._extent = index(1) if not first.extents else first.span(first.axes[0]) if self._alone else first.extents[0]
        self._rows = index(1)
        if first.extents:
            fitting = functools.reduce(smaller, map(self._rows_for_cache, nests))
            self._rows = functools.reduce(larger, map(self._least_rows, nests), fitting)
        self._counts: dict[int, Scalar] = {}
        self._lengths: dict[int, Scalar] = {}
        """The tiles along each axis of the first nest that is cut, and their length."""
        self._cut(self._first_cuts())

    def share_out(self) -> None:
        """Run the nests, in enough tiles where the shapes are known."""
        are_few = self.count.known is not None and self.count.known < self._ENOUGH_TILES
        are_wide = any((_row_length(nest).known or 0) > self._WIDEST_SHARED_ROW for nest in self._nests)
        if are_few and are_wide and not self._alone:
            for nest in self._nests:
                type(self)(self._launcher, [nest]).share_out()
            return
        if are_few and self._alone:
            self._cut_other_axes(self._nests[0])
        self.run()

    def _first_cuts(self) -> dict[int, Scalar]:
        return dict.fromkeys(self._nests[0].axes[:1], self._rows)

    def _span(self, axis: int) -> Scalar:
        return self._nests[0].span(axis) if self._alone else self._extent

    def _cut(self, lengths: dict[int, Scalar]) -> None:
        self._lengths = dict(sorted((self._lengths | lengths).items()))
        self._counts = {axis: larger(ceil_divide(self._span(axis), n), 1) for axis, n in self._lengths.items()}
        self.count = size_of(self._counts.values())

    def _cut_other_axes(self, nest: Nest) -> None:
        spans = {axis: nest.span(axis).known for axis in nest.axes}
        if not all(spans.values()):
            return
        folded = {axis for target in nest.targets for axis in nest.folded_by(target)}
        runs = {
            *folded,
            *nest.axes[-1:],
            *(read.contiguous for read in nest.reads if max(spans, default=0) in read.axes),
        }
        # Kept axes come first, since they leave no partial results.
        for axis in sorted(spans.keys() - self._lengths.keys(), key=lambda axis: (axis in folded, axis)):
            points = math.prod(min(n, self._lengths.get(a, index(n)).known) for a, n in spans.items())
            pieces = min(math.ceil(self._ENOUGH_TILES / self.count.known), points // self._points_per_tile(nest))
            grain = self._SHORTEST_RUN if axis in runs else _ROWS_FOR_REUSE if nest.is_contraction else 1
            if (length := math.ceil(spans[axis] / max(pieces, 1) / grain) * grain) < spans[axis]:
                self._cut({axis: index(length)})

    def _positions(self, tile: Scalar) -> dict[int, Scalar]:
        """Which piece a tile has of each axis that is cut."""
        positions = dict.fromkeys(self._counts, index(0))
        several = [axis for axis, count in self._counts.items() if count.known != 1]
        for axis in reversed(several[1:]):
            positions[axis], tile = tile % self._counts[axis], tile // self._counts[axis]
        return positions | dict.fromkeys(several[:1], tile)

    def _folded_cuts(self, nest: Nest, target: Target) -> list[int]:
        """The axes that are cut and that the target folds. Nests that share tiles have only their first in common."""
        return [axis for axis in self._counts if (axis if self._alone else nest.axes[0]) in nest.folded_by(target)]

    def _part_count(self, nest: Nest, target: Target) -> Scalar:
        return size_of(self._counts[axis] for axis in self._folded_cuts(nest, target))

    def _part(self, nest: Nest, target: Target, tile: Scalar) -> Scalar:
        part, positions = index(0), self._positions(tile)
        for axis in self._folded_cuts(nest, target):
            part = part * self._counts[axis] + positions[axis]
        return part

    def _is_private(self, target: Target) -> bool:
        return super()._is_private(target) and not self._alone  # a lone nest's reader is in a later launch

    def _scale(self, nest: Nest) -> Scalar:
        """The steps of the nest's first loop for each row of a tile."""
        return index(1) if self._alone else nest.span(nest.axes[0], first=1)

    def _tile_lengths(self, nest: Nest) -> dict[int, Scalar]:
        return self._lengths if self._alone else {axis: self._rows * self._scale(nest) for axis in nest.axes[:1]}

    def _points_per_tile(self, nest: Nest) -> int:
        points = _HEAVY_POINTS_PER_TILE if nest.cost > HEAVY_COST else _POINTS_PER_TILE
        return min(points, _COST_PER_TILE // max(nest.cost, 1) + 1)

    def _rows_for_cache(self, nest: Nest) -> Scalar:
        inner = size_of(nest.extents[nest.axes[0] + 1 if self._alone else 1 :])
        return ceil_divide(index(self._points_per_tile(nest)), larger(inner, 1))

    def _least_rows(self, nest: Nest) -> Scalar:
        rows = index(_ROWS_FOR_REUSE if nest.is_contraction else 1)
        if schedule_of(nest).lanes == nest.axes[0]:
            rows = larger(rows, ceil_divide(index(_LANE_ROWS), larger(self._scale(nest), 1)))
        if any(target.keep and nest.axes[0] in nest.folded_by(target) for target in nest.targets):
            rows = larger(rows, larger(ceil_divide(self._extent, _MOST_PARTIAL_ARRAYS), _ROWS_PER_PARTIAL_ARRAY))
        return rows

    def _allocate(self, nest: Nest, target: Target) -> None:
        if self._is_private(target):
            target.buffer.allocate(self._threads(), smaller(self._rows, self._extent), _row_size(target.buffer))
            self._scratch.append(target.buffer)
        else:
            target.buffer.allocate()

    def _launch(self) -> None:
        def body(task: Scalar, thread: Scalar) -> None:
            starts = {axis: position * self._lengths[axis] for axis, position in self._positions(task).items()}
            box = {axis: (at, smaller(at + self._lengths[axis], self._span(axis))) for axis, at in starts.items()}
            start, stop = next(iter(box.values()), (index(0), index(1)))
            for buffer in self._scratch:
                buffer.origin = (thread * self._rows - start) * _row_size(buffer)
            for nest in self._nests:
                ranges = box
                if nest.extents and not self._alone:
                    ranges = {nest.axes[0]: (start * self._scale(nest), stop * self._scale(nest))}
                self._run_nest(nest, ranges, self._destinations(nest, task))

        self._launcher.launch(self.count, self._work, body)

    def _run_nest(self, nest: Nest, ranges: dict[int, Range], destinations: dict[Target, Buffer]) -> None:
        self._generate(nest, self._machine, ranges, destinations)


class _GpuDenseTiles(_DenseTiles):
    _ENOUGH_TILES, _SHORTEST_RUN, _WIDEST_SHARED_ROW = 512, 1024, 1 << 16

    def _points_per_tile(self, nest: Nest) -> int:
        return BLOCK if nest.is_serial else _GPU_POINTS_PER_TILE

    def _least_rows(self, nest: Nest) -> Scalar:
        rows = index(1)
        if gpu_schedule.schedule_of(nest).coalesced == nest.axes[0]:
            rows = ceil_divide(index(_GPU_COALESCED_ROWS), larger(self._scale(nest), 1))
        if any(target.keep and nest.axes[0] in nest.folded_by(target) for target in nest.targets):
            rows = larger(rows, larger(ceil_divide(self._extent, _GPU_PARTIAL_ARRAYS), _ROWS_PER_PARTIAL_ARRAY))
        return rows


class _ProductTiles(_GpuDenseTiles):
    """Squares of a product's result. If these are too few, the folded axis is cut."""

    def __init__(self, launcher: Launcher, nest: Nest, axes: ProductAxes) -> None:
        self._axes = axes
        super().__init__(launcher, [nest])
        self.count *= (size_of(nest.targets[0].buffer.shape) > 0).to(INT64)  # a square reads at least one element

    def _first_cuts(self) -> dict[int, Scalar]:
        kept = set(self._nests[0].axes) - {self._axes.folded}
        return {axis: index(SIDE if axis in self._axes.sides else 1) for axis in kept}

    def _run_nest(self, nest: Nest, ranges: dict[int, Range], destinations: dict[Target, Buffer]) -> None:
        (target,), whole = nest.targets, {axis: (index(0), nest.span(axis)) for axis in nest.axes}
        Square(nest, self._axes, whole | ranges, destinations.get(target, target.buffer)).run()


class _PatternTiles(_Tiles):
    """Runs of rows with about equally many entries.

    A row too long for one tile is cut into pieces. These run afterwards, one nest at a time, since the next nest may
    need a fold over the whole row: each piece leaves its part in a spare row, and the first piece folds those.
    """

    def __init__(self, launcher: Launcher, nests: Sequence[Nest], pattern: PatternRef) -> None:
        super().__init__(launcher, nests)
        self._pattern = pattern
        widest = max((nest.width.known or _ASSUMED_WIDTH for nest in nests if nest.pattern), default=_ASSUMED_WIDTH)
        points = _GPU_POINTS_PER_SPARSE_TILE if self._machine.is_gpu else _POINTS_PER_SPARSE_TILE
        size = min(max(points >> (widest - 1).bit_length(), _FEWEST_ENTRIES), table.CAPACITY)
        results = [tensor(INT64, (UNKNOWN, table.FIELDS)), scalar(INT64), tensor(INT64, (UNKNOWN,))]
        # On a GPU a row may fall to a few threads, so one that would keep its block waiting is cut sooner.
        self._limits = {"size": size, "longest": size} if self._machine.is_gpu else {"size": size}
        self._table, self._whole, self._pointers = request_plan("tiles", [pattern], results, self._limits)
        self.count = self._table.shape[0]
        self._pieces = self.count - self._whole

    def _tile_lengths(self, nest: Nest) -> dict[int, Scalar]:
        if nest.pattern:
            return dict.fromkeys((ROWS, ENTRIES), index(table.CAPACITY))
        return {nest.axes[0]: table.CAPACITY * nest.span(nest.axes[0], first=1)}

    def _is_on_entries(self, nest: Nest, target: Target) -> bool:
        return target.keep[:1] == (ENTRIES,) if nest.pattern else nest.extents[0].same(self._pattern.entries)

    @staticmethod
    def _row_folds(nest: Nest) -> list[Target]:
        return [target for target in nest.targets if nest.pattern and target.keep[:1] == (ROWS,)]

    def _allocate(self, nest: Nest, target: Target) -> None:
        if target in self._row_folds(nest):
            target.buffer.allocate(self._pattern.shape[0] + self._pieces, *(nest.extents[a] for a in target.keep[1:]))
        elif self._is_private(target) and self._is_on_entries(nest, target):
            capacity = smaller(self._pattern.entries, table.CAPACITY)
            target.buffer.allocate(self._threads() + self._pieces, capacity, _row_size(target.buffer))
            self._scratch.append(target.buffer)
        else:
            target.buffer.allocate()

    def _launch(self) -> None:
        phases = sum(2 if self._row_folds(nest) else 1 for nest in self._nests)
        threads = self._threads()
        if not self._machine.is_gpu and any(schedule_of(nest).by_runs for nest in self._nests):
            results = [tensor(INT64, (UNKNOWN,)), tensor(INT64, (UNKNOWN, 4))]
            self._first_runs, self._runs = request_plan("runs", [self._pattern], results, self._limits)

        def launch(phase: Scalar, _: object) -> None:
            """Phase -1 is the whole tiles, with all the nests."""
            whole = phase < 0
            first = select(whole, 0, self._whole)
            tasks = select(whole, self._whole, self._pieces)
            work = self._work // larger(self.count, 1) * tasks

            def body(task: Scalar, thread: Scalar) -> None:
                self._run_tile(first + task, select(whole, thread, threads + task), phase)

            self._launcher.launch(tasks, work, body)

        control.for_range(index(-1), select(self._pieces > 0, index(phases), 0), 1, launch)

    def _run_tile(self, tile: Scalar, slot: Scalar, phase: Scalar) -> None:
        def field(name: int) -> Scalar:
            word: Scalar = self._table.load_index(tile, name)
            return word

        first_row, entries = field(table.FIRST_ROW), (field(table.FIRST_ENTRY), field(table.END_ENTRY))
        capacity = smaller(self._pattern.entries, table.CAPACITY)
        for buffer in self._scratch:
            buffer.origin = (slot * capacity - entries[0]) * _row_size(buffer)

        def entries_of(row: Scalar) -> Range:
            start, stop = self._pointers.load_index(row), self._pointers.load_index(row + 1)
            return larger(start, entries[0]), smaller(stop, entries[1])

        def for_runs(body: Callable[[list[Range]], None]) -> None:
            def run(group: Scalar, _: object) -> None:
                body(list(itertools.pairwise(self._runs.load_index(group, bound) for bound in range(4))))

            control.for_range(self._first_runs.load_index(tile), self._first_runs.load_index(tile + 1), 1, run)

        segments, number = Segments(entries_of, for_runs), 0
        for nest in self._nests:
            destinations = self._destinations(nest, tile)
            for target in self._row_folds(nest):
                row_size = size_of(nest.extents[axis] for axis in target.keep[1:])
                destinations[target] = replace(target.buffer, origin=field(table.SHIFT) * row_size)
            if nest.pattern:
                ranges = {ROWS: (first_row, field(table.END_ROW)), ENTRIES: entries}
            else:
                on_entries = nest.extents[0].same(self._pattern.entries)
                start, stop = entries if on_entries else (first_row, field(table.END_OWN_ROW))
                scale = nest.span(nest.axes[0], first=1)
                ranges = {nest.axes[0]: (start * scale, stop * scale)}
            self._generate_if((phase < 0) | (phase == number), nest, ranges, destinations, segments)
            number += 1
            if self._row_folds(nest):
                for target in self._row_folds(nest):
                    joining = self._joining_nest(nest, target, first_row, field(table.SHIFT), field(table.PIECES))
                    give_schedule(joining, self._machine)
                    self._generate_if((phase == number) & (field(table.PIECES) > 0), joining, {}, {}, None)
                number += 1

    def _generate_if(
        self,
        condition: Scalar,
        nest: Nest,
        ranges: dict[int, Range],
        destinations: dict[Target, Buffer],
        segments: Segments | None,
    ) -> None:
        rows = segments if nest.pattern else None
        control.when(condition, lambda: self._generate(nest, self._machine, ranges, destinations, rows))

    @staticmethod
    def _joining_nest(nest: Nest, target: Target, row: Scalar, shift: Scalar, pieces: Scalar) -> Nest:
        """Folds the spare rows of a long row's pieces into that row."""
        size = size_of(nest.extents[axis] for axis in target.keep[1:])
        spare = target.buffer.viewed_as((pieces, size), (row + shift) * size)
        total = Target(target.buffer.viewed_as((size,), row * size), target.combiner, (1,))
        # It is rare, so a cost that forbids unrolling keeps its code small. As a contraction it stays in registers.
        return Nest(
            (pieces, size),
            lambda point: [spare.load(point.indices, point.mask)],
            [total],
            [Access(frozenset((0, 1)), (0, 1), 0 if size.known == 1 else 1)],
            nest.element_size,
            cost=HEAVY_COST + 1,
            is_contraction=True,
        )
