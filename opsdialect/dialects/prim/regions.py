"""Regions in graphs.

A region lives in the graph of its function: it is the nodes that depend on its parameters. Whatever does not is
outside by construction, so loop invariants are hoisted, and the extents and patterns of the function stay known.
The exception is what may fail: that stays where it was built, so a loop that never runs raises nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opsdialect.dialects.prim.arithmetic import product
from opsdialect.dialects.prim.array import broadcast, iota, reshape
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.indexing import gather
from opsdialect.dialects.prim.patterns import coordinate
from opsdialect.ir.graph import Node, Primitive, Size, Spec, Value, ancestors, as_extent, current_graph

MAX_DEPTH = 32

Body = Callable[..., Sequence[Value]]


class Region:
    """Equal bodies at one depth have the very same parameters and results, so equal loops are shared too."""

    def __init__(self, body: Body, specs: Sequence[Spec]) -> None:
        graph = current_graph()
        if graph.depth >= MAX_DEPTH:
            raise ValueError(f"loops and branches nest at most {MAX_DEPTH} deep")
        keys = [("parameter", graph.depth, position, spec) for position, spec in enumerate(specs)]
        self.parameters: tuple[Value, ...] = tuple(graph.memo.setdefault(key, Value(key[-1])) for key in keys)
        with graph.nested() as effects:
            fallible = _fallible_results()
            fallible.clear()
            self.results = tuple(body(*self.parameters))
        self.effects = tuple(effects)

        nodes = ancestors([*self.effects, *self.results])
        self.may_fail = bool(effects or fallible)
        self.variant = dependents(nodes, [*self.parameters, *fallible])
        """The values that depend on the parameters, or on a node of the body that may fail."""
        inside = {node for node in nodes if not node.results or node.result in self.variant}
        light, outside = _never_stored(nodes), dict[Value, None]()
        pending = [*self.results, *(value for node in nodes if node in inside for value in node.inputs)][::-1]
        while pending:
            value = pending.pop()
            if value in self.variant or value in outside or value.node in inside:
                continue
            if value.node and value in light:
                inside.add(value.node)
                pending += value.node.inputs
            else:
                outside[value] = None
        extents = [e for x in (*self.parameters, *outside, *self.results) for e in x.shape if isinstance(e, Size)]
        outside.update((e.value, None) for e in extents if e.value not in self.variant and e.value.node not in inside)
        self.nodes = [node for node in nodes if node in inside]
        self.captures = tuple(outside)
        self._identity = tuple(tuple(x.serial for x in part) for part in (self.parameters, self.results, self.effects))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __call__(self, *arguments: Value, captures: Mapping[Value, Value] = {}) -> list[Value]:
        """Build the body again, on other arguments and with some of the captured values replaced."""
        values = replay(self.nodes, {**captures, **dict(zip(self.parameters, arguments))})
        return [values.get(result, result) for result in self.results]


def _fallible_results() -> list[Value]:
    """Those of the region that is being built."""
    graph = current_graph()
    results: list[Value] = graph.memo.setdefault(("fallible", graph.depth), [])
    return results


def dependents(nodes: Sequence[Node], sources: Sequence[Value]) -> set[Value]:
    found = set(sources)
    for node in nodes:
        if any(value in found for value in node.inputs):
            found.update(node.results)
    return found


def _never_stored(nodes: Sequence[Node]) -> set[Value]:
    """The values that a region computes for itself even if they are invariant: hoisting one would store it."""
    light: set[Value] = set()
    expanded: set[Value] = set()  # those that are larger than what they come from
    for node in (node for node in nodes if node.results):
        value, primitive = node.result, node.primitive
        operands = [x for x in node.operands if x.rank]
        from_expanded = all(x in light for x in operands) and any(x in expanded for x in operands)
        if (
            primitive is product
            or (primitive is gather and value.rank > 1)
            or (from_expanded and (isinstance(primitive, Elementwise) or primitive in (broadcast, reshape)))
        ):
            expanded.add(value)
        is_row = primitive is coordinate and node.params["axis"] == 0
        if value in expanded or is_row or primitive in (broadcast, reshape, iota) or value.known is not None:
            light.add(value)
    return light


class Structured(Primitive):
    """A primitive with regions, which are its parameter `regions`. What they capture follows its own operands."""

    def __init__(self, infer: Callable[..., Any], parameters: Callable[..., Sequence[Spec]]) -> None:
        """`parameters(regions so far, *operands, **params)` gives the types of the next region's parameters."""

        def infer_from_own(*operands: Value, regions: tuple[Region, ...], **params: Any) -> Any:
            return infer(*operands[: len(operands) - len(_captures(regions))], regions=regions, **params)

        super().__init__(infer.__name__.strip("_"), infer_from_own)
        self._parameters = parameters
        self.may_fail = False
        """Whether it can raise by itself, apart from the checks in its regions."""

    def build(self, operands: Sequence[Value], bodies: Sequence[Body], **params: Any) -> tuple[Value, ...]:
        regions: list[Region] = []
        for body in bodies:
            regions.append(Region(body, self._parameters(regions, *operands, **params)))
        if regions and not any(region.results for region in regions):
            return ()
        results = self.apply([*operands, *_captures(regions)], {**params, "regions": tuple(regions)})
        if self.may_fail or any(region.may_fail for region in regions):
            _fallible_results().extend(results)
        return results


def structured(parameters: Callable[..., Sequence[Spec]]) -> Callable[[Callable[..., Any]], Structured]:
    return lambda infer: Structured(infer, parameters)


def _captures(regions: Sequence[Region]) -> list[Value]:
    return list(dict.fromkeys(value for region in regions for value in region.captures))


def own_operands(node: Node) -> tuple[Value, ...]:
    return node.operands[: len(node.operands) - len(_captures(node.params.get("regions", ())))]


def own_params(node: Node) -> dict[str, Any]:
    return {name: param for name, param in node.params.items() if name != "regions"}


def replay(
    nodes: Sequence[Node],
    values: Mapping[Value, Value],
    override: Callable[[Node, Mapping[Value, Value]], Sequence[Value] | None] = lambda node, values: None,
) -> dict[Value, Value]:
    """Apply the nodes again, with `values` in place of what they were built on. `override` may give their results."""
    values = dict(values)
    for node in nodes:
        results = override(node, values)
        values.update(zip(node.results, reapply(node, values, override) if results is None else results))
    return values


def reapply(node: Node, values: Mapping[Value, Value], override: Any = lambda node, values: None) -> Sequence[Value]:
    def moved(param: Any) -> Any:
        if isinstance(param, Spec):
            return replace(param, shape=moved(param.shape))
        if isinstance(param, Size):
            return as_extent(values.get(param.value, param.value))
        return tuple(map(moved, param)) if isinstance(param, tuple) else param

    def body_of(region: Region) -> Body:
        def body(*arguments: Value) -> list[Value]:
            outer = {value: values.get(value, value) for value in region.captures}
            inner = replay(region.nodes, outer | dict(zip(region.parameters, arguments)), override)
            return [inner.get(result, result) for result in region.results]

        return body

    operands = [values.get(value, value) for value in own_operands(node)]
    params = {name: moved(param) for name, param in own_params(node).items()}
    if isinstance(node.primitive, Structured):
        return node.primitive.build(operands, [body_of(region) for region in node.params["regions"]], **params)
    return node.primitive.apply(operands, params)
