"""The passes of a bitonic sorting network over vectors in memory.

Level `k` of the network sorts each run of `2 ** k` items whose halves are sorted in opposite directions. It has `k`
stages: that on bit `b`, from `k - 1` down to 0, orders the pairs of places that differ in this bit alone. A run that
is to descend is kept complemented, so every stage puts the lesser item first.

Rows lie a power of two apart, and are filled up with the greatest item. Directions alternate backwards from the run
that holds a row's end, which always ascends. So the filling never moves, and passes skip it.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.control import for_range, swap, when
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, select, smaller
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.routines.sort_keys import read

Item = list[Scalar]
"""What is sorted: signed words of one dtype, of which the first counts most."""


class Network:
    """The sizes of a network for rows of `length` items, in `levels` levels."""

    def __init__(self, machine: Machine, dtype: DType, words: int, length: Scalar, levels: Scalar) -> None:
        self.dtype, self.words, self.length, self.levels = dtype, words, length, levels
        self.width = machine.vector_bytes // dtype.itemsize
        self.lane_bits = self.width.bit_length() - 1
        fitting = machine.registers // 2 // words
        self.far_stages = min(machine.routines.sort_stages_per_pass, fitting.bit_length() - 1)
        """Those of one pass over vectors that lie apart."""
        self.near_stages = self.lane_bits + self.far_stages - 1
        """Those of the last pass of a level, which takes a group of adjacent vectors. It has work enough with half."""
        self.group = 1 << self.near_stages
        self.pitch = 1 << levels
        self.used = (length + (self.group - 1)) & -self.group
        """How much of a row takes part: whole groups."""
        self.has_min_and_max = words == 1 and (dtype.itemsize < 8 or machine.has_masks)

    def has_stage(self, bit: int) -> bool:
        return self.levels.known is None or bit < self.levels.known


class Passes:
    """The passes over some of the items. They are built within lanes, and count places across all the rows."""

    def __init__(self, network: Network, items: Buffer, lane: Scalar) -> None:
        """`items` has a row for each word."""
        self._network, self._items, self._lane = network, items, lane

    def fill(self, start: Scalar, stop: Scalar, item_at: Callable[[Scalar, Scalar, Scalar], Item]) -> None:
        """Make ready for level 1. `item_at(row, column, mask)` gives the items."""
        network = self._network
        filling = [constant(np.iinfo(network.dtype).max, network.dtype)] * network.words

        def fill_vector(place: Scalar, _: object) -> None:
            def given() -> Item:
                row, column, mask = self._locate(place)
                item = [select(mask, *words) for words in zip(item_at(row, column, mask), filling)]
                descends = self._ones_if(self._column(place) & 2) ^ self._ones_if(self._column(self._lane) & 2)
                return [word ^ descends for word in item]

            self._store(place, when(self._is_used(place), given, filling))

        # The vector of a short row reaches into the rows after it, which are filled later.
        for_range(start, stop, smaller(network.pitch, network.width), fill_vector)

    def drain(self, start: Scalar, stop: Scalar, take: Callable[[Scalar, Scalar, Scalar, Item], None]) -> None:
        """After the last level, have `take(row, column, mask, item)` store the result."""

        def drain_vector(place: Scalar, _: object) -> None:
            when(self._is_used(place), lambda: take(*self._locate(place), self._load(place)))

        for_range(start, stop, smaller(self._network.pitch, self._network.width), drain_vector)

    def far(self, start: Scalar, stop: Scalar, stages: Scalar) -> None:
        """The first few of the `stages` that are left of a level.

        It does as much as there is between `start` and `stop`, and just there if they bound whole runs of those stages.
        """
        network = self._network
        count, stride = 1 << network.far_stages, 1 << (stages - network.far_stages)

        def order_vectors(number: Scalar, _: object) -> None:
            first = number + (number & -stride) * (count - 1)

            def run() -> None:
                places = [first + stride * n for n in range(count)]
                items = list(map(self._load, places))
                for bit in reversed(range(network.far_stages)):
                    items = _across_vectors(items, 1 << bit)
                for place, item in zip(places, items):
                    self._store(place, item)

            when(self._is_used(first), run)

        for_range(start >> network.far_stages, stop >> network.far_stages, network.width, order_vectors)

    def near(self, start: Scalar, stop: Scalar, stages: Scalar, level: Scalar) -> None:
        """The last `stages` of a level, after which the runs are turned for the next one."""
        network = self._network
        offsets = range(0, network.group, network.width)
        # Whether a run turns is linear in the bits of its place, so a group and the places within it count apart.
        turns_within = [self._turns(self._lane + offset, level) for offset in offsets]

        def stage(items: list[Item], bit: int) -> list[Scalar]:
            if bit >= network.lane_bits:
                return _flat(_across_vectors(items, 1 << (bit - network.lane_bits)))
            return _flat([self._across_lanes(item, 1 << bit) for item in items])

        def order_group(first: Scalar) -> None:
            items = [self._load(first + offset) for offset in offsets]
            for bit in filter(network.has_stage, reversed(range(network.near_stages))):
                words = when(stages > bit, partial(stage, items, bit), _flat(items)) if bit else stage(items, bit)
                items = [words[n : n + network.words] for n in range(0, len(words), network.words)]
            turns = self._turns(first ^ (network.used - network.group), level)
            for offset, item, within in zip(offsets, items, turns_within):
                self._store(first + offset, [word ^ (turns ^ within) for word in item])

        for_range(start, stop, network.group, lambda first, _: when(self._is_used(first), partial(order_group, first)))

    def _across_lanes(self, item: Item, distance: int) -> Item:
        other, is_second = [swap(word, distance) for word in item], (self._lane & distance) != 0
        if self._network.has_min_and_max:
            return [select(is_second, larger(*item, *other), smaller(*item, *other))]
        moves = _precedes(other, item) ^ is_second
        return [select(moves, *words) for words in zip(other, item)]

    def _turns(self, place: Scalar, level: Scalar) -> Scalar:
        """All ones if the run of this level at a place, counted from a row's last group, goes against the next's."""
        column = self._column(place)
        return self._ones_if((column ^ (column >> 1)) & (1 << level))

    def _ones_if(self, bits: Scalar) -> Scalar:
        return select(bits != 0, constant(-1, self._network.dtype), 0)

    def _column(self, place: Scalar) -> Scalar:
        return place & (self._network.pitch - 1)

    def _is_used(self, place: Scalar) -> Scalar:
        used, pitch = self._network.used, self._network.pitch
        return used >= pitch if (used >= pitch).known else self._column(place) < used

    def _locate(self, place: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """The row and the columns of a vector, and which of those exist."""
        length, column = self._network.length, self._column(place) + self._lane
        are_whole = (length & (self._network.group - 1)) == 0
        return place >> self._network.levels, column, are_whole if are_whole.known else column < length

    def _load(self, place: Scalar) -> Item:
        return [read(self._items, index(word), place + self._lane) for word in range(self._network.words)]

    def _store(self, place: Scalar, item: Item) -> None:
        for number, word in enumerate(item):
            self._items.store([index(number), place + self._lane], word)


def _flat(items: Sequence[Item]) -> list[Scalar]:
    return [word for item in items for word in item]


def _precedes(first: Item, second: Item) -> Scalar:
    is_less = first[0] < second[0]
    return is_less | ((first[0] == second[0]) & _precedes(first[1:], second[1:])) if first[1:] else is_less


def _across_vectors(items: Sequence[Item], distance: int) -> list[Item]:
    ordered = list(items)
    for low in range(len(items)):
        if not low & distance:
            first, second = items[low], items[low + distance]
            moves = _precedes(second, first)
            ordered[low] = [select(moves, *words) for words in zip(second, first)]
            ordered[low + distance] = [select(moves, *words) for words in zip(first, second)]
    return ordered
