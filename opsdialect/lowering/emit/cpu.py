"""A module at the `loops` level as LLVM IR for a CPU. Functions are numbered: no name of the user's becomes code."""

from dataclasses import dataclass, field
from typing import Any

from llvmlite import ir
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from opsdialect.dialects import loops
from opsdialect.lowering.emit.host import HostWalker, read_words
from opsdialect.lowering.emit.vectors import VectorWalker
from opsdialect.lowering.emit.walk import I64, POINTER
from opsdialect.lowering.machine import Machine
from opsdialect.runtime.libraries.lapack import SYMBOL_PREFIX
from opsdialect.runtime.program import Site
from opsdialect.transforms.rebuild import functions_of


@dataclass
class Emitted:
    source: str = ""
    entries: dict[str, str] = field(default_factory=dict)
    """The symbol of each entry point, by its function's name."""
    sites: list[Site] = field(default_factory=list)
    routines: list[str] = field(default_factory=list)
    """Those of LAPACK that it must be linked with."""


def kernels_of(module: ModuleOp) -> list[FuncOp]:
    return [function for function in functions_of(module) if loops.SIGNATURE not in function.attributes]


def emit_cpu(module: ModuleOp, machine: Machine) -> Emitted:
    target = ir.Module()
    kernels = {
        k.sym_name.data: _emit_kernel(target, f"kernel{n}", k, machine) for n, k in enumerate(kernels_of(module))
    }
    emitted = emit_entries(target, module, kernels, HostWalker)
    emitted.routines = [name.removeprefix(SYMBOL_PREFIX) for name in target.globals if name.startswith(SYMBOL_PREFIX)]
    return emitted


def emit_entries(target: Any, module: ModuleOp, kernels: dict[str, Any], walker: type[HostWalker]) -> Emitted:
    """Add the host programs to `target`."""
    emitted = Emitted()
    for function in functions_of(module):
        if loops.SIGNATURE in function.attributes:
            symbol = emitted.entries[function.sym_name.data] = f"entry{len(emitted.entries)}"
            entry = ir.Function(target, ir.FunctionType(I64, [POINTER, POINTER]), symbol)
            entry.attributes.add("nounwind")
            walker(entry, kernels, emitted.sites).emit(function)
    emitted.source = str(target)
    return emitted


def _emit_kernel(target: Any, symbol: str, kernel: FuncOp, machine: Machine) -> Any:
    function = ir.Function(target, ir.FunctionType(ir.VoidType(), [POINTER, I64, I64]), symbol)
    function.linkage = "internal"
    function.attributes.add("nounwind")
    walker, (words, task, thread) = VectorWalker(function, machine), function.args
    walker.walk(kernel.body.block, [task, thread, *read_words(walker, words, kernel.function_type.inputs.data[2:])])
    walker.builder.ret_void()
    return function
