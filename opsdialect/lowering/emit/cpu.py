"""A module at the `loops` level as LLVM IR for a CPU. Functions are numbered: no name of the user's becomes code."""

from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from opsdialect.dialects import loops
from opsdialect.lowering.emit.host import HostWalker, read_words
from opsdialect.lowering.emit.text import (
    I64,
    POINTER,
    VOID,
    Function,
    module_text,
)
from opsdialect.lowering.emit.vectors import VectorWalker
from opsdialect.lowering.emit.walk import Subroutines
from opsdialect.lowering.machine import Machine
from opsdialect.runtime.libraries.lapack import SYMBOL_PREFIX
from opsdialect.runtime.native.llvm import UNOPTIMISED
from opsdialect.runtime.program import Site
from opsdialect.transforms.rebuild import functions_of

_FEWEST_LINES_FOR_A_THREAD = 100
_MOST_CALLS_TO_OPTIMISE = 250
"""A host program with more spends its time in them, and LLVM takes quadratic time to keep values across them."""


@dataclass
class Emitted:
    functions: list[Function]
    entries: dict[str, str] = field(default_factory=dict)
    """The symbol of each entry point, by its function's name."""
    sites: list[Site] = field(default_factory=list)
    routines: list[str] = field(default_factory=list)
    """Those of LAPACK that it must be linked with."""

    @property
    def source(self) -> str:
        return module_text(self.functions)

    def sources(self, count: int) -> list[str]:
        """The same in up to `count` modules of about equal size, for as many threads to compile."""
        plain = [function for function in self.functions if UNOPTIMISED in function.attributes]
        sizes = {function: function.size for function in self.functions if function not in plain}
        count = max(min(count, len(sizes), sum(sizes.values()) // _FEWEST_LINES_FOR_A_THREAD), 1)
        parts, totals = [list[Function]() for _ in range(count)], [0] * count
        for function in sorted(sizes, key=sizes.__getitem__, reverse=True):
            smallest = totals.index(min(totals))
            parts[smallest].append(function)
            totals[smallest] += sizes[function]
        return [module_text(part) for part in (*parts, plain) if part]


def kernels_of(module: ModuleOp) -> list[FuncOp]:
    return [
        function
        for function in functions_of(module)
        if not {loops.SIGNATURE, loops.SUBROUTINE} & function.attributes.keys()
    ]


def emit_cpu(module: ModuleOp, machine: Machine) -> Emitted:
    subroutines: Subroutines = {}
    kernels = {
        k.sym_name.data: _emit_kernel(f"kernel{n}", k, machine, subroutines) for n, k in enumerate(kernels_of(module))
    }
    emitted = emit_entries(list(kernels.values()), module, kernels, HostWalker, subroutines)
    symbols = {name.strip('@"') for function in emitted.functions for name in function.globals}
    emitted.routines = sorted(name.removeprefix(SYMBOL_PREFIX) for name in symbols if name.startswith(SYMBOL_PREFIX))
    return emitted


def emit_entries(
    functions: list[Function],
    module: ModuleOp,
    kernels: dict[str, Any],
    walker: type[HostWalker],
    subroutines: Subroutines,
) -> Emitted:
    """Add the host programs to `functions`."""
    emitted = Emitted(functions)
    for function in functions_of(module):
        if loops.SIGNATURE in function.attributes:
            symbol = emitted.entries[function.sym_name.data] = f"entry{len(emitted.entries)}"
            functions.append(entry := Function(symbol, I64, [POINTER, POINTER]))
            walker(entry, kernels, emitted.sites, subroutines).emit(function)
            if entry.calls > _MOST_CALLS_TO_OPTIMISE:
                entry.attributes += ["noinline", UNOPTIMISED]
    return emitted


def _emit_kernel(symbol: str, kernel: FuncOp, machine: Machine, subroutines: Subroutines) -> Function:
    function = Function(symbol, VOID, [POINTER, I64, I64])
    walker, (words, task, thread) = VectorWalker(function, machine, subroutines), function.args
    walker.walk(kernel.body.block, [task, thread, *read_words(walker, words, kernel.function_type.inputs.data[2:])])
    walker.builder.ret()
    return function
