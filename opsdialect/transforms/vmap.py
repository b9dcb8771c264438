"""Batching: a graph for one member becomes the graph for all of them, with the batch as the first axis.

Each primitive has its rule, and a scalar that differs among the members becomes a vector. If a shape or a pattern
differs, or if the function prints, the whole function runs in a native loop over the batch.
"""

from collections.abc import Sequence

from opsdialect.dialects.prim.array import broadcast
from opsdialect.dialects.prim.boundary import as_scalar, as_tensor
from opsdialect.dialects.prim.region_rules import fixed_specs
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir.graph import Extent, Kind, Node, Size, Value, current_graph, tensor
from opsdialect.ir.primitive import Body, Effect
from opsdialect.ir.regions import Region, reapply


def batch(function: Body, batches: Sequence[Value], length: Extent) -> list[Value]:
    region = Region(function, [tensor(x.dtype, x.shape[1:]) for x in batches])
    fixed_specs(region)
    if region.effect is Effect.ORDERED or not all(_has_one_type(value, region) for value in region.variant):
        return scan(lambda _, *members: region(*members), [], batches, length)
    members = _Batch(dict(zip(region.parameters, batches)), length)
    for node in region.nodes:
        with current_graph().building(node.origin):
            members.add(node)
    return list(map(members.of, region.results))


def _has_one_type(value: Value, region: Region) -> bool:
    extents = (extent.value for extent in value.shape if isinstance(extent, Size))
    return value.kind in (Kind.TENSOR, Kind.SCALAR) and region.variant.isdisjoint(extents)


class _Batch:
    """See `Batch`."""

    def __init__(self, batched: dict[Value, Value], length: Extent) -> None:
        self._batched, self.length = batched, length

    def add(self, node: Node) -> None:
        if not any(map(self.varies, node.inputs)):
            reapply(node, {})  # for its effect, if it has one
            return
        results = node.primitive.batch(node, self)
        self._batched.update(zip(node.results, [results] if isinstance(results, Value) else results))

    def varies(self, x: Value) -> bool:
        return x in self._batched

    def of(self, x: Value) -> Value:
        if self.varies(x):
            return self._batched[x]
        return broadcast(as_tensor(x), axes=tuple(range(1, x.rank + 1)), shape=(self.length, *x.shape))

    def map(self, function: Body, values: Sequence[Value]) -> list[Value]:
        return batch(function, values, self.length)

    def member_by_member(self, node: Node) -> Sequence[Value]:
        mapped = list(dict.fromkeys(filter(self.varies, node.inputs)))

        def member(_: Value, *rows: Value) -> list[Value]:
            own = {x: as_scalar(row) if x.kind is Kind.SCALAR else row for x, row in zip(mapped, rows)}
            return [as_tensor(result) for result in reapply(node, own)]

        return scan(member, [], [self.of(x) for x in mapped], self.length)
