"""Regions in graphs.

A region lives in the graph of its function: it is the nodes that depend on its parameters. Whatever does not is
outside by construction, so loop invariants are hoisted, and the extents and patterns of the function stay known.
The exception is what has an effect: that stays where it was built, so a loop that never runs raises nothing.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opsdialect.ir.graph import Node, Size, Spec, Value, ancestors, as_extent, current_graph
from opsdialect.ir.primitive import (
    Autodiff,
    Body,
    Effect,
    Growth,
    Indexing,
    Primitive,
    Specs,
    Tangents,
    member_by_member,
)

MAX_DEPTH = 32


class Region:
    """Equal bodies at one depth have the very same parameters and results, so equal loops are shared too."""

    def __init__(self, body: Body, specs: Sequence[Spec]) -> None:
        graph = current_graph()
        if graph.depth >= MAX_DEPTH:
            raise ValueError(f"loops and branches nest at most {MAX_DEPTH} deep")
        self.parameters = graph.parameters(specs)
        with graph.nested() as scope:
            self.results = tuple(body(*self.parameters))
        self.effects = tuple(scope.effects)
        self.effect = max((node.effect for node in self.effects), default=Effect(bool(scope.pinned)))
        """The strongest among its nodes."""

        reached = ancestors([*self.effects, *self.results])
        self.variant = dependents(reached, [*self.parameters, *scope.pinned])
        """The values that depend on the parameters, or on a node of the body that has an effect."""
        self.nodes = self._own_nodes(reached)
        self.captures = self._values_from_outside()
        self._identity = tuple(tuple(x.serial for x in part) for part in (self.parameters, self.results, self.effects))

    def _is_variant(self, node: Node) -> bool:
        return not node.results or node.result in self.variant

    def _own_nodes(self, reached: Sequence[Node]) -> list[Node]:
        """The variant nodes, and those before them that are cheaper to compute here than to store outside."""
        never_stored, used, own = _never_stored(reached), set(self.results), []
        for node in reversed(reached):
            if self._is_variant(node) or (node.result in used and node.result in never_stored):
                own.append(node)
                used.update(node.inputs)
        return own[::-1]

    def _values_from_outside(self) -> tuple[Value, ...]:
        """What the results and the nodes use, and then the run-time extents that their types name."""
        inside = {*self.parameters, *(result for node in self.nodes for result in node.results)}
        used = [*self.results, *(value for node in self.nodes for value in node.inputs)]
        outside = [value for value in used if value not in inside]
        extents = [e.value for x in (*self.parameters, *outside, *self.results) for e in x.shape if isinstance(e, Size)]
        return tuple(dict.fromkeys([*outside, *(e for e in extents if e not in inside and e not in self.variant)]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __call__(self, *arguments: Value, captures: Mapping[Value, Value] = {}) -> list[Value]:
        """Build the body again, on other arguments and with some of the captured values replaced."""
        values = replay(self.nodes, {**captures, **dict(zip(self.parameters, arguments))})
        return [values.get(result, result) for result in self.results]


def dependents(nodes: Sequence[Node], sources: Sequence[Value]) -> set[Value]:
    found = set(sources)
    for node in nodes:
        if any(value in found for value in node.inputs):
            found.update(node.results)
    return found


def _never_stored(nodes: Sequence[Node]) -> set[Value]:
    """The values that a region computes for itself even if they are invariant: hoisting one would store it."""
    found: set[Value] = set()
    grown: set[Value] = set()
    for node in (node for node in nodes if node.results):
        growth, operands = node.primitive.growth_of(node), [x for x in node.operands if x.rank]
        inherits = all(x in found for x in operands) and any(x in grown for x in operands)
        if growth is Growth.GROWS or (growth is Growth.INHERITED and inherits):
            grown.add(node.result)
        if node.result in grown or node.primitive.is_free(node):
            found.add(node.result)
    return found


class Structured(Primitive):
    """A primitive with regions, which are its parameter `regions`. What they capture follows its own operands."""

    indexing = Indexing.WHOLE
    batch = member_by_member
    running_regions: int | None = None
    """How many of the regions run when it does, if not all. The others are rules for its derivatives."""

    @abc.abstractmethod
    def parameters(self, *operands: Any, **params: Any) -> Sequence[Spec]:
        """The types of the next region's parameters. `regions` has those before it."""

    @abc.abstractmethod
    def results(self, *operands: Any, **params: Any) -> Specs:
        """The type rule, on its own operands."""

    def infer(self, *operands: Value, regions: tuple[Region, ...], **params: Any) -> Specs:
        return self.results(*operands[: len(operands) - len(_captures(regions))], regions=regions, **params)

    def effect_of(self, params: Mapping[str, Any]) -> Effect:
        regions: Sequence[Region] = params["regions"]
        of_any = (min(region.effect, Effect.MAY_FAIL) for region in regions)
        return max((self.effect, *of_any, *(region.effect for region in regions[: self.running_regions])))

    def build(self, operands: Sequence[Value], bodies: Sequence[Body], **params: Any) -> tuple[Value, ...]:
        graph, regions = current_graph(), list[Region]()
        for body in bodies:
            is_rule = self.running_regions is not None and len(regions) >= self.running_regions
            is_quiet = graph.is_quiet and not is_rule  # a rule has not run yet
            with graph.quiet(is_quiet), graph.building(graph.origin, is_derivative=is_rule):
                regions.append(Region(body, self.parameters(*operands, regions=regions, **params)))
        params = {**params, "regions": tuple(regions)}
        if regions and not any(region.results for region in regions) and self.effect_of(params) < Effect.ORDERED:
            return ()
        return self.apply([*operands, *_captures(regions)], params)


class PulledBack(Structured):
    """Its reverse mode is no transpose of its forward mode, but a rule of its own."""

    @abc.abstractmethod
    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        """The cotangents of the operands that are `active`, given those of the results."""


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
    values, graph = dict(values), current_graph()
    for node in nodes:
        with graph.building(node.origin):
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
