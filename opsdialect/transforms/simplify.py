"""`prim-simplify`: removes what exists only for autodiff's sake, so that a function and its derivative share work.

Markers are dropped, `checkpoint` and `custom_vjp` are inlined, and solves are expanded.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from opsdialect._algorithms.krylov import expand_solve
from opsdialect.dialects.ops.derivatives import DerivativeOp
from opsdialect.dialects.prim.boundary import MARKERS, constant, derivative_order
from opsdialect.dialects.prim.control import checkpoint, custom_vjp
from opsdialect.dialects.prim.regions import Body
from opsdialect.dialects.prim.solving import solve
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Kind, Value
from opsdialect.transforms.rebuild import Reader, rebuild


class Simplifier(Reader):
    def expand(self, op: Operation, operands: list[Value], bodies: Sequence[Body]) -> Sequence[Value]:
        if isinstance(op, DerivativeOp):
            raise ValueError("run ops-autodiff before this pass")
        if isinstance(op, PrimitiveOp) and op.PRIMITIVE in MARKERS:
            return operands[:1]
        if isinstance(op, PrimitiveOp) and op.PRIMITIVE in (checkpoint, custom_vjp):
            return bodies[0](*operands)
        results = super().expand(op, operands, bodies)
        if isinstance(op, PrimitiveOp) and op.PRIMITIVE is derivative_order and results[0].node:
            return [constant(results[0].node.params["taken"], INT64, Kind.SCALAR)]
        if isinstance(op, PrimitiveOp) and op.PRIMITIVE is solve and results[0].node:
            return expand_solve(results[0].node)
        return results


@dataclass(frozen=True)
class Simplify(ModulePass):
    name = "prim-simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rebuild(op, Simplifier())
