"""Long formulas that a program has many of, as functions that are written once.

Inline they are quicker, and a function shares work with its slope. But each is hundreds of instructions, so a long
chain of them would keep LLVM busy for minutes.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, UnitAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region

from opsdialect.dialects import loops
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir.dtypes import DType
from opsdialect.ir.specs import spec_of
from opsdialect.lowering.builder.elements import Element, from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, pure
from opsdialect.lowering.machine import Machine

Compute = Callable[[Operation, Sequence[Element]], Element]


class Subroutines:
    def __init__(self, module: ModuleOp, machine: Machine, new_name: Callable[[], str]) -> None:
        tuning = machine.loops
        dear = (
            op for op in module.walk() if isinstance(op, PrimitiveOp) and op.PRIMITIVE.cost >= tuning.least_cost_to_call
        )
        counts = Counter(type(op) for op in dear if not machine.is_gpu)
        self._called = {kind for kind, count in counts.items() if count > tuning.most_inline_copies}
        self._new_name, self._calls = new_name, dict[Hashable, dict[str, Attribute]]()
        self.functions: list[FuncOp] = []

    def compute(self, inline: Compute, op: Operation, operands: Sequence[Element]) -> Element:
        if type(op) not in self._called:
            return inline(op, operands)
        dtypes, result = tuple(operand.dtype for operand in operands), spec_of(op.results[0].type).dtype
        if (key := (type(op), dtypes, *op.attributes.items())) not in self._calls:
            self._calls[key] = {"callee": SymbolRefAttr(self._define(inline, op, dtypes))}
        parts = [part for operand in operands for part in parts_of(operand)]
        return from_parts(pure(CallOp, parts, part_dtypes(result), self._calls[key]), result)

    def _define(self, inline: Compute, op: Operation, dtypes: Sequence[DType]) -> str:
        block = Block(arg_types=[type_ for dtype in dtypes for type_ in loops.part_types(dtype)])
        with Scope(block):
            arguments = map(Handle, block.args)
            operands = [from_parts([Scalar(part, next(arguments)) for part in part_dtypes(x)], x) for x in dtypes]
            results = [part.here().ssa for part in parts_of(inline(op, operands))]
        block.add_op(ReturnOp(*results))
        signature = block.arg_types, [result.type for result in results]
        self.functions.append(function := FuncOp(self._new_name(), signature, Region(block), "private"))
        function.attributes[loops.SUBROUTINE] = UnitAttr()
        return function.sym_name.data
