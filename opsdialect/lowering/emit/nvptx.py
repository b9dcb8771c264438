"""The kernels of a module at the `loops` level as LLVM IR for NVPTX. A task is a block, and a lane is a thread."""

from typing import Any

from llvmlite import ir
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from opsdialect.dialects.loops import LoopsOp
from opsdialect.lowering.emit.cpu import kernels_of
from opsdialect.lowering.emit.walk import I32, I64, Walker, llvm_type, size_of
from opsdialect.lowering.machine import WARP


class _ThreadWalker(Walker):
    def register(self, name: str) -> Any:
        return self.builder.zext(self.call(f"llvm.nvvm.read.ptx.sreg.{name}", I32), I64)

    def loops_lanes(self, op: LoopsOp) -> list[Any]:
        self.walk(op.regions[0].block, [self.register("tid.x")])
        return []

    def loops_barrier(self, op: Operation) -> list[Any]:
        self.call("llvm.nvvm.barrier.cta.sync.aligned.all", ir.VoidType(), I32(0))
        return []

    def loops_swap(self, op: LoopsOp, value: Any) -> Any:
        """Shuffles move 32 bits, so a value goes as one or two words."""
        builder = self.builder
        bits = (
            value if isinstance(value.type, ir.IntType) else builder.bitcast(value, ir.IntType(8 * size_of(value.type)))
        )
        wide, swapped = builder.zext(bits, I64), I64(0)
        for shift in range(0, bits.type.width, 32):
            word = builder.trunc(builder.lshr(wide, I64(shift)), I32)
            word = self.call(
                "llvm.nvvm.shfl.sync.bfly.i32", I32, I32(-1), word, I32(op.param("distance")), I32(WARP - 1)
            )
            swapped = builder.or_(swapped, builder.shl(builder.zext(word, I64), I64(shift)))
        return builder.bitcast(builder.trunc(swapped, bits.type), value.type)


def emit_nvptx(module: ModuleOp) -> str:
    target = ir.Module()
    for number, kernel in enumerate(kernels_of(module)):
        signature = ir.FunctionType(ir.VoidType(), [llvm_type(type_) for type_ in kernel.function_type.inputs.data[2:]])
        function = ir.Function(target, signature, f"kernel{number}")
        function.calling_convention = "ptx_kernel"
        walker = _ThreadWalker(function)
        walker.walk(kernel.body.block, [walker.register("ctaid.x"), I64(0), *function.args])
        walker.builder.ret_void()
    return str(target)
