"""The primitives that move elements by index. Their indices must be in range: the `ops` level sees to that."""

from collections.abc import Callable, Sequence
from typing import Any

from opsdialect.dialects.prim.arithmetic import convert, where
from opsdialect.dialects.prim.array import (
    broadcast,
    expect_combiner,
    expect_shape,
    extreme_tangent,
    fold_widely,
    or_zeros,
    positions_in,
    transpose,
    zeros_like,
)
from opsdialect.dialects.prim.boundary import extent_value
from opsdialect.ir import dtypes
from opsdialect.ir.families import Fold, Index, Located, Plan, Routine, View, only_first_varies
from opsdialect.ir.graph import Extent, Node, Recursion, Shape, Spec, Value, expect, expect_tensor, may_equal, tensor
from opsdialect.ir.primitive import (
    Autodiff,
    Batch,
    Growth,
    Primitive,
    Sample,
    Sparsity,
    Tangents,
    member_by_member,
    moves_elements,
    no_derivative,
)


def _expect_indices(*indices: Value) -> None:
    expect(bool(indices), "an index")
    expect_tensor(*indices)
    for index in indices:
        expect(index.rank == 1 and index.dtype.kind == "i", "vectors of signed indices")
        expect(may_equal(index.shape, indices[0].shape), "indices of one length")


def flatten_indices(indices: Sequence[Value], shape: Shape) -> Value:
    """The row-major position in `shape` of each tuple of indices."""
    flat = convert(indices[0], dtype=dtypes.INT64)
    for index, extent in zip(indices[1:], shape[1:]):
        flat = flat * extent_value(extent) + convert(index, dtype=dtypes.INT64)
    return flat


def _batch_as_rows(self: Primitive, node: Node, batch: Batch) -> Value | Sequence[Value]:
    """Indices address the leading axes, so the batch goes last for a moment: each index then moves a whole row."""
    if not only_first_varies(node, batch):
        return batch.member_by_member(node)
    x = batch.of(node.operands[0])
    result = node.reapply(transpose(x, [*range(1, x.rank), 0]), *node.operands[1:])
    return transpose(result, [result.rank - 1, *range(result.rank - 1)])


class Gather(View):
    """`result[t] = x[indices[0][t], indices[1][t], ...]`, on the leading axes."""

    cost, growth = 1, Growth.GROWS
    batch = _batch_as_rows

    def infer(self, x: Value, *indices: Value) -> Spec:
        expect_tensor(x)
        _expect_indices(*indices)
        expect(len(indices) <= x.rank, "at most one index for each axis")
        return tensor(x.dtype, (*indices[0].shape, *x.shape[len(indices) :]))

    def simplify(self, x: Value, *indices: Value) -> Value | None:
        moved = x.made_by(remap)
        if moved and not moved.params["partial"] and len(indices) == 1 and indices[0] is moved.operands[2]:
            return moved.operands[0]
        return x.node.primitive.gathered(x.node, indices[0]) if x.node and isinstance(x.node.primitive, Plan) else None

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        x, *indices = node.operands
        return scatter(cotangent, *indices, combiner="sum", shape=x.shape[: len(indices)])

    def lookups(self, node: Node) -> Sequence[Value]:
        return node.operands[1:]

    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        return (*looked_up, *index[1:]), None

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        if 0 not in sample.at:
            return None
        source, *indices = node.operands
        inner = {axis + len(indices) - 1: index for axis, index in sample.at.items() if axis}
        inner |= {axis: self(index, sample.at[0]) for axis, index in enumerate(indices)}
        taken: Value = (yield source, inner) if len(sample.at) > 1 else self(source, *inner.values())
        return taken

    def growth_of(self, node: Node) -> Growth:
        return self.growth if node.result.rank > 1 else Growth.NONE  # single numbers are read faster in order


