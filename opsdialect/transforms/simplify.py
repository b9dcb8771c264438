"""`prim-simplify`: removes what exists only for autodiff's sake, so that a function and its derivative share work.

Each primitive that says so is expanded: markers are dropped, checkpoints inlined, and solves become loops or factors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeGuard

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from opsdialect.dialects.ops.derivatives import DerivativeOp
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir.graph import Value
from opsdialect.ir.primitive import Body, Lowering
from opsdialect.ir.regions import Structured
from opsdialect.transforms.rebuild import Reader, rebuild


class Simplifier(Reader):
    def expand(self, op: Operation, operands: list[Value], bodies: Sequence[Body]) -> Sequence[Value]:
        if isinstance(op, DerivativeOp):
            raise ValueError("run ops-autodiff before this pass")
        if not is_expanded(op):
            return super().expand(op, operands, bodies)
        operands, params = op.arguments(operands)
        return op.PRIMITIVE.expand(
            *operands, **params, **{"regions": bodies} if isinstance(op.PRIMITIVE, Structured) else {}
        )


def is_expanded(op: Operation) -> TypeGuard[PrimitiveOp]:
    return isinstance(op, PrimitiveOp) and op.PRIMITIVE.lowering is Lowering.EXPANDED


@dataclass(frozen=True)
class Simplify(ModulePass):
    name = "prim-simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rebuild(op, Simplifier())
