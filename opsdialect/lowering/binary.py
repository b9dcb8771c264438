"""The end of the road on a CPU: one function of a module as object code."""

from typing import Any

from xdsl.dialects.builtin import FunctionType, ModuleOp

from opsdialect.dialects import loops
from opsdialect.ir.graph import Spec
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import donated_by
from opsdialect.lowering import pipeline
from opsdialect.lowering.emit.cpu import emit_cpu
from opsdialect.lowering.host.program import flat_arrays
from opsdialect.lowering.machine import machine_named
from opsdialect.runtime.native.caller import ANY_EXTENT, ArrayLayout
from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.program import Binary
from opsdialect.transforms.rebuild import functions_of

_MOST_COMPILING_THREADS = 8


def compile_binary(module: ModuleOp, entry: str, arch: str) -> tuple[Binary, list[Spec], list[Spec]]:
    """The code, and the types of its arguments and results. The module is lowered in place."""
    machine = machine_named(arch)
    emitted = emit_cpu(pipeline.lower(module, "loops", arch), machine)
    function = next(function for function in functions_of(module) if function.sym_name.data == entry)
    signature = function.attributes[loops.SIGNATURE]
    assert isinstance(signature, FunctionType)
    binary = Binary(
        machine.processor.objects(emitted.sources(min(runtime().threads, _MOST_COMPILING_THREADS))),
        emitted.entries[entry],
        [_layout(array) for type_ in signature.inputs for array in flat_arrays(type_)],
        [_layout(array) for type_ in signature.outputs for array in flat_arrays(type_, is_result=True)],
        emitted.sites,
        emitted.routines,
        donated_by(function),
    )
    return binary, list(map(spec_of, signature.inputs)), list(map(spec_of, signature.outputs))


def _layout(array: Spec) -> ArrayLayout:
    shape: Any = array.shape
    return ArrayLayout(array.dtype, tuple(max(extent, ANY_EXTENT) for extent in shape))
