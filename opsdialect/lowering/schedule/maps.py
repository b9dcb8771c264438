"""A `kernel.map` as a nest: how its reads follow its axes, and its body as scalar code."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from opsdialect.dialects.kernel import MapOp, ReadOp, TiledOp
from opsdialect.dialects.prim import arithmetic
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.text import ConstantOp, PrimitiveOp
from opsdialect.dialects.schedules import ENTRIES
from opsdialect.ir import dtypes
from opsdialect.ir.families import Plan
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import params_of
from opsdialect.lowering import math
from opsdialect.lowering.builder.elements import Element, literal
from opsdialect.lowering.builder.memory import Buffer, PatternRef, both
from opsdialect.lowering.builder.scalar import Scalar, index
from opsdialect.lowering.schedule.nest import Access, Gathered, Nest, Point, Product, Stream, Target


def compute_scalar(op: Operation, operands: Sequence[Element]) -> Element:
    """A constant or an elementwise primitive, in a kernel or on the host."""
    dtype = spec_of(op.results[0].type).dtype
    if isinstance(op, ConstantOp):
        return literal(op.array[()], dtype)
    if not isinstance(op, PrimitiveOp) or not isinstance(op.PRIMITIVE, Elementwise):
        raise TypeError(f"{op.name} is not a scalar primitive")
    return math.compute(op.PRIMITIVE.name, operands, dtype, **params_of(op))


def nests_of(op: TiledOp, lowered: dict[SSAValue, Any]) -> list[Nest]:
    """`lowered` has what stands for each value from outside, and gains the maps' buffers, still without memory."""
    nests, in_cache = [], set[SSAValue]()
    for inner in op.maps:
        nests.append(_nest_of(inner, lowered, op.yielded, in_cache))
        lowered.update(zip(inner.results, (target.buffer for target in nests[-1].targets)))
        in_cache.update(inner.results, (x.operands[0] for x in inner.regions[0].block.ops if isinstance(x, ReadOp)))
    return nests


def _nest_of(op: MapOp, lowered: Mapping[SSAValue, Any], escaping: Sequence[SSAValue], in_cache: set[SSAValue]) -> Nest:
    pattern: PatternRef | None = lowered[op.pattern] if op.pattern else None
    extents = [*((pattern.shape[0], pattern.entries) if pattern else ()), *(lowered[value] for value in op.extents)]
    scalars = _MapScalars(op, lowered, extents)
    first_reads = [read for read in scalars.reads if read.operands[0] not in in_cache]
    targets = []
    for result, output in zip(op.results, op.destinations):
        spec, kept = spec_of(result.type), iter(extents[axis] for axis in output.keep if extents[axis].known != 1)
        shape = tuple(index(1) if extent == 1 else next(kept) for extent in spec.shape)
        targets.append(Target(Buffer(spec.dtype, shape), output.combiner, output.keep, result in escaping))
    return Nest(
        extents,
        scalars.compute,
        targets,
        list(scalars.reads.values()),
        scalars.element_size,
        scalars.cost,
        pattern,
        frozenset(scalars.pinned),
        scalars.is_contraction and any(target.is_fold for target in targets),
        factors=scalars.factors(),
        streams=[stream for read in first_reads if (stream := _as_stream(read, scalars.reads[read], lowered))],
        gathers=[gather for read in first_reads if pattern and (gather := _as_gathered(read, op, lowered))],
        source=op,
    )


def _as_stream(read: Operation, access: Access, lowered: Mapping[SSAValue, Any]) -> Stream | None:
    axes = tuple(sorted(access.axes))
    is_vector_in_order = len(access.spans) == 1 and axes == (access.contiguous,)
    return Stream(lowered[read.operands[0]], axes) if access.spans == axes or is_vector_in_order else None


def _as_gathered(read: Operation, op: MapOp, lowered: Mapping[SSAValue, Any]) -> Gathered | None:
    tensor, *indices = read.operands
    axes = op.regions[0].block.args
    source: Any = indices[0].owner if indices else None
    if _is(source, arithmetic.convert):
        source = source.operands[0].owner
    is_by_entry = isinstance(source, ReadOp) and source.operands[1:] == (axes[ENTRIES],)
    if not is_by_entry or not _is_plan(source.operands[0]) or not all(x in axes for x in indices[1:]):
        return None
    return Gathered(lowered[tensor], lowered[source.operands[0]], tuple(map(axes.index, indices[1:])))


def _is_plan(value: SSAValue) -> bool:
    """A plan is complete, so it can be read beyond the current tile."""
    return isinstance(value.owner, PrimitiveOp) and isinstance(value.owner.PRIMITIVE, Plan)


