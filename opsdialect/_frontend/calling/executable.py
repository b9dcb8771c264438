"""From a module to something that can be called on arrays. The compiler is only imported if there is work for it."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from opsdialect import source
from opsdialect._arrays.arguments import Argument
from opsdialect._arrays.sparse_array import SparseArray, adopt
from opsdialect.lowering.machine import machine_named
from opsdialect.runtime.native.cache import cached
from opsdialect.runtime.native.llvm import compiling
from opsdialect.runtime.patterns.pattern import Pattern, frozen
from opsdialect.runtime.program import Program

_MOST_KEPT = 256

Runnable = Callable[[Sequence[Argument]], list[Any]]


def _text_of(module: ModuleOp) -> str:
    """With the positions, since the messages of run-time checks hold them."""
    return source.show(module, print_debuginfo=True)


class Executable:
    """One function of a module, as machine code."""

    def __init__(self, module: ModuleOp, entry: str, arch: str = "host", text: str | None = None) -> None:
        """The module may be lowered in place."""

        def build() -> Any:
            with compiling:  # the import too, which holds locks of its own
                from opsdialect.lowering.binary import compile_binary

                return compile_binary(module, entry, arch)

        binary, self.arguments, self.results = cached(
            repr((text or _text_of(module), entry, machine_named(arch))), build
        )
        self.program = Program(binary)

    def __call__(self, arguments: Sequence[Argument]) -> list[Any]:
        arrays: list[Any] = []
        for argument, spec in zip(arguments, self.arguments):
            if isinstance(argument, SparseArray):
                arrays += (argument._pattern.header, argument._values)
            else:
                arrays.append(argument if spec.shape else np.asarray(argument, spec.dtype))
        outputs = iter(self.program.run(arrays))
        return [
            adopt(Pattern.at(next(outputs)), frozen(next(outputs)), spec.layout.format)
            if spec.layout
            else next(outputs)
            for spec in self.results
        ]


def compile_for(module: ModuleOp, entry: str, device: str, text: str | None = None) -> Runnable:
    if device != "cuda":
        return Executable(module, entry, text=text)
    from opsdialect._frontend.calling.device_executable import DeviceExecutable

    return DeviceExecutable(module, entry)


_recent: OrderedDict[tuple[str, str], Runnable] = OrderedDict()


def compile_main(module: ModuleOp, device: str) -> Runnable:
    """The code of a traced module. Transforms trace at every call outside `jit`, so recent programs are kept."""
    key = _text_of(module), device
    executable = _recent.pop(key, None) or compile_for(module, "main", device, key[0])
    _recent[key] = executable
    if len(_recent) > _MOST_KEPT:
        _recent.popitem(last=False)
    return executable
