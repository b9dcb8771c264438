"""Where a nest's loops stand: the range of each axis in a tile, and the steps of the current iteration."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xdsl.ir import SSAValue

from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, index, smaller
from opsdialect.lowering.cpu.variants import Variant
from opsdialect.lowering.schedule.nest import Nest, Range, Segments, Target


class Step(NamedTuple):
    """An index along one axis. On the lane axis it differs from lane to lane."""

    at: Scalar
    mask: Scalar | None = None
    """False in the lanes that must not touch memory."""
    counts: Scalar | None = None
    """False in the lanes that a fold across them must leave out."""


class Place(NamedTuple):
    """An element of a target, or one for each lane."""

    indices: list[Scalar]
    mask: Scalar | None


Choice = tuple[int, ...]
"""For each axis that a target keeps, one of its unrolled steps."""


@dataclass(frozen=True)
class Iteration:
    """One pass through the loops that have been entered. An unrolled loop takes several steps in it."""

    lane_axis: int | None
    lane: Scalar
    steps: Mapping[int, list[Step]]
    spans: Mapping[int, Range] = field(default_factory=dict)
    """What those steps cover, with all their lanes."""
    outcomes: Mapping[SSAValue, bool] = field(default_factory=dict)
    """Those of the nest's interior, if it lies there."""

    def inside(self, axis: int, steps: list[Step], span: Range | None = None) -> "Iteration":
        return replace(self, steps={**self.steps, axis: steps}, spans={**self.spans, **({axis: span} if span else {})})

    def step(self, axis: int | None, number: int) -> Step:
        """An axis without a loop stays at 0."""
        return self.steps[axis][number] if axis is not None and axis in self.steps else Step(index(0))

    def points(self) -> Iterator[dict[int, int]]:
        """Every combination of steps, as the step's number by axis."""
        for numbers in itertools.product(*(range(len(steps)) for steps in self.steps.values())):
            yield dict(zip(self.steps, numbers))

    def choices(self, target: Target) -> Iterator[Choice]:
        """One for each of the target's elements that this iteration touches."""
        return itertools.product(
            *(range(len(self.steps[axis])) if axis in self.steps else (0,) for axis in target.keep)
        )

    def place(self, target: Target, choice: Choice) -> Place:
        kept = {axis: self.step(axis, number) for axis, number in zip(target.keep, choice)}
        return Place([step.at for step in kept.values()], kept[self.lane_axis].mask if self.lane_axis in kept else None)


class Domain:
    """The part of a nest that one tile has. Axes that `ranges` leaves out are whole."""

    def __init__(self, nest: Nest, variant: Variant, ranges: Mapping[int, Range], segments: Segments | None) -> None:
        self._nest, self._variant, self._segments = nest, variant, segments
        self.ranges = {axis: (index(0), nest.span(axis)) for axis in nest.axes} | dict(ranges)
        self.cut_axes, self.jump = ranges.keys(), segments.jump if segments else None

    def is_along_a_row(self, axis: int) -> bool:
        return self._segments is not None and axis == ENTRIES

    def range_of(self, axis: int, iteration: Iteration) -> Range:
        """Of even rows that share a loop over their entries, the first row's."""
        if self._segments is None or axis != ENTRIES or ROWS not in iteration.steps:
            return self.ranges[axis]
        if self._variant.has_even_rows:
            return self._entries_of_even_row(iteration.spans[ROWS][0])
        return self._segments.entries_of(iteration.step(ROWS, 0).at)

    def even_row_length(self) -> Scalar:
        start, stop = self._entries_of_even_row(self.ranges[ROWS][0])
        return stop - start

    def _entries_of_even_row(self, row: Scalar) -> Range:
        """It needs the pointers of the first row alone."""
        assert self._segments is not None
        first_row = self.ranges[ROWS][0]
        start, stop = self._segments.entries_of(smaller(first_row, self._nest.extents[ROWS] - 1))  # a run may be empty
        shift = (row - first_row) * (stop - start)
        return start + shift, stop + shift

    def columns_in(self, iteration: Iteration) -> Buffer | None:
        """Where the iteration's first row streams its columns from, if that is not the pattern."""
        columns_of = self._columns_of
        return columns_of(iteration.step(ROWS, 0).at) if columns_of and not self._variant.is_band else None

    def column_at(self, indices: Sequence[Scalar], mask: Scalar | None, iteration: Iteration) -> Scalar | None:
        """In a band it follows from the first row's, which stays in the cache."""
        if (columns_of := self._columns_of) is None:
            return None
        row, entry, further = indices[ROWS], indices[ENTRIES], index(0)
        if self._variant.is_band:
            row, in_step = self.ranges[ROWS][0], iteration.spans[ROWS][0]
            entry = iteration.step(ENTRIES, 0).at - (in_step - row) * self.even_row_length()
            further = indices[ROWS] - row
        column = columns_of(row).load([entry], mask)
        assert isinstance(column, Scalar)
        return column.to(INT64) + further

    @property
    def _columns_of(self) -> Callable[[Scalar], Buffer] | None:
        return self._segments.columns_of if self._segments and self._nest.is_bound_by_columns else None

    def for_places(self, target: Target, iteration: Iteration, visit: Callable[[Place], None]) -> None:
        """Visit the target's elements within an iteration, with plain loops over the axes that it has not entered."""
        axis = next((axis for axis in target.keep if axis in self._nest.axes and axis not in iteration.steps), None)
        if axis is None:
            for choice in iteration.choices(target):
                visit(iteration.place(target, choice))
            return
        (start, stop), lanes = self.range_of(axis, iteration), self._variant.lanes_along(axis)

        def enter(first: Scalar, _: object) -> None:
            step = Step(first + iteration.lane, first + iteration.lane < stop) if lanes > 1 else Step(first)
            self.for_places(target, iteration.inside(axis, [step]), visit)

        control.for_range(start, stop, lanes, enter)
