"""`prim-simplify`: drops autodiff's markers, so that a function and its derivative share their work."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from opsdialect.dialects.ops.derivatives import DerivativeOp
from opsdialect.dialects.prim.boundary import MARKERS
from opsdialect.dialects.prim.graph import Value
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.dialects.syntax import located, position_of
from opsdialect.transforms.rebuild import Reader, rebuild


class Simplifier(Reader):
    def expand(self, op: Operation, operands: list[Value]) -> Sequence[Value]:
        if isinstance(op, DerivativeOp):
            raise located(ValueError("run ops-autodiff before this pass"), position_of(op), op.name)
        if isinstance(op, PrimitiveOp) and op.PRIMITIVE in MARKERS:
            return operands[:1]
        return super().expand(op, operands)


@dataclass(frozen=True)
class Simplify(ModulePass):
    name = "prim-simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rebuild(op, Simplifier())
