"""Autodiff on graphs, in two rewrites: forward differentiation, and the transposition of its linear part.

Both give primitives again, so any order is repetition.
"""

import itertools
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from opsdialect.dialects.prim.array import or_zeros, zeros_like
from opsdialect.dialects.prim.elementwise import fit
from opsdialect.dialects.prim.markers import variable
from opsdialect.ir.dtypes import is_inexact
from opsdialect.ir.graph import Node, Spec, Value, ancestors, current_graph
from opsdialect.ir.primitive import Body, Indexing, Lowering, Primitive, Tangents, member_by_member, no_derivative
from opsdialect.ir.regions import PulledBack, Region, dependents, own_operands, replay

_variable_numbers = itertools.count()


class _LinearPart(Primitive):
    """The derivative of a node that has a pullback of its own. It lives only until it is transposed."""

    dialect, indexing, lowering = "", Indexing.WHOLE, Lowering.EXPANDED
    jvp, batch = no_derivative, member_by_member

    def infer(self, *tangents: Value, of: Node, active: Sequence[bool]) -> list[Spec]:
        return [result.spec for result in of.results]


_linear_part = _LinearPart("linear_part")


def fresh_variable(x: Value) -> Value:
    """`x` as a value that nothing depends on yet, even if the same `x` reaches the function another way."""
    return variable(x, serial=next(_variable_numbers))


def _since(sources: Sequence[Value], outputs: Tangents) -> list[Node]:
    """The ancestors of the outputs that may depend on the sources."""
    return ancestors((x for x in outputs if x is not None), after=min((x.serial for x in sources), default=0))


