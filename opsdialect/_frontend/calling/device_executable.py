"""From a module to something that can be called on arrays, and runs on the GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Attribute

from opsdialect._arrays.arguments import Argument, is_on_device
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.sparse_array import SparseArray, adopt
from opsdialect._frontend.calling.executable import Outputs
from opsdialect.dialects import loops
from opsdialect.ir.graph import Kind
from opsdialect.ir.specs import spec_of
from opsdialect.lowering import pipeline
from opsdialect.lowering.emit.cpu import kernels_of
from opsdialect.lowering.emit.device_host import emit_device_host
from opsdialect.lowering.host.program import flat_arrays
from opsdialect.lowering.machine import BLOCK, architecture_for, machine_named
from opsdialect.runtime.cuda import driver as cuda
from opsdialect.runtime.cuda.program import Crossing, DeviceProgram, Kernels
from opsdialect.runtime.native.caller import ANY_EXTENT, ArrayLayout
from opsdialect.runtime.patterns.pattern import Pattern, frozen
from opsdialect.transforms.rebuild import functions_of


class DeviceExecutable:
    """One function of a module. Its results stay on the device if any argument is there."""

    def __init__(self, module: ModuleOp, entry: str) -> None:
        """The module is lowered in place."""
        device = cuda.device()
        ptx = pipeline.ptx(module, architecture_for(device.capability))
        emitted = emit_device_host(module)
        function = next(function for function in functions_of(module) if function.sym_name.data == entry)
        signature = function.attributes[loops.SIGNATURE]
        assert isinstance(signature, FunctionType)
        self._arguments = [spec_of(type_) for type_ in signature.inputs]
        self._results = [spec_of(type_) for type_ in signature.outputs]
        self.program = DeviceProgram(
            device,
            Kernels(ptx, [f"kernel{number}" for number in range(len(kernels_of(module)))], BLOCK),
            machine_named("host").processor.object_code(emitted.source),
            emitted.entries[entry],
            [crossing for type_ in signature.inputs for crossing in _crossings(type_, is_result=False)],
            [crossing for type_ in signature.outputs for crossing in _crossings(type_, is_result=True)],
            emitted.sites,
        )

    def __call__(self, arguments: Sequence[Argument]) -> Outputs:
        arrays: list[Any] = []
        for argument in arguments:
            if isinstance(argument, SparseArray):
                arrays.append(argument._pattern.header)
            values = argument._values if isinstance(argument, SparseArray) else argument
            arrays.append(values._memory if isinstance(values, DeviceArray) else np.asarray(values))
        results = Outputs()
        results.kept = kept = dict[int, object]()
        outputs, stays = iter(self.program.run(arrays, kept)), any(map(is_on_device, arguments))
        for spec in self._results:
            if spec.layout:
                pattern, memory = Pattern.at(next(outputs)), next(outputs)
                stored: Any = DeviceArray(memory) if stays else frozen(memory.download())
                results.append(adopt(pattern, stored, spec.layout.format))
            elif stays:
                results.append(DeviceArray(next(outputs)))
            else:
                results.append(next(outputs).download() if spec.shape else next(outputs).download()[()])
        return results


def _crossings(type_: Attribute, is_result: bool) -> list[Crossing]:
    spec, arrays = spec_of(type_), list[Any](flat_arrays(type_, is_result))
    on_host = [True, False] if spec.layout else [spec.kind is Kind.SCALAR and not is_result]
    layouts = [ArrayLayout(array.dtype, tuple(max(extent, ANY_EXTENT) for extent in array.shape)) for array in arrays]
    return list(map(Crossing, layouts, on_host))