def _is(op: Any, primitive: Elementwise) -> bool:
    return isinstance(op, PrimitiveOp) and op.PRIMITIVE is primitive


class _MapScalars:
    """The scalar ops inside a map: which axes each of them follows, what they cost, and their code at a point."""

    def __init__(self, op: MapOp, lowered: Mapping[SSAValue, Any], extents: Sequence[Scalar]) -> None:
        block = op.regions[0].block
        *self._ops, terminator = block.ops
        self._arguments, self._yields, self._lowered = block.args, terminator.operands[:], lowered
        self._axis_of: dict[SSAValue, int] = {argument: axis for axis, argument in enumerate(block.args)}
        self._follows: dict[SSAValue, frozenset[int]] = {arg: frozenset([a]) for arg, a in self._axis_of.items()}
        self._steps_with: dict[SSAValue, int] = dict(self._axis_of.items())  # values that are an index plus an offset
        self.reads: dict[Operation, Access] = {}
        self.pinned = {self._axis_of[value] for value in self._yields if value in self._axis_of}
        self.cost = 0
        self.is_contraction = any(_is(inner, arithmetic.product) for inner in self._ops)
        sizes = Counter(dtypes.computed_as(dtypes.real_part(spec_of(v.type).dtype)).itemsize for v in self._yields)
        for inner in self._ops:
            self._analyse(inner, extents)
            dtype = spec_of(inner.results[0].type).dtype
            if dtypes.is_inexact(dtype) and self._follows[inner.results[0]]:
                sizes[dtypes.computed_as(dtypes.real_part(dtype)).itemsize] += 2
        self.element_size = max(sizes, key=lambda size: sizes[size])

    def factors(self) -> tuple[frozenset[int], ...] | None:
        first, *others = self._yields
        if others or not _is(first.owner, arithmetic.product) or not first.has_one_use():
            return None
        assert isinstance(first.owner, Operation)
        return tuple(self._axes([factor]) for factor in first.owner.operands)

    def _axes(self, values: Sequence[SSAValue]) -> frozenset[int]:
        return frozenset[int]().union(*(self._follows.get(value, ()) for value in values))

    def _analyse(self, op: Operation, extents: Sequence[Scalar]) -> None:
        operands, result = op.operands[:], op.results[0]
        self._follows[result] = self._axes(operands)
        if isinstance(op, ReadOp):
            self.reads[op] = self._access(self._lowered[operands[0]], operands[1:], extents)
            return
        self.pinned.update(self._axis_of[value] for value in operands if value in self._axis_of)
        if isinstance(op, PrimitiveOp) and isinstance(op.PRIMITIVE, Elementwise) and self._follows[result]:
            on_complex = any(dtypes.is_complex(spec_of(value.type).dtype) for value in operands)
            self.cost += op.PRIMITIVE.cost * (3 if on_complex else 1)
        if _is(op, arithmetic.add) or _is(op, arithmetic.subtract):
            for moving, fixed in [operands] + ([operands[::-1]] if _is(op, arithmetic.add) else []):
                if moving in self._steps_with and self._steps_with[moving] not in self._axes([fixed]):
                    self._steps_with[result] = self._steps_with[moving]

    def _access(self, buffer: Buffer, operands: Sequence[SSAValue], extents: Sequence[Scalar]) -> Access:
        long = [(value, extent) for value, extent in zip(operands, buffer.shape) if extent.known != 1]
        spans = tuple(
            self._axis_of[value] if value in self._axis_of and extents[self._axis_of[value]].same(extent) else None
            for value, extent in long
        )
        contiguous = self._steps_with.get(long[-1][0]) if long else None
        if contiguous in self._axes([value for value, _ in long[:-1]]):
            contiguous = None
        return Access(self._axes(operands), spans, contiguous)

    def compute(self, point: Point) -> list[Element | Product]:
        values = ChainMap[SSAValue, Any](dict(zip(self._arguments, point.indices)), self._lowered)  # type: ignore[arg-type]
        for op in self._ops:
            operands, result = [values[operand] for operand in op.operands], op.results[0]
            if op in self.reads:
                buffer, *indices = operands
                guard = indices.pop() if len(indices) > len(buffer.shape) else None
                values[result] = buffer.load(indices, both(guard, point.mask_for(self.reads[op].axes)))
            elif _is(op, arithmetic.product) and result.has_one_use() and result in self._yields:
                values[result] = Product(*operands)
            else:
                values[result] = compute_scalar(op, operands)
        return [values[value] for value in self._yields]
