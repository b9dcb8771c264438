"""A loop stores for a later loop only what that one needs.

Autodiff has a forward loop stack its carries, and the backward loop redo each step from them. Any of that work which
needs no cotangent can be done in either loop. So the stored values are chosen anew, as the smallest cut through it.
"""

import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence

from opsdialect.dialects.prim.scan import scan_
from opsdialect.ir.graph import Kind, Node, Scope, Shape, Size, Value, ancestors, as_extent, current_graph
from opsdialect.ir.primitive import Body, Effect, Indexing, Lowering
from opsdialect.ir.regions import Region, Structured, own_operands, own_params, replay
from opsdialect.lowering.fusion.cuts import cheapest_cut
from opsdialect.lowering.tuning import FusionTuning

_ASSUMED_EXTENT = 1024


def with_less_history(
    effects: Sequence[Node], results: Sequence[Value], given: Container[object], tuning: FusionTuning
) -> tuple[Sequence[Node], Sequence[Value]]:
    nodes = ancestors([*effects, *results], given=given)
    uses = Counter([*results, *(operand for node in nodes for operand in node.operands)])
    pairs: dict[Node, _Pair] = {}
    for later in (node for node in nodes if node.primitive is scan_):
        earlier = next((x.node for x in _sequences(later) if x not in given and _is_stacked_for(x, later)), None)
        if earlier and earlier not in pairs and (pair := _Pair(earlier, later, uses)).choose(tuning):
            pairs[earlier] = pairs[later] = pair
    if not pairs:
        return effects, results

    def rebuilt(node: Node, values: Mapping[Value, Value]) -> Sequence[Value] | None:
        pair = pairs.get(node)
        return (
            None if pair is None else pair.earlier_again(values) if node is pair.earlier else pair.later_again(values)
        )

    graph = current_graph()
    graph.scope = Scope()  # its effects are all built again
    values = replay(nodes, {}, rebuilt)
    return list(graph.scope.effects), [values.get(result, result) for result in results]


def _sequences(loop: Node) -> Sequence[Value]:
    return own_operands(loop)[loop.params["carries"] :]


def _is_stacked_for(x: Value, later: Node) -> bool:
    loop = x.made_by(scan_)
    is_stacked = loop is not None and x in set(loop.results[loop.params["carries"] :])
    return is_stacked and loop is not None and loop.params["shape"] == later.params["shape"]


def _size(shape: Shape) -> int:
    return math.prod(extent if isinstance(extent, int) else _ASSUMED_EXTENT for extent in shape)


