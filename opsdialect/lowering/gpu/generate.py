"""The loops that a block of threads runs for one nest.

The loops over kept axes go outside, and every thread takes each of their steps, with or without a point of its own,
because they hold the shuffles that finish a fold. Inside them each thread folds its own terms, in registers.
"""

from collections.abc import Mapping, Sequence

from opsdialect.dialects import loops
from opsdialect.dialects.loops import scalar_type
from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.ir.dtypes import BOOL, INT64
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.elements import Element, from_parts, parts_of
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, constant, effect, index, larger, pure, select
from opsdialect.lowering.gpu.schedule import passes, schedule_of, share_threads
from opsdialect.lowering.machine import BLOCK, Machine
from opsdialect.lowering.math.basic import where
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import combine, identity, multiplied, plus_product
from opsdialect.lowering.schedule.nest import Nest, Point, Product, Range, Segments, Target

_BUSY_THREADS = BLOCK // 2  # about the fewest that share a large tile, since each axis gets a power of two

_Indices = dict[int, Scalar]
"""Along the coalesced axis, it holds the first of the thread's lanes."""


def barrier() -> None:
    effect(loops.BarrierOp, [])


def thread_number() -> Scalar:
    return pure(loops.ThreadOp, [], [INT64])[0]


def flatten(elements: Sequence[Element]) -> list[Scalar]:
    return [part for element in elements for part in parts_of(element)]


def unflatten(parts: Sequence[Scalar], like: Sequence[Element]) -> list[Element]:
    remaining = iter(parts)
    return [from_parts([next(remaining) for _ in parts_of(old)], old.dtype) for old in like]


def generate(
    nest: Nest,
    machine: Machine,
    ranges: Mapping[int, Range],
    destinations: Mapping[Target, Buffer] | None = None,
    segments: Segments | None = None,
) -> None:
    """Run `nest`, whole on the axes that `ranges` leaves out. Afterwards the whole block sees its results."""
    for targets in passes(nest):
        _Pass(nest, targets, ranges, destinations or {}, segments).run()
    barrier()


