"""Every scatter becomes a fold over the rows of some pattern, which is parallel and has a fixed order."""

from collections.abc import Sequence

from xdsl.ir import Operation

from opsdialect.dialects.prim import patterns
from opsdialect.dialects.prim.array import reduce, reshape, size_of
from opsdialect.dialects.prim.graph import Shape, Value, ancestors
from opsdialect.dialects.prim.indexing import flatten_indices, scatter
from opsdialect.dialects.prim.patterns import coordinate
from opsdialect.dialects.prim.regions import Body
from opsdialect.dialects.prim.sampling import reorder
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.lowering.fusion.packing import with_packed_factors
from opsdialect.lowering.fusion.placement import is_derived
from opsdialect.transforms.simplify import Simplifier


class SegmentingReader(Simplifier):
    def __init__(self) -> None:
        super().__init__()
        self._derived: set[Value] = set()
        self._seen = -1

    def expand(self, op: Operation, operands: list[Value], bodies: Sequence[Body]) -> Sequence[Value]:
        if isinstance(op, PrimitiveOp) and op.PRIMITIVE is reduce:
            operands = [with_packed_factors(operands[0], op.param("keep"))]
        if not isinstance(op, PrimitiveOp) or op.PRIMITIVE is not scatter:
            results = super().expand(op, operands, bodies)
            for node in ancestors(results, after=self._seen):
                self._seen = node.serial
                if node.results and is_derived(node, self._derived):
                    self._derived.add(node.result)
            return results
        (x, *indices), params = op.arguments(operands)
        pattern, order = _rows_for(indices, params["shape"])
        if order is not None:
            x = reorder(x, order, lambda value: value not in self._derived)
        folded = scatter(x, coordinate(pattern, axis=0), combiner=params["combiner"], shape=pattern.shape[:1])
        return [reshape(folded, shape=(*params["shape"], *x.shape[1:]))]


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
