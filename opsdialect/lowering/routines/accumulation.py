"""A scatter as written. Each task folds a run of the terms into an array of its own, and those are folded in order.

Settling that whole array between two blocks of terms would cost too much. Instead one term of each block is picked,
and its element is taken out and set aside. An element with many terms is picked about once for each block's worth of
them. What was set aside is then scattered in the same way, until nothing is left.
"""

from collections.abc import Callable

from opsdialect.dialects.kernel import STORE
from opsdialect.dialects.prim.indexing import accumulate, sum_runs
from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder.control import for_range, lanes, repeat_while, when
from opsdialect.lowering.builder.elements import Element, from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, larger, select, smaller
from opsdialect.lowering.cpu.generate import generate
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import combine, identity
from opsdialect.lowering.schedule.nest import Nest, Target
from opsdialect.lowering.schedule.summation import longest_run
from opsdialect.lowering.tiles.launch import fold_partials

_WORK_PER_TERM = 2
_GOLDEN_RATIO, _FRACTION_BITS = 0x9E3779B9, 32  # its multiples fall in step with no period of the indices

_Terms = Callable[[Scalar], tuple[Scalar, Element]]
"""Gives a term's place and value."""


@lowers(accumulate)
def _(launcher: Launcher, x: Buffer, places: Buffer, *, combiner: str, shape: tuple[int | Scalar]) -> Buffer:
    if launcher.machine.is_gpu:
        raise ValueError(f"these kernels were fused for a CPU; use prim-fuse{{arch={launcher.machine.name}}}")
    count, size = x.shape[0], index(shape[0])
    tuning = launcher.machine.routines
    least = larger(size * tuning.scatter_terms_per_element, tuning.fewest_scatter_terms)
    tasks = select(count < least, 1, smaller(larger(count // least // 2 * 2, 2), tuning.most_scatter_tasks))
    share, partials = ceil_divide(count, tasks), Buffer(x.dtype, (tasks, size)).allocate()
    block = longest_run(combiner, x.dtype)
    aside = [Buffer(dtype, (tasks, share // block)).allocate() for dtype in (INT64, x.dtype)] if block else []

    def run(task: Scalar, thread: Scalar) -> None:
        own = partials.viewed_as((size,), task * size)

        def given(term: Scalar) -> tuple[Scalar, Element]:
            return places.load_index(term), x.load([term])

        targets, element_size = [Target(own, STORE, (0,))], part_dtypes(x.dtype)[0].itemsize
        fill = Nest(own.shape, lambda point: [identity(combiner, x.dtype)], targets, [], element_size)
        generate(fill, launcher.machine, {})
        start, stop = task * share, smaller((task + 1) * share, count)
        if block:
            _sum(
                own, combiner, given, start, stop, block, *(b.viewed_as(b.shape[1:], task * b.shape[1]) for b in aside)
            )
        else:
            _fold(own, combiner, given, start, stop)

    launcher.launch(tasks, count * _WORK_PER_TERM, run)
    for buffer in aside:
        buffer.free()
    result = Buffer(x.dtype, (size,))
    fold_partials(launcher, partials, result, combiner)
    return result


def _fold(own: Buffer, combiner: str, terms: _Terms, start: Scalar, stop: Scalar) -> None:
    def fold(term: Scalar, _: object) -> None:
        place, value = terms(term)
        own.store([place], combine(combiner, own.reload([place]), value))

    for_range(start, stop, 1, fold)


def _sum(
    own: Buffer, combiner: str, given: _Terms, start: Scalar, stop: Scalar, block: int, places: Buffer, values: Buffer
) -> None:
    """`places` and `values` take what is set aside."""

    def scatter(terms: _Terms, start: Scalar, stop: Scalar) -> Scalar:
        """Gives how many elements it has set aside: one for each block but the last."""

        def add_block(number: Scalar, _: object) -> None:
            first = start + number * block

            def set_aside() -> None:
                place, _ = terms(first + (((number * _GOLDEN_RATIO * block) >> _FRACTION_BITS) & (block - 1)))
                places.store([number], place)
                values.store([number], own.reload([place]))
                own.store([place], identity(combiner, own.dtype))

            _fold(own, combiner, terms, first, smaller(first + block, stop))
            when(first + block < stop, set_aside)

        blocks = ceil_divide(stop - start, block)
        for_range(index(0), blocks, 1, add_block)
        return blocks - 1

    def from_aside(term: Scalar) -> tuple[Scalar, Element]:
        place = places.reload([term])
        assert isinstance(place, Scalar)
        return place, values.reload([term])

    repeat_while(
        lambda left: left > 0, lambda left: [scatter(from_aside, index(0), left)], [scatter(given, start, stop)]
    )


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

    launcher.launch(ceil_divide(count, share), count * length // width * _WORK_PER_TERM, task)
    return result
