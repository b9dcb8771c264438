"""Sparse times sparse, row by row. Each term looks up its place in a row of the product's pattern."""

from collections.abc import Callable, Sequence
from functools import partial

from opsdialect.dialects.prim.patterns import index_dtype
from opsdialect.dialects.prim.sparse_products import sampled_product, sparse_product
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT64, DType
from opsdialect.ir.graph import UNKNOWN, tensor
from opsdialect.lowering.builder.control import for_range, repeat_while, when
from opsdialect.lowering.builder.elements import Element, from_parts, literal, parts_of
from opsdialect.lowering.builder.launcher import Launcher, current_thread, request_plan, thread_count
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import Scalar, constant, index, select
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import plus_product
from opsdialect.lowering.schedule.nest import Nest, Point, Product
from opsdialect.lowering.tiles.launch import launch_nests

_COST_OF_A_ROW = 2000


class _Rows:
    def __init__(self, pattern: PatternRef) -> None:
        dtype = index_dtype(2**63 if pattern.shape[1].known is None else pattern.shape[1].known)
        self.index_dtype = dtype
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


class _Terms:
    """The pairs of entries that meet in a product.

    A CPU's thread notes the places of a row's columns in a table. A GPU has too many threads for that, and bisects.
    """

    def __init__(self, launcher: Launcher, left: PatternRef, right: PatternRef, both: PatternRef) -> None:
        self._launcher, self._tiled = launcher, left
        self.left, self._right, self.both = map(_Rows, (left, right, both))
        self._places = (
            None if launcher.machine.is_gpu else Buffer(self.both.index_dtype, (thread_count(), both.shape[1]))
        )

    def for_rows(self, body: Callable[[Scalar], object]) -> None:
        def visit(row: Scalar) -> None:
            start, stop = self.both.span(row)
            if places := self._places:

                def note(entry: Scalar, _: object) -> None:
                    places.store([current_thread(), self.both.column(entry)], (entry - start).to(places.dtype))

                for_range(start, stop, 1, note)
            body(row)

        def compute(point: Point) -> Sequence[Element]:
            when(point.is_active, lambda: visit(point.indices[0]))
            return []

        if self._places:
            self._places.allocate()
        nest = Nest(self._tiled.shape[:1], compute, [], [], 8, _COST_OF_A_ROW, is_serial=True)
        launch_nests(self._launcher, [nest], self._tiled)
        if self._places:
            self._places.free()

    def partners(self, entry: Scalar) -> tuple[Scalar, Scalar]:
        """The entries on the right that one on the left meets."""
        return self._right.span(self.left.column(entry))

    def place(self, row: Scalar, partner: Scalar) -> Scalar:
        """The entry of the product that a term belongs to."""
        (start, stop), column = self.both.span(row), self._right.column(partner)
        if self._places is None:
            return self.both.nearest(start, stop, column)
        offset = self._places.reload([current_thread(), column])
        assert isinstance(offset, Scalar)
        return start + offset.to(INT64)


def _result(x: Buffer, b: Buffer, on: PatternRef) -> Buffer:
    return Buffer(b.dtype if dtypes.is_complex(b.dtype) else x.dtype, (on.entries,)).allocate()


def _longest_run(dtype: DType) -> int | None:
    run = summation.longest_run("sum", dtype)
    return run and max(run, summation.LONGEST_BUSY_RUN)


@lowers(sparse_product)
def _(launcher: Launcher, a: Buffer, b: Buffer, left: PatternRef, right: PatternRef, both: PatternRef) -> Buffer:
    result, terms = _result(a, b, both), _Terms(launcher, left, right, both)
    run = _longest_run(result.dtype)
    settled = _result(a, b, both) if run and summation.may_exceed(left.shape[1], run) else None

    def multiply(row: Scalar) -> None:
        def for_places(action: Callable[[list[Scalar]], None]) -> None:
            for_range(*terms.both.span(row), 1, lambda place, _: action([place]))

        def add_terms(after_each: Callable[[list[Scalar]], None]) -> None:
            def add_term(entry: Scalar, partner: Scalar) -> None:
                place = [terms.place(row, partner)]
                result.store(place, plus_product(result.reload(place), Product(a.load([entry]), b.load([partner]))))
                after_each(place)

            def add_partners(entry: Scalar, _: object) -> None:
                for_range(*terms.partners(entry), 1, lambda partner, _: add_term(entry, partner))

            for_range(start, stop, 1, add_partners)

        def add_many_terms(totals: Buffer) -> None:
            """Each term is settled, since a pass over the row after each block could cost more than the terms."""
            for_places(lambda place: totals.store(place, literal(0, result.dtype)))
            add_terms(partial(summation.settle, totals, result))
            for_places(partial(summation.finish, totals, result))

        start, stop = terms.left.span(row)
        for_places(lambda place: result.store(place, literal(0, result.dtype)))
        is_long = constant(False, BOOL)
        if run and settled:
            is_long = stop - start > run
            when(is_long, partial(add_many_terms, settled))
        when(~is_long, lambda: add_terms(lambda place: None))

    terms.for_rows(multiply)
    if settled:
        settled.free()
    return result


@lowers(sampled_product)
def _(launcher: Launcher, c: Buffer, b: Buffer, left: PatternRef, right: PatternRef, both: PatternRef) -> Buffer:
    result, terms = _result(c, b, left), _Terms(launcher, left, right, both)
    run = _longest_run(result.dtype)
    steps = index(run) if run and summation.may_exceed(right.shape[1], run) else None

    def dot(row: Scalar, entry: Scalar) -> None:
        def add_term(partner: Scalar, total: list[Scalar]) -> list[Scalar]:
            factors = c.load([terms.place(row, partner)]), b.load([partner])
            return parts_of(plus_product(from_parts(total, result.dtype), Product(*factors)))

        total = summation.for_range(*terms.partners(entry), 1, add_term, parts_of(literal(0, result.dtype)), steps)
        result.store([entry], from_parts(total, result.dtype))

    terms.for_rows(lambda row: for_range(*terms.left.span(row), 1, lambda entry, _: dot(row, entry)))
    return result
