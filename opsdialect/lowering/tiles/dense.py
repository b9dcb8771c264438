"""The tiles of dense nests: boxes of their domain."""

import functools
import math
from collections.abc import Sequence

from opsdialect.lowering.builder.launcher import Launcher, thread_count
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, larger, smaller
from opsdialect.lowering.cpu import schedule as cpu
from opsdialect.lowering.schedule.nest import Nest, Range, Target
from opsdialect.lowering.schedule.summation import LONGEST_BUSY_RUN
from opsdialect.lowering.tiles.base import Tiles, generate, row_size


def _row_length(nest: Nest) -> Scalar:
    """The points of a row. A product reuses its operands, so there only the terms of one result count."""
    return size_of(map(nest.span, nest.folded_by(nest.targets[0]))) if nest.is_contraction else nest.width


class DenseTiles(Tiles):
    """Equal ranges of the first axis. If that leaves a lone nest too few, its other axes are cut as well."""

    has_later_readers = False
    """Whether other nests of the same `kernel.tiled` run afterwards, and so need whole results."""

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
            self._rows = self._evened(self._rows)
        self._counts: dict[int, Scalar] = {}
        self._lengths: dict[int, Scalar] = {}
        """The tiles along each axis of the first nest that is cut, and their length."""
        self._cut(self._first_cuts())

    def _evened(self, rows: Scalar) -> Scalar:
        """Tiles of equal length, in whole steps of the loops. If they are few, a power of two."""
        extent, work = self._extent.known, self._work.known
        if not extent or rows.known is None or work is None:
            return rows
        grain = math.lcm(*map(self._grain, self._nests))
        count = math.ceil(extent / rows.known)
        if count < self._tuning.few_tiles:
            worthwhile = min(work // self._tuning.least_work, extent // grain // 2, self._tuning.few_tiles)
            count = max(1 << (count - 1).bit_length(), 1 << max(worthwhile.bit_length() - 1, 0))
        return index(math.ceil(extent / count / grain) * grain)

    def _grain(self, nest: Nest) -> int:
        """The rows that one step of the nest's first loop takes."""
        schedule, axis = cpu.schedule_of(nest), nest.axes[0]
        stride = schedule.unroll[schedule.order.index(axis)] * (schedule.width if schedule.lanes == axis else 1)
        return stride // math.gcd(stride, self._scale(nest).known or stride)

    @property
    def _are_few(self) -> bool:
        return self.count.known is not None and self.count.known < self._tuning.enough_tiles

    def are_better_apart(self) -> bool:
        """Whether sharing tiles gains the nests nothing, and keeps them from having enough."""
        are_wide = any((_row_length(nest).known or 0) > self._tuning.widest_shared_row for nest in self._nests)
        return not self._alone and ((self._are_few and are_wide) or any(map(self._unrolls_first_axis, self._nests)))

    def _unrolls_first_axis(self, nest: Nest) -> bool:
        return not self._machine.is_gpu and bool(nest.extents) and nest.axes[0] in cpu.choice_axes(nest, self._machine)

    def make_enough(self) -> None:
        if self._are_few and self._alone:
            self._cut_other_axes(self._nests[0])

    def _first_cuts(self) -> dict[int, Scalar]:
        return {} if self._unrolls_first_axis(self._nests[0]) else dict.fromkeys(self._nests[0].axes[:1], self._rows)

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
        whole = cpu.choice_axes(nest, self._machine)
        for axis in sorted(spans.keys() - {*self._lengths, *whole}, key=lambda axis: (axis in folded, axis)):
            points = math.prod(min(n, self._lengths.get(a, index(n)).known) for a, n in spans.items())
            pieces = min(math.ceil(self._tuning.enough_tiles / self.count.known), points // self._points_per_tile(nest))
            grain = self._tuning.shortest_run if axis in runs else self._rows_for_reuse(nest)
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
        return super()._is_private(target) and not self._alone and not self.has_later_readers

    def _scale(self, nest: Nest) -> Scalar:
        """The steps of the nest's first loop for each row of a tile."""
        return index(1) if self._alone else nest.span(nest.axes[0], first=1)

    def _tile_lengths(self, nest: Nest) -> dict[int, Scalar]:
        return self._lengths if self._alone else {axis: self._rows * self._scale(nest) for axis in nest.axes[:1]}

    def _points_per_tile(self, nest: Nest) -> int:
        points = self._tuning.heavy_points if nest.cost > self._machine.loops.heavy_cost else self._tuning.points
        return min(points, self._tuning.most_cost // max(nest.cost, 1) + 1)

    def _rows_for_cache(self, nest: Nest) -> Scalar:
        inner = size_of(nest.extents[nest.axes[0] + 1 if self._alone else 1 :])
        return ceil_divide(index(self._points_per_tile(nest)), larger(inner, 1))

    def _rows_for_reuse(self, nest: Nest) -> int:
        return self._tuning.rows_for_reuse if nest.is_contraction else 1

    def _rows_for_lanes(self, nest: Nest) -> Scalar:
        return ceil_divide(index(self._tuning.rows_in_lanes), larger(self._scale(nest), 1))

    def _rows_for_schedule(self, nest: Nest) -> Scalar:
        rows = index(self._rows_for_reuse(nest))
        if nest.factors and len(nest.axes) > 2:  # further rows may lie along other axes
            first, (target,) = nest.axes[0], nest.targets
            other = next((axes for axes in nest.factors if first not in axes), None)
            alike = [a for a in nest.axes[1:] if other is not None and a in target.keep and a not in other]
            rows = (
                ceil_divide(rows, larger(size_of(map(nest.span, alike)) * self._scale(nest), 1))
                if other is not None
                else index(1)
            )
        return larger(rows, self._rows_for_lanes(nest)) if cpu.schedule_of(nest).lanes == nest.axes[0] else rows

    def _least_rows(self, nest: Nest) -> Scalar:
        rows, tuning = self._rows_for_schedule(nest), self._tuning
        if not any(target.keep and nest.axes[0] in nest.folded_by(target) for target in nest.targets):
            return rows
        for_few_partials = ceil_divide(self._extent, tuning.most_partial_arrays)
        return larger(rows, larger(for_few_partials, tuning.rows_per_partial_array))

    def _allocate(self, nest: Nest, target: Target) -> None:
        if self._is_private(target):
            target.buffer.allocate(self._threads(), smaller(self._rows, self._extent), row_size(target.buffer))
            self._scratch.append(target.buffer)
        else:
            target.buffer.allocate()

    def _launch(self) -> None:
        for nest in self._nests:
            for axis, length in nest.tile_lengths.items():
                if length.known and (span := nest.known_span(axis)):
                    nest.grains[axis], nest.shortest[axis] = math.gcd(span, length.known), (span - 1) % length.known + 1

        def body(task: Scalar, thread: Scalar) -> None:
            starts = {axis: position * self._lengths[axis] for axis, position in self._positions(task).items()}
            box = {axis: (at, smaller(at + self._lengths[axis], self._span(axis))) for axis, at in starts.items()}
            start, stop = next(iter(box.values()), (index(0), index(1)))
            for buffer in self._scratch:
                buffer.origin = (thread * self._rows - start) * row_size(buffer)
            for nest in self._nests:
                ranges = box
                if nest.extents and not self._alone:
                    ranges = {nest.axes[0]: (start * self._scale(nest), stop * self._scale(nest))}
                self._run_nest(nest, ranges, self._destinations(nest, task))

        self._launcher.launch(self.count, self._work, body)

    def _run_nest(self, nest: Nest, ranges: dict[int, Range], destinations: dict[Target, Buffer]) -> None:
        generate(nest, self._machine, ranges, destinations)


class PackedTiles(DenseTiles):
    """Rectangles of a large product's result. If these are few, or the terms very many, those are cut too."""

    def _first_cuts(self) -> dict[int, Scalar]:
        (nest,), tuning = self._nests, self._machine.products
        schedule = cpu.schedule_of(nest)
        (*batch, column, row, term), (vectors, rows) = schedule.order, schedule.unroll[-3:-1]
        strip, itemsize = vectors * schedule.width, nest.targets[0].buffer.dtype.itemsize
        lengths = dict.fromkeys(batch, 1)
        lengths[row] = _balanced(nest.known_span(row), tuning.bytes_of_rows // (tuning.slab * itemsize), rows)
        lengths[column] = _balanced(nest.known_span(column), tuning.strips_in_tile * strip, strip)
        if (rows_in_all := nest.known_span(row)) and not batch:  # an odd number of tiles would leave a thread idle
            count = math.ceil(rows_in_all / lengths[row])
            lengths[row] = _balanced(
                rows_in_all, math.ceil(rows_in_all / (count + count % 2 * (rows_in_all > 4 * rows))) + rows - 1, rows
            )
        longest, spans = LONGEST_BUSY_RUN * tuning.slab, [nest.known_span(axis) for axis in (*lengths, term)]
        if None not in spans:
            *counts, terms = (span or 1 for span in spans)
            wanted = tuning.enough_tiles // math.prod(math.ceil(n / own) for n, own in zip(counts, lengths.values()))
            longest = min(longest, max(math.ceil(terms / max(wanted, 1)), tuning.fewest_terms_in_tile))
        lengths[term] = _balanced(nest.known_span(term), longest + tuning.slab - 1, tuning.slab)
        cuts = {axis: index(length) for axis, length in lengths.items()}
        if lengths[row] <= tuning.fewest_blocks_in_tile * rows:
            return cuts
        # Long tiles copy fewer panels, but every thread needs one. Where rows are cut changes no sum.
        others = size_of(larger(ceil_divide(nest.span(axis), n), 1) for axis, n in cuts.items() if axis != row)
        blocks = ceil_divide(nest.span(row), ceil_divide(thread_count(), others) * rows)
        return cuts | {row: smaller(cuts[row], larger(blocks, tuning.fewest_blocks_in_tile) * rows)}

    def make_enough(self) -> None:
        """The first cuts are all that pay."""


def _balanced(span: int | None, most: int, grain: int) -> int:
    """The length, in whole grains, of the fewest equal pieces that are at most about so long."""
    most = max(most // grain, 1) * grain
    return most if not span else math.ceil(span / math.ceil(span / most) / grain) * grain
