"""A GPU's products of sparse matrices: each entry of the result is the dot product of two sparse rows.

So no two threads add to one place. The shorter row is walked and the other is searched. A plan gives each entry threads
by the length of its walk, and their sums are then folded like the rows of any pattern.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.ir.dtypes import INT64, DType
from opsdialect.ir.graph import UNKNOWN, pattern_spec, tensor
from opsdialect.lowering.builder.control import when
from opsdialect.lowering.builder.elements import Element, from_parts, literal, part_dtypes, parts_of
from opsdialect.lowering.builder.launcher import Launcher, request_plan, spec_of_lowered
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, larger, smaller
from opsdialect.lowering.gpu.generate import thread_number
from opsdialect.lowering.machine import BLOCK
from opsdialect.lowering.routines.entries import bisect, coordinate_of
from opsdialect.lowering.routines.sparse_rows import Rows, pointers_of
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import plus_product
from opsdialect.lowering.schedule.nest import Access, Nest, Point, Product, Target
from opsdialect.lowering.tiles.launch import launch_nests


class Factor(NamedTuple):
    pattern: PatternRef
    value_at: Callable[[Scalar], Element]

    @staticmethod
    def of(pattern: PatternRef, values: Buffer) -> "Factor":
        return Factor(pattern, lambda entry: values.load([entry]))

    def transposed(self) -> "Factor":
        shape: Any = spec_of_lowered(self.pattern).shape
        (pattern,) = request_plan("permuted", [self.pattern], [pattern_spec(shape[::-1])], {"axes": (1, 0)})
        (order,) = request_plan("order", [self.pattern], [tensor(INT64, (UNKNOWN,))], {"axes": (1, 0)})
        return Factor(pattern, lambda entry: self.value_at(order.load_index(entry)))


def sparse_dots(launcher: Launcher, dtype: DType, on: PatternRef, first: Factor, second: Factor) -> Buffer:
    """`first @ second.T` at the entries of `on`."""
    tuning, run = launcher.machine.routines, summation.longest_busy_run("sum", dtype)
    params = {"steps": tuning.fewest_dot_steps, "threads": tuning.enough_gpu_blocks * BLOCK}
    (shares,) = request_plan("shares", [on, first.pattern, second.pattern], [pattern_spec((UNKNOWN,) * 2)], params)
    starts, sums = pointers_of(shares), Buffer(dtype, (shares.entries,)).allocate()
    coordinates, sides = [coordinate_of(on, axis) for axis in range(2)], [Rows(x.pattern) for x in (first, second)]
    steps = index(run) if run and summation.may_exceed(first.pattern.shape[1], run) else None

    def add_up(share: Scalar) -> None:
        # Every entry has a share, so only the further ones can put a share's number ahead of its entry's.
        bounds = larger(share - (shares.entries - on.entries), 0), smaller(share + 1, on.entries)
        entry = bisect(*bounds, lambda entry: starts.load_index(entry) <= share)
        ahead, team = share - starts.load_index(entry), starts.load_index(entry + 1) - starts.load_index(entry)
        rows = [coordinate.load_index(entry) for coordinate in coordinates]
        spans = [side.span(row) for side, row in zip(sides, rows)]

        def walk(own: int, total: Sequence[Scalar]) -> list[Scalar]:
            def meet(walked: Scalar, total: list[Scalar]) -> list[Scalar]:
                def add_term() -> list[Scalar]:
                    i, j = (found, walked) if own else (walked, found)
                    return parts_of(
                        plus_product(from_parts(total, dtype), Product(first.value_at(i), second.value_at(j)))
                    )

                column, other = sides[own].column(walked), sides[1 - own]
                found = other.nearest(rows[1 - own], column)
                return when(other.column(found) == column, add_term, total)

            return summation.for_range(spans[own][0] + ahead, spans[own][1], team, meet, total, steps)

        zero, first_is_shorter = parts_of(literal(0, dtype)), spans[0][1] - spans[0][0] <= spans[1][1] - spans[1][0]
        total = when(first_is_shorter, lambda: walk(0, zero), zero)
        sums.store([share], from_parts(when(~first_is_shorter, lambda: walk(1, zero), total), dtype))

    def run_block(task: Scalar, _: object) -> None:
        share = task * BLOCK + thread_number()
        when(share < shares.entries, lambda: add_up(share))

    def own_sum(point: Point) -> list[Element]:
        return [sums.load([point.indices[ENTRIES]], point.mask)]

    launcher.launch(ceil_divide(shares.entries, BLOCK), shares.entries * tuning.fewest_dot_steps, run_block)
    result, size = Buffer(dtype, (on.entries,)), part_dtypes(dtype)[0].itemsize
    targets, reads = [Target(result, "sum", (ROWS,))], [Access.along(ENTRIES)]
    launch_nests(launcher, [Nest((on.entries, shares.entries), own_sum, targets, reads, size, pattern=shares)], shares)
    sums.free()
    return result
