"""The loops of one scheduled nest.

A fold lives in registers across the innermost loops that it folds. If it folds an outer loop too, its memory is
first filled with the identity, and the registers are folded into it. Either way a long sum runs in blocks.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from opsdialect.dialects import loops
from opsdialect.dialects.kernel import STORE
from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.elements import Complex, Element, from_parts, literal, parts_of
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, fma, index, pure, select
from opsdialect.lowering.cpu.blocks import Blocks
from opsdialect.lowering.cpu.prefetch import Prefetcher
from opsdialect.lowering.cpu.schedule import HEAVY_COST, choose, has_second_try, schedule_of
from opsdialect.lowering.cpu.variants import Variant, as_scheduled, for_runs, second_try
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.math.basic import multiply_add, where
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import combine, identity, multiplied, plus_product
from opsdialect.lowering.schedule.nest import Nest, Point, Product, Range, Segments, Target

_BYTES_BEYOND_CACHE = 24 << 20  # so much is evicted before it is read, and fetching the old lines is wasted


class _Step(NamedTuple):
    at: Scalar
    mask: Scalar | None = None
    """False in the lanes that must not touch memory."""
    counts: Scalar | None = None
    """False in the lanes that a fold across them must leave out."""


_Block = dict[int, list[_Step]]
"""For each axis whose loop has been entered, the steps that one iteration takes."""
_Accumulators = dict[tuple[Target, tuple[int, ...]], Element]
"""By the target and the steps of the axes that it keeps."""


def generate(
    nest: Nest,
    machine: Machine,
    ranges: Mapping[int, Range],
    destinations: Mapping[Target, Buffer] | None = None,
    segments: Segments | None = None,
) -> None:
    """Run `nest`, whole on the axes that `ranges` leaves out."""
    chosen = choose(nest, machine) if nest.schedule is None else schedule_of(nest)
    schedule = as_scheduled(chosen)

    def in_runs(runs: list[Range]) -> None:
        for rows, variant in zip(runs, for_runs(nest, schedule)):
            _Generator(nest, machine, variant, {**ranges, ROWS: rows}, destinations or {}, segments).run()

    if segments and chosen.by_runs:
        segments.for_runs(in_runs)
    else:
        _Generator(nest, machine, schedule, ranges, destinations or {}, segments).run()
    if careful := second_try(nest, machine, schedule):
        _Generator(nest, machine, careful, ranges, destinations or {}, segments).run()


class _Generator:
    def __init__(
        self,
        nest: Nest,
        machine: Machine,
        schedule: Variant,
        ranges: Mapping[int, Range],
        destinations: Mapping[Target, Buffer],
        segments: Segments | None,
    ) -> None:
        self._nest, self._machine, self._segments = nest, machine, segments
        self._ranges = {axis: (index(0), nest.span(axis)) for axis in nest.axes} | dict(ranges)
        self._schedule, self._cut = schedule, ranges.keys()
        self._buffers = {
            target: destinations.get(target, target.buffer).viewed_as(nest.extents[axis] for axis in target.keep)
            for target in nest.targets
        }
        self._blocks = Blocks(nest, schedule)
        self._depths = {target: self._blocks.depth_of(target) for target in nest.targets}
        self._in_memory = [target for target in nest.targets if self._blocks.axes_in_memory(target)]
        along_lanes = (t for t in nest.targets if t.keep[-1:] == (self._schedule.lane_axis,) and not nest.pattern)
        self._streams = [target for target in along_lanes if target.escapes and not target.is_fold]
        written = sum((size_of(t.buffer.shape) * t.buffer.dtype.itemsize for t in self._streams), index(0))
        self._bypass = written >= _BYTES_BEYOND_CACHE
        self._prefetcher = Prefetcher(
            replace(nest, streams=(), gathers=()) if schedule.is_second_try else nest, schedule.lane_axis
        )

    def run(self) -> None:
        for target in self._in_memory:
            self._prefill(target)
        with control.lanes(self._schedule.width) as self._lane:
            self._with_settled(self._in_memory, {}, _clear)
            if self._schedule.is_second_try:
                control.when(self._has_overflowed(), lambda: _flatten(self._enter(0, {}, {})))
            else:
                self._enter(0, {}, {})
            self._with_settled(self._in_memory, {}, summation.finish)

    def _with_settled(self, targets: Sequence[Target], block: _Block, action: Callable[..., None]) -> None:
        """`action(totals, recent, indices, mask)` within `block`, for the sums that run long in memory."""

        def act_on(target: Target, settled: Buffer) -> None:
            recent = self._buffers[target]
            totals = replace(recent, handle=settled.handle)
            self._for_elements(target, block, partial(action, totals, recent))

        for target in targets:
            if target.settled:
                control.when(self._blocks.is_long_in_memory(target), partial(act_on, target, target.settled))

    def _has_overflowed(self) -> Scalar:
        """Whether any result that an earlier run has left is not finite."""
        (target,), width = self._nest.targets, self._schedule.width
        buffer = self._buffers[target]
        results, zero = buffer.viewed_as([size_of(buffer.shape)]), parts_of(literal(0, buffer.dtype))[0]
        ranges = [self._ranges.get(axis, (index(0), index(1))) for axis in target.keep]
        kept = [position for position, axis in enumerate(target.keep) if axis in self._ranges]
        # The axes after the last one that is cut lie together in memory, and are read as one.
        while len(kept) > 1 and target.keep[kept[-1]] not in self._cut:
            kept.pop()

        def along(outer: Sequence[int], start: Scalar, carried: list[Scalar]) -> list[Scalar]:
            stride = size_of(buffer.shape[outer[0] + 1 :]) if outer else index(1)
            first, last = ranges[outer[0]] if outer else (index(0), index(1))
            if outer[1:]:
                return control.for_range(first, last, 1, lambda n, c: along(outer[1:], start + n * stride, c), carried)
            stop = start + last * stride

            def inspect(at: Scalar, carried: list[Scalar]) -> list[Scalar]:
                real, imag = parts_of(results.reload([at + self._lane], at + self._lane < stop))
                return [carried[0] + fma(real, 0, imag * 0)]

            return control.for_range(start + first * stride, stop, width, inspect, carried)

        return control.any_lane(along(kept, index(0), [zero])[0] != 0)

    def _for_elements(self, target: Target, block: _Block, visit: Callable[..., None]) -> None:
        """`visit(indices, mask)` for the target's elements within `block`."""
        axis = next((axis for axis in target.keep if axis in self._nest.axes and axis not in block), None)
        if axis is None:
            for steps in self._steps_kept(target, block):
                visit(*self._place(target, block, steps))
            return
        start, stop = self._range(axis, block)
        in_lanes = axis == self._schedule.lane_axis and self._schedule.width > 1

        def step(first: Scalar, _: object) -> None:
            at = _Step(first + self._lane, first + self._lane < stop) if in_lanes else _Step(first)
            self._for_elements(target, block | {axis: [at]}, visit)

        control.for_range(start, stop, self._schedule.width if in_lanes else 1, step)

    def _range(self, axis: int, block: _Block) -> Range:
        is_in_row = self._segments is not None and axis == ENTRIES
        return self._entries_of(block[ROWS][0].at) if is_in_row else self._ranges[axis]

    def _entries_of(self, row: Scalar) -> Range:
        assert self._segments is not None
        if not self._schedule.has_even_rows:
            return self._segments.entries_of(row)
        first_row = self._ranges[ROWS][0]
        start, stop = self._segments.entries_of(first_row)
        shift = (row - first_row) * (stop - start)
        return start + shift, stop + shift

    def _prefill(self, target: Target) -> None:
        fill, keep = identity(target.combiner, target.buffer.dtype), target.keep
        extents = [self._nest.extents[axis] for axis in keep]
        store = Target(self._buffers[target], STORE, tuple(range(len(keep))))
        nest = Nest(extents, lambda point: [fill], [store], [], self._nest.element_size)
        nest.merged = frozenset(position for position, axis in enumerate(keep) if axis in self._nest.merged)
        generate(nest, self._machine, {position: self._ranges[keep[position]] for position in nest.axes})

    def _steps_kept(self, target: Target, block: _Block) -> Iterator[tuple[int, ...]]:
        return itertools.product(*(range(len(block[axis])) if axis in block else (0,) for axis in target.keep))

    def _enter(self, depth: int, block: _Block, accumulators: _Accumulators) -> _Accumulators:
        starting = [t for t in self._nest.targets if self._depths[t] == depth and self._nest.folded_by(t)]
        accumulators = accumulators | {
            (target, steps): identity(target.combiner, target.buffer.dtype)
            for target in starting
            for steps in self._steps_kept(target, block)
        }
        if depth < len(self._schedule.order):
            accumulators = self._loop(depth, block, accumulators)
        else:
            accumulators = self._body(block, accumulators)
        for target in starting:
            for steps in self._steps_kept(target, block):
                self._flush(target, block, steps, accumulators.pop((target, steps)))
        return accumulators

    def _loop(self, depth: int, block: _Block, accumulators: _Accumulators) -> _Accumulators:
        nest, schedule = self._nest, self._schedule
        axis = schedule.order[depth]
        is_segment = self._segments is not None and axis == ENTRIES
        start, stop = self._range(axis, block)
        if is_segment:
            self._prefetcher.at_rows(start, len(block[ROWS]))
        in_lanes = axis == schedule.lane_axis and schedule.width > 1
        stride, unroll = schedule.width if in_lanes else 1, schedule.unroll[axis]

        def iterate(first: Scalar, count: int, masked: bool, current: _Accumulators) -> _Accumulators:
            steps = [_Step(first + n * stride + (self._lane if in_lanes else 0)) for n in range(count)]
            if masked:
                steps[-1] = self._partial_step(first + (count - 1) * stride, start, stop)
            return self._enter(depth + 1, block | {axis: steps}, current)

        def loop(first: Scalar, last: Scalar, count: int, masked: bool, current: _Accumulators) -> _Accumulators:
            length = (last - first).known
            if length is not None and length <= count * stride:
                return iterate(first, count, masked, current) if length > 0 else current

            def body(counter: Scalar, carried: list[Scalar]) -> list[Scalar]:
                return _flatten(iterate(counter, count, masked, _unflatten(carried, current)))

            sums = summation.rounding_parts((target.combiner, total) for (target, _), total in current.items())
            in_memory = [target for target in self._in_memory if axis in self._blocks.axes_in_memory(target)]
            settle = partial(self._with_settled, in_memory, block, summation.settle)
            steps = self._blocks.steps(axis, count) if first is start else None  # a remainder is short
            totals = summation.for_range(first, last, count * stride, body, _flatten(current), steps, sums, settle)
            return _unflatten(totals, current)

        length = (stop - start).known
        divides = stride == 1 or (length is not None and length % stride == 0)
        if schedule.has_even_rows:
            return loop(start, stop, unroll, False, accumulators)
        if unroll == 1 and (divides or is_segment or nest.cost > HEAVY_COST):
            return loop(start, stop, 1, not divides, accumulators)
        middle = start + (stop - start) // (unroll * stride) * (unroll * stride)
        accumulators = loop(start, middle, unroll, False, accumulators)
        count = 1 if length is None else max(-(-(length % (unroll * stride)) // stride), 1)
        return loop(middle, stop, count, not divides, accumulators)

    def _partial_step(self, first: Scalar, start: Scalar, stop: Scalar) -> _Step:
        """A vector that may pass the end of its range. Masked accesses are slow, so it avoids them where it can."""
        width, at = self._schedule.width, first + self._lane
        can_repeat = not any(self._schedule.lane_axis in target.keep for target in self._in_memory)
        if can_repeat and ((stop - start).known or 0) > width and first.known is not None:
            backed_up = stop - width + self._lane
            return _Step(backed_up, None, backed_up >= first)
        return _Step(at, None if self._schedule.reads_past_rows else at < stop, at < stop)

    def _body(self, block: _Block, accumulators: _Accumulators) -> _Accumulators:
        nest, lane_axis = self._nest, self._schedule.lane_axis
        accumulators = dict(accumulators)
        for numbers in itertools.product(*(range(len(steps)) for steps in block.values())):
            chosen = dict(zip(block, numbers))
            indices = [block[a][chosen[a]].at if a in block else index(0) for a in range(len(nest.extents))]
            if self._schedule.has_even_rows:
                start, stop = self._entries_of(self._ranges[ROWS][0])
                indices[ENTRIES] += chosen[ROWS] * (stop - start)
            _, mask, counts = _Step(index(0)) if lane_axis is None else block[lane_axis][chosen[lane_axis]]
            self._prefetcher.at_point(indices, self._schedule.width)
            for target, term in zip(nest.targets, nest.compute(Point(indices, lane_axis, mask))):
                steps = tuple(chosen.get(axis, 0) for axis in target.keep)
                if (target, steps) not in accumulators:
                    self._store(target, block, steps, lambda *_, t=term, d=target.buffer.dtype: multiplied(t, d))
                    continue
                total = accumulators[target, steps]
                updated = self._accumulate(target, total, term)
                if counts is not None and lane_axis not in target.keep:
                    updated = where(counts, updated, total)
                accumulators[target, steps] = updated
        return accumulators

    def _accumulate(self, target: Target, total: Element, term: Element | Product) -> Element:
        if self._schedule.lanes_are_parts:
            assert isinstance(term, Product) and isinstance(total, Complex)
            return self._accumulate_by_parts(total, term)
        # A lone accumulator would wait out the latency of each FMA; an addition's is shorter.
        has_several = self._schedule.width > 1 or self._schedule.has_even_rows
        if not (isinstance(term, Product) and target.combiner == "sum" and has_several):
            return combine(target.combiner, total, multiplied(term, total.dtype))
        is_checked = has_second_try(self._nest) and not self._schedule.is_second_try
        return multiply_add(*term, total) if is_checked else plus_product(total, term)

    def _accumulate_by_parts(self, total: Complex, term: Product) -> Complex:
        """One factor's parts lie in the lanes. `total` has their products with the other's real and imaginary part."""
        other, in_lanes = term if isinstance(term.right, Complex) else term[::-1]
        pair = select(self._lane == 0, *parts_of(in_lanes))
        sums = [fma(part, pair, sum_) for part, sum_ in zip(parts_of(other), total)]
        return Complex(*sums, *total[len(sums) :])

    def _flush(self, target: Target, block: _Block, steps: tuple[int, ...], total: Element) -> None:
        if self._schedule.lanes_are_parts:
            by_real, by_imag = parts_of(total)
            pair = by_real + _swap(select(self._lane == 0, by_imag, -by_imag), 1)
            total = Complex(pair, _swap(pair, 1))
        if self._schedule.lane_axis in self._nest.folded_by(target):
            distance = self._schedule.width
            while distance := distance // 2:
                parts = [_swap(part, distance) for part in parts_of(total)]
                total = combine(target.combiner, total, from_parts(parts, total.dtype))

        def updated(indices: Sequence[Scalar], mask: Scalar | None) -> Element:
            if target not in self._in_memory:
                return total
            return combine(target.combiner, self._buffers[target].reload(indices, mask), total)

        self._store(target, block, steps, updated)

    def _place(self, target: Target, block: _Block, steps: tuple[int, ...]) -> tuple[list[Scalar], Scalar | None]:
        kept = {axis: block[axis][n] if axis in block else _Step(index(0)) for axis, n in zip(target.keep, steps)}
        lane_axis = self._schedule.lane_axis
        return [step.at for step in kept.values()], kept[lane_axis].mask if lane_axis in kept else None

    def _store(self, target: Target, block: _Block, steps: tuple[int, ...], element: Callable[..., Element]) -> None:
        indices, mask = self._place(target, block, steps)
        self._buffers[target].store(
            indices, element(indices, mask), mask, self._bypass if target in self._streams else None
        )


def _clear(totals: Buffer, recent: Buffer, indices: Sequence[Scalar], mask: Scalar | None) -> None:
    totals.store(indices, summation.nothing(totals.dtype), mask)


def _swap(x: Scalar, distance: int) -> Scalar:
    return pure(loops.SwapOp, [x], [x.dtype], attributes=loops.SwapOp.of(params={"distance": distance}).attributes)[0]


def _flatten(accumulators: _Accumulators) -> list[Scalar]:
    return [part for element in accumulators.values() for part in parts_of(element)]


def _unflatten(parts: Sequence[Scalar], like: _Accumulators) -> _Accumulators:
    remaining = iter(parts)
    return {key: from_parts([next(remaining) for _ in parts_of(old)], old.dtype) for key, old in like.items()}
