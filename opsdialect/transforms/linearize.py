"""Autodiff on graphs, in two rewrites: forward differentiation, and the transposition of its linear part.

Both give primitives again, so any order is repetition.
"""

import itertools
from collections.abc import Sequence

from opsdialect.dialects import dtypes
from opsdialect.dialects.prim.boundary import variable
from opsdialect.dialects.prim.elementwise import fit
from opsdialect.dialects.prim.graph import Value, ancestors

_variable_numbers = itertools.count()


def fresh_variable(x: Value) -> Value:
    """`x` as a value that nothing depends on yet, even if the same `x` reaches the function another way."""
    return variable(x, serial=next(_variable_numbers))


def push_forward(variables: Sequence[Value], tangents: Sequence[Value], outputs: Sequence[Value]) -> list[Value | None]:
    """The outputs' tangents, given the variables'. None is an exact zero."""
    known = dict(zip(variables, tangents))
    for node in ancestors(outputs, after=min((value.serial for value in variables), default=0)):
        incoming = [known.get(operand) for operand in node.operands]
        rule = node.primitive.jvp
        if rule and any(t is not None for t in incoming) and any(dtypes.is_inexact(r.dtype) for r in node.results):
            outgoing = rule(node, incoming)
            for result, tangent in zip(node.results, outgoing if isinstance(outgoing, Sequence) else [outgoing]):
                if tangent is not None:
                    known[result] = fit(tangent, result)
    return [known.get(output) for output in outputs]


def transpose(
    inputs: Sequence[Value], outputs: Sequence[Value | None], cotangents: Sequence[Value | None]
) -> list[Value | None]:
    """The inputs' cotangents, given those of outputs that are linear in them."""
    linear, nodes = set(inputs), []
    present = [output for output in outputs if output is not None]
    for node in ancestors(present, after=min((value.serial for value in inputs), default=0)):
        if any(operand in linear for operand in node.operands):
            linear.update(node.results)
            nodes.append(node)

    known: dict[Value, Value] = {}

    def accumulate(value: Value, cotangent: Value) -> None:
        cotangent = fit(cotangent, value)
        known[value] = known[value] + cotangent if value in known else cotangent

    for output, cotangent in zip(outputs, cotangents):
        if output is not None and cotangent is not None:
            accumulate(output, cotangent)
    for node in reversed(nodes):
        rule = node.primitive.transpose
        assert rule is not None, f"{node.primitive!r} is not linear"
        if node.result in known:
            for position, operand in enumerate(node.operands):
                if operand in linear:
                    accumulate(operand, rule(node, known[node.result], position))
    return [known.get(value) for value in inputs]


def pull_back(
    variables: Sequence[Value], outputs: Sequence[Value], cotangents: Sequence[Value | None]
) -> list[Value | None]:
    placeholders = [Value(value.spec) for value in variables]
    return transpose(placeholders, push_forward(variables, placeholders, outputs), cotangents)
