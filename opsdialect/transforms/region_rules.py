"""The derivatives of the primitives with regions. Each differentiates its region, and wraps that in the same primitive.

A loop's pullback is a loop backwards that redoes each step from the carry it began with. So only carries are kept,
and nested loops need memory for the sum of their lengths, not the product.
"""

from collections.abc import Mapping, Sequence

from opsdialect.dialects.prim import control
from opsdialect.dialects.prim.array import zeros_like
from opsdialect.dialects.prim.regions import Body, Region, dependents, own_operands, replay
from opsdialect.ir.dtypes import is_inexact
from opsdialect.ir.graph import Node, Tangents, Value, ancestors, current_graph
from opsdialect.transforms.linearize import Cotangents, fresh_variable, pull_back, push_forward


def _or_zeros(derivatives: Tangents, likes: Sequence[Value]) -> list[Value]:
    return [zeros_like(like) if derivative is None else derivative for derivative, like in zip(derivatives, likes)]


def _floating(values: Sequence[Value]) -> list[int]:
    return [position for position, value in enumerate(values) if is_inexact(value.dtype)]


def _present(derivatives: Tangents) -> dict[int, Value]:
    return {position: derivative for position, derivative in enumerate(derivatives) if derivative is not None}


def _scattered(count: int, positions: Sequence[int], values: Sequence[Value]) -> list[Value | None]:
    placed = dict(zip(positions, values))
    return [placed.get(position) for position in range(count)]


def _on_variables(
    region: Region, arguments: Sequence[Value], positions: Sequence[int], captures: Mapping[Value, Value]
) -> tuple[list[Value], list[Value]]:
    """Run a region on new variables in place of some arguments and captures. Gives those, and the results."""
    passed = [fresh_variable(x) if position in positions else x for position, x in enumerate(arguments)]
    replaced = {captured: fresh_variable(stand_in) for captured, stand_in in captures.items()}
    return [*(passed[position] for position in positions), *replaced.values()], region(*passed, captures=replaced)


def _forward(
    region: Region, arguments: Sequence[Value], tangents: Mapping[int, Value], captured: Mapping[Value, Value]
) -> tuple[list[Value], list[Value]]:
    """A region's results and their tangents, given those of some arguments and captures."""
    variables, results = _on_variables(region, arguments, list(tangents), {value: value for value in captured})
    return results, _or_zeros(push_forward(variables, [*tangents.values(), *captured.values()], results), results)


def _backward(
    region: Region,
    arguments: Sequence[Value],
    positions: Sequence[int],
    captures: Mapping[Value, Value],
    cotangents: Cotangents,
) -> list[Value]:
    """The cotangents of some arguments and then of some captures, given those of a region's results."""
    variables, results = _on_variables(region, arguments, positions, captures)
    return _or_zeros(pull_back(variables, results, cotangents), variables)


def _split(node: Node, marks: Sequence[object]) -> tuple[list[int], list[int]]:
    """The positions of the node's own operands that are marked, and those of the captures that are."""
    marked = [position for position, mark in enumerate(marks) if mark is not None and mark is not False]
    own = len(own_operands(node))
    return [position for position in marked if position < own], [position for position in marked if position >= own]


def _captured_tangents(node: Node, tangents: Tangents) -> dict[Value, Value]:
    return {node.operands[n]: tangent for n, tangent in _present(tangents).items() if n >= len(own_operands(node))}


def _floating_only(node: Node, tangents: Sequence[Value]) -> list[Value | None]:
    return _scattered(len(node.results), _floating(node.results), tangents)


@control.scan_.differentiates
def _(node: Node, tangents: Tangents) -> Tangents:
    (step,), count, operands = node.params["regions"], node.params["carries"], own_operands(node)
    carried = _floating(operands[:count])
    sequences = [position for position in _split(node, tangents)[0] if position >= count]
    given = _or_zeros(tangents, operands)
    width = count + len(carried)

    def body(index: Value, *arguments: Value) -> list[Value]:
        rows = arguments[width : width + len(operands) - count]
        changes = [*arguments[count:width], *arguments[width + len(rows) :]]
        moving = {1 + position: change for position, change in zip([*carried, *sequences], changes)}
        results, moved = _forward(step, [index, *arguments[:count], *rows], moving, _captured_tangents(node, tangents))
        return [*results[:count], *(moved[position] for position in _floating(results))]

    initial = [*operands[:count], *(given[position] for position in carried)]
    scanned = [*operands[count:], *(given[position] for position in sequences)]
    (length,), reverse = node.params["shape"], node.params["reverse"]
    return _floating_only(node, control.scan(body, initial, scanned, length, reverse)[count:])


@control.scan_.pulls_back
def _(node: Node, active: Sequence[bool], cotangents: Cotangents) -> Cotangents:
    (step,), count, operands = node.params["regions"], node.params["carries"], own_operands(node)
    (length,), reverse = node.params["shape"], node.params["reverse"]
    history = control.scan_with_history(step, operands[:count], operands[count:], length, reverse)[2]
    carried, (own, captured) = _floating(operands[:count]), _split(node, active)
    sequences = [position for position in own if position >= count]
    stacked = {position: cotangent for position, cotangent in _present(cotangents).items() if position >= count}
    width = len(carried) + len(captured)

    def body(index: Value, *arguments: Value) -> list[Value]:
        totals, began_with = arguments[len(carried) : width], arguments[width : width + len(operands)]
        seeds = _scattered(
            len(node.results), [*carried, *stacked], [*arguments[: len(carried)], *arguments[width + len(operands) :]]
        )
        positions = [1 + position for position in (*carried, *sequences)]
        found = _backward(
            step, [index, *began_with], positions, {node.operands[n]: node.operands[n] for n in captured}, seeds
        )
        sums = [total + part for total, part in zip(totals, found[len(positions) :])]
        return [*found[: len(carried)], *sums, *found[len(carried) : len(positions)]]

    last = _or_zeros(cotangents, operands[:count])
    initial = [*(last[position] for position in carried), *(zeros_like(node.operands[n]) for n in captured)]
    found = control.scan(body, initial, [*history, *operands[count:], *stacked.values()], length, not reverse)
    return _scattered(len(node.operands), [*carried, *captured, *sequences], found)


