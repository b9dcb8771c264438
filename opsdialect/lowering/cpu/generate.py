"""The loops of one scheduled nest.

A fold lives in registers across the innermost loops that it folds. If it folds an outer loop too, its memory is
first filled with the identity, and the registers are folded into it. Either way a long sum runs in blocks.
"""

import itertools
import math
import operator
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.ir.dtypes import BOOL
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, constant, index, larger, select, smaller
from opsdialect.lowering.cpu.blocks import Blocks
from opsdialect.lowering.cpu.iteration import Domain, Iteration, Step
from opsdialect.lowering.cpu.prefetch import Prefetcher
from opsdialect.lowering.cpu.product import PackedProduct
from opsdialect.lowering.cpu.results import Results
from opsdialect.lowering.cpu.schedule import choice_axes, choose, schedule_of
from opsdialect.lowering.cpu.totals import Folder, Totals, flatten, unflatten
from opsdialect.lowering.cpu.variants import Variant, as_scheduled, for_runs, second_try
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.math.basic import where
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import identity, multiplied
from opsdialect.lowering.schedule.nest import Interior, Nest, Point, Range, Segments, Target


def generate(
    nest: Nest,
    machine: Machine,
    ranges: Mapping[int, Range],
    destinations: Mapping[Target, Buffer] | None = None,
    segments: Segments | None = None,
) -> None:
    """Run `nest`, whole on the axes that `ranges` leaves out. If it has no schedule, it gets the machine's choice."""
    schedule = choose(nest, machine) if nest.schedule is None else schedule_of(nest)
    scheduled = as_scheduled(schedule)

    def write(variant: Variant, ranges: Mapping[int, Range]) -> None:
        _write_variant(nest, machine, variant, Domain(nest, variant, ranges, segments), destinations or {})

    def write_runs(runs: list[Range]) -> None:
        for variant, alike in itertools.groupby(zip(for_runs(nest, scheduled), runs), operator.itemgetter(0)):
            bounds = [rows for _, rows in alike]
            write(variant, {**ranges, ROWS: (bounds[0][0], bounds[-1][1])})

    if schedule.packed:
        PackedProduct(nest, machine, ranges, (destinations or {}).get(nest.targets[0], nest.targets[0].buffer)).run()
    elif segments and schedule.by_runs:
        segments.for_runs(write_runs)
    else:
        write(scheduled, ranges)
    if careful := second_try(nest, machine, scheduled):
        write(careful, ranges)


def _write_variant(
    nest: Nest, machine: Machine, variant: Variant, domain: Domain, destinations: Mapping[Target, Buffer]
) -> None:
    results = Results(nest, machine, variant, domain, destinations)
    prefetcher = Prefetcher(nest, machine, variant, domain.jump)
    for target in results.folds_in_memory:
        filling, ranges = results.filling(target)
        generate(filling, machine, ranges)
    with control.lanes(variant.width) as lane:
        tile = Iteration(variant.lane_axis, lane, {})
        writer = _LoopWriter(nest, machine, variant, domain, results, prefetcher, Folder(nest, variant, lane))
        results.begin_long_sums(tile)
        if variant.is_second_try:
            control.when(results.have_overflowed(lane), partial(writer.write, tile))
        else:
            writer.write(tile)
        results.finish_long_sums(tile)


class _Stretch(NamedTuple):
    """A part of an axis's range that gets a loop of its own."""

    start: Scalar
    stop: Scalar
    unroll: int
    is_masked: bool
    """Whether the last vector of an iteration may pass the end of the range."""
    is_remainder: bool = False
    backs_up: bool = False
    """Whether the last iteration starts early enough to end with the range."""


