"""The `kernel` dialect: all fusion is decided here.

A `kernel.map` is one loop nest over a domain. Its body computes scalars from the indices, and each yielded scalar
is stored, or folded over the axes that its output does not keep. A `kernel.tiled` is one launch: it cuts the first
axis of its maps into tiles, and a task runs all of them on one tile while that is in cache.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute, Block, Dialect, Operation, SSAValue
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    lazy_traits_def,
    opt_attr_def,
    opt_operand_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import (
    EffectInstance,
    HasParent,
    IsTerminator,
    MemoryEffect,
    MemoryEffectKind,
    Pure,
    RecursiveMemoryEffect,
)

from opsdialect.dialects.prim.array import COMBINERS
from opsdialect.dialects.prim.indexing import accumulate
from opsdialect.dialects.prim.patterns import entries
from opsdialect.dialects.prim.text import ConstantOp, op_class
from opsdialect.dialects.schedules import ENTRIES, ROWS, CpuScheduleAttr, GpuScheduleAttr, ScheduleAttr
from opsdialect.ir import dtypes
from opsdialect.ir.graph import UNKNOWN, Kind, Spec, Value, expect, expect_tensor, scalar
from opsdialect.ir.primitive import Indexing, Lowering, Primitive, member_by_member, no_derivative
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import CompactSyntax, Satisfies
from opsdialect.ir.types import PatternType, show_extents

STORE = "store"


class Read(Primitive):
    """(tensor, indices...[, condition]) -> an element; zero, and no access, where the condition is false."""

    dialect, indexing, lowering = "kernel", Indexing.VIEW, Lowering.FUSED
    jvp, batch = no_derivative, member_by_member

    def infer(self, x: Value, *indices: Value) -> Spec:
        expect_tensor(x)
        expect(all(index.spec == scalar(dtypes.INT64) for index in indices[: x.rank]), "i64 indices")
        expect([index.spec for index in indices[x.rank :]] in ([], [scalar(dtypes.BOOL)]), "at most one condition")
        expect(len(indices) >= x.rank, "an index for each axis")
        return scalar(x.dtype)


read = Read()
ReadOp = op_class(read)
AccumulateOp = op_class(accumulate)


@dataclass(frozen=True)
class Output:
    """What becomes of a yielded scalar: it is stored at the axes `keep`, after a fold over the others."""

    combiner: str
    keep: tuple[int, ...]


def _is_output(attribute: Attribute) -> bool:
    match attribute:
        case ArrayAttr(data=(StringAttr(), ArrayAttr(data=axes))):
            return all(isinstance(axis, IntegerAttr) and axis.type == i64 for axis in axes)
    return False


def _is_scalar(value: SSAValue) -> bool:
    return spec_of(value.type).kind is Kind.SCALAR


_TENSOR = Satisfies("a dense tensor", lambda type_: spec_of(type_).kind is Kind.TENSOR)
_EXTENT = Satisfies("an i64 or a pattern", lambda type_: type_ == i64 or isinstance(type_, PatternType))
_OUTPUTS = Satisfies(
    'outputs such as [["sum", [0]]]', lambda found: isinstance(found, ArrayAttr) and all(map(_is_output, found.data))
)


class _AllocatesResults(MemoryEffect):
    """Each result has memory of its own, which the host frees or returns: an unused op may go, but no two may merge."""

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, result) for result in op.results}


@irdl_op_definition
class YieldOp(CompactSyntax):
    name = "kernel.yield"
    values = var_operand_def()
    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(MapOp, TiledOp), Pure()))


def _yielded(block: Block) -> Sequence[SSAValue]:
    if not isinstance(block.last_op, YieldOp):
        raise TypeError("expected a body that ends in kernel.yield")
    return block.last_op.values


@irdl_op_definition
class MapOp(CompactSyntax):
    """The domain is its extents. A pattern in place of the first stands for two axes: rows, and their entries."""

    name = "kernel.map"
    domain = var_operand_def(_EXTENT)
    tensors = var_result_def(_TENSOR)
    body = region_def("single_block")
    outputs = attr_def(_OUTPUTS)
    schedule = opt_attr_def(ScheduleAttr)
    traits = lazy_traits_def(lambda: (HasParent(TiledOp), RecursiveMemoryEffect(), _AllocatesResults()))

    @property
    def pattern(self) -> SSAValue | None:
        return self.operands[0] if self.operands and isinstance(self.operands[0].type, PatternType) else None

    @property
    def extents(self) -> Sequence[SSAValue]:
        return self.operands[1:] if self.pattern else self.operands[:]

    @property
    def destinations(self) -> list[Output]:
        return [Output(*output) for output in self.param("outputs")]

    @property
    def yielded(self) -> Sequence[SSAValue]:
        return _yielded(self.body.block)

    def check(self) -> None:
        expect(all(extent.type == i64 for extent in self.extents), "a pattern only as the first operand")
        lengths, outputs = self.static_lengths(), self.destinations
        expect(self.body.block.arg_types == (i64,) * len(lengths), "a block argument for each axis, of type i64")
        expect(len(self.yielded) == len(self.tensors) == len(outputs), "an output for each yielded value")
        for op in self.body.block.ops:
            values = (*op.operands[isinstance(op, ReadOp) :], *op.results)
            expect(not op.regions and all(map(_is_scalar, values)), f"a body of scalars, which {op.name} is not for")
        for value, result, output in zip(self.yielded, self.tensors, outputs):
            self._check_output(output, spec_of(result.type), lengths)
            if spec_of(value.type).dtype != spec_of(result.type).dtype:
                raise TypeError(f"it yields {value.type} for a result of {result.type}")
        if self.schedule is not None:
            self.schedule.data.check(len(lengths), self.pattern is not None)

    def results_by_entry(self, pattern: SSAValue) -> list[SSAValue]:
        """Those that keep just the entries of its launch's pattern."""
        count = self.operands[0].owner if self.operands else None
        is_flat = isinstance(count, op_class(entries)) and count.operands[0] is pattern
        keep = (ENTRIES,) if self.pattern else (0,) if is_flat else None
        return [result for result, output in zip(self.results, self.destinations) if output.keep == keep]

    def static_lengths(self) -> list[int]:
        lengths = [int(x.owner.array) if isinstance(x.owner, ConstantOp) else UNKNOWN for x in self.extents]
        pattern = self.pattern.type if self.pattern else None
        return [pattern.data[0], UNKNOWN, *lengths] if isinstance(pattern, PatternType) else lengths

    def _check_output(self, output: Output, result: Spec, lengths: Sequence[int]) -> None:
        keep, axes = output.keep, set(range(len(lengths)))
        expect(output.combiner in (STORE, *COMBINERS), "a known combiner")
        expect(set(keep) <= axes and len(set(keep)) == len(keep), "outputs that keep axes of the domain, each once")
        if self.pattern and ENTRIES in keep:
            expect(ROWS not in keep, "outputs that keep a pattern's rows or its entries, and not both")
            axes.remove(ROWS)
        if output.combiner == STORE:
            expect(set(keep) == axes, "a store to keep every axis")
        else:
            expect(dtypes.kind(result.dtype) in COMBINERS[output.combiner], f"a combiner that takes {result.dtype}")
        # An axis of length 1 may come or go.
        kept, shape = ([n for n in side if n != 1] for side in ([lengths[axis] for axis in keep], result.shape))
        if len(kept) != len(shape) or any(a != b and UNKNOWN not in (a, b) for a, b in zip(kept, shape)):
            raise TypeError(f"the kept axes are [{', '.join(show_extents(kept))}], and the result is {result}")


