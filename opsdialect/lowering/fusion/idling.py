"""Loops whose steps change nothing once the flag has fallen, so that a GPU can run several before the host looks."""

import functools
import operator
from collections.abc import Mapping, Sequence

from opsdialect.dialects.prim.arithmetic import where
from opsdialect.dialects.prim.array import broadcast_to
from opsdialect.dialects.prim.boundary import as_tensor, check_, constant, from_scalar, to_scalar
from opsdialect.dialects.prim.control import while_
from opsdialect.dialects.prim.region_rules import specs_of
from opsdialect.ir.dtypes import BOOL, is_integer
from opsdialect.ir.graph import Kind, Node, Value
from opsdialect.ir.primitive import Body, Effect, Indexing, Lowering
from opsdialect.ir.regions import Region, dependents, replay


def idling_while(flag: Value, carries: Sequence[Value], body: Body) -> Sequence[Value]:
    """The choice between the new carries and the old fuses into the kernels that compute them.

    A step whose checks would fail is not taken either. It is left to a second loop, which raises the error.
    """
    step = Region(body, specs_of(carries))
    changing = dependents(step.nodes, step.parameters)
    moving = [node for node in step.nodes if not changing.isdisjoint(node.inputs)]
    if step.effect is Effect.ORDERED or not all(_is_harmless(node, changing) for node in moving):
        return while_.build([flag, *carries], [step])

    def guarded(goes_on: Value, *current: Value) -> list[Value]:
        (goes_further, *following), conditions = _on_the_device(step, {*moving}, current)
        is_due = functools.reduce(operator.and_, conditions, goes_on)
        pairs = zip([goes_further, *following], [goes_on, *current])
        kept = (old if new is old else where(broadcast_to(is_due, old.shape), new, old) for new, old in pairs)
        return [is_due & goes_further, *kept]

    def failing(*current: Value) -> list[Value]:
        step(*current)
        return [constant(False, BOOL), *current]

    has_failed, *last = while_.build([flag, flag, *carries], [guarded], idles=True)
    return while_.build([has_failed, *last], [failing]) if any(node.primitive is check_ for node in moving) else last


def _is_harmless(node: Node, changing: set[Value]) -> bool:
    """Whether a kernel can compute it from carries that the condition rules out. An index might be anything."""
    if node.primitive in (check_, to_scalar):
        return True
    if not changing.isdisjoint(node.inputs[len(node.operands) :]):  # the host needs its extents
        return False
    if node.effect or node.primitive.lowering not in (Lowering.FUSED, Lowering.BOOKKEEPING):
        return False
    indices = () if node.primitive.indexing_of(node) is Indexing.ALIGNED else node.operands[1:]
    return not any(x in changing and is_integer(x.dtype) for x in indices)


def _on_the_device(step: Region, moving: set[Node], current: Sequence[Value]) -> tuple[list[Value], list[Value]]:
    """The step's results and the conditions of its checks, with tensors in place of the host's numbers."""
    conditions: list[Value] = []

    def without_the_host(node: Node, values: Mapping[Value, Value]) -> Sequence[Value] | None:
        if node not in moving or not (node.primitive in (check_, from_scalar) or node.result.kind is Kind.SCALAR):
            return None
        operands = [as_tensor(values.get(x, x)) for x in node.operands]
        if node.primitive is check_:
            conditions.append(operands[0])
            return []
        return operands if node.primitive in (to_scalar, from_scalar) else node.primitive.apply(operands, node.params)

    values = replay(step.nodes, dict(zip(step.parameters, current)), without_the_host)
    return [values.get(result, result) for result in step.results], conditions
