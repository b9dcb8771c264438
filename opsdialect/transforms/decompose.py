"""`ops-decompose`: ops become primitives, and calls are inlined."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from opsdialect.dialects.ops.declare import DECLARATIONS, DeclaredOp
from opsdialect.dialects.ops.derivatives import DerivativeOp
from opsdialect.transforms.rebuild import Reader, rebuild


@dataclass(frozen=True)
class Decompose(ModulePass):
    name = "ops-decompose"

    keep: tuple[str, ...] = ()
    """The names of ops to leave whole."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        names = {name.removeprefix("ops.") for name in self.keep}
        if unknown := names - DECLARATIONS.keys():
            raise ValueError(f"{self.name}: there is no op {', '.join(sorted(unknown))} to keep")
        for inner in op.walk():
            if inner.regions and isinstance(inner, DeclaredOp) and inner.DECLARATION.name in names:
                raise ValueError(f"{self.name}: {inner.DECLARATION.name} has a region, so it cannot be kept")

        def keeps(op: Operation) -> bool:
            return isinstance(op, DerivativeOp) or (isinstance(op, DeclaredOp) and op.DECLARATION.name in names)

        rebuild(op, Reader(keeps))
