"""A GPU's sort: a stable merge sort.

A block first sorts a tile in shared memory, which is some short rows or a part of a long one. Each further launch
doubles the sorted runs of the long rows. At both levels the output is what is shared out: a block, and then each of its
threads, finds by bisection where its part begins in the two runs. So the last merge is as parallel as the first.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from opsdialect.dialects import loops
from opsdialect.dialects.loops import scalar_type
from opsdialect.ir.dtypes import INT32, INT64, DType
from opsdialect.lowering.builder.control import for_range, repeat_while
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, constant, effect, index, larger, select, smaller
from opsdialect.lowering.gpu.generate import barrier, thread_number
from opsdialect.lowering.machine import BLOCK
from opsdialect.lowering.routines.network_sort import bits_for
from opsdialect.lowering.routines.shared_memory import Shared
from opsdialect.lowering.routines.sort_keys import read

_SLOT = np.dtype(np.int16)


def _precedes(x: Scalar, y: Scalar) -> Scalar:
    return (x < y) | ((x == x) & (y != y)) if x.dtype.kind == "f" else x < y


def _greatest(dtype: DType) -> Scalar:
    return constant(np.nan if dtype.kind == "f" else np.iinfo(dtype).max, dtype)


class _Pair(NamedTuple):
    """Two sorted runs, side by side."""

    left: Scalar
    right: Scalar
    end: Scalar

    def partner(self, i: Scalar, position: Scalar) -> Scalar:
        """Where the right run stands when the merge has reached `position`, if the left one stands at `i`."""
        return self.right + (position - i)

    def split(self, position: Scalar, value_at: Callable[[Scalar], Scalar]) -> Scalar:
        """Where the left run stands then."""

        def halve(low: Scalar, high: Scalar) -> list[Scalar]:
            middle = (low + high) >> 1
            stays = _precedes(value_at(self.partner(middle, position) - 1), value_at(middle))
            return [select(stays, low, middle + 1), select(stays, middle, high)]

        bounds = [larger(position - (self.end - self.right), self.left), smaller(position, self.right)]
        return repeat_while(lambda low, high: low < high, halve, bounds)[0]


def _merge(
    pair: _Pair,
    start: Scalar,
    stop: Scalar,
    values: Shared,
    slot_at: Callable[[Scalar], Scalar],
    emit: Callable[[Scalar, Scalar], None],
) -> None:
    """Call `emit(position, slot)` for a part of the merge of two runs. Their items are slots of `values`."""

    def head(position: Scalar) -> list[Scalar]:
        slot = slot_at(smaller(position, pair.end - 1))
        return [position, slot, values.read(slot)]

    def step(position: Scalar, heads: list[Scalar]) -> list[Scalar]:
        (i, _, x), (j, _, y) = left, right = heads[:3], heads[3:]
        from_left = (i < pair.right) & ((j >= pair.end) | ~_precedes(y, x))
        emit(position, select(from_left, left[1], right[1]))
        following = head(select(from_left, i, j) + 1)
        return [select(from_left, *both) for both in zip([*following, *right], [*left, *following])]

    i = pair.split(start, lambda position: head(position)[-1])
    for_range(start, stop, 1, step, [*head(i), *head(pair.partner(i, start))])


class _MergeSort:
    def __init__(self, launcher: Launcher, source: Buffer, result: Buffer, gives_places: bool) -> None:
        self._launcher, self._source, self._result, self._gives_places = launcher, source, result, gives_places
        self._rows, self._length = source.shape
        self._run = launcher.machine.routines.longest_gpu_run
        self._tile = BLOCK * self._run
        self._tile_bits, bits = self._tile.bit_length() - 1, bits_for(self._length)
        self._levels = smaller(bits, self._tile_bits)
        """Those within a tile, in which rows lie a power of two apart."""
        self._passes = bits - self._levels
        self._pieces = larger(ceil_divide(self._length, self._tile), 1)
        kinds = [source.dtype, *[INT32 if (self._length < 2**31).known else INT64] * gives_places]
        shape = smaller(self._passes, 2), self._rows, self._length
        self._runs = [Buffer(kind, shape) for kind in kinds] if self._passes.known != 0 else []
        """The values and perhaps their first places, twice over: a pass reads one side and writes the other."""

    def run(self) -> None:
        def merge_runs(number: Scalar, _: object) -> None:
            self._launcher.launch(tasks, work, lambda task, _: self._merge_tile(task, number))

        for buffer in self._runs:
            buffer.allocate()
        work = self._rows * self._length
        tasks = select(work > 0, ceil_divide(self._rows, self._tile >> self._levels) * self._pieces, 0)
        self._launcher.launch(tasks, work, lambda task, _: self._sort_tile(task))
        if self._runs:
            for_range(index(0), self._passes, 1, merge_runs)
        for buffer in self._runs:
            buffer.free()

    def _own_slots(self) -> Sequence[Scalar]:
        """Those that a thread fetches. It loads them all before it stores any, so that the loads overlap."""
        return [thread_number() + first for first in range(0, self._tile, BLOCK)]

    def _store(self, passes: Scalar, at: Sequence[Scalar], value: Scalar, place: Scalar, exists: Scalar) -> None:
        """What is sorted after so many passes."""
        is_last = passes == self._passes
        self._result.store(at, place.to(INT64) if self._gives_places else value, exists & is_last)
        for buffer, word in zip(self._runs, (value, place)):
            buffer.store([passes & 1, *at], word.to(buffer.dtype), exists & ~is_last)

    def _sort_tile(self, task: Scalar) -> None:
        """The values stay in their slots. Rows are filled up with the greatest value, which stays last."""
        values, order = Shared(self._source.dtype, self._tile), Shared(_SLOT, 2 * self._tile)
        first_row, first_column = task // self._pieces * (self._tile >> self._levels), task % self._pieces * self._tile
        first = thread_number() * self._run

        def locate(slot: Scalar) -> tuple[list[Scalar], Scalar]:
            row, column = first_row + (slot >> self._levels), first_column + (slot & ((1 << self._levels) - 1))
            return [row, column], (row < self._rows) & (column < self._length)

        def slot_at(level: Scalar, position: Scalar) -> Scalar:
            return order.read((level & 1) * self._tile + position).to(INT64)

        def double(level: Scalar, _: object) -> None:
            def emit(position: Scalar, slot: Scalar) -> None:
                order.store((~level & 1) * self._tile + position, slot.to(_SLOT))

            def merge_from(start: Scalar, _: object) -> None:
                left = start & -(2 * width)
                pair = _Pair(left, left + width, left + 2 * width)
                _merge(pair, start, start + count, values, lambda position: slot_at(level, position), emit)

            width = 1 << level
            count = smaller(2 * width, self._run)
            for_range(first, first + self._run, count, merge_from)
            barrier()

        def write(position: Scalar, _: object) -> None:
            (at, exists), slot = locate(position), slot_at(self._levels, position)
            self._store(index(0), at, values.read(slot), locate(slot)[0][1], exists)

        filling, slots = _greatest(self._source.dtype), self._own_slots()
        fetched = [select(exists, read(self._source, *at, mask=exists), filling) for at, exists in map(locate, slots)]
        for slot, value in zip(slots, fetched):
            values.store(slot, value)
            order.store(slot, slot.to(_SLOT))
        barrier()
        for_range(index(0), self._levels, 1, double)
        for_range(thread_number(), index(self._tile), BLOCK, write)
        barrier()  # before the block's next task

    def _merge_tile(self, task: Scalar, number: Scalar) -> None:
        """One tile of a pass's output, which lies within one pair of runs."""
        values, order = Shared(self._source.dtype, self._tile), Shared(_SLOT, self._tile)
        row, start, side, thread = task // self._pieces, task % self._pieces * self._tile, number & 1, thread_number()
        width, count = self._tile << number, smaller(self._length - start, self._tile)
        left = start & -(2 * width)
        pair = _Pair(left, smaller(left + width, self._length), smaller(left + 2 * width, self._length))

        # Neighbouring threads look for the two ends of the tile at the same time.
        own = pair.split(start + (thread & 1) * count, lambda position: read(self._runs[0], side, row, position))
        other = Scalar(INT64, *effect(loops.ShuffleOp, [own], [scalar_type(INT64)], distance=1))
        i, from_left = smaller(own, other), abs(own - other)

        def column_of(slot: Scalar) -> Scalar:
            return slot + select(slot < from_left, i, pair.partner(i, start) - from_left)

        def write(position: Scalar, _: object) -> None:
            slot = order.read(position).to(INT64)
            place = read(self._runs[1], side, row, column_of(slot)) if self._gives_places else slot
            self._store(number + 1, [row, start + position], values.read(slot), place, position < count)

        slots = self._own_slots()
        for slot, value in zip(slots, [read(self._runs[0], side, row, column_of(n), mask=n < count) for n in slots]):
            values.store(slot, value)
        barrier()
        first, last = (smaller(n * self._run, count) for n in (thread, thread + 1))
        within = _Pair(index(0), from_left, count)
        _merge(within, first, last, values, lambda slot: slot, lambda at, slot: order.store(at, slot.to(_SLOT)))
        barrier()
        for_range(thread, count, BLOCK, write)
        barrier()  # before the block's next task


def merge_sort(launcher: Launcher, source: Buffer, result: Buffer, gives_places: bool) -> None:
    """Fill each row of `result` with that of `source` in order, or else with the places that those come from."""
    _MergeSort(launcher, source, result, gives_places).run()
