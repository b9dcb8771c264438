"""A CPU's sort: in which order the passes of a bitonic network run, and in which tasks.

A task has a tile, which is some whole rows or a part of one. It goes depth first, a block at a time, so what fits any
level of cache is finished there. The stages that reach across tiles have launches of their own.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.control import for_range, lanes, repeat_while, when
from opsdialect.lowering.builder.launcher import Launcher, thread_count
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, larger, select, smaller
from opsdialect.lowering.routines.bitonic import Item, Network, Passes

_WORK_PER_VECTOR_AND_LEVEL = 12


class Items(NamedTuple):
    """What is sorted, where it comes from, and where it goes. Both functions take a row, a column and a mask."""

    dtype: DType
    words: int
    load: Callable[[Scalar, Scalar, Scalar], Item]
    store: Callable[[Scalar, Scalar, Scalar, Item], None]


def bits_for(count: Scalar) -> Scalar:
    """The fewest bits, and at least one, that tell so many things apart."""
    if count.known is not None:
        return index(max(count.known - 1, 1).bit_length())
    return repeat_while(lambda bits: (count - 1) >> bits > 0, lambda bits: [bits + 1], [index(1)])[0]


class NetworkSort:
    def __init__(self, launcher: Launcher, shape: Sequence[Scalar], items: Items) -> None:
        (rows, length), machine, item_size = shape, launcher.machine, items.dtype.itemsize * items.words
        self._launcher, self._items = launcher, items
        self._network = network = Network(machine, items.dtype, items.words, length, bits_for(length))
        self._end = select(length > 0, rows, 0) * network.pitch
        self._block = machine.routines.sort_block_bytes // item_size

        self._tile_bits = index(self._block.bit_length() - 1)
        if (network.pitch > self._block).known is not False:
            enough = machine.routines.enough_sort_tasks
            share = smaller(rows * length // enough, machine.caches.second_level // 2 // item_size)
            wanted = select(rows < enough, smaller(bits_for(share + 1) - 1, network.levels), network.levels)
            self._tile_bits = larger(self._tile_bits, wanted)
        self._tile = 1 << self._tile_bits
        self._tasks = ceil_divide(self._end, self._tile)
        self._has_whole_rows = network.pitch <= self._tile
        """If so, a thread uses the same memory for all its tiles."""

        # The gap takes the overhang of a short row's vector, and keeps an item's words in different sets of the cache.
        self._own_size = self._tile + 2 * network.group
        own_sizes = smaller(thread_count(), self._tasks) * self._own_size
        size = select(self._has_whole_rows, own_sizes, self._end + 2 * network.group)
        self._memory = Buffer(items.dtype, (index(items.words), size))

    def run(self) -> None:
        network, levels_in_tile = self._network, smaller(self._tile_bits, self._network.levels)

        def run_level(level: Scalar, _: object) -> None:
            """The first time round, all those below it too."""
            beyond = level - levels_in_tile
            for_range(index(0), beyond, network.far_stages, lambda done, _: self._launch_across_tiles(level - done))
            done = ceil_divide(beyond, network.far_stages) * network.far_stages
            self._launch_within_tiles(select(beyond > 0, level, 1), level, done)

        self._memory.allocate()
        if self._has_whole_rows.known:
            self._launch_within_tiles(index(1), network.levels, index(0))
        else:
            for_range(levels_in_tile, network.levels + 1, 1, run_level)
        self._memory.free()

    def _launch(self, levels: Scalar, body: Callable[[Passes, Scalar, Scalar], None]) -> None:
        """Run `body(passes, start, stop)` for each tile."""
        network = self._network

        def run(task: Scalar, thread: Scalar) -> None:
            start = task * self._tile
            shift = select(self._has_whole_rows, thread * self._own_size - start, 0)
            with lanes(network.width) as lane:
                body(
                    Passes(network, self._memory.viewed_as(self._memory.shape, shift), lane), start, start + self._tile
                )

        work = self._end // network.width * levels * (network.words * _WORK_PER_VECTOR_AND_LEVEL)
        self._launcher.launch(self._tasks, work, run)

    def _launch_across_tiles(self, stages: Scalar) -> None:
        self._launch(index(1), lambda passes, start, stop: passes.far(start, stop, stages))

    def _launch_within_tiles(self, first: Scalar, last: Scalar, done: Scalar) -> None:
        """The levels from `first` to `last`, but for as many stages as are `done`."""

        def run_tile(passes: Passes, start: Scalar, stop: Scalar) -> None:
            def advance(block: Scalar) -> None:
                """Take in a block, and sort all the runs that end with it."""
                reached = block + self._block

                def run_level(level: Scalar, _: object) -> None:
                    def merge(at: Scalar) -> None:
                        self._merge(passes, at, level, level - done)

                    size = self._at_least_a_block(smaller(level, self._tile_bits))
                    when(self._is_multiple(reached, size), lambda: self._for_blocks(reached - size, size, merge))

                when(first == 1, lambda: passes.fill(block, smaller(reached, self._end), self._items.load))
                for_range(first, last + 1, 1, run_level)

            self._for_blocks(start, self._tile, advance)

        self._launch(last - first + 1, run_tile)

    def _merge(self, passes: Passes, block: Scalar, level: Scalar, stages: Scalar) -> None:
        """Finish a level in one block. The first block of a longer run takes the stages of the whole run."""
        network, stop = self._network, smaller(block + self._block, self._end)
        step = network.far_stages
        far_stages = ceil_divide(larger(stages - network.near_stages, 0), step) * step

        def run_far(done: Scalar, _: object) -> None:
            size = self._at_least_a_block(stages - done)
            end = smaller(block + size, self._end)
            when(self._is_multiple(block, size), lambda: passes.far(block, end, stages - done))

        if network.has_stage(network.near_stages):
            for_range(index(0), far_stages, step, run_far)
        passes.near(block, stop, stages - far_stages, level)
        when(level == network.levels, lambda: passes.drain(block, stop, self._items.store))

    # Where a tile is known to be one block, these three leave no code.

    def _at_least_a_block(self, bits: Scalar) -> Scalar:
        return self._tile if self._tile.known == self._block else larger(1 << bits, self._block)

    def _is_multiple(self, boundary: Scalar, size: Scalar) -> Scalar:
        """Whether a boundary of blocks is one of runs of this size too."""
        return (boundary & (size - self._block)) == 0

    def _for_blocks(self, start: Scalar, size: Scalar, body: Callable[[Scalar], None]) -> None:
        if size.known == self._block:
            body(start)
        else:
            for_range(start, start + size, self._block, lambda block, _: body(block))
