"""The scatters that run as written: of single numbers into private arrays, and of rows that were sorted."""

from opsdialect.dialects.prim.indexing import accumulate, sum_runs
from opsdialect.lowering.builder.control import for_range, lanes, repeat_while
from opsdialect.lowering.builder.elements import from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, larger, smaller
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import combine, identity
from opsdialect.lowering.schedule.nest import Scatter
from opsdialect.lowering.schedule.summation import longest_run
from opsdialect.lowering.tiles.launch import fold_partials
from opsdialect.lowering.tiles.scatters import WORK_PER_TERM, PrivateArrays, task_count


@lowers(accumulate)
def _(launcher: Launcher, x: Buffer, places: Buffer, *, combiner: str, shape: tuple[int | Scalar]) -> Buffer:
    scatter, (count,) = Scatter(x, places, Buffer(x.dtype, (index(shape[0]),)), combiner), x.shape
    tasks = task_count(scatter, launcher.machine)
    share = ceil_divide(count, tasks)
    arrays = PrivateArrays(scatter, launcher.machine, tasks, index(1), share)

    def run(task: Scalar, thread: Scalar) -> None:
        arrays.clear(task)
        arrays.add(task, (smaller(task * share, count), smaller((task + 1) * share, count)))
        arrays.finish(task)

    launcher.launch(tasks, count * WORK_PER_TERM, run)
    fold_partials(launcher, *arrays.partials())
    return scatter.result


@lowers(sum_runs)
def _(launcher: Launcher, x: Buffer, order: Buffer, keys: Buffer) -> Buffer:
    if launcher.machine.is_gpu:
        raise ValueError(f"these kernels were fused for a CPU; use prim-fuse{{arch={launcher.machine.name}}}")
    result, count, length = Buffer(x.dtype, x.shape).allocate(), x.shape[0], size_of(x.shape[1:])
    source, totals = (buffer.viewed_as((count, length)) for buffer in (x, result))
    width = 1 if length.known == 1 else launcher.machine.vector_bytes // part_dtypes(x.dtype)[0].itemsize
    run, share = longest_run("sum", x.dtype), ceil_divide(index(launcher.machine.tiles.points), larger(length, 1))

    def add_up(first: Scalar, _: object) -> None:
        key = keys.load_index(first)
        is_first = (first == 0) | (keys.load_index(larger(first - 1, 0)) != key)

        def goes_on(end: Scalar) -> Scalar:
            return is_first & (end < count) & (keys.load_index(smaller(end, count - 1)) == key)

        (end,) = repeat_while(goes_on, lambda end: [end + 1], [first])
        with lanes(width) as lane:

            def columns(column: Scalar, _: object) -> None:
                at, mask = column + lane, column + lane < length if width > 1 else None

                def add(term: Scalar, total: list[Scalar]) -> list[Scalar]:
                    return parts_of(
                        combine("sum", from_parts(total, x.dtype), source.load([order.load_index(term), at], mask))
                    )

                steps = index(run) if run and summation.may_exceed(count, run) else None
                total = summation.for_range(first, end, 1, add, parts_of(identity("sum", x.dtype)), steps)
                totals.store([first, at], from_parts(total, x.dtype), mask)

            for_range(index(0), length, width, columns)

    def task(number: Scalar, thread: Scalar) -> None:
        for_range(number * share, smaller((number + 1) * share, count), 1, add_up)

    launcher.launch(ceil_divide(count, share), count * length // width * WORK_PER_TERM, task)
    return result
