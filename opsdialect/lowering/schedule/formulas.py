"""The body of a `kernel.map`: how its reads follow its axes, and its scalar code at a point."""

import functools
import itertools
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple, cast

from xdsl.ir import Operation, SSAValue

from opsdialect.dialects.kernel import MapOp, ReadOp
from opsdialect.dialects.prim import arithmetic
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.patterns import coordinate
from opsdialect.dialects.prim.text import ConstantOp, PrimitiveOp
from opsdialect.dialects.schedules import ENTRIES
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT64
from opsdialect.ir.primitive import Primitive
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import params_of
from opsdialect.lowering import math
from opsdialect.lowering.builder.elements import Element, literal
from opsdialect.lowering.builder.memory import Buffer, both
from opsdialect.lowering.builder.scalar import Scalar, constant, index, smaller
from opsdialect.lowering.builder.subroutines import Subroutines
from opsdialect.lowering.schedule.nest import Access, Interior, Point, Product


class _Test(NamedTuple):
    """`i <= n` holds below `n + 1`."""

    holds_below: bool
    margin: int


_TESTS: dict[Primitive, _Test] = {
    arithmetic.less: _Test(True, 0),
    arithmetic.less_equal: _Test(True, 1),
    arithmetic.greater: _Test(False, 1),
    arithmetic.greater_equal: _Test(False, 0),
}


def compute_scalar(op: Operation, operands: Sequence[Element]) -> Element:
    """A constant or an elementwise primitive, in a kernel or on the host."""
    dtype = spec_of(op.results[0].type).dtype
    if isinstance(op, ConstantOp):
        return literal(op.array[()], dtype)
    if not isinstance(op, PrimitiveOp) or not isinstance(op.PRIMITIVE, Elementwise):
        raise TypeError(f"{op.name} is not a scalar primitive")
    return math.compute(op.PRIMITIVE.name, operands, dtype, **params_of(op))


def applies(op: Any, primitive: Primitive) -> bool:
    return isinstance(op, PrimitiveOp) and op.PRIMITIVE is primitive


def _reads_own_column(read: Operation, op: MapOp) -> bool:
    source: Any = read.operands[0].owner
    if not op.pattern or not applies(source, coordinate) or source.operands[0] is not op.pattern:
        return False
    is_matrix = len(spec_of(op.pattern.type).shape) == 2
    return is_matrix and source.param("axis") == 1 and read.operands[1:] == (op.regions[0].block.args[ENTRIES],)


