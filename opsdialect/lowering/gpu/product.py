"""A dense product on a GPU. A block computes a square of the result from slabs of both factors in shared memory."""

import itertools
import math
from collections.abc import Mapping, Sequence

from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.elements import Element, literal
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, index, smaller
from opsdialect.lowering.gpu.generate import barrier, flatten, thread_number, unflatten
from opsdialect.lowering.gpu.schedule import ProductAxes
from opsdialect.lowering.machine import BLOCK
from opsdialect.lowering.math.basic import multiply_add, where
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import identity
from opsdialect.lowering.schedule.nest import Nest, Point, Product, Range

_THREADS_ALONG = math.isqrt(BLOCK)


class Square:
    """One tile, which `ranges` bound on every axis. Its sums go to `destination`."""

    def __init__(
        self, nest: Nest, side: int, depth: int, axes: ProductAxes, ranges: Mapping[int, Range], destination: Buffer
    ) -> None:
        self._nest, self._axes, self._destination, self._thread = nest, axes, destination, thread_number()
        self._side, self._depth = side, depth
        self._each = self._side // _THREADS_ALONG
        """A thread keeps this many rows times this many columns in registers."""
        self._corner = {axis: start for axis, (start, _) in ranges.items()}
        self._terms = ranges[axes.folded]
        starts = (self._thread // _THREADS_ALONG, self._thread % _THREADS_ALONG)
        self._places = [[start + n * _THREADS_ALONG for n in range(self._each)] for start in starts]

    def run(self) -> None:
        nest, (target,) = self._nest, self._nest.targets
        empty = [identity("sum", target.buffer.dtype)] * self._each**2

        def add_slabs(start: Scalar, carried: list[Scalar]) -> list[Scalar]:
            slabs = [self._slab(side, start) for side in range(2)]
            barrier()

            def add_products(step: Scalar, carried: list[Scalar]) -> list[Scalar]:
                factors = [[slab.reload([step, n]) for n in places] for slab, places in zip(slabs, self._places)]
                pairs = zip(itertools.product(*factors), unflatten(carried, empty))
                return flatten([multiply_add(left, right, total) for (left, right), total in pairs])

            totals = control.for_range(index(0), index(self._depth), 1, add_products, carried)
            barrier()
            return totals

        run = summation.longest_busy_run("sum", target.buffer.dtype) or summation.LONGEST_BUSY_RUN
        steps = index(run // self._depth) if summation.may_exceed(nest.length_in_tile(self._axes.folded), run) else None
        totals = summation.for_range(*self._terms, self._depth, add_slabs, flatten(empty), steps)
        result = self._destination.viewed_as(nest.extents[axis] for axis in target.keep)
        for places, total in zip(itertools.product(*self._places), unflatten(totals, empty)):
            own = {axis: self._corner[axis] + place for axis, place in zip(self._axes.sides, places)}
            row_inside, column_inside = (position < nest.span(axis) for axis, position in own.items())
            indices = self._indices(own)
            result.store([indices[axis] for axis in target.keep], total, row_inside & column_inside)

    def _indices(self, own: Mapping[int, Scalar]) -> Sequence[Scalar]:
        return [own.get(axis, self._corner.get(axis, index(0))) for axis in range(len(self._nest.extents))]

    def _slab(self, side: int, start: Scalar) -> Buffer:
        """Compute a slab of one factor into shared memory, with zeros past the tile's last term."""
        nest, axis, folded = self._nest, self._axes.sides[side], self._axes.folded
        along_depth = any(axis in read.axes and read.contiguous == folded for read in nest.reads)
        elements: list[tuple[list[Scalar], Element]] = []
        for first in range(0, self._side * self._depth, BLOCK):
            n = self._thread + first
            step, place = (n % self._depth, n // self._depth) if along_depth else (n // self._side, n % self._side)
            wanted = {axis: self._corner[axis] + place, folded: start + step}
            (term,) = nest.compute(Point(self._indices({a: smaller(x, nest.span(a) - 1) for a, x in wanted.items()})))
            assert isinstance(term, Product)
            factor = term[side]
            elements.append(([step, place], where(wanted[folded] < self._terms[1], factor, literal(0, factor.dtype))))
        pitch = self._side + 1  # so that a slab's columns lie in different banks
        slab = Buffer(factor.dtype, (index(self._depth), index(pitch))).on_stack()
        for indices, element in elements:
            slab.store(indices, element)
        return slab
