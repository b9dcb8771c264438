"""Batching: a graph for one member becomes the graph for all of them, with the batch as the first axis.

Each primitive has its rule. If even a scalar differs among the members, as in a check or a slice's start, or if the
function prints, the whole function runs in a native loop over the batch.
"""

from collections.abc import Sequence

from opsdialect.dialects.prim.array import broadcast
from opsdialect.dialects.prim.region_rules import fixed_specs
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir.graph import Extent, Kind, Node, Value, tensor
from opsdialect.ir.primitive import (
    Body,
    Effect,
)
from opsdialect.ir.regions import Region, reapply


def batch(function: Body, batches: Sequence[Value], length: Extent) -> list[Value]:
    region = Region(function, [tensor(x.dtype, x.shape[1:]) for x in batches])
    fixed_specs(region)
    varying_checks = any(value in region.variant for effect in region.effects for value in effect.inputs)
    varying_scalars = any(value.kind is not Kind.TENSOR for value in region.variant)
    if varying_checks or varying_scalars or region.effect is Effect.ORDERED:
        return scan(lambda _, *members: region(*members), [], batches, length)
    members = _Batch(dict(zip(region.parameters, batches)), length)
    for node in region.nodes:
        members.add(node)
    return list(map(members.of, region.results))


class _Batch:
    """See `Batch`."""

    def __init__(self, batched: dict[Value, Value], length: Extent) -> None:
        self._batched, self.length = batched, length

    def add(self, node: Node) -> None:
        if not any(map(self.varies, node.operands)):
            reapply(node, {})  # for its effect, if it has one
            return
        results = node.primitive.batch(node, self)
        self._batched.update(zip(node.results, [results] if isinstance(results, Value) else results))

    def varies(self, x: Value) -> bool:
        return x in self._batched

    def of(self, x: Value) -> Value:
        if self.varies(x):
            return self._batched[x]
        return broadcast(x, axes=tuple(range(1, x.rank + 1)), shape=(self.length, *x.shape))

    def member_by_member(self, node: Node) -> Sequence[Value]:
        mapped = list(dict.fromkeys(filter(self.varies, node.operands)))
        batches = list(map(self.of, mapped))
        return scan(lambda _, *members: reapply(node, dict(zip(mapped, members))), [], batches, self.length)