@control.while_.differentiates
def _(node: Node, tangents: Tangents) -> Tangents:
    (step,), (flag, *carries) = node.params["regions"], own_operands(node)
    carried, given = _floating(carries), _or_zeros(tangents[1:], carries)

    def body(*arguments: Value) -> list[Value]:
        moving = dict(zip(carried, arguments[len(carries) :]))
        results, moved = _forward(step, arguments[: len(carries)], moving, _captured_tangents(node, tangents))
        return [*results, *(moved[1 + position] for position in carried)]

    results = control.while_.build([flag, *carries, *(given[position] for position in carried)], [body])
    return _floating_only(node, results[len(carries) :])


@control.while_.pulls_back
def _(node: Node, active: Sequence[bool], cotangents: Cotangents) -> Cotangents:
    raise TypeError(
        "reverse mode cannot pass through while_loop, whose number of steps is not known "
        "beforehand; use fori_loop or scan, od.linalg.solve for a linear system, or forward mode"
    )


@control.cond.differentiates
def _(node: Node, tangents: Tangents) -> Tangents:
    (flag, *operands), moving = own_operands(node), _present(tangents[1 : len(own_operands(node))])

    def branch(region: Region) -> Body:
        def body(*arguments: Value) -> list[Value]:
            changes = dict(zip(moving, arguments[len(operands) :]))
            results, moved = _forward(region, arguments[: len(operands)], changes, _captured_tangents(node, tangents))
            return [moved[position] for position in _floating(results)]

        return body

    branches = list(map(branch, node.params["regions"]))
    return _floating_only(node, control.cond.build([flag, *operands, *moving.values()], branches))


@control.cond.pulls_back
def _(node: Node, active: Sequence[bool], cotangents: Cotangents) -> Cotangents:
    (flag, *operands), (own, captured), seeds = own_operands(node), _split(node, active), _present(cotangents)

    def branch(region: Region) -> Body:
        def body(*arguments: Value) -> list[Value]:
            given = _scattered(len(node.results), list(seeds), arguments[len(operands) :])
            captures = {node.operands[n]: node.operands[n] for n in captured}
            return _backward(region, arguments[: len(operands)], [n - 1 for n in own], captures, given)

        return body

    found = control.cond.build([flag, *operands, *seeds.values()], list(map(branch, node.params["regions"])))
    return _scattered(len(node.operands), [*own, *captured], found)


@control.checkpoint.differentiates
def _(node: Node, tangents: Tangents) -> Tangents:
    (region,), operands = node.params["regions"], own_operands(node)
    moved = _forward(region, operands, _present(tangents[: len(operands)]), _captured_tangents(node, tangents))[1]
    return _floating_only(node, [moved[position] for position in _floating(node.results)])


@control.checkpoint.pulls_back
def _(node: Node, active: Sequence[bool], cotangents: Cotangents) -> Cotangents:
    (region,), (own, captured) = node.params["regions"], _split(node, active)
    late = [control.after(x, *_present(cotangents).values()) if on else x for x, on in zip(node.operands, active)]
    captures = {node.operands[n]: late[n] for n in captured}
    found = _backward(region, late[: len(region.parameters)], own, captures, cotangents)
    return _scattered(len(node.operands), [*own, *captured], found)


@control.custom_vjp.differentiates
def _(node: Node, tangents: Tangents) -> Tangents:
    raise TypeError("a custom_vjp function has no forward mode; use grad or vjp")


@control.custom_vjp.pulls_back
def _(node: Node, active: Sequence[bool], cotangents: Cotangents) -> Cotangents:
    operands = own_operands(node)
    if _split(node, active)[1]:
        message = "a custom_vjp function has no derivative for a value that it captures; make that an argument"
        raise TypeError(message)
    seeds = _or_zeros(cotangents, node.results)
    found = node.params["regions"][2](*operands, *(seeds[position] for position in _floating(node.results)))
    current_graph().memo[_USED_A_RULE] = True
    return _scattered(len(node.operands), _floating(operands), found)


_USED_A_RULE = "a custom pullback was used"


def with_rules_spent(variables: Sequence[Value], values: Sequence[Value]) -> Sequence[Value]:
    """`values`, with each `custom_vjp` that depends on the variables replaced by its forward rule.

    That is how a further derivative, such as the forward one of a Hessian-vector product, gets through it.
    """
    if not current_graph().memo.pop(_USED_A_RULE, False):
        return values

    def forward_rule(node: Node, replaced: Mapping[Value, Value]) -> Sequence[Value] | None:
        if node.primitive is not control.custom_vjp:
            return None
        region: Region = node.params["regions"][1]
        return region(*(replaced.get(x, x) for x in own_operands(node)), captures=replaced)

    nodes = ancestors(values, after=min(variable.serial for variable in variables))
    affected = dependents(nodes, variables)
    replaced = replay([node for node in nodes if node.result in affected], {}, forward_rule)
    return [replaced.get(value, value) for value in values]