class Scatter(Fold):
    """Each `x[t]` is folded into `result[indices[0][t], ...]`. `shape` gives the extents that are indexed."""

    batch = _batch_as_rows

    def infer(self, x: Value, *indices: Value, combiner: str, shape: Shape) -> Spec:
        expect_tensor(x)
        _expect_indices(*indices)
        expect_shape(shape)
        expect_combiner(combiner, x.dtype)
        expect(len(shape) == len(indices) and may_equal(x.shape[:1], indices[0].shape), "an index for each row")
        return tensor(x.dtype, (*shape, *x.shape[1:]))

    def simplify(self, x: Value, *indices: Value, **params: Any) -> Value | None:
        return fold_widely(lambda wide: self(wide, *indices, **params), x)

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        indices, tangent, shape = node.operands[1:], tangents[0], node.params["shape"]
        assert tangent is not None
        if node.params["combiner"] in ("sum", "merge"):
            return node.reapply(tangent, *indices)
        best = gather(node.result, *indices)
        return extreme_tangent(node, tangent, best, lambda terms: self(terms, *indices, combiner="sum", shape=shape))

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return gather(cotangent, *node.operands[1:])

    def dependence(self, node: Node, sparsity: Sparsity) -> Value:
        shape = sparsity.shape(node.result.shape)
        targets = gather(positions_in(shape), *map(sparsity.shadow, node.operands[1:]))
        return sparsity.collected(sparsity.labels(node.operands[0]), targets, shape)


class Accumulate(Routine):
    """A `scatter` of a vector that the fuser has chosen to run as written, on a CPU."""

    jvp, batch = no_derivative, member_by_member

    def infer(self, x: Value, index: Value, *, combiner: str, shape: Shape) -> Spec:
        expect_tensor(x)
        _expect_indices(index)
        expect_shape(shape)
        expect_combiner(combiner, x.dtype)
        expect(may_equal(x.shape, index.shape) and len(shape) == 1, "a vector, and one extent")
        return tensor(x.dtype, shape)


class Remap(View):
    """A gather that reads no row twice, so that its transpose is one too.

    `source` gives each row of the result its row of `x`, and `target` is the inverse. If the map is partial,
    -1 marks a row without a partner, which is zero in the result.
    """

    cost = 1
    batch = _batch_as_rows

    def infer(self, x: Value, source: Value, target: Value, *, partial: bool) -> Spec:
        expect_tensor(x)
        _expect_indices(source)
        _expect_indices(target)
        expect(may_equal(x.shape[:1], target.shape), "a target for each row")
        return tensor(x.dtype, (*source.shape, *x.shape[1:]))

    def simplify(self, x: Value, source: Value, target: Value, *, partial: bool) -> Value | None:
        inner = x.made_by(self)
        return inner.operands[0] if inner and not partial and inner.operands[1] is target else None

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        _, source, target = node.operands
        return node.reapply(cotangent, target, source)

    def lookups(self, node: Node) -> Sequence[Value]:
        return node.operands[1:2]

    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        return (*looked_up, *index[1:]), looked_up[0] >= 0 if node.params["partial"] else None


class Put(Routine):
    """`base`, with row `index[t]` replaced by `x[t]`. The indices are distinct; a negative one is skipped."""

    overwrites, only_moves = 0, True
    batch, dependence = member_by_member, moves_elements

    def infer(self, base: Value, x: Value, index: Value) -> Spec:
        expect_tensor(base, x)
        _expect_indices(index)
        expect(base.rank > 0 and x.dtype == base.dtype, "operands of one dtype")
        expect(may_equal(x.shape, (*index.shape, *base.shape[1:])), "a row for each index")
        return base.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        return self(*or_zeros(tangents, node.operands[:2]), node.operands[2])

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        _, x, index = node.operands
        if position == 0:
            return self(cotangent, zeros_like(x), index)
        skipped = index < 0
        return where(broadcast(skipped, axes=(0,), shape=x.shape), 0, gather(cotangent, where(skipped, 0, index)))


class SumRuns(Routine):
    """`x[order]`, with each run of equal `keys` added up in its first row. The other rows are zero.

    It lets the fuser, on a CPU, scatter a few rows without visiting the rest.
    """

    jvp, batch = no_derivative, member_by_member

    def infer(self, x: Value, order: Value, keys: Value) -> Spec:
        expect_tensor(x)
        _expect_indices(order, keys)
        expect_combiner("sum", x.dtype)
        expect(may_equal(x.shape[:1], order.shape), "an index for each row")
        return x.spec


sum_runs = SumRuns()
gather, scatter, accumulate, remap, put = Gather(), Scatter(), Accumulate(), Remap(), Put()
