"""What a sort of keys forgets: the signs of zeros and the bits of NaNs, which a stable sort keeps in their order."""

from opsdialect.ir.dtypes import BOOL, INT64
from opsdialect.lowering.builder.control import any_lane, for_range, lanes, repeat_while, when
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, constant, index, larger, select, smaller
from opsdialect.lowering.routines.sort_keys import key_dtype, key_of, key_of_nan, read, value_of

_WORK_PER_VECTOR = 8


def restore_ties(launcher: Launcher, source: Buffer, result: Buffer) -> None:
    """Give the sorted rows of `result` the very zeros and NaNs of `source`. Most need only be looked at."""
    (rows, length), machine = source.shape, launcher.machine
    width, bits = machine.vector_bytes // source.dtype.itemsize, key_dtype(source.dtype)
    share = ceil_divide(index(machine.routines.sort_block_bytes // source.dtype.itemsize), larger(length, 1))

    def run(task: Scalar, thread: Scalar) -> None:
        first, last = task * share, smaller((task + 1) * share, rows)

        def look(start: Scalar, lost: list[Scalar]) -> list[Scalar]:
            x = read(source, index(0), start + lane, mask=start + lane < stop)
            return [lost[0] | (x.view(bits) ^ value_of(key_of(x), x.dtype).view(bits))]

        def restore_row(row: Scalar, _: object) -> None:
            def restore(is_nan: Scalar, _: object) -> None:
                _restore_run(source, result, row, is_nan.to(bits) * key_of_nan(source.dtype))

            for_range(index(0), index(2), 1, restore)

        stop = last * length
        with lanes(width) as lane:
            (lost,) = for_range(first * length, stop, width, look, [constant(0, bits)])
            verdicts.store([task], any_lane(lost != 0))  # no value leaves the lanes but through memory
        when(read(verdicts, task), lambda: for_range(first, last, 1, restore_row))

    tasks = select(length > 0, ceil_divide(rows, share), 0)
    verdicts = Buffer(BOOL, (tasks,)).allocate()
    launcher.launch(tasks, rows * length // width * _WORK_PER_VECTOR, run)
    verdicts.free()


def _restore_run(source: Buffer, result: Buffer, row: Scalar, key: Scalar) -> None:
    """Copy the elements of a row that have this key, in their order, over those that stand for them."""
    length = source.shape[1]

    def count_below(bound: Scalar) -> Scalar:
        def halve(low: Scalar, high: Scalar) -> list[Scalar]:
            middle = (low + high) >> 1
            is_below = key_of(read(result, row, middle)) < bound
            return [select(is_below, middle + 1, low), select(is_below, high, middle)]

        return repeat_while(lambda low, high: low < high, halve, [index(0), length])[0]

    def copy(seen: Scalar, written: Scalar) -> list[Scalar]:
        x = read(source, row, seen)
        result.store([row, written], x)  # if it has another key, the next one takes its place
        return [seen + 1, written + (key_of(x) == key).to(INT64)]

    start, stop = count_below(key), count_below(key + 1)
    repeat_while(lambda seen, written: (seen < length) & (written < stop), copy, [index(0), start])