class _LoopWriter:
    """Goes down the loops in their order. Each method takes the totals that are in registers, and gives them anew."""

    def __init__(
        self,
        nest: Nest,
        machine: Machine,
        variant: Variant,
        domain: Domain,
        results: Results,
        prefetcher: Prefetcher,
        folder: Folder,
    ) -> None:
        self._nest, self._variant, self._domain = nest, variant, domain
        self._results, self._prefetcher, self._folder = results, prefetcher, folder
        self._blocks, self._is_heavy = Blocks(nest, variant), nest.cost > machine.loops.heavy_cost
        self._fold_depths = {target: self._blocks.depth_of(target) for target in nest.targets if nest.folded_by(target)}
        choices = choice_axes(nest, machine)
        tested, points = nest.tested_axes.difference(choices), [nest.known_span(axis) for axis in nest.axes]
        is_large = None in points or math.prod(n or 0 for n in points) >= machine.loops.fewest_points_for_interior
        pays = tested and is_large and not (nest.pattern or nest.is_contraction)
        self._interior = nest.interior(tested) if nest.interior and pays else None
        self._split_axis = [axis for axis in variant.order if axis not in choices][-1] if self._interior else None

    def write(self, tile: Iteration) -> None:
        self._inside(tile, {})

    def _inside(self, iteration: Iteration, totals: Totals) -> Totals:
        """All that an iteration does. The folds whose loops all lie inside it begin and end here."""
        depth, order = len(iteration.steps), self._variant.order
        beginning = {
            (target, choice): identity(target.combiner, target.buffer.dtype)
            for target, own_depth in self._fold_depths.items()
            if own_depth == depth
            for choice in iteration.choices(target)
        }
        totals = totals | beginning
        totals = self._along(order[depth], iteration, totals) if depth < len(order) else self._points(iteration, totals)
        for target, choice in beginning:
            total = self._folder.finished(target, totals.pop((target, choice)))
            self._results.add(target, iteration.place(target, choice), total)
        return totals

    def _along(self, axis: int, outer: Iteration, totals: Totals) -> Totals:
        """One loop over an axis, or where that pays, an unrolled and unmasked one and then one for the remainder."""
        whole = start, stop = self._domain.range_of(axis, outer)
        if self._interior and axis == self._split_axis:
            return self._along_with_borders(axis, whole, self._interior, outer, totals)
        is_along_a_row = self._domain.is_along_a_row(axis)
        if is_along_a_row:
            self._prefetcher.at_rows(start, self._domain.columns_in(outer))
        lanes, unroll, length = self._variant.lanes_along(axis), self._variant.unroll[axis], (stop - start).known
        is_ragged = lanes > 1 and (length is None or length % lanes != 0)
        loop = partial(self._loop, axis, whole, outer)
        if self._variant.has_even_rows or self._nest.grains.get(axis, 1) % (lanes * unroll) == 0:
            return loop(_Stretch(start, stop, unroll, is_masked=False), totals)
        if unroll == 1 and (not is_ragged or is_along_a_row or self._is_heavy):
            return loop(_Stretch(start, stop, 1, is_ragged), totals)
        stride = unroll * lanes
        if self._backs_up(axis, stride):
            return loop(_Stretch(start, stop, unroll, is_masked=False, backs_up=True), totals)
        middle = start + (stop - start) // stride * stride
        totals = loop(_Stretch(start, middle, unroll, is_masked=False), totals)
        steps_left = 1 if length is None else max(-(-(length % stride) // lanes), 1)
        return loop(_Stretch(middle, stop, steps_left, is_ragged, is_remainder=middle is not start), totals)

    def _backs_up(self, axis: int, stride: int) -> bool:
        """Whether the last block of an outer loop can overlap the one before, so that no remainder needs code."""
        nest, length = (
            self._nest,
            self._nest.shortest.get(axis) if axis in self._domain.cut_axes else self._nest.known_span(axis),
        )
        is_outer = axis not in (self._variant.order[-1], self._variant.lane_axis) and not nest.pattern
        can_repeat = all(axis in target.keep and not target.replaces_input for target in nest.targets)
        is_long = length is not None and length >= stride
        return is_outer and is_long and can_repeat and bool(nest.targets) and not self._results.folds_in_memory

    def _along_with_borders(
        self, axis: int, whole: Range, interior: Interior, outer: Iteration, totals: Totals
    ) -> Totals:
        """A loop without tests over the interior. One with tests runs before it and after it, and is written once."""
        (start, stop), (low, high) = whole, interior.ranges.get(axis, whole)
        lanes, unroll, is_inside = self._variant.lanes_along(axis), self._variant.unroll[axis], constant(True, BOOL)
        for other, (least, most) in interior.ranges.items():
            if other != axis:
                is_inside &= (outer.spans[other][0] >= least) & (outer.spans[other][1] <= most)
        first = smaller(start + ceil_divide(larger(low - start, 0), lanes) * lanes, stop)
        last = first + select(is_inside, larger(smaller(high, stop) - first, 0) // (lanes * unroll) * lanes * unroll, 0)

        def side(number: Scalar, carried: list[Scalar]) -> list[Scalar]:
            is_before = number == 0
            border = _Stretch(select(is_before, start, last), select(is_before, first, stop), 1, is_masked=lanes > 1)
            middle = _Stretch(first, select(is_before, last, first), unroll, is_masked=False)
            following = self._loop(axis, whole, outer, border, unflatten(carried, totals))
            return flatten(self._loop(axis, whole, replace(outer, outcomes=interior.outcomes), middle, following))

        return unflatten(control.for_range(index(0), index(2), 1, side, flatten(totals)), totals)

    def _loop(self, axis: int, whole: Range, outer: Iteration, stretch: _Stretch, totals: Totals) -> Totals:
        lanes = self._variant.lanes_along(axis)
        stride, length = stretch.unroll * lanes, (stretch.stop - stretch.start).known

        def iterate(first: Scalar, totals: Totals) -> Totals:
            first = smaller(first, stretch.stop - stride) if stretch.backs_up else first
            steps = [Step(first + n * lanes + (outer.lane if lanes > 1 else 0)) for n in range(stretch.unroll)]
            if stretch.is_masked:
                steps[-1] = self._last_vector(first + (stretch.unroll - 1) * lanes, outer.lane, whole)
            span = (first, first + stride) if self._interior or self._variant.has_even_rows else None
            return self._inside(outer.inside(axis, steps, span), totals)

        if length is not None and length <= stride:
            return iterate(stretch.start, totals) if length > 0 else totals
        carried = summation.for_range(
            stretch.start,
            stretch.stop,
            stride,
            lambda first, carried: flatten(iterate(first, unflatten(carried, totals))),
            flatten(totals),
            steps=None if stretch.is_remainder else self._blocks.steps(axis, stretch.unroll),
            sums=summation.rounding_parts((target.combiner, total) for (target, _), total in totals.items()),
            between=partial(self._results.settle_long_sums, axis, outer),
        )
        return unflatten(carried, totals)

    def _last_vector(self, first: Scalar, lane: Scalar, whole: Range) -> Step:
        """It may pass the end of its range. Masked accesses are slow, so if it can, it backs up instead."""
        (start, stop), width, at = whole, self._variant.width, first + lane
        can_repeat = not any(self._variant.lane_axis in target.keep for target in self._results.folds_in_memory)
        can_repeat &= not self._interior and not any(target.replaces_input for target in self._nest.targets)
        if can_repeat and ((stop - start).known or 0) > width and first.known is not None:
            backed_up = stop - width + lane
            return Step(backed_up, mask=None, counts=backed_up >= first)
        return Step(at, mask=None if self._variant.reads_past_rows else at < stop, counts=at < stop)

    def _points(self, iteration: Iteration, totals: Totals) -> Totals:
        """The nest's arithmetic, once for each combination of the unrolled steps."""
        nest, lane_axis, totals = self._nest, self._variant.lane_axis, dict(totals)
        for numbers in iteration.points():
            indices = [iteration.step(axis, numbers.get(axis, 0)).at for axis in range(len(nest.extents))]
            if self._variant.has_even_rows:
                further = iteration.lane if lane_axis == ROWS else index(numbers[ROWS])
                indices[ENTRIES] += further * self._domain.even_row_length()
            _, mask, counts = iteration.step(lane_axis, 0 if lane_axis is None else numbers[lane_axis])
            self._prefetcher.at_point(indices)
            column = self._domain.column_at(indices, mask if lane_axis == ENTRIES else None, iteration)
            point = Point(indices, lane_axis, mask, iteration.outcomes, column, iteration.lane)
            for target, term in zip(nest.targets, nest.compute(point)):
                choice = tuple(numbers.get(axis, 0) for axis in target.keep)
                if target not in self._fold_depths:
                    self._results.store(target, iteration.place(target, choice), multiplied(term, target.buffer.dtype))
                    continue
                before = totals[target, choice]
                after = self._folder.plus(target, before, term)
                if counts is not None and lane_axis not in target.keep:
                    after = where(counts, after, before)
                totals[target, choice] = after
        return totals