class Differentiation:
    """One derivative that is being taken. What it builds repeats the function's code, so it builds quietly."""

    def __init__(self) -> None:
        self.is_transposing = self._to_transpose = False
        self._graph = current_graph()
        self._began_quiet = self._graph.is_quiet
        self._stand_ins: dict[Primitive, int] = {}
        self._readers: dict[Value, list[Node | None]] = {}
        self._readers_around: dict[Node, dict[Value, list[Node | None]]] = {}

    def push_forward(self, variables: Sequence[Value], tangents: Sequence[Value], outputs: Tangents) -> Tangents:
        """The outputs' tangents, given the variables'."""
        with self._graph.quiet():
            return self._tangents(variables, tangents, outputs, to_transpose=False)

    def pull_back(self, variables: Sequence[Value], outputs: Tangents, cotangents: Tangents) -> Tangents:
        """The variables' cotangents, given the outputs'."""
        return self._transpose(*self._linearize(variables, outputs), cotangents)

    def pull_back_at(self, function: Body, point: Sequence[Value], cotangents: Tangents) -> Tangents:
        variables = list(map(fresh_variable, point))
        with self._graph.quiet():
            return self.pull_back(variables, function(*variables), cotangents)

    def finish(self, variables: Sequence[Value], values: Sequence[Value]) -> Sequence[Value]:
        """`values`, with the replacements that rules have asked for."""
        if not self._stand_ins:
            return values

        def stand_in(node: Node, replaced: Mapping[Value, Value]) -> Sequence[Value] | None:
            if node.primitive not in self._stand_ins:
                return None
            region: Region = node.params["regions"][self._stand_ins[node.primitive]]
            return region(*(replaced.get(x, x) for x in own_operands(node)), captures=replaced)

        nodes = _since(variables, values)
        affected = dependents(nodes, variables)
        with self._graph.quiet():
            replaced = replay([node for node in nodes if node.result in affected], {}, stand_in)
        return [replaced.get(value, value) for value in values]

    def _tangents(
        self, variables: Sequence[Value], tangents: Sequence[Value], outputs: Tangents, to_transpose: bool
    ) -> Tangents:
        known = dict(zip(variables, tangents))
        nodes, readers = _since(variables, outputs), dict[Value, list[Node | None]]()
        for reader, values in (*((node, node.operands) for node in nodes), (None, outputs)):
            for value in values:
                if value is not None:
                    readers.setdefault(value, []).append(reader)
        for node in nodes:
            self._readers, self._to_transpose = readers, to_transpose  # a region's rule may have put its own there
            incoming = [known.get(operand) for operand in node.operands]
            if all(tangent is None for tangent in incoming) or not any(is_inexact(x.dtype) for x in node.results):
                continue
            outgoing: Value | Tangents | None
            with self._graph.building(node.origin, is_derivative=True):
                if to_transpose and isinstance(node.primitive, PulledBack):
                    active = tuple(tangent is not None for tangent in incoming)
                    outgoing = _linear_part.apply(
                        [t for t in incoming if t is not None], {"of": node, "active": active}
                    )
                    self._readers_around[node] = readers
                else:
                    outgoing = node.primitive.jvp(node, incoming, self)
                for result, tangent in zip(node.results, outgoing if isinstance(outgoing, Sequence) else [outgoing]):
                    if tangent is not None and is_inexact(result.dtype):
                        known[result] = fit(tangent, result)
        return [None if output is None else known.get(output) for output in outputs]

    def _linearize(self, variables: Sequence[Value], outputs: Tangents) -> tuple[list[Value], Tangents]:
        """Placeholders for the variables' tangents, and the outputs' tangents, which are linear in them."""
        placeholders = [Value(value.spec) for value in variables]
        with self._graph.quiet():
            return placeholders, self._tangents(variables, placeholders, outputs, to_transpose=True)

    def _transpose(self, inputs: Sequence[Value], outputs: Tangents, cotangents: Tangents) -> Tangents:
        """The inputs' cotangents, given those of outputs that are linear in them."""
        linear, nodes = set(inputs), []
        for node in _since(inputs, outputs):
            if any(operand in linear for operand in node.operands):
                linear.update(node.results)
                nodes.append(node)
        known: dict[Value, Value] = {}

        def accumulate(values: Iterable[Value | None], cotangents: Iterable[Value | None]) -> None:
            for value, cotangent in zip(values, cotangents):
                if value is not None and cotangent is not None:
                    cotangent = fit(cotangent, value)
                    known[value] = known[value] + cotangent if value in known else cotangent

        with self._graph.quiet():
            accumulate(outputs, cotangents)
            for node in reversed(nodes):
                arriving = [known.get(result) for result in node.results]
                if any(cotangent is not None for cotangent in arriving):
                    with self._graph.building(node.origin, is_derivative=True):
                        accumulate(node.operands, self._leaving(node, arriving, linear))
        return [known.get(value) for value in inputs]

    def _leaving(self, node: Node, arriving: Tangents, linear: Container[Value]) -> Iterable[Value | None]:
        if node.primitive is _linear_part:
            primal, active = node.params["of"], node.params["active"]
            self._readers = self._readers_around[primal]
            return itertools.compress(primal.primitive.pull_back(primal, active, arriving, self), active)
        (cotangent,), transpose = arriving, node.primitive.transpose
        assert cotangent is not None
        return (transpose(node, cotangent, n) if x in linear else None for n, x in enumerate(node.operands))

    # What the rules ask for: see `Autodiff`.

    def forward(
        self,
        region: Region,
        arguments: Sequence[Value],
        tangents: Mapping[int, Value],
        captured: Mapping[Value, Value],
    ) -> tuple[list[Value], list[Value]]:
        variables, results = _on_variables(region, arguments, list(tangents), {value: value for value in captured})
        moved = self.push_forward(variables, [*tangents.values(), *captured.values()], results)
        return results, or_zeros(moved, results)

    def moved(self, function: Body, point: Sequence[Value], tangents: Sequence[Value]) -> Tangents:
        variables = list(map(fresh_variable, point))
        return self._tangents(variables, tangents, function(*variables), self._to_transpose)

    def backward(
        self,
        region: Region,
        arguments: Sequence[Value],
        positions: Sequence[int],
        captures: Mapping[Value, Value],
        cotangents: Tangents,
    ) -> list[Value]:
        variables, results = _on_variables(region, arguments, positions, captures)
        return or_zeros(self.pull_back(variables, results, cotangents), variables)

    def transposed(self, linear: Callable[..., Tangents], likes: Sequence[Value], cotangents: Tangents) -> Tangents:
        """A linear function is its own derivative, so its transpose is its pullback at zero."""
        variables = [fresh_variable(zeros_like(like)) for like in likes]
        outputs = linear(*variables)
        was_transposing, self.is_transposing = self.is_transposing, True
        placeholders, tangents = self._linearize(variables, outputs)
        if not dependents(_since(variables, tangents), variables).isdisjoint(tangents):
            raise TypeError("a custom_jvp rule must be linear in its tangents")
        found = self._transpose(placeholders, tangents, cotangents)
        self.is_transposing = was_transposing
        return found

    def readers_of(self, value: Value) -> Sequence[Node | None]:
        return self._readers.get(value, ())

    def run_rule(self, region: Region, *arguments: Value) -> list[Value]:
        with self._graph.quiet(self._began_quiet or self.is_transposing):
            return region(*arguments)

    def replace_afterwards(self, primitive: Primitive, region: int) -> None:
        self._stand_ins[primitive] = region


def _on_variables(
    region: Region, arguments: Sequence[Value], positions: Sequence[int], captures: Mapping[Value, Value]
) -> tuple[list[Value], list[Value]]:
    """Run a region on new variables in place of some arguments and captures. Gives those, and the results."""
    passed = [fresh_variable(x) if position in positions else x for position, x in enumerate(arguments)]
    replaced = {captured: fresh_variable(stand_in) for captured, stand_in in captures.items()}
    return [*(passed[position] for position in positions), *replaced.values()], region(*passed, captures=replaced)
