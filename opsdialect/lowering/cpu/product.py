"""One tile of a large dense product, in blocks for the caches.

The terms go in slabs, so that the tile's rows of one factor stay in the second level. Of the other factor, the part
under a slab and a strip of columns is first copied into a panel, which every block of rows then runs through in order.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import cast

from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.elements import Element, from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, index, larger, select, smaller
from opsdialect.lowering.cpu.schedule import schedule_of
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.math.basic import multiply_add
from opsdialect.lowering.schedule.folds import combine, identity
from opsdialect.lowering.schedule.nest import Nest, Point, Product, Range

_TERMS_AHEAD = 8


class PackedProduct:
    def __init__(self, nest: Nest, machine: Machine, ranges: Mapping[int, Range], destination: Buffer) -> None:
        schedule, (target,) = schedule_of(nest), nest.targets
        *self._batch, self._column, self._row, self._term = schedule.order
        self._vectors, self._rows = schedule.unroll[-3:-1]
        self._nest, self._keep, self._width = nest, target.keep, schedule.width
        self._ranges = {axis: (index(0), nest.span(axis)) for axis in nest.axes} | dict(ranges)
        self._result = destination.viewed_as(nest.extents[axis] for axis in target.keep)
        self._strip, self._slab = self._vectors * self._width, machine.products.slab
        self._line = machine.caches.line
        assert nest.factors is not None
        self._packed = 0 if self._column in nest.factors[0] else 1
        """Which of the two factors follows the columns."""
        part, *others = part_dtypes(destination.dtype)
        self._panel, self._block = (
            Buffer(part, tuple(map(index, (rows, 1 + len(others), self._strip)))).on_stack()
            for rows in (self._slab, self._rows)
        )
        """Both have the real parts of a row before its imaginary ones."""

    def run(self) -> None:
        self._over_batch(self._batch, {})

    def _over_batch(self, axes: Sequence[int], at: dict[int, Scalar]) -> None:
        if axes:
            control.for_range(*self._ranges[axes[0]], 1, lambda n, _: self._over_batch(axes[1:], {**at, axes[0]: n}))
            return
        start, stop = self._ranges[self._term]

        def slab(first: Scalar, _: object) -> None:
            terms = first, smaller(first + self._slab, stop)
            control.for_range(*self._ranges[self._column], self._strip, lambda n, _: self._in_strip(at, terms, n))

        def slabs() -> None:
            control.for_range(start, larger(stop, start + 1), self._slab, slab)  # a sum of no terms is stored too

        control.when(self._ranges[self._row][1] > self._ranges[self._row][0], slabs)

    def _factors(self, at: Mapping[int, Scalar], mask: Scalar | None = None) -> Product:
        """The one that is not used is dead code."""
        return cast(Product, self._nest.compute(Point(self._indices(at), self._column, mask))[0])

    def _prefetch(self, at: Mapping[int, Scalar], axis: int) -> None:
        """The factor that follows an axis."""
        self._nest.compute(Point(self._indices(at), axis, looks_ahead="later" if axis == self._column else "soon"))

    def _indices(self, at: Mapping[int, Scalar]) -> list[Scalar]:
        return [at.get(axis, index(0)) for axis in range(len(self._nest.extents))]

    def _in_strip(self, at: dict[int, Scalar], terms: Range, column: Scalar) -> None:
        like: list[Element] = []
        with control.lanes(self._width) as lane:

            def pack(term: Scalar, _: object) -> None:
                for offset in range(0, self._strip, self._width):
                    own = column + offset + lane
                    mask = None if self._fills_strips else own < self._ranges[self._column][1]
                    like[:] = [self._factors({**at, self._term: term, self._column: own}, mask)[self._packed]]
                    _put(self._panel, term - terms[0], lane + offset, like[0])

            control.for_range(*terms, 1, pack)
        rows = self._ranges[self._row]
        control.for_range(*rows, self._rows, lambda row, _: self._in_block(at, terms, column, row, like[0]))

    @property
    def _fills_strips(self) -> bool:
        return (self._nest.known_span(self._column) or 1) % self._strip == 0

    def _in_block(self, at: dict[int, Scalar], terms: Range, column: Scalar, row: Scalar, packed: Element) -> None:
        """A block that would pass the last row starts earlier, or if there may be too few, repeats that row."""
        dtype, count = self._result.dtype, self._nest.span(self._row)
        backs_up = (count.known or 0) >= self._rows
        first = smaller(row, count - self._rows) if backs_up else row
        rows = [first + n if backs_up else smaller(first + n, count - 1) for n in range(self._rows)]
        offsets, parts = range(0, self._strip, self._width), len(part_dtypes(dtype))
        coming = self._coming(terms, column, (row - self._ranges[self._row][0]) // self._rows)

        with control.lanes(self._width) as lane:

            def step(term: Scalar, totals: list[Scalar]) -> list[Scalar]:
                here, following = {**at, self._term: term}, list[Scalar]()
                self._prefetch({**at, **coming(term)}, self._column)
                if any(read.contiguous == self._row for read in self._nest.reads):  # each term is in another line
                    later = smaller(term + _TERMS_AHEAD, self._nest.span(self._term) - 1)
                    self._prefetch({**at, self._term: later, self._row: rows[-1]}, self._row)
                vectors = [_get(self._panel, term - terms[0], lane + offset, packed) for offset in offsets]
                for own in rows:
                    factor = self._factors({**here, self._row: own})[1 - self._packed]
                    for vector in vectors:
                        total = from_parts(totals[len(following) : len(following) + parts], dtype)
                        following += parts_of(multiply_add(factor, vector, total))
                return following

            self._prefetch_results(at, rows, column)
            zero = identity("sum", dtype)
            totals = iter(control.for_range(*terms, 1, step, parts_of(zero) * len(rows) * len(offsets)))
            for number in range(len(rows)):
                for offset in offsets:
                    _put(
                        self._block,
                        index(number),
                        lane + offset,
                        from_parts([next(totals) for _ in range(parts)], dtype),
                    )
        self._add_block(at, terms[0] > self._ranges[self._term][0], column, row, first)

    def _prefetch_results(self, at: Mapping[int, Scalar], rows: Sequence[Scalar], column: Scalar) -> None:
        """The other blocks of the tile have pushed them out since the slab before."""
        in_line = self._line // self._result.dtype.itemsize
        for row, offset in itertools.product(rows, [*range(0, self._strip, in_line), self._strip - 1]):
            here = {**at, self._row: row, self._column: column + offset}
            self._result.prefetch(self._result.offset([here.get(axis, index(0)) for axis in self._keep]), later=True)

    def _coming(self, terms: Range, column: Scalar, block: Scalar) -> Callable[[Scalar], dict[int, Scalar]]:
        """For each term, the place in the next panel that a block asks for. The first few take a line each."""
        (first, end), is_due = self._ranges[self._column], (block <= self._vectors).to(INT64)
        is_last = column + self._strip >= end
        ahead = select(is_last, first, column + self._strip) + smaller(block * self._width, self._strip - 1)
        start = terms[0] + select(is_last, smaller(self._nest.span(self._term) - terms[1], self._slab), 0)
        return lambda term: {self._column: smaller(ahead, end - 1), self._term: start + (term - terms[0]) * is_due}

    def _add_block(self, at: dict[int, Scalar], adds: Scalar, column: Scalar, row: Scalar, first: Scalar) -> None:
        dtype, stop = self._result.dtype, smaller(column + self._strip, self._ranges[self._column][1])
        with control.lanes(self._width) as lane:

            def add(own_row: Scalar, own_column: Scalar) -> None:
                here = {**at, self._row: own_row, self._column: own_column + lane}
                place, mask = [here.get(axis, index(0)) for axis in self._keep], here[self._column] < stop
                mask_if_needed = None if self._fills_strips else mask
                total = _get(self._block, own_row - first, own_column - column + lane, identity("sum", dtype))

                def added() -> list[Scalar]:
                    return parts_of(combine("sum", self._result.reload(place, mask_if_needed), total))

                self._result.store(place, from_parts(control.when(adds, added, parts_of(total)), dtype), mask_if_needed)

            def in_row(own: Scalar, _: object) -> None:
                control.for_range(column, stop, self._width, lambda n, _: add(own, n))

            control.for_range(row, smaller(row + self._rows, self._ranges[self._row][1]), 1, in_row)


def _put(buffer: Buffer, row: Scalar, column: Scalar, element: Element) -> None:
    for number, part in enumerate(parts_of(element)):
        buffer.store([row, index(number), column], part)


def _get(buffer: Buffer, row: Scalar, column: Scalar, like: Element) -> Element:
    parts = [cast(Scalar, buffer.reload([row, index(number), column])) for number in range(len(parts_of(like)))]
    return from_parts(parts, like.dtype)
