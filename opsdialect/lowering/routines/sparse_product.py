"""Sparse times sparse, row by row. Each term looks up its place in a row of the product's pattern.

That is a CPU's way. A GPU's is in `sparse_dots.py`.
"""

from collections.abc import Callable, Sequence
from functools import partial

from opsdialect.dialects.prim.sparse_products import sampled_product, sparse_product
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT64, DType
from opsdialect.lowering.builder.control import for_range, when
from opsdialect.lowering.builder.elements import Element, from_parts, literal, parts_of
from opsdialect.lowering.builder.launcher import Launcher, current_thread, thread_count
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, smaller
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.routines.sparse_dots import Factor, sparse_dots
from opsdialect.lowering.routines.sparse_rows import Rows
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import plus_product
from opsdialect.lowering.schedule.nest import Nest, Point, Product
from opsdialect.lowering.tiles.launch import launch_nests

_COST_OF_A_ROW = 2000
_LOOK_UPS_IN_A_BISECTION = 8

_Step = Callable[[Scalar, Scalar, list[Scalar]], Sequence[Scalar] | None]
"""From a term's entry on the right, its entry of the product, and what is carried, to what is carried next."""


class _Terms:
    """The pairs of entries that meet in a product.

    A thread notes the places of a row's columns in a table.

    Under a mask, a row on the right and a row of the product have only some columns in common. The shorter of the two
    is walked and the other is searched, so a long row costs little where it meets short ones.
    """

    def __init__(self, launcher: Launcher, left: PatternRef, right: PatternRef, both: PatternRef, masked: bool) -> None:
        self._launcher, self._tiled, self._masked = launcher, left, masked
        self.left, self._right, self.both = map(Rows, (left, right, both))
        self._places = Buffer(self.both.index_dtype, (thread_count(), both.shape[1]))

    def for_rows(self, body: Callable[[Scalar], object]) -> None:
        def visit(row: Scalar) -> None:
            def note(entry: Scalar, _: object) -> None:
                self._places.store([current_thread(), self.both.column(entry)], (entry - start).to(self._places.dtype))

            start, stop = self.both.span(row)
            for_range(start, stop, 1, note)
            body(row)

        def compute(point: Point) -> Sequence[Element]:
            when(point.is_active, lambda: visit(point.indices[0]))
            return []

        self._places.allocate()
        nest = Nest(self._tiled.shape[:1], compute, [], [], 8, _COST_OF_A_ROW, is_serial=True)
        launch_nests(self._launcher, [nest], self._tiled)
        self._places.free()

    def for_terms(
        self, row: Scalar, entry: Scalar, step: _Step, carried: Sequence[Scalar] = (), run: Scalar | None = None
    ) -> list[Scalar]:
        """Visit the terms of an entry on the left, by their columns. Carried sums are settled after each `run`."""
        inner = self.left.column(entry)
        partners, places = self._right.span(inner), self.both.span(row)

        def meet(partner: Scalar, place: Scalar, state: list[Scalar]) -> Sequence[Scalar] | None:
            if not self._masked:
                return step(partner, place, state)
            are_equal = self._right.column(partner) == self.both.column(place)
            return when(are_equal, lambda: step(partner, place, state), state)

        def from_partner(partner: Scalar, state: list[Scalar]) -> Sequence[Scalar] | None:
            return meet(partner, self._place(row, self._right.column(partner)), state)

        def from_place(place: Scalar, state: list[Scalar]) -> Sequence[Scalar] | None:
            return meet(self._right.nearest(inner, self.both.column(place)), place, state)

        def walk_partners() -> list[Scalar]:
            return summation.for_range(*partners, 1, from_partner, carried, run)

        if not self._masked:
            return walk_partners()
        has_few_partners = partners[1] - partners[0] <= (places[1] - places[0]) * _LOOK_UPS_IN_A_BISECTION
        walked = when(has_few_partners, walk_partners, carried)
        return when(~has_few_partners, lambda: summation.for_range(*places, 1, from_place, carried, run), walked)

    def _place(self, row: Scalar, column: Scalar) -> Scalar:
        """Like `nearest`, in the product."""
        (start, stop), offset = self.both.span(row), self._places.reload([current_thread(), column])
        assert isinstance(offset, Scalar)
        place = start + offset.to(INT64)
        return smaller(larger(place, start), stop - 1) if self._masked else place  # the table may hold anything there


def _result_dtype(x: Buffer, b: Buffer) -> DType:
    return b.dtype if dtypes.is_complex(b.dtype) else x.dtype


def _result(x: Buffer, b: Buffer, on: PatternRef) -> Buffer:
    return Buffer(_result_dtype(x, b), (on.entries,)).allocate()


@lowers(sparse_product)
def _(
    launcher: Launcher,
    a: Buffer,
    b: Buffer,
    left: PatternRef,
    right: PatternRef,
    both: PatternRef,
    masked: bool = False,
) -> Buffer:
    if launcher.machine.is_gpu:
        return sparse_dots(launcher, _result_dtype(a, b), both, Factor.of(left, a), Factor.of(right, b).transposed())
    result, terms = _result(a, b, both), _Terms(launcher, left, right, both, masked)
    run = summation.longest_busy_run("sum", result.dtype)
    settled = _result(a, b, both) if run and summation.may_exceed(left.shape[1], run) else None

    def multiply(row: Scalar) -> None:
        def for_places(action: Callable[[list[Scalar]], None]) -> None:
            for_range(*terms.both.span(row), 1, lambda place, _: action([place]))

        def add_terms(after_each: Callable[[list[Scalar]], None]) -> None:
            def add_term(entry: Scalar, partner: Scalar, place: list[Scalar]) -> None:
                result.store(place, plus_product(result.reload(place), Product(a.load([entry]), b.load([partner]))))
                after_each(place)

            def add_partners(entry: Scalar, _: object) -> None:
                terms.for_terms(row, entry, lambda partner, place, _: add_term(entry, partner, [place]))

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
def _(
    launcher: Launcher,
    c: Buffer,
    b: Buffer,
    left: PatternRef,
    right: PatternRef,
    both: PatternRef,
    masked: bool = False,
) -> Buffer:
    if launcher.machine.is_gpu:
        return sparse_dots(launcher, _result_dtype(c, b), left, Factor.of(both, c), Factor.of(right, b))
    result, terms = _result(c, b, left), _Terms(launcher, left, right, both, masked)
    run = summation.longest_busy_run("sum", result.dtype)
    steps = index(run) if run and summation.may_exceed(right.shape[1], run) else None

    def dot(row: Scalar, entry: Scalar) -> None:
        def add_term(partner: Scalar, place: Scalar, total: list[Scalar]) -> list[Scalar]:
            factors = c.load([place]), b.load([partner])
            return parts_of(plus_product(from_parts(total, result.dtype), Product(*factors)))

        total = terms.for_terms(row, entry, add_term, parts_of(literal(0, result.dtype)), steps)
        result.store([entry], from_parts(total, result.dtype))

    terms.for_rows(lambda row: for_range(*terms.left.span(row), 1, lambda entry, _: dot(row, entry)))
    return result
