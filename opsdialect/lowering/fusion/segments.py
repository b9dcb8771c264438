"""A scatter becomes a fold over the rows of some pattern, which is parallel and has a fixed order.

That fold reads its terms in another order, a cache line for each. So on a CPU, single numbers go straight into a result
that fits the cache instead.
"""

from collections.abc import Sequence

from xdsl.ir import Operation

from opsdialect.dialects.prim import patterns
from opsdialect.dialects.prim.arithmetic import conj, convert
from opsdialect.dialects.prim.array import reduce, reshape, size_of
from opsdialect.dialects.prim.indexing import accumulate, flatten_indices, gather, scatter
from opsdialect.dialects.prim.patterns import coordinate
from opsdialect.dialects.prim.sampling import reorder
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir.graph import Shape, Value, ancestors
from opsdialect.ir.primitive import Body
from opsdialect.lowering.fusion.packing import with_packed_factors
from opsdialect.lowering.fusion.placement import is_derived
from opsdialect.lowering.machine import Machine
from opsdialect.transforms.simplify import Simplifier

_TRANSPOSE = (1, 0)


class SegmentingReader(Simplifier):
    def __init__(self, machine: Machine) -> None:
        super().__init__()
        self._machine, self._open_regions = machine, 0
        self._derived: set[Value] = set()
        self._seen = -1

    def expand(self, op: Operation, operands: list[Value], bodies: Sequence[Body]) -> Sequence[Value]:
        if isinstance(op, PrimitiveOp) and op.PRIMITIVE is reduce:
            operands = [with_packed_factors(operands[0], op.param("keep"), self._machine)]
        if not isinstance(op, PrimitiveOp) or op.PRIMITIVE is not scatter:
            self._open_regions += len(bodies)
            results = super().expand(op, operands, bodies)
            self._open_regions -= len(bodies)
            for node in ancestors(results, after=self._seen):
                self._seen = node.serial
                if node.results and is_derived(node, self._derived):
                    self._derived.add(node.result)
            return results
        (x, *indices), params = op.arguments(operands)
        if (direct := self._accumulated(x, indices, **params)) is not None:
            return [direct]
        pattern, order = _rows_for(indices, params["shape"])
        if order is not None:
            x = reorder(x, order, lambda value: value not in self._derived)
        folded = scatter(x, coordinate(pattern, axis=0), combiner=params["combiner"], shape=pattern.shape[:1])
        return [reshape(folded, shape=(*params["shape"], *x.shape[1:]))]

    def _accumulated(self, x: Value, indices: Sequence[Value], combiner: str, shape: Shape) -> Value | None:
        size = size_of(shape)
        fits = isinstance(size, int) and size * x.dtype.itemsize <= self._machine.fusion.largest_private_scatter
        if self._machine.is_gpu or x.rank > 1 or not fits:
            return None
        position = indices[0].made_by(coordinate)
        if position and self._open_regions:  # the values are likely to be reordered once, outside the loop
            return None
        if position and position.params["axis"] == 0:
            pattern = position.operands[0]
            if len(indices) > 1 or pattern.rank != 2 or not pattern.made_by(patterns.permuted):
                return None
            back = patterns.order(pattern, axes=_TRANSPOSE)
            x = reorder(x, back, lambda value: value not in self._derived and not _is_recast(value))
            if any(operand is back for node in ancestors([x], after=self._seen) for operand in node.operands):
                return None  # some of its values lie in the transposed order already
            indices = [gather(indices[0], back)]
        index = flatten_indices(indices, shape) if indices[1:] else indices[0]
        return reshape(accumulate(x, index, combiner=combiner, shape=(size,)), shape=shape)


def _is_recast(value: Value) -> bool:
    return bool(value.made_by(conj) or value.made_by(convert))


def _rows_for(indices: Sequence[Value], shape: Shape) -> tuple[Value, Value | None]:
    """A pattern with a row for each destination, and the source of each of its entries, unless they are in order."""
    nodes = [node for index in indices if (node := index.made_by(coordinate))]
    axes = tuple(node.params["axis"] for node in nodes)
    if len(set(axes)) == len(indices) and all(node.operands[0] is nodes[0].operands[0] for node in nodes):
        source = nodes[0].operands[0]
        axes += tuple(axis for axis in range(source.rank) if axis not in axes)
        pattern = patterns.permuted(source, axes=axes)
        order = None if pattern is source else patterns.order(source, axes=axes)
        return patterns.reshaped(pattern, shape=(size_of(shape), *pattern.shape[len(shape) :])), order
    pattern = patterns.grouped(flatten_indices(indices, shape), shape=(size_of(shape),))
    return pattern, coordinate(pattern, axis=1)
