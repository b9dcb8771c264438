"""Which loops of a scheduled nest run in blocks, so that its sums can be settled, and how long those are."""

import functools
from collections.abc import Sequence

from opsdialect.dialects.schedules import ENTRIES
from opsdialect.ir.dtypes import BOOL
from opsdialect.lowering.builder.memory import size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, constant, smaller
from opsdialect.lowering.cpu.variants import Variant
from opsdialect.lowering.schedule.nest import Nest, Target
from opsdialect.lowering.schedule.summation import longest_busy_run, longest_run, may_exceed, steps_in_block


class Blocks:
    def __init__(self, nest: Nest, variant: Variant) -> None:
        self._nest, self._variant = nest, variant

    def depth_of(self, target: Target) -> int:
        """How many loops lie outside those across which the target stays in registers."""
        folded = self._nest.folded_by(target)
        return max((depth + 1 for depth, axis in enumerate(self._variant.order) if axis not in folded), default=0)

    def axes_in_memory(self, target: Target) -> list[int]:
        """The loops that fold into the target's memory, and not into registers."""
        return [axis for axis in self._variant.order[: self.depth_of(target)] if axis in self._nest.folded_by(target)]

    def is_long_in_memory(self, target: Target) -> Scalar:
        axes, run = self.axes_in_memory(target), self._longest_run(target)
        return constant(False, BOOL) if run is None or self._are_bounded(axes) else self._terms(axes) > run

    def settles(self, target: Target, axis: int) -> bool:
        """Whether the loop over `axis` can add too many terms to one of the target's elements."""
        axes, run = self._axes_from(target, axis), self._longest_run(target)
        return run is not None and not self._are_bounded(axes) and may_exceed(self._terms(axes), run)

    def steps(self, axis: int, unroll: int) -> Scalar | None:
        """The iterations in a block of the loop over `axis`, or None if it needs no blocks."""
        steps = []
        for target in self._nest.targets:
            if (run := self._longest_run(target)) and self.settles(target, axis):
                steps.append(steps_in_block(run, self._terms(self._axes_from(target, axis)[1:]) * unroll))
        return functools.reduce(smaller, steps) if steps else None

    def _axes_from(self, target: Target, axis: int) -> Sequence[int]:
        """The loops, from that over `axis` inwards, whose steps add to the same register or the same memory."""
        for axes in (self.axes_in_memory(target), self._variant.order[self.depth_of(target) :]):
            if axis in axes:
                return axes[axes.index(axis) :]
        return ()

    def _are_bounded(self, axes: Sequence[int]) -> bool:
        """A tile has few enough entries, and the loops over a pattern's short rows have no time to spare."""
        dense = [axis for axis in axes if not self._nest.pattern or axis > ENTRIES]
        return not may_exceed(self._terms(dense), 1)

    def _terms(self, axes: Sequence[int]) -> Scalar:
        lanes = {self._variant.lane_axis: self._variant.width}
        return size_of(ceil_divide(self._nest.length_in_tile(axis), lanes.get(axis, 1)) for axis in axes)

    def _longest_run(self, target: Target) -> int | None:
        lane_axis, unroll = self._variant.lane_axis, self._variant.unroll
        reuses_operands = sum(axis == lane_axis or unroll.get(axis, 1) > 1 for axis in target.keep) > 1
        limit = longest_busy_run if self._nest.is_contraction and reuses_operands else longest_run
        return limit(target.combiner, target.buffer.dtype)
