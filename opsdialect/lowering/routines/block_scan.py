"""A GPU's scan along the middle of three axes.

A block brings a tile into shared memory. Each thread summarises a run of one line, the threads of a line scan their
summaries, and each then walks its run again from what came before it. If the lines are too few for the device, they are
cut into chunks: one launch summarises those, one scans the summaries, and the last scans each chunk from there.
"""

from collections.abc import Callable, Sequence

from opsdialect.ir.dtypes import INT32, INT64
from opsdialect.lowering.builder.control import for_range, when
from opsdialect.lowering.builder.elements import Element, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, constant, index, larger, select, smaller
from opsdialect.lowering.gpu.generate import barrier, thread_number
from opsdialect.lowering.machine import BLOCK, WARP
from opsdialect.lowering.routines.scan_summaries import Summaries, Summary, either
from opsdialect.lowering.routines.shared_memory import Shared

_BLOCK_BITS, _WARP_BITS = BLOCK.bit_length() - 1, WARP.bit_length() - 1


def _bits_for(count: Scalar, most: Scalar) -> Scalar:
    """The logarithm of the threads that cover so many things, up to `most`."""
    return smaller(sum(((count > 1 << bit).to(INT64) for bit in range(_BLOCK_BITS)), index(0)), most)


class _Tiling:
    """The low bits of a thread's number give its column, the next its run, and the rest its place on the first axis."""

    def __init__(self, launcher: Launcher, sources: Sequence[Buffer], in_chunks: bool) -> None:
        tuning, (before, length, after) = launcher.machine.routines, sources[0].shape
        fitting = tuning.scan_tile_bytes // BLOCK // sum(source.dtype.itemsize for source in sources)
        self.shape, self.longest_run = sources[0].shape, max(min(fitting, tuning.longest_gpu_run), 1)
        coalescing = _bits_for(after, index(_WARP_BITS))
        self.run_bits = _bits_for(ceil_divide(length, self.longest_run), _BLOCK_BITS - coalescing)
        self.column_bits = _bits_for(after, _BLOCK_BITS - self.run_bits)
        self.outer_bits = _BLOCK_BITS - self.run_bits - self.column_bits
        self.run = smaller(larger(ceil_divide(length, 1 << self.run_bits), 1), self.longest_run)
        self.length = self.run << self.run_bits
        """Of a tile."""
        self.column_groups = larger(ceil_divide(after, 1 << self.column_bits), 1)
        self.groups = select(size_of(self.shape) > 0, ceil_divide(before, 1 << self.outer_bits) * self.column_groups, 0)
        """Of lines that share their tiles."""
        self.chunk, self.chunks = length, index(1)
        if in_chunks:
            tiles = larger(ceil_divide(length, self.length), 1)
            wanted = larger(tuning.enough_gpu_blocks // larger(self.groups, 1), 1)
            each = select(tiles > tuning.most_scan_tiles_in_turn, ceil_divide(tiles, wanted), tiles)
            self.chunk, self.chunks = each * self.length, ceil_divide(tiles, each)


class _Block:
    """The work on one chunk of a group of lines. A tile's slots are in the order of memory, or its reverse."""

    def __init__(
        self, tiling: _Tiling, summaries: Summaries, sources: Sequence[Buffer], reverse: bool, task: Scalar
    ) -> None:
        self._tiling, self._summaries, self._sources, self._reverse = tiling, summaries, sources, reverse
        self._thread, groups = thread_number(), larger(tiling.groups, 1)
        self._chunk, group = task // groups, task % groups
        self._first_outer = group // tiling.column_groups << tiling.outer_bits
        self._own_column, self._run_number = self._split(self._thread, tiling.column_bits)
        self._column = (group % tiling.column_groups << tiling.column_bits) + self._own_column
        self._place_in_line, own_outer = self._split(self._run_number, tiling.run_bits)
        self._outer = self._first_outer + own_outer
        self._has_line = (self._outer < tiling.shape[0]) & (self._column < tiling.shape[2])
        self._tile = [Shared(source.dtype, BLOCK * tiling.longest_run) for source in sources]
        self._cells = [Shared(dtype, 2 * BLOCK) for dtype in summaries.dtypes]
        """Two summaries for each thread: a step reads one side and writes the other, so it needs a single barrier."""

    @staticmethod
    def _split(number: Scalar, bits: Scalar) -> tuple[Scalar, Scalar]:
        return number & ((1 << bits) - 1), number >> bits

    def summarise(self, chunks: Sequence[Buffer]) -> None:
        total = self._for_tiles(self._nothing(), self._chunk * self._tiling.chunk, lambda *_: None)
        for buffer, scalar in zip(chunks, total):
            buffer.store([self._outer, self._chunk, self._column], scalar, self._has_line & (self._place_in_line == 0))

    def scan(self, chunks: Sequence[Buffer], destinations: Sequence[Buffer]) -> None:
        """`chunks`, if there are any, summarise each line up to the end of each chunk."""

        def keep(slot: Scalar, summary: Summary) -> None:
            for shared, element in zip(self._tile, self._summaries.results(summary)):
                shared.store(slot, element)

        def finish(start: Scalar, earlier: Summary, has_earlier: Scalar) -> None:
            def write(round_: Scalar, _: object) -> None:
                for shared, destination in zip(self._tile, destinations):
                    indices, exists = self._source_of(start, round_)
                    destination.store(indices, shared.load(round_ * BLOCK + self._thread), exists)

            self._walk(earlier, has_earlier, keep)
            barrier()
            for_range(index(0), self._tiling.run, 1, write)

        before, exists = [self._outer, self._chunk - 1, self._column], self._has_line & (self._chunk > 0)
        carried = _scalars([buffer.reload(before, exists) for buffer in chunks]) or self._nothing()
        self._for_tiles(carried, index(0), finish)

    def _nothing(self) -> Summary:
        """It stands where nothing came before, and is never joined: a complex 1 would turn infinities into NaN."""
        return [constant(0, dtype) for dtype in self._summaries.dtypes]

    def _for_tiles(
        self, carried: Summary, origin: Scalar, finish: Callable[[Scalar, Summary, Scalar], None]
    ) -> Summary:
        """`carried` covers the line from `origin` to this chunk. `finish` gets what lies before the thread's run."""
        tiling, is_first = self._tiling, self._place_in_line == 0

        def take_tile(start: Scalar, carried: Summary) -> Summary:
            self._fetch(start)
            has_carry = start > origin
            side = self._scan_runs(self._walk(carried, is_first & has_carry))
            previous = select(is_first, self._thread, self._thread - (1 << tiling.column_bits))
            last = self._thread | (((1 << tiling.run_bits) - 1) << tiling.column_bits)
            earlier, total = self._cell(side, previous), self._cell(side, last)
            finish(start, either(is_first, carried, earlier), ~is_first | has_carry)
            return total

        start = self._chunk * tiling.chunk
        return for_range(start, smaller(start + tiling.chunk, tiling.shape[1]), tiling.length, take_tile, carried)

    def _source_of(self, start: Scalar, round_: Scalar) -> tuple[list[Scalar], Scalar]:
        """The indices of the slot that this thread moves in one round, and whether they are in the array."""
        tiling, (before, length, after) = self._tiling, self._tiling.shape
        outer, along = self._first_outer, (round_ << (_BLOCK_BITS - tiling.column_bits)) + self._run_number
        if tiling.outer_bits.known != 0:
            lines = (along.to(INT32) // tiling.length.to(INT32)).to(INT64)  # a wide division is slow
            outer, along = outer + lines, along - lines * tiling.length
        along += start
        exists = (round_ < tiling.run) & (outer < before) & (along < length) & (self._column < after)
        return [outer, length - 1 - along if self._reverse else along, self._column], exists

    def _fetch(self, start: Scalar) -> None:
        """All the loads come first, to be under way together. Slots past a line's end affect only each other."""
        rounds = range(self._tiling.run.known or self._tiling.longest_run)
        fetched = [[source.reload(*self._source_of(start, index(n))) for source in self._sources] for n in rounds]
        for round_, elements in enumerate(fetched):
            for shared, element in zip(self._tile, elements):
                shared.store(round_ * BLOCK + self._thread, element)
        barrier()

    def _walk(
        self, earlier: Summary, has_earlier: Scalar, visit: Callable[[Scalar, Summary], None] = lambda *_: None
    ) -> Summary:
        """Join the thread's run to what came before it. `visit` gets each slot, and the summary up to there."""
        tiling = self._tiling

        def step(number: Scalar, so_far: Summary) -> Summary:
            slot = ((self._run_number * tiling.run + number) << tiling.column_bits) + self._own_column
            own = self._summaries.of([shared.load(slot) for shared in self._tile])
            so_far = either(has_earlier | (number > 0), self._summaries.join(so_far, own), own)
            visit(slot, so_far)
            return so_far

        return for_range(index(0), tiling.run, 1, step, earlier)

    def _scan_runs(self, own: Summary) -> Scalar:
        """Leave in each thread's cell the summary up to the end of its run. Gives the side that holds those."""

        def publish(side: Scalar, summary: Summary) -> Summary:
            for shared, scalar in zip(self._cells, summary):
                shared.store(side * BLOCK + self._thread, scalar)
            barrier()
            return summary

        def double(bit: Scalar, own: Summary) -> Summary:
            reaches = self._place_in_line >= 1 << bit
            other = self._thread - (reaches.to(INT64) << (bit + self._tiling.column_bits))
            return publish(~bit & 1, either(reaches, self._summaries.join(self._cell(bit & 1, other), own), own))

        for_range(index(0), self._tiling.run_bits, 1, double, publish(index(0), own))
        return self._tiling.run_bits & 1

    def _cell(self, side: Scalar, thread: Scalar) -> Summary:
        return [shared.read(side * BLOCK + thread) for shared in self._cells]


def _scalars(elements: Sequence[Element]) -> Summary:
    return [part for element in elements for part in parts_of(element)]


def block_scan(
    launcher: Launcher, summaries: Summaries, sources: Sequence[Buffer], destination: Buffer, reverse: bool
) -> None:
    """The destination has the dtype of the first source."""
    tiling, (before, _, after) = _Tiling(launcher, sources, in_chunks=True), destination.shape
    earlier_chunks, chunks = tiling.chunks - 1, list[Buffer]()

    def summarise_chunks() -> None:
        def summarise(task: Scalar, _: object) -> None:
            _Block(tiling, summaries, sources, reverse, task).summarise(chunks)

        def scan_summaries(task: Scalar, _: object) -> None:
            _Block(whole, as_stored, chunks, False, task).scan([], chunks)

        launcher.launch(tiling.groups * earlier_chunks, size_of(destination.shape), summarise)
        if earlier_chunks.known != 1:
            whole = _Tiling(launcher, chunks, in_chunks=False)
            as_stored = summaries._replace(of=_scalars, results=lambda summary: summary)
            launcher.launch(whole.groups, size_of(whole.shape), scan_summaries)

    def scan(task: Scalar, _: object) -> None:
        _Block(tiling, summaries, sources, reverse, task).scan(chunks, [destination])

    if earlier_chunks.known != 0:
        chunks += (Buffer(dtype, (before, earlier_chunks, after)).allocate() for dtype in summaries.dtypes)
    when(earlier_chunks > 0, summarise_chunks)
    launcher.launch(tiling.groups * tiling.chunks, size_of(destination.shape), scan)
    for buffer in chunks:
        buffer.free()
