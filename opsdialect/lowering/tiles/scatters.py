"""A scatter as written. Each task folds its terms into an array of its own, and those are folded in order.

Settling that whole array between two blocks of terms would cost too much. Instead one term of each block is picked,
and its element is taken out and set aside. An element with many terms is picked about once for each block's worth of
them. What was set aside is then scattered in the same way, until nothing is left.
"""

from collections.abc import Callable
from typing import NamedTuple

from opsdialect.dialects.kernel import STORE
from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder.control import for_range, repeat_while, when
from opsdialect.lowering.builder.elements import Element, part_dtypes
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, larger, select, smaller
from opsdialect.lowering.cpu.generate import generate
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.schedule.folds import combine, identity
from opsdialect.lowering.schedule.nest import Nest, Range, Scatter, Target
from opsdialect.lowering.schedule.summation import longest_run
from opsdialect.lowering.tiles.base import Partials

WORK_PER_TERM = 2
_GOLDEN_RATIO, _FRACTION_BITS = 0x9E3779B9, 32  # its multiples fall in step with no period of the indices

_Terms = Callable[[Scalar], tuple[Scalar, Element]]
"""Gives a term's place and value."""


class _Aside(NamedTuple):
    """A row for each task, and how much of it is taken."""

    places: Buffer
    values: Buffer
    counts: Buffer


def task_count(scatter: Scatter, machine: Machine) -> Scalar:
    if machine.is_gpu:
        raise ValueError(f"these kernels were fused for a CPU; use prim-fuse{{arch={machine.name}}}")
    tuning, (count,), (size,) = machine.routines, scatter.places.shape, scatter.result.shape
    least = larger(size * tuning.scatter_terms_per_element, tuning.fewest_scatter_terms)
    return select(count < least, 1, smaller(larger(count // least // 2 * 2, 2), tuning.most_scatter_tasks))


class PrivateArrays:
    """The host makes them. A task calls `clear`, then `add` for each of its stretches of terms, and then `finish`."""

    def __init__(self, scatter: Scatter, machine: Machine, tasks: Scalar, stretches: Scalar, longest: Scalar) -> None:
        self._scatter, self._machine, dtype = scatter, machine, scatter.result.dtype
        self._rows = Buffer(dtype, (tasks, *scatter.result.shape)).allocate()
        self._block, self._aside = longest_run(scatter.combiner, dtype) or 0, None
        if self._block:
            shape = tasks, stretches * ceil_divide(longest, self._block)
            self._aside = _Aside(
                *(Buffer(*like).allocate() for like in ((INT64, shape), (dtype, shape), (INT64, (tasks,))))
            )

    def partials(self) -> Partials:
        """For the host, at the end."""
        for buffer in self._aside or ():
            buffer.free()
        return Partials(self._rows, self._scatter.result, self._scatter.combiner)

    def clear(self, task: Scalar) -> None:
        own, fill = self._own(task), identity(self._scatter.combiner, self._rows.dtype)
        nest = Nest(own.shape, lambda _: [fill], [Target(own, STORE, (0,))], [], part_dtypes(own.dtype)[0].itemsize)
        generate(nest, self._machine, {})
        if self._aside:
            self._aside.counts.store([task], index(0))

    def add(self, task: Scalar, stretch: Range) -> None:
        def given(term: Scalar) -> tuple[Scalar, Element]:
            places = self._scatter.places
            places.prefetch(places.offset([term + self._machine.memory.bytes_ahead // 2 // places.dtype.itemsize]))
            return places.load_index(term), self._scatter.terms.reload([term])

        if self._aside is None:
            self._fold(task, given, *stretch)
            return
        counts = self._aside.counts
        taken = _index_in(counts, task)
        counts.store([task], taken + self._in_blocks(task, given, stretch, taken, spared=0))

    def finish(self, task: Scalar) -> None:
        if (aside := self._aside) is None:
            return

        def from_aside(term: Scalar) -> tuple[Scalar, Element]:
            return _index_in(aside.places, task, term), aside.values.reload([task, term])

        def scatter_again(left: Scalar) -> list[Scalar]:
            return [self._in_blocks(task, from_aside, (index(0), left), index(0), spared=1)]

        repeat_while(lambda left: left > 0, scatter_again, [_index_in(aside.counts, task)])

    def _own(self, task: Scalar) -> Buffer:
        return self._rows.viewed_as(self._rows.shape[1:], task * self._rows.shape[1])

    def _fold(self, task: Scalar, terms: _Terms, start: Scalar, stop: Scalar) -> None:
        own = self._own(task)

        def fold(term: Scalar, _: object) -> None:
            place, value = terms(term)
            own.store([place], combine(self._scatter.combiner, own.reload([place]), value))

        for_range(start, stop, 1, fold)

    def _in_blocks(self, task: Scalar, terms: _Terms, stretch: Range, taken: Scalar, spared: int) -> Scalar:
        """Gives how many elements it has set aside after the `taken`: one for each block but the last `spared`."""
        (start, stop), own, aside = stretch, self._own(task), self._aside
        blocks = ceil_divide(stop - start, self._block)

        def add_block(number: Scalar, _: object) -> None:
            first, slot = start + number * self._block, taken + number
            end = smaller(first + self._block, stop)

            def set_aside() -> None:
                assert aside is not None
                fraction = (slot * _GOLDEN_RATIO) & ((1 << _FRACTION_BITS) - 1)
                place, _ = terms(first + ((fraction * (end - first)) >> _FRACTION_BITS))
                aside.places.store([task, slot], place)
                aside.values.store([task, slot], own.reload([place]))
                own.store([place], identity(self._scatter.combiner, own.dtype))

            self._fold(task, terms, first, end)
            when(number < blocks - spared, set_aside)

        for_range(index(0), blocks, 1, add_block)
        return blocks - spared


def _index_in(buffer: Buffer, *place: Scalar) -> Scalar:
    found = buffer.reload(place)
    assert isinstance(found, Scalar)
    return found
