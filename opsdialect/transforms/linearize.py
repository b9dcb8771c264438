"""Autodiff on graphs, in two rewrites: forward differentiation, and the transposition of its linear part.

Both give primitives again, so any order is repetition.
"""

import itertools
from collections.abc import Iterable, Sequence

from opsdialect.dialects.prim.boundary import variable
from opsdialect.dialects.prim.elementwise import fit
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Primitive, Tangents, Value, ancestors

Cotangents = Tangents

_variable_numbers = itertools.count()

_linear_part = Primitive("linear_part", lambda *tangents, of, active: [x.spec for x in of.results], dialect="")
"""The derivative of a node that has a pullback of its own. It lives only until it is transposed."""


def fresh_variable(x: Value) -> Value:
    """`x` as a value that nothing depends on yet, even if the same `x` reaches the function another way."""
    return variable(x, serial=next(_variable_numbers))


def push_forward(
    variables: Sequence[Value], tangents: Sequence[Value], outputs: Sequence[Value], to_transpose: bool = False
) -> list[Value | None]:
    """The outputs' tangents, given the variables'. None is an exact zero."""
    known = dict(zip(variables, tangents))
    for node in ancestors(outputs, after=min((value.serial for value in variables), default=0)):
        incoming = [known.get(operand) for operand in node.operands]
        rule = node.primitive.jvp
        if rule and any(t is not None for t in incoming) and any(dtypes.is_inexact(r.dtype) for r in node.results):
            outgoing: Value | Tangents | None
            if to_transpose and node.primitive.vjp:
                active = tuple(tangent is not None for tangent in incoming)
                outgoing = _linear_part.apply([t for t in incoming if t is not None], {"of": node, "active": active})
            else:
                outgoing = rule(node, incoming)
            for result, tangent in zip(node.results, outgoing if isinstance(outgoing, Sequence) else [outgoing]):
                if tangent is not None and dtypes.is_inexact(result.dtype):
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
        arriving = [known.get(result) for result in node.results]
        if all(cotangent is None for cotangent in arriving):
            continue
        leaving: Iterable[Value | None]
        if node.primitive is _linear_part:
            primal, active = node.params["of"], node.params["active"]
            leaving = itertools.compress(primal.primitive.vjp(primal, active, arriving), active)
        else:
            rule = node.primitive.transpose
            assert rule is not None, f"{node.primitive!r} is not linear"
            leaving = (rule(node, known[node.result], n) if x in linear else None for n, x in enumerate(node.operands))
        for operand, cotangent in zip(node.operands, leaving):
            if cotangent is not None:
                accumulate(operand, cotangent)
    return [known.get(value) for value in inputs]


def pull_back(
    variables: Sequence[Value], outputs: Sequence[Value], cotangents: Sequence[Value | None]
) -> list[Value | None]:
    placeholders = [Value(value.spec) for value in variables]
    return transpose(placeholders, push_forward(variables, placeholders, outputs, to_transpose=True), cotangents)
