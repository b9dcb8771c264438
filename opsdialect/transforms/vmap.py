"""Batching: a graph for one member becomes the graph for all of them, with the batch as the first axis.

A primitive without a rule, or with an index that differs among the members, runs in a native loop over the batch. If
even a scalar differs, as in a check or a slice's start, the whole function does.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opsdialect.dialects.prim.array import broadcast, reduce, reshape, transpose
from opsdialect.dialects.prim.boundary import MARKERS
from opsdialect.dialects.prim.control import after, fixed_specs, scan
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.indexing import concat, gather, pad, remap, scatter, slice_
from opsdialect.dialects.prim.regions import Body, Region, reapply
from opsdialect.ir.graph import Extent, Kind, Node, Primitive, Value, tensor


def batch(function: Body, batches: Sequence[Value], length: Extent) -> list[Value]:
    region = Region(function, [tensor(x.dtype, x.shape[1:]) for x in batches])
    fixed_specs(region, region.results)
    varying_checks = any(value in region.variant for effect in region.effects for value in effect.inputs)
    if varying_checks or any(value.kind is not Kind.TENSOR for value in region.variant):
        return scan(lambda _, *members: region(*members), [], batches, length)
    batched = dict(zip(region.parameters, batches))
    for node in region.nodes:
        if any(operand in batched for operand in node.operands):
            batched.update(zip(node.results, _batch_node(node, batched, length)))
        else:
            reapply(node, {})
    return [_for_each(result, batched, length) for result in region.results]


def _for_each(x: Value, batched: Mapping[Value, Value], length: Extent) -> Value:
    return batched[x] if x in batched else broadcast(x, axes=_shifted(range(x.rank))[1:], shape=(length, *x.shape))


def _shifted(axes: Any) -> tuple[int, ...]:
    return (0, *(axis + 1 for axis in axes))


def _batch_node(node: Node, batched: Mapping[Value, Value], length: Extent) -> Sequence[Value]:
    primitive, params = node.primitive, node.params
    if isinstance(primitive, Elementwise):
        shape = (length, *node.result.shape)

        def spread(x: Value) -> Value:
            if x.rank or x not in batched:
                return _for_each(x, batched, length) if x.rank else x
            return broadcast(batched[x], axes=(0,), shape=shape)

        return [node.reapply(*map(spread, node.operands))]
    if primitive in (*MARKERS, after, concat):
        changed = {"axis": params["axis"] + 1} if primitive is concat else params
        return [primitive(*(_for_each(x, batched, length) for x in node.operands), **changed)]
    if primitive in _RULES and not any(operand in batched for operand in node.operands[1:]):
        return [_RULES[primitive](node, batched[node.operands[0]], length)]
    mapped = list(dict.fromkeys(operand for operand in node.operands if operand in batched))
    return scan(lambda _, *members: reapply(node, dict(zip(mapped, members))), [], [batched[x] for x in mapped], length)


def _window(node: Node, x: Value, length: Extent) -> Value:
    starts, steps, shape = (node.params[name] for name in ("starts", "steps", "shape"))
    return node.primitive(x, starts=(0, *starts), steps=(1, *steps), shape=(length, *shape))


def _by_rows(node: Node, x: Value, length: Extent) -> Value:
    """Indices address the leading axes, so the batch goes last for a moment: each index then moves a whole row."""
    result = node.reapply(transpose(x, [*range(1, x.rank), 0]), *node.operands[1:])
    return transpose(result, [result.rank - 1, *range(result.rank - 1)])


_RULES: dict[Primitive, Callable[[Node, Value, Extent], Value]] = {
    broadcast: lambda node, x, n: broadcast(x, axes=_shifted(node.params["axes"]), shape=(n, *node.result.shape)),
    reduce: lambda node, x, n: reduce(x, combiner=node.params["combiner"], keep=_shifted(node.params["keep"])),
    reshape: lambda node, x, n: reshape(x, shape=(n, *node.result.shape)),
    **dict.fromkeys((slice_, pad), _window),
    **dict.fromkeys((gather, scatter, remap), _by_rows),
}