@irdl_op_definition
class TiledOp(CompactSyntax):
    """Gives those of its maps' tensors that it yields. With a pattern, a tile is some of its rows and their entries.

    After the maps of a pattern there may be one `prim.accumulate`, of a number that they give for each entry.
    """

    name = "kernel.tiled"
    pattern = opt_operand_def(PatternType)
    tensors = var_result_def(_TENSOR)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect(), _AllocatesResults())

    @property
    def maps(self) -> list[MapOp]:
        return [op for op in self.body.block.ops if isinstance(op, MapOp)]

    @property
    def scatter(self) -> Operation | None:
        last = self.body.block.last_op.prev_op if self.body.block.last_op else None
        return last if self.pattern and isinstance(last, AccumulateOp) else None

    @property
    def yielded(self) -> Sequence[SSAValue]:
        return _yielded(self.body.block)

    def check(self) -> None:
        yielded, maps, scatter = self.yielded, self.maps, self.scatter
        expect(tuple(value.type for value in yielded) == self.result_types, "a result for each yielded value")
        expect(bool(maps) and len(maps) == len(self.body.block.ops) - 1 - bool(scatter), "a body of kernel.map ops")
        expect(not self.body.block.args, "a body without arguments")
        own = {tensor for op in maps for tensor in op.tensors}
        if scatter:
            expect(len(scatter.operands) == 2, "a scatter of terms at places, into a result of known size")
            terms, places = scatter.operands
            by_entry = {x for op in maps for x in op.results_by_entry(self.operands[0])}
            expect(terms in by_entry and places not in own, "a scatter of one of its own numbers for each entry")
            expect(scatter.results[0] in yielded, "to yield its scatter's result")
            own.update(scatter.results)
        expect(own >= set(yielded) and len(set(yielded)) == len(yielded), "to yield its own maps' results, each once")
        expect(all(op.pattern in (None, self.pattern) for op in maps), "the pattern of its maps as its operand")


Kernel = Dialect("kernel", [MapOp, TiledOp, ReadOp, YieldOp], [CpuScheduleAttr, GpuScheduleAttr])
