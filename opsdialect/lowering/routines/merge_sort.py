"""A GPU's sort: a stable merge sort, one launch for each doubling of the sorted runs.

Each point writes one block of a pass's output, and finds by bisection where that block begins in its two runs. So the
last pass has as many independent points as the first.
"""

from collections.abc import Callable, Sequence

from opsdialect.ir.dtypes import INT64, DType
from opsdialect.lowering.builder.control import for_range, repeat_while, when
from opsdialect.lowering.builder.elements import Element
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, select, smaller
from opsdialect.lowering.routines.sort_keys import key_dtype, key_of
from opsdialect.lowering.schedule.nest import Access, Nest, Point
from opsdialect.lowering.tiles.launch import launch_nests

_COST_OF_AN_ELEMENT = 40


def _read(buffer: Buffer, *indices: Scalar) -> Scalar:
    element = buffer.load(indices)
    assert isinstance(element, Scalar)
    return element


def _for_blocks(
    launcher: Launcher, rows: Scalar, length: Scalar, body: Callable[[Scalar, Scalar, Scalar], None]
) -> None:
    """Launch `body(row, start, stop)` for each block of each row."""
    block = launcher.machine.routines.merge_block

    def compute(point: Point) -> Sequence[Element]:
        def run() -> None:
            start = point.indices[0] % blocks * block
            body(point.indices[0] // blocks, start, smaller(start + block, length))

        when(point.is_active, run)
        return []

    blocks = ceil_divide(length, block)
    launch_nests(launcher, [Nest([rows * blocks], compute, [], [], 8, _COST_OF_AN_ELEMENT * block, is_serial=True)])


class _Runs:
    """The keys and their first places, twice over: a pass reads one side and writes the other."""

    def __init__(self, dtype: DType, rows: Scalar, length: Scalar) -> None:
        self.keys, self.places = (Buffer(kind, (index(2), rows, length)).allocate() for kind in (dtype, INT64))
        self._length = length

    def merge(self, side: Scalar, width: Scalar, row: Scalar, start: Scalar, stop: Scalar) -> None:
        """Write the elements from `start` to `stop`, which lie within one pair of runs of `width` elements."""
        left = start & -(2 * width)
        right = smaller(left + width, self._length)
        end = smaller(right + width, self._length)

        def key(position: Scalar) -> Scalar:
            return _read(self.keys, side, row, smaller(position, end - 1))

        def partner(i: Scalar) -> Scalar:
            """Where the right run stands at `start`, if the left one stands at `i`."""
            return right + (start - i)

        def halve(low: Scalar, high: Scalar) -> list[Scalar]:
            middle = (low + high) >> 1
            is_taken = key(middle) <= key(partner(middle) - 1)
            return [select(is_taken, middle + 1, low), select(is_taken, high, middle)]

        def emit(position: Scalar, heads: list[Scalar]) -> list[Scalar]:
            i, j = heads
            from_left = (i < right) & ((j >= end) | (key(i) <= key(j)))
            target = [1 - side, row, position]
            self.keys.store(target, select(from_left, key(i), key(j)))
            self.places.store(target, _read(self.places, side, row, select(from_left, i, j)))
            return [i + from_left.to(INT64), j + (~from_left).to(INT64)]

        fewest = start - smaller(start - left, end - right)
        i, _ = repeat_while(lambda low, high: low < high, halve, [fewest, smaller(start, right)])
        for_range(start, stop, 1, emit, [i, partner(i)])


def merge_sort(launcher: Launcher, source: Buffer, result: Buffer, gives_places: bool) -> None:
    """Fill each row of `result` with that of `source` in order, or else with the places that those come from."""
    rows, length = source.shape
    runs = _Runs(key_dtype(source.dtype), rows, length)

    def begin(row: Scalar, start: Scalar, stop: Scalar) -> None:
        def place(position: Scalar, _: object) -> None:
            runs.keys.store([index(0), row, position], key_of(_read(source, row, position)))
            runs.places.store([index(0), row, position], position)

        for_range(start, stop, 1, place)

    def double(number: Scalar, _: object) -> None:
        width = 1 << number
        span = smaller(2 * width, launcher.machine.routines.merge_block)

        def merge_block(row: Scalar, start: Scalar, stop: Scalar) -> None:
            for_range(start, stop, span, lambda at, _: runs.merge(number & 1, width, row, at, smaller(at + span, stop)))

        _for_blocks(launcher, rows, length, merge_block)

    def finish(point: Point) -> Sequence[Element]:
        place = runs.places.load([passes & 1, *point.indices], point.mask)
        assert isinstance(place, Scalar)
        element = place if gives_places else source.load([point.indices[0], place], point.mask)
        result.store(point.indices, element, point.mask)
        return []

    passes = sum(((length > 1 << bit).to(INT64) for bit in range(62)), index(0))
    _for_blocks(launcher, rows, length, begin)
    for_range(index(0), passes, 1, double)
    accesses = [Access.along(0, 1), Access(frozenset((0, 1)), (0, None), None)]
    launch_nests(launcher, [Nest(source.shape, finish, [], accesses, INT64.itemsize)])
    runs.keys.free()
    runs.places.free()
