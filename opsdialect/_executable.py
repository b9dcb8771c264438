"""From a module to something that can be called on arrays."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import FunctionType, ModuleOp

from opsdialect._arguments import Argument
from opsdialect._device_executable import DeviceExecutable
from opsdialect._sparse_array import SparseArray, adopt
from opsdialect.dialects import loops, source
from opsdialect.dialects.prim.graph import Spec
from opsdialect.dialects.prim.text import spec_of
from opsdialect.lowering import pipeline
from opsdialect.lowering.emit.cpu import emit_cpu
from opsdialect.lowering.loops.host import flat_arrays
from opsdialect.lowering.machine import machine_named
from opsdialect.runtime.caller import ANY_EXTENT, ArrayLayout
from opsdialect.runtime.pattern import Pattern, frozen
from opsdialect.runtime.program import Program
from opsdialect.transforms.rebuild import functions_of

_MOST_KEPT = 256


class Executable:
    """One function of a module, as machine code."""

    def __init__(self, module: ModuleOp, entry: str, arch: str = "host") -> None:
        """The module is lowered in place."""
        machine = machine_named(arch)
        emitted = emit_cpu(pipeline.lower(module, "loops", arch), machine)
        function = next(function for function in functions_of(module) if function.sym_name.data == entry)
        signature = function.attributes[loops.SIGNATURE]
        assert isinstance(signature, FunctionType)
        self._arguments = [spec_of(type_) for type_ in signature.inputs]
        self._results = [spec_of(type_) for type_ in signature.outputs]
        self._program = Program(
            machine.processor.object_code(emitted.source),
            emitted.entries[entry],
            [_layout(array) for type_ in signature.inputs for array in flat_arrays(type_)],
            [_layout(array) for type_ in signature.outputs for array in flat_arrays(type_, is_result=True)],
            emitted.sites,
        )

    def __call__(self, arguments: Sequence[Argument]) -> list[Any]:
        arrays: list[Any] = []
        for argument, spec in zip(arguments, self._arguments):
            if isinstance(argument, SparseArray):
                arrays += (argument._pattern.header, argument._values)
            else:
                arrays.append(argument if spec.shape else np.asarray(argument, spec.dtype))
        patterns: dict[int, object] = {}
        outputs = iter(self._program.run(arrays, patterns))
        return [
            adopt(Pattern.at(next(outputs)), frozen(next(outputs)), spec.layout.format)
            if spec.layout
            else next(outputs)
            for spec in self._results
        ]


def _layout(array: Spec) -> ArrayLayout:
    shape: Any = array.shape
    return ArrayLayout(array.dtype, tuple(max(extent, ANY_EXTENT) for extent in shape))


def compile_for(module: ModuleOp, entry: str, device: str) -> Executable | DeviceExecutable:
    return DeviceExecutable(module, entry) if device == "cuda" else Executable(module, entry)


_recent: OrderedDict[tuple[str, str], Executable | DeviceExecutable] = OrderedDict()


def compile_main(module: ModuleOp, device: str) -> Executable | DeviceExecutable:
    """The code of a traced module. Transforms trace at every call outside `jit`, so recent programs are kept."""
    key = source.show(module, print_debuginfo=True), device
    executable = _recent.pop(key, None) or compile_for(module, "main", device)
    _recent[key] = executable
    if len(_recent) > _MOST_KEPT:
        _recent.popitem(last=False)
    return executable
