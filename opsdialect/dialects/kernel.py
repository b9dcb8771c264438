"""The `kernel` dialect: all fusion is decided here.

A `kernel.map` is one loop nest over a domain. Its body computes scalars from the indices, and each yielded scalar
is stored, or folded over the axes that its output does not keep. A `kernel.tiled` is one launch: it cuts the first
axis of its maps into tiles, and a task runs all of them on one tile while that is in cache.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Dialect, Operation, SSAValue
from xdsl.traits import IsTerminator

from opsdialect.dialects.prim.array import COMBINERS
from opsdialect.dialects.prim.text import op_class
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Spec, Value, expect, expect_tensor, scalar
from opsdialect.ir.primitive import Indexing, Lowering, Primitive, member_by_member, no_derivative
from opsdialect.ir.syntax import CompactOp, define_op
from opsdialect.ir.types import PatternType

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


@dataclass(frozen=True)
class Output:
    """What becomes of a yielded scalar: it is stored at the axes `keep`, after a fold over the others."""

    combiner: str
    keep: tuple[int, ...]


class Map(CompactOp):
    """(extents...) -> tensors. A pattern in place of the first extent stands for two axes: rows, and their entries."""

    @property
    def pattern(self) -> SSAValue | None:
        return self.operands[0] if self.operands and isinstance(self.operands[0].type, PatternType) else None

    @property
    def extents(self) -> Sequence[SSAValue]:
        return self.operands[1:] if self.pattern else self.operands[:]

    @property
    def destinations(self) -> list[Output]:
        return [Output(*output) for output in self.param("outputs")]

    def check(self) -> None:
        yielded, rank = _yielded(self), len(self.operands) + bool(self.pattern)
        expect(len(self.regions[0].block.args) == rank, "a block argument for each axis")
        expect(len(yielded) == len(self.results) == len(self.destinations), "an output for each yielded value")
        for output in self.destinations:
            expect(output.combiner in (STORE, *COMBINERS), "a known combiner")
            expect(all(axis in range(rank) for axis in output.keep), "outputs that keep axes of the domain")


class Tiled(CompactOp):
    """([pattern]) -> the yielded tensors. With a pattern, a tile is some of its rows and their entries."""

    def check(self) -> None:
        expect([value.type for value in _yielded(self)] == list(self.result_types), "a result for each yielded value")
        *maps, _ = self.regions[0].block.ops
        expect(bool(maps) and all(isinstance(op, Map) for op in maps), "a body of kernel.map ops")


def _yielded(op: Operation) -> Sequence[SSAValue]:
    expect(len(op.regions) == 1 and len(op.regions[0].blocks) == 1, "one region of one block")
    last = op.regions[0].block.last_op
    expect(isinstance(last, YieldOp), "a body that ends in kernel.yield")
    assert last is not None
    return last.operands[:]


MapOp = define_op("kernel.map", Map)
TiledOp = define_op("kernel.tiled", Tiled)
YieldOp = define_op("kernel.yield", CompactOp, (IsTerminator(),))

Kernel = Dialect("kernel", [MapOp, TiledOp, ReadOp, YieldOp], [])
