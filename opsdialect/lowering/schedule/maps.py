"""A `kernel.map` as a nest."""

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from opsdialect.dialects.kernel import MapOp, ReadOp, TiledOp
from opsdialect.dialects.prim import arithmetic
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.dialects.schedules import ENTRIES
from opsdialect.ir.families import Plan
from opsdialect.ir.specs import spec_of
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import index
from opsdialect.lowering.builder.subroutines import Subroutines
from opsdialect.lowering.schedule.formulas import MapFormula, applies
from opsdialect.lowering.schedule.nest import Access, Gathered, Nest, Scatter, Stream, Target


def nests_of(op: TiledOp, lowered: dict[SSAValue, Any], subroutines: Subroutines) -> list[Nest]:
    """`lowered` has what stands for each value from outside, and gains the maps' buffers, still without memory."""
    nests, in_cache = [], set[SSAValue]()
    for inner in op.maps:
        nests.append(_nest_of(inner, lowered, op.yielded, in_cache, subroutines))
        lowered.update(zip(inner.results, (target.buffer for target in nests[-1].targets)))
        in_cache.update(inner.results, (x.operands[0] for x in inner.regions[0].block.ops if isinstance(x, ReadOp)))
    return nests


def scatter_of(op: TiledOp, lowered: dict[SSAValue, Any]) -> Scatter | None:
    """After `nests_of`. Here too `lowered` gains a buffer without memory."""
    if not isinstance(inner := op.scatter, PrimitiveOp):
        return None
    terms, places = (lowered[value] for value in inner.operands)
    result = lowered[inner.results[0]] = Buffer(terms.dtype, tuple(map(index, inner.param("shape"))))
    return Scatter(terms, places, result, inner.param("combiner"))


def _nest_of(
    op: MapOp,
    lowered: Mapping[SSAValue, Any],
    escaping: Sequence[SSAValue],
    in_cache: set[SSAValue],
    subroutines: Subroutines,
) -> Nest:
    pattern: PatternRef | None = lowered[op.pattern] if op.pattern else None
    extents = [*((pattern.shape[0], pattern.entries) if pattern else ()), *(lowered[value] for value in op.extents)]
    scalars = MapFormula(op, lowered, extents, subroutines)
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
        columns=scalars.columns,
        source=op,
        tested_axes=scalars.tested_axes,
        interior=scalars.interior,
    )


def _as_stream(read: Operation, access: Access, lowered: Mapping[SSAValue, Any]) -> Stream | None:
    axes = tuple(sorted(access.axes))
    is_vector_in_order = len(access.spans) == 1 and axes == (access.contiguous,)
    return Stream(lowered[read.operands[0]], axes) if access.spans == axes or is_vector_in_order else None


def _as_gathered(read: Operation, op: MapOp, lowered: Mapping[SSAValue, Any]) -> Gathered | None:
    tensor, *indices = read.operands
    axes = op.regions[0].block.args
    source: Any = indices[0].owner if indices else None
    if applies(source, arithmetic.convert):
        source = source.operands[0].owner
    is_by_entry = isinstance(source, ReadOp) and source.operands[1:] == (axes[ENTRIES],)
    if not is_by_entry or not _is_plan(source.operands[0]) or not all(x in axes for x in indices[1:]):
        return None
    return Gathered(lowered[tensor], lowered[source.operands[0]], tuple(map(axes.index, indices[1:])))


def _is_plan(value: SSAValue) -> bool:
    """A plan is complete, so it can be read beyond the current tile."""
    return isinstance(value.owner, PrimitiveOp) and isinstance(value.owner.PRIMITIVE, Plan)
