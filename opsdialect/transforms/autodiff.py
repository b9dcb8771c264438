"""`ops-autodiff`: `ops.grad`, `ops.vjp`, `ops.jvp`, `ops.vmap` and the sparse Jacobians become primitives.

A sparse tensor is differentiated for its values, so no rule knows of sparsity.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from opsdialect.dialects.ops.batching import Vmap
from opsdialect.dialects.ops.control import expect_fixed_patterns
from opsdialect.dialects.ops.declare import DeclaredOp
from opsdialect.dialects.ops.derivatives import DerivativeOp, conform
from opsdialect.dialects.ops.jacobians import JACOBIAN_OPS
from opsdialect.dialects.ops.layouts import is_sparse, numbers_of, with_numbers
from opsdialect.dialects.prim.array import reshape, transpose, zeros_like
from opsdialect.dialects.prim.boundary import constant, same_extent
from opsdialect.dialects.prim.markers import derivative_order
from opsdialect.dialects.prim.patterns import values_of
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Value, current_graph
from opsdialect.ir.primitive import Body
from opsdialect.ir.syntax import params_of
from opsdialect.transforms.jacobians import sparse_hessian, sparse_jacobian
from opsdialect.transforms.linearize import Differentiation, fresh_variable
from opsdialect.transforms.rebuild import Reader, rebuild
from opsdialect.transforms.vmap import batch


class Differentiator(Reader):
    def __init__(self, decomposes: bool) -> None:
        """Unless it `decomposes`, it leaves other ops as they are, except in a function that it transforms."""
        super().__init__(lambda op: not decomposes and not self._depth and isinstance(op, DeclaredOp | CallOp))

    def expand(self, op: Operation, operands: list[Value], bodies: Sequence[Body]) -> Sequence[Value]:
        if isinstance(op, Vmap):
            return self._batch(op, operands)
        graph = current_graph()
        if isinstance(op, PrimitiveOp) and op.PRIMITIVE is derivative_order:
            return [derivative_order(taken=params_of(op)["taken"] + graph.derivatives)]
        if not isinstance(op, DerivativeOp):
            return super().expand(op, operands, bodies)
        arguments, given = operands[: op.param("arity")], operands[op.param("arity") :]
        primals = [arguments[position] for position in op.wrt]
        variables = [fresh_variable(numbers_of(primal)) for primal in primals]
        for position, variable in zip(op.wrt, variables):
            arguments[position] = with_numbers(arguments[position], variable)
        order = 2 if op.mode == "sparse_hessian" else 1
        graph.derivatives += order
        with graph.quiet(graph.is_quiet or op.is_quiet):
            results = self.call_function(op, arguments)
        graph.derivatives -= order
        floating = [result for result in results if dtypes.is_inexact(result.dtype)]
        outputs = [numbers_of(result) for result in floating]

        if op.mode in JACOBIAN_OPS:
            return [sparse_hessian(variables, *outputs) if order == 2 else sparse_jacobian(variables, outputs)]
        derivative = Differentiation()
        if op.mode == "jvp":
            tangents = derivative.push_forward(variables, list(map(conform, given, primals)), outputs)
            return [*results, *map(_shaped_like, floating, tangents)]
        seeds = [constant(1, outputs[0].dtype)] if op.mode == "grad" else list(map(conform, given, floating))
        gradients = list(map(_shaped_like, primals, derivative.pull_back(variables, outputs, seeds)))
        return derivative.finish(variables, gradients if op.mode == "grad" else [*results, *gradients])

    def _batch(self, op: Vmap, operands: list[Value]) -> list[Value]:
        mapped = [operands[position] for position in op.wrt]
        batches = [_moved(values_of(x), -1, 0) if is_sparse(x) else x for x in mapped]
        length = functools.reduce(same_extent, (x.shape[0] for x in batches))
        likes: list[Value] = []

        def member(*numbers: Value) -> list[Value]:
            passed = dict(zip(op.wrt, map(with_numbers, mapped, numbers)))
            likes[:] = self.call_function(op, [passed.get(n, operand) for n, operand in enumerate(operands)])
            expect_fixed_patterns(likes, numbers)
            return [numbers_of(result) for result in likes]

        results = batch(member, [reshape(x, shape=(length, *x.shape[1:])) for x in batches], length)
        return [with_numbers(like, _moved(x, 0, -1)) if is_sparse(like) else x for like, x in zip(likes, results)]


def _moved(x: Value, source: int, destination: int) -> Value:
    order = [axis for axis in range(x.rank) if axis != source % x.rank]
    order.insert(destination % x.rank, source % x.rank)
    return transpose(x, order)


def _shaped_like(primal: Value, derivative: Value | None) -> Value:
    return with_numbers(primal, zeros_like(numbers_of(primal)) if derivative is None else derivative)


@dataclass(frozen=True)
class Autodiff(ModulePass):
    name = "ops-autodiff"

    decompose: bool = False
    """Whether to decompose the other ops too, which saves a pass."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rebuild(op, Differentiator(self.decompose))