class _Pass:
    def __init__(
        self,
        nest: Nest,
        targets: Sequence[Target],
        ranges: Mapping[int, Range],
        destinations: Mapping[Target, Buffer],
        segments: Segments | None,
    ) -> None:
        self._nest, self._segments, self._thread = nest, segments, thread_number()
        self._ranges = {axis: (index(0), nest.span(axis)) for axis in nest.axes} | dict(ranges)
        self._buffers = {
            target: destinations.get(target, target.buffer).viewed_as(nest.extents[axis] for axis in target.keep)
            for target in targets
        }
        self._folds = [target for target in targets if nest.folded_by(target)]
        folded = nest.folded_by(self._folds[0]) if self._folds else set()
        self._reads_rows = any(ROWS in axes for axes in (nest.pinned, *(access.axes for access in nest.reads)))
        self._reads_rows |= any(ROWS in target.keep for target in targets)
        # Unless rows matter to a fold, threads share a tile's entries evenly, across the ends of rows.
        self._by_rows = segments is not None and ENTRIES in folded and self._reads_rows
        axes = nest.axes if segments is None or self._by_rows else nest.axes[ENTRIES:]
        self._kept, self._folded = [a for a in axes if a not in folded], [a for a in axes if a in folded]

        schedule = schedule_of(nest)
        self._coalesced, self._lanes = schedule.coalesced, schedule.width
        self._lane = index(0)
        lengths = {axis: stop - start for axis, (start, stop) in self._ranges.items()}
        if self._by_rows:
            lengths[ENTRIES] //= larger(lengths[ROWS], 1)
        self._shares = share_threads(self._kept, self._folded, lengths, self._coalesced, self._lanes)

    def run(self) -> None:
        self._keep(self._kept, {}, constant(True, BOOL) if self._shares else self._thread == 0)

    def _steps(self, axis: int, start: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """Where the block starts along an axis, how far this thread is ahead of that, and the block's stride."""
        share, lanes = self._shares[axis], self._lanes if axis == self._coalesced else 1
        aligned = start & -lanes if lanes > 1 else start
        return aligned, share.position(self._thread) * lanes, share.threads * lanes

    def _keep(self, axes: Sequence[int], indices: _Indices, active: Scalar) -> None:
        if not axes:
            self._result(indices, active)
            return
        axis, *rest = axes
        start, stop = self._ranges[axis]
        first, ahead, stride = self._steps(axis, start)

        def step(base: Scalar, _: object) -> None:
            own = {axis: base + ahead}
            if self._segments and axis == ENTRIES and self._reads_rows:
                own[ROWS] = self._row_of(own[axis], self._segments)
            self._keep(rest, indices | own, active & (own[axis] < stop))

        control.for_range(first, stop, stride, step)

    def _row_of(self, entry: Scalar, segments: Segments) -> Scalar:
        def halve(first: Scalar, count: Scalar) -> list[Scalar]:
            middle = first + (count >> 1)
            return [select(segments.entries_of(middle)[0] <= entry, middle, first), count - (count >> 1)]

        start, stop = self._ranges[ROWS]
        return control.repeat_while(lambda _, count: count > 1, halve, [start, stop - start])[0]

    def _result(self, indices: _Indices, active: Scalar) -> None:
        """Everything for one point of the kept axes."""
        with control.lanes(self._lanes) as self._lane:
            empty = [identity(target.combiner, target.buffer.dtype) for target in self._folds]
            own = control.when(active, lambda: flatten(self._fold(self._folded, indices, empty)), flatten(empty))
            if not self._folds:
                return
            folding = sum((self._shares[axis].mask for axis in self._folded), index(0))
            totals = self._across_threads(self._across_lanes(unflatten(own, empty)), folding)

            def store() -> None:
                for target, total in zip(self._folds, totals):
                    self._store(target, self._point(indices), total)

            control.when(active & ((self._thread & folding) == 0), store)

    def _fold(self, axes: Sequence[int], indices: _Indices, totals: list[Element]) -> list[Element]:
        if not axes:
            return self._body(self._point(indices), totals)
        axis, *rest = axes
        in_row = self._segments.entries_of if self._segments and self._by_rows and axis == ENTRIES else None
        start, stop = in_row(indices[ROWS]) if in_row else self._ranges[axis]
        first, ahead, stride = self._steps(axis, start)

        def step(counter: Scalar, carried: list[Scalar]) -> list[Scalar]:
            return flatten(self._fold(rest, indices | {axis: counter}, unflatten(carried, totals)))

        sums = summation.rounding_parts((target.combiner, total) for target, total in zip(self._folds, totals))
        steps = self._steps_in_block(axes)
        return unflatten(summation.for_range(first + ahead, stop, stride, step, flatten(totals), steps, sums), totals)

    def _steps_in_block(self, axes: Sequence[int]) -> Scalar | None:
        """For the loop over the first of these axes, if with the others it may give a thread too many terms."""
        nest = self._nest
        runs = [run for t in self._folds if (run := summation.longest_run(t.combiner, t.buffer.dtype))]
        dense = [axis for axis in axes if not nest.pattern or axis > ENTRIES]  # a tile has few enough entries
        if not runs or not dense or not summation.may_exceed(size_of(map(nest.length_in_tile, axes)), min(runs)):
            return None
        points = size_of(map(nest.length_in_tile, nest.axes[ENTRIES if nest.pattern else 0 :]))
        if not summation.may_exceed(points, min(runs) * _BUSY_THREADS):
            return None
        inner = (ceil_divide(nest.length_in_tile(axis), self._shares[axis].threads) for axis in axes[1:])
        return summation.steps_in_block(min(runs), size_of(inner))

    def _point(self, indices: _Indices) -> Point:
        positions, axis = [indices.get(axis, index(0)) for axis in range(len(self._nest.extents))], self._coalesced
        if axis is None or axis not in indices or self._lanes == 1:
            return Point(positions)
        start, stop = self._ranges[axis]
        positions[axis] += self._lane
        if start.known == 0 and stop.known is not None and stop.known % self._lanes == 0:
            return Point(positions, axis)
        inside = positions[axis] < stop
        return Point(positions, axis, inside if start.known == 0 else inside & ~(positions[axis] < start))

    def _body(self, point: Point, totals: list[Element]) -> list[Element]:
        terms = dict(zip(self._nest.targets, self._nest.compute(point)))
        for target in self._buffers:
            if target not in self._folds:
                self._store(target, point, multiplied(terms[target], target.buffer.dtype))
        updated = [_accumulate(target, total, terms[target]) for target, total in zip(self._folds, totals)]
        if point.mask is None or point.lane_axis in self._kept:
            return updated
        return [where(point.mask, new, old) for new, old in zip(updated, totals)]

    def _store(self, target: Target, point: Point, element: Element) -> None:
        self._buffers[target].store([point.indices[axis] for axis in target.keep], element, point.mask)

    def _folded_with(self, op: type[loops.LoopsOp], distance: int, totals: list[Element]) -> list[Element]:
        """One step of a butterfly: each total with that of the lane, or thread, at `distance`."""
        parts = [
            Scalar(part.dtype, effect(op, [part], [scalar_type(part.dtype)], distance=distance)[0])
            for part in flatten(totals)
        ]
        return [combine(t.combiner, *pair) for t, *pair in zip(self._folds, totals, unflatten(parts, totals))]

    def _across_lanes(self, totals: list[Element]) -> list[Element]:
        distance = self._lanes if self._coalesced in self._folded else 1
        while distance := distance // 2:
            totals = self._folded_with(loops.SwapOp, distance, totals)
        return totals

    def _across_threads(self, totals: list[Element], folding: Scalar) -> list[Element]:
        """Fold over the threads whose numbers differ only in the bits `folding`, which the whole block agrees on."""

        def step(distance: int, totals: list[Element]) -> list[Element]:
            parts = control.when(
                (folding & distance) != 0,
                lambda: flatten(self._folded_with(loops.ShuffleOp, distance, totals)),
                flatten(totals),
            )
            return unflatten(parts, totals)

        for bit in range(BLOCK.bit_length() - 1):
            totals = step(1 << bit, totals)
        return totals


def _accumulate(target: Target, total: Element, term: Element | Product) -> Element:
    if isinstance(term, Product) and target.combiner == "sum":
        return plus_product(total, term)
    return combine(target.combiner, total, multiplied(term, total.dtype))