class MapFormula:
    """The scalar ops inside a map: which axes each of them follows, what they cost, and their code at a point."""

    def __init__(
        self, op: MapOp, lowered: Mapping[SSAValue, Any], extents: Sequence[Scalar], subroutines: Subroutines
    ) -> None:
        self._subroutines = subroutines
        block = op.regions[0].block
        *self._ops, terminator = block.ops
        self._arguments, self._yields, self._lowered = block.args, terminator.operands[:], lowered
        self._axis_of: dict[SSAValue, int] = {argument: axis for axis, argument in enumerate(block.args)}
        self._follows: dict[SSAValue, frozenset[int]] = {arg: frozenset([a]) for arg, a in self._axis_of.items()}
        self._steps_with: dict[SSAValue, int] = dict(self._axis_of.items())  # values that are an index plus an offset
        self._varying = set[SSAValue](block.args)  # what follows an axis, or comes from memory
        self._shifted = set[SSAValue](block.args)  # an index plus what does not
        self._slopes: dict[SSAValue, tuple[int, int]] = {x: (a, 1) for x, a in self._axis_of.items()}  # by one axis
        self.reads: dict[Operation, Access] = {}
        self._tests: dict[Operation, int] = {}  # the comparisons of one axis with a bound, and that axis
        self._extents = extents
        self.pinned = {self._axis_of[value] for value in self._yields if value in self._axis_of}
        self.cost = 0
        self.is_contraction = any(applies(inner, arithmetic.product) for inner in self._ops)
        sizes = Counter(dtypes.computed_as(dtypes.real_part(spec_of(v.type).dtype)).itemsize for v in self._yields)
        for inner in self._ops:
            self._analyse(inner, extents)
            dtype = spec_of(inner.results[0].type).dtype
            if dtypes.is_inexact(dtype) and self._follows[inner.results[0]]:
                sizes[dtypes.computed_as(dtypes.real_part(dtype)).itemsize] += 2
        self.element_size = max(sizes, key=lambda size: sizes[size])
        reads = {read.results[0]: read for read in self.reads if _reads_own_column(read, op)}
        self.columns: Buffer | None = next((lowered[read.operands[0]] for read in reads.values()), None)
        converted = (x.results[0] for x in self._ops if applies(x, arithmetic.convert) and x.operands[0] in reads)
        self._columns = [value for value in (*reads, *converted) if spec_of(value.type).dtype == INT64]

    def factors(self) -> tuple[frozenset[int], ...] | None:
        first, *others = self._yields
        if others or not applies(first.owner, arithmetic.product) or not first.has_one_use():
            return None
        assert isinstance(first.owner, Operation)
        return tuple(self._axes([factor]) for factor in first.owner.operands)

    def _axes(self, values: Sequence[SSAValue]) -> frozenset[int]:
        return frozenset[int]().union(*(self._follows.get(value, ()) for value in values))

    def _analyse(self, op: Operation, extents: Sequence[Scalar]) -> None:
        operands, result = op.operands[:], op.results[0]
        self._follows[result] = self._axes(operands)
        if isinstance(op, ReadOp) or not self._varying.isdisjoint(operands):
            self._varying.add(result)
        if isinstance(op, ReadOp):
            self.reads[op] = self._access(self._lowered[operands[0]], operands[1:], extents)
            return
        self.pinned.update(self._axis_of[value] for value in operands if value in self._axis_of)
        if isinstance(op, PrimitiveOp) and isinstance(op.PRIMITIVE, Elementwise) and self._follows[result]:
            on_complex = any(dtypes.is_complex(spec_of(value.type).dtype) for value in operands)
            self.cost += op.PRIMITIVE.cost * (3 if on_complex else 1)
        if operands and operands[0] in self._slopes and not self._axes(operands[1:]):
            axis, slope = self._slopes[operands[0]]
            if applies(op, arithmetic.add) or applies(op, arithmetic.subtract):
                self._slopes[result] = axis, slope
            elif applies(op, arithmetic.multiply) and isinstance(factor := operands[1].owner, ConstantOp):
                self._slopes[result] = axis, slope * int(factor.array)
        is_test = isinstance(op, PrimitiveOp) and op.PRIMITIVE in _TESTS and operands[0] in self._shifted
        if is_test and operands[1] not in self._varying:
            self._tests[op] = self._steps_with[operands[0]]
        if applies(op, arithmetic.add) or applies(op, arithmetic.subtract):
            for moving, fixed in [operands] + ([operands[::-1]] if applies(op, arithmetic.add) else []):
                if moving in self._steps_with and self._steps_with[moving] not in self._axes([fixed]):
                    self._steps_with[result] = self._steps_with[moving]
                    if moving in self._shifted and fixed not in self._varying:
                        self._shifted.add(result)

    def _access(self, buffer: Buffer, operands: Sequence[SSAValue], extents: Sequence[Scalar]) -> Access:
        long = [(value, extent) for value, extent in zip(operands, buffer.shape) if extent.known != 1]
        spans = tuple(
            self._axis_of[value] if value in self._axis_of and extents[self._axis_of[value]].same(extent) else None
            for value, extent in long
        )
        contiguous = self._steps_with.get(long[-1][0]) if long else None
        if contiguous in self._axes([value for value, _ in long[:-1]]):
            contiguous = None
        strides = dict.fromkeys(self._axes(operands) - self._axes([value for value, _ in long]), 0)  # of a guard alone
        for position, (value, _) in enumerate(long):
            others = self._axes([other for n, (other, _) in enumerate(long) if n != position])
            lengths = [extent.known for _, extent in long[position + 1 :]]
            if value in self._slopes and None not in lengths and self._slopes[value][0] not in others:
                axis, slope = self._slopes[value]
                strides[axis] = slope * prod(lengths)
        return Access(self._axes(operands), spans, contiguous, strides)

    @property
    def tested_axes(self) -> frozenset[int]:
        return frozenset(self._tests.values())

    def interior(self, axes: Collection[int]) -> Interior:
        """The largest box in which every test of these axes has one outcome."""
        values = self._values_at([index(0)] * len(self._extents))
        bounds: dict[int, dict[Operation, Scalar]] = {axis: {} for axis in axes}
        for test in (test for test, axis in self._tests.items() if axis in axes):
            at_zero, limit = self._evaluate(test.operands, values, Point([]))
            bounds[self._tests[test]][test] = limit - at_zero + _TESTS[cast(PrimitiveOp, test).PRIMITIVE].margin
        interior = Interior({}, {})
        for axis, own in bounds.items():
            extent = self._extents[axis]
            end = 2**62 if extent.known is None else extent.known
            cuts = sorted({0, end, *(b.known for b in own.values() if b.known is not None and 0 < b.known < end)})
            low, high = max(itertools.pairwise(cuts), key=lambda pair: pair[1] - pair[0])
            unknown = (bound for bound in own.values() if bound.known is None)  # likely near the end, as `n - 1` is
            interior.ranges[axis] = (
                index(low),
                functools.reduce(smaller, unknown, extent if high == end else index(high)),
            )
            for test, bound in own.items():
                is_below = bound.known is None or bound.known >= high
                interior.outcomes[test.results[0]] = is_below == _TESTS[cast(PrimitiveOp, test).PRIMITIVE].holds_below
        return interior

    def compute(self, point: Point) -> list[Element | Product]:
        values = self._values_at(point.indices)
        values.update((test, constant(outcome, BOOL)) for test, outcome in point.outcomes.items())
        if point.column is not None:
            values.update(dict.fromkeys(self._columns, point.column))
        if self._tests or point.column is not None:
            return self._evaluate(self._yields, values, point)
        for op in self._ops:
            if op.results[0] not in values:
                values[op.results[0]] = self._apply(op, [values[operand] for operand in op.operands], point)
        return [values[value] for value in self._yields]

    def _values_at(self, indices: Sequence[Scalar]) -> dict[SSAValue, Any]:
        return {**self._lowered, **dict(zip(self._arguments, indices))}

    def _evaluate(self, wanted: Sequence[SSAValue], values: dict[SSAValue, Any], point: Point) -> list[Any]:
        """Only what the outcomes of the tests leave to compute."""
        pending = list(reversed(wanted))
        while pending:
            value = pending[-1]
            if value in values:
                pending.pop()
                continue
            op = cast(Operation, value.owner)
            needs = op.operands[:]
            if applies(op, arithmetic.where):
                known = values[needs[0]].known if needs[0] in values else None
                needs = needs[:1] if needs[0] not in values else needs if known is None else [needs[2 - known]]
            if missing := [operand for operand in needs if operand not in values]:
                pending.extend(reversed(missing))
            else:
                given = [values[operand] for operand in needs]
                values[value] = given[0] if len(needs) < len(op.operands) else self._apply(op, given, point)
        return [values[value] for value in wanted]

    def _apply(self, op: Operation, operands: list[Any], point: Point) -> Any:
        result = op.results[0]
        if op in self.reads:
            buffer, *indices = operands
            guard = indices.pop() if len(indices) > len(buffer.shape) else None
            if guard is not None and guard.known is not None:
                if not guard.known:
                    return literal(0, spec_of(result.type).dtype)
                guard = None
            if point.looks_ahead and point.lane_axis in self.reads[op].axes:
                buffer.prefetch(buffer.offset(indices), later=point.looks_ahead == "later")
            return buffer.load(indices, both(guard, point.mask_for(self.reads[op].axes)))
        if applies(op, arithmetic.product) and result.has_one_use() and result in self._yields:
            return Product(*operands)
        return self._subroutines.compute(compute_scalar, op, operands)