class _Pair:
    """Two loops, of which the later runs over rows that the earlier has stacked."""

    def __init__(self, earlier: Node, later: Node, uses: Mapping[Value, int]) -> None:
        self.earlier, self._later = earlier, later
        self._first: Region = earlier.params["regions"][0]
        self._second: Region = later.params["regions"][0]
        self._rows = dict(zip(self._second.parameters[1 + later.params["carries"] :], _sequences(later)))
        stacked, read = dict(zip(earlier.results, self._first.results)), _sequences(earlier)
        self._history = {
            row: stacked[x] for row, x in self._rows.items() if x.node is earlier and _is_stacked_for(x, later)
        }
        """For each parameter of the later step that is such a row, its value in the earlier step."""
        in_both = dict(zip(read, self._first.parameters[1 + earlier.params["carries"] :]))
        self._common = {row: in_both[x] for row, x in self._rows.items() if x in in_both}
        self._common[self._second.parameters[0]] = self._first.parameters[0]
        self._kept_anyway = {row for row in self._history if uses[self._rows[row]] > 1}
        self._extents = {extent for row in self._history for extent in row.shape}
        self._movable: list[Node] = []
        self._cut: list[Value] = []
        self._stored: list[Value] = []

    def choose(self, tuning: FusionTuning) -> bool:
        """Whether there is a better choice than the rows as they are."""
        available = {*self._history, *self._common, *filter(self._precedes, self._second.captures)}
        dependent, edges, sinks = dict.fromkeys(self._history), list[tuple[Value, Value]](), set(self._second.results)
        for node in self._second.nodes:
            if node.results and node.effect < Effect.ORDERED and available.issuperset(node.inputs):
                available.update(node.results)
                self._movable.append(node)
                edges += [(x, result) for x in node.inputs if x in dependent for result in node.results]
                dependent.update(dict.fromkeys(node.results if any(x in dependent for x in node.inputs) else ()))
            else:
                sinks.update(node.inputs)
        costs, needed = {value: self._bytes(value) for value in dependent}, [x for x in dependent if x in sinks]
        cut = cheapest_cut(costs, edges, self._history, needed)
        dear = [x for x in dependent if x not in self._history and x.node and _is_dear(x.node, tuning)]
        (length,) = self.earlier.params["shape"]
        if dear and isinstance(length, int):  # memory that is hardly missed is better spent than time
            quicker = cheapest_cut(costs, edges, [*self._history, *dear], needed)
            is_known = quicker is not None and all(isinstance(e, int) for x in quicker for e in x.shape)
            if quicker and is_known and length * sum(costs[x] for x in quicker) <= tuning.spare_history_bytes:
                cut = quicker
        self._cut = cut or []
        return cut is not None and set(cut) != set(self._history)

    def _precedes(self, captured: Value) -> bool:
        between = ancestors([captured], after=self.earlier.serial - 1)
        return not any(isinstance(node.primitive, Structured) or node.effect for node in between)

    def _bytes(self, x: Value) -> float:
        if x in self._kept_anyway:
            return 0
        # A run-time extent that no row had, such as a pattern's entries, may be any number of times theirs.
        is_bounded = all(isinstance(extent, int) or extent in self._extents for extent in x.shape)
        # A scalar may be an extent or a start, and is as cheap to derive as to load.
        return max(_size(x.shape), 1) * x.dtype.itemsize if x.kind is Kind.TENSOR and is_bounded else math.inf

    def earlier_again(self, values: Mapping[Value, Value]) -> Sequence[Value]:
        """It stacks the chosen values too. Whatever it stacks for nobody is dropped later."""
        needs = set(ancestors(self._cut, given={*self._second.parameters, *self._second.captures}))
        moved = [node for node in self._movable if node in needs]
        captured = [x for x in self._second.captures if any(x is y for node in moved for y in node.inputs)]
        outer = replay(ancestors(captured, after=self.earlier.serial), values)

        def step(*arguments: Value) -> list[Value]:
            own = _run(self._first, self._first.nodes, dict(zip(self._first.parameters, arguments)), values)
            start = {row: own.get(x, x) for row, x in (self._history | self._common).items()}
            further = _run(self._second, moved, start, outer)
            return [*(own.get(x, x) for x in self._first.results), *(further[x] for x in self._cut)]

        results = _built_like(self.earlier, own_operands(self.earlier), step, values)
        self._stored = list(results[len(self.earlier.results) :])
        return results[: len(self.earlier.results)]

    def later_again(self, values: Mapping[Value, Value]) -> Sequence[Value]:
        count, second = self._later.params["carries"], self._second
        rows = [row for row in self._rows if row not in self._history]
        needs = set(ancestors([*second.effects, *second.results], given={*self._cut, *second.captures}))

        def step(*arguments: Value) -> list[Value]:
            start = dict(zip([*second.parameters[: 1 + count], *rows, *self._cut], arguments))
            own = _run(second, [node for node in second.nodes if node in needs], start, values)
            return [own.get(x, x) for x in second.results]

        operands = [*own_operands(self._later)[:count], *(self._rows[row] for row in rows), *self._stored]
        return _built_like(self._later, operands, step, values)


def _run(
    region: Region, nodes: Sequence[Node], start: Mapping[Value, Value], outer: Mapping[Value, Value]
) -> dict[Value, Value]:
    return replay(nodes, {**{x: outer.get(x, x) for x in region.captures}, **start})


def _built_like(loop: Node, operands: Sequence[Value], step: Body, values: Mapping[Value, Value]) -> Sequence[Value]:
    (length,) = loop.params["shape"]
    length = as_extent(values.get(length.value, length.value)) if isinstance(length, Size) else length
    return scan_.build([values.get(x, x) for x in operands], [step], **{**own_params(loop), "shape": (length,)})


def _is_dear(node: Node, tuning: FusionTuning) -> bool:
    if node.primitive.indexing is Indexing.FOLD:
        return True
    return node.primitive.lowering is Lowering.HOST_CALL or node.primitive.cost > tuning.dearest_to_redo
