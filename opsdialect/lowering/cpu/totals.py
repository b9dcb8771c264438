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
        self._has_crossed = False
        """Whether lanes of parts have met two complex factors. With a real one, they hold the result as it is."""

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
        """A factor's parts lie in the lanes. `total` has their products with the other's, straight and crossed."""
        left, right = (select(self._lane == 0, *parts_of(x)) if isinstance(x, Complex) else x for x in term)
        assert isinstance(left, Scalar) and isinstance(right, Scalar)
        self._has_crossed = all(isinstance(x, Complex) for x in term)
        crossed = fma(swap(left, 1), right, total.imag) if self._has_crossed else total.imag
        return Complex(fma(left, right, total.real), crossed)

    def finished(self, target: Target, total: Element) -> Element:
        """If the lanes hold shares of one result, the first lane ends up with all of it."""
        if self._variant.lanes_are_parts:
            straight, crossed = parts_of(total)
            is_real = self._lane == 0
            pair = select(is_real, straight, crossed) + swap(select(is_real, crossed, -straight), 1)
            pair = pair if self._has_crossed else straight
            total = Complex(pair, swap(pair, 1))
        if self._variant.lane_axis in self._nest.folded_by(target):
            distance = self._variant.width
            while distance := distance // 2:
                parts = [swap(part, distance) for part in parts_of(total)]
                total = combine(target.combiner, total, from_parts(parts, total.dtype))
        return total
