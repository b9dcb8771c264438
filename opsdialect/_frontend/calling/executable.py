"""From a module to something that can be called on arrays. The compiler is only imported if there is work for it."""

import copy
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from opsdialect import source
from opsdialect._arrays.arguments import Argument
from opsdialect._arrays.sparse_array import SparseArray, adopt
from opsdialect.lowering.machine import machine_named
from opsdialect.lowering.sites import moved
from opsdialect.runtime import collector
from opsdialect.runtime.native.cache import cached
from opsdialect.runtime.native.llvm import compiling
from opsdialect.runtime.patterns.pattern import Pattern, frozen
from opsdialect.runtime.program import Program

_MOST_KEPT = 256


class Outputs(list[Any]):
    """A call's results."""

    kept: object = None
    """What its host calls made. While this lives, later calls find the same factors again."""


class Runnable(Protocol):
    """An executable for either kind of device."""

    program: Any

    def __call__(self, arguments: Sequence[Argument]) -> Outputs: ...


class Executable:
    """One function of a module, as machine code."""

    def __init__(
        self, module: ModuleOp, entry: str, arch: str = "host", fingerprint: source.Fingerprint | None = None
    ) -> None:
        """The module may be lowered in place."""
        digest, positions = fingerprint or source.fingerprint(module)

        def build() -> Any:
            with compiling:  # the import too, which holds locks of its own
                from opsdialect.lowering.binary import compile_binary

                return positions, *compile_binary(module, entry, arch)

        compiled_at, binary, self.arguments, self.results = cached(repr((digest, entry, machine_named(arch))), build)
        self.program = Program(binary._replace(sites=moved(binary.sites, compiled_at, positions)))

    def __call__(self, arguments: Sequence[Argument]) -> Outputs:
        arrays: list[Any] = []
        for argument, spec in zip(arguments, self.arguments):
            if isinstance(argument, SparseArray):
                arrays += (argument._pattern.header, argument._values)
            else:
                arrays.append(argument if spec.shape else np.asarray(argument, spec.dtype))
        outputs = iter(self.program.run(arrays))
        results = Outputs(
            adopt(Pattern.at(next(outputs)), frozen(next(outputs)), spec.layout.format)
            if spec.layout
            else next(outputs)
            for spec in self.results
        )
        results.kept = next(outputs)
        return results


def compile_for(module: ModuleOp, entry: str, device: str, fingerprint: source.Fingerprint | None = None) -> Runnable:
    with collector.paused():
        if device != "cuda":
            return Executable(module, entry, fingerprint=fingerprint)
        from opsdialect._frontend.calling.device_executable import DeviceExecutable

        return DeviceExecutable(module, entry)


_recent: OrderedDict[tuple[str, str], tuple[Runnable, tuple[str, ...]]] = OrderedDict()
"""By digest and device: the code, and the positions that its errors name."""


def compile_main(module: ModuleOp, device: str) -> Runnable:
    """The code of a traced module. Transforms trace at every call outside `jit`, so recent programs are kept."""
    fingerprint = source.fingerprint(module)
    key, positions = (fingerprint.digest, device), fingerprint.positions
    found = _recent.pop(key, None)
    executable, named = found or (compile_for(module, "main", device, fingerprint), positions)
    if named != positions:
        executable = copy.copy(executable)
        executable.program = executable.program.with_sites(moved(executable.program.sites, named, positions))
    _recent[key] = executable, positions
    if len(_recent) > _MOST_KEPT:
        _recent.popitem(last=False)
    return executable
