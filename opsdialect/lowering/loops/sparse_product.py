"""Sparse times sparse, row by row. Each product finds its place in the result's row by bisection."""

from collections.abc import Sequence

from opsdialect.dialects import dtypes
from opsdialect.dialects.dtypes import INT64
from opsdialect.dialects.prim.graph import UNKNOWN, tensor
from opsdialect.dialects.prim.patterns import index_dtype
from opsdialect.dialects.prim.sparse_products import sparse_product
from opsdialect.lowering.loops.control import for_range, repeat_while, when
from opsdialect.lowering.loops.launcher import Launcher, request_plan
from opsdialect.lowering.loops.memory import Buffer, PatternRef
from opsdialect.lowering.loops.nest import Nest, Point
from opsdialect.lowering.loops.routines import lowers
from opsdialect.lowering.loops.scalar import Scalar, select
from opsdialect.lowering.loops.tiles import launch_nests
from opsdialect.lowering.math.basic import multiply_add
from opsdialect.lowering.math.registry import Element, literal

_COST_OF_A_ROW = 2000


class _Rows:
    def __init__(self, pattern: PatternRef) -> None:
        dtype = index_dtype(2**63 if pattern.shape[1].known is None else pattern.shape[1].known)
        (self._pointers,) = request_plan("pointers", [pattern], [tensor(INT64, (UNKNOWN,))], {})
        (self._columns,) = request_plan(
            "coordinate", [pattern], [tensor(dtype, (UNKNOWN,))], {"axis": 1, "dtype": dtype}
        )

    def span(self, row: Scalar) -> tuple[Scalar, Scalar]:
        return self._pointers.load_index(row), self._pointers.load_index(row + 1)

    def column(self, entry: Scalar) -> Scalar:
        column: Scalar = self._columns.load_index(entry)
        return column

    def nearest(self, start: Scalar, stop: Scalar, column: Scalar) -> Scalar:
        """The last of some entries, at least one, whose column is not beyond `column`; or else the first."""

        def halve(first: Scalar, count: Scalar) -> list[Scalar]:
            middle = first + (count >> 1)
            return [select(self.column(middle) <= column, middle, first), count - (count >> 1)]

        return repeat_while(lambda _, count: count > 1, halve, [start, stop - start])[0]


@lowers(sparse_product)
def _(launcher: Launcher, a: Buffer, left: PatternRef, b: Buffer, right: PatternRef, at: PatternRef) -> Buffer:
    result = Buffer(b.dtype if dtypes.is_complex(b.dtype) else a.dtype, (at.entries,)).allocate()
    left_rows, right_rows, result_rows = map(_Rows, (left, right, at))

    def multiply_row(row: Scalar) -> None:
        start, stop = result_rows.span(row)

        def add_product(p: Scalar, q: Scalar) -> None:
            place = result_rows.nearest(start, stop, right_rows.column(q))
            total = multiply_add(a.load([p]), b.load([q]), result.reload([place]))
            result.store([place], total, result_rows.column(place) == right_rows.column(q))

        def add_row(p: Scalar, _: object) -> None:
            for_range(*right_rows.span(left_rows.column(p)), 1, lambda q, _: add_product(p, q))

        for_range(start, stop, 1, lambda entry, _: result.store([entry], literal(0, result.dtype)))
        when(start < stop, lambda: for_range(*left_rows.span(row), 1, add_row))

    def compute(point: Point) -> Sequence[Element]:
        when(point.is_active, lambda: multiply_row(point.indices[0]))
        return []

    launch_nests(launcher, [Nest(left.shape[:1], compute, [], [], 8, _COST_OF_A_ROW, is_serial=True)], left)
    return result
