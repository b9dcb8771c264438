"""`ops-autodiff`: `ops.grad`, `ops.vjp` and `ops.jvp` become the primitives that compute them.

A sparse tensor is differentiated for its values, so no rule knows of sparsity.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from opsdialect.dialects import dtypes
from opsdialect.dialects.ops.declare import DeclaredOp
from opsdialect.dialects.ops.derivatives import DerivativeOp, conform
from opsdialect.dialects.ops.layouts import numbers_of, with_numbers
from opsdialect.dialects.prim.array import zeros_like
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.graph import Value, current_graph
from opsdialect.dialects.syntax import position_of
from opsdialect.transforms.linearize import fresh_variable, pull_back, push_forward
from opsdialect.transforms.rebuild import Reader, rebuild


class _Differentiator(Reader):
    """Leaves other ops as they are, except in a function that is being differentiated."""

    def __init__(self) -> None:
        super().__init__(lambda op: not self._depth and isinstance(op, DeclaredOp | CallOp))

    def expand(self, op: Operation, operands: list[Value]) -> Sequence[Value]:
        if not isinstance(op, DerivativeOp):
            return super().expand(op, operands)
        arguments, given = operands[: op.param("arity")], operands[op.param("arity") :]
        primals = [arguments[position] for position in op.wrt]
        variables = [fresh_variable(numbers_of(primal)) for primal in primals]
        for position, variable in zip(op.wrt, variables):
            arguments[position] = with_numbers(arguments[position], variable)
        results = self.call_function(op, arguments)
        floating = [result for result in results if dtypes.is_inexact(result.dtype)]
        outputs = [numbers_of(result) for result in floating]

        with current_graph().at(f"{position_of(op)}: {op.mode}"):
            if op.mode == "jvp":
                tangents = push_forward(variables, list(map(conform, given, primals)), outputs)
                return [*results, *map(_shaped_like, floating, tangents)]
            seeds = [constant(1, outputs[0].dtype)] if op.mode == "grad" else list(map(conform, given, floating))
            gradients = list(map(_shaped_like, primals, pull_back(variables, outputs, seeds)))
        return gradients if op.mode == "grad" else [*results, *gradients]


def _shaped_like(primal: Value, derivative: Value | None) -> Value:
    return with_numbers(primal, zeros_like(numbers_of(primal)) if derivative is None else derivative)


@dataclass(frozen=True)
class Autodiff(ModulePass):
    name = "ops-autodiff"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rebuild(op, _Differentiator())
