"""The folds that a nest keeps in registers: how they take a term, and how their lanes become one result."""

from collections.abc import Sequence

from opsdialect.lowering.builder.control import swap
from opsdialect.lowering.builder.elements import Complex, Element, from_parts, parts_of
from opsdialect.lowering.builder.scalar import Scalar, fma, select
from opsdialect.lowering.cpu.iteration import Choice
from opsdialect.lowering.cpu.schedule import has_second_try
from opsdialect.lowering.cpu.variants import Variant
from opsdialect.lowering.math.basic import multiply_add
from opsdialect.lowering.schedule.folds import combine, multiplied, plus_product
from opsdialect.lowering.schedule.nest import Nest, Product, Target

Totals = dict[tuple[Target, Choice], Element]


def flatten(totals: Totals) -> list[Scalar]:
    return [part for element in totals.values() for part in parts_of(element)]


def unflatten(parts: Sequence[Scalar], like: Totals) -> Totals:
    remaining = iter(parts)
    return {key: from_parts([next(remaining) for _ in parts_of(old)], old.dtype) for key, old in like.items()}


class Folder:
    def __init__(self, nest: Nest, variant: Variant, lane: Scalar) -> None:
        self._nest, self._variant, self._lane = nest, variant, lane

    def plus(self, target: Target, total: Element, term: Element | Product) -> Element:
        variant = self._variant
        if variant.lanes_are_parts:
            assert isinstance(term, Product) and isinstance(total, Complex)
            return self._plus_by_parts(total, term)
        # A lone total would wait out the latency of each FMA; an addition's is shorter.
        has_several = variant.width > 1 or variant.has_even_rows
        if not (isinstance(term, Product) and target.combiner == "sum" and has_several):
            return combine(target.combiner, total, multiplied(term, total.dtype))
        may_overflow = has_second_try(self._nest) and not variant.is_second_try
        return multiply_add(*term, total) if may_overflow else plus_product(total, term)

    def _plus_by_parts(self, total: Complex, term: Product) -> Complex:
        """One factor's parts lie in the lanes. `total` has their products with the other's real and imaginary part."""
        other, in_lanes = term if isinstance(term.right, Complex) else term[::-1]
        pair = select(self._lane == 0, *parts_of(in_lanes))
        sums = [fma(part, pair, sum_) for part, sum_ in zip(parts_of(other), total)]
        return Complex(*sums, *total[len(sums) :])

    def finished(self, target: Target, total: Element) -> Element:
        """If the lanes hold shares of one result, the first lane ends up with all of it."""
        if self._variant.lanes_are_parts:
            by_real, by_imag = parts_of(total)
            pair = by_real + swap(select(self._lane == 0, by_imag, -by_imag), 1)
            total = Complex(pair, swap(pair, 1))
        if self._variant.lane_axis in self._nest.folded_by(target):
            distance = self._variant.width
            while distance := distance // 2:
                parts = [swap(part, distance) for part in parts_of(total)]
                total = combine(target.combiner, total, from_parts(parts, total.dtype))
        return total
