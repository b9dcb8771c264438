"""`kernel-to-loops`: each function becomes a host program, which allocates, plans, checks and launches.

An entry function takes and returns flat arrays, each as a buffer and its extents. A scalar is an array of rank 0.
A sparse tensor is its pattern's header and then its values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block
from xdsl.passes import ModulePass

from opsdialect.dialects import loops
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import UNKNOWN, Kind, Spec, tensor
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import DONATED, donated_by, to_attribute
from opsdialect.lowering.builder.launcher import Launcher, from_words
from opsdialect.lowering.builder.memory import Buffer, PatternRef, SparseRef
from opsdialect.lowering.builder.registers import Registers, Tensor
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope
from opsdialect.lowering.host.blocks import BlockLowerer
from opsdialect.lowering.machine import machine_named
from opsdialect.runtime.native.header import EXTENTS
from opsdialect.transforms.rebuild import functions_of, replace_body


@dataclass(frozen=True)
class KernelToLoops(ModulePass):
    name = "kernel-to-loops"

    arch: str = "host"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        launcher = Launcher(op, machine_named(self.arch))
        for function in functions_of(op):
            lower_function(function, launcher)
        op.body.block.add_ops([*launcher.kernels, *launcher.subroutines.functions])
        op.attributes[loops.TARGET] = StringAttr(self.arch)


def flat_arrays(type_: Attribute, is_result: bool = False) -> list[Spec]:
    """The arrays in which a value crosses an entry point. Of a result's header, only the address comes back."""
    spec = spec_of(type_)
    if spec.layout is None:
        return [tensor(spec.dtype, spec.shape)]
    header = tensor(INT64, () if is_result else (EXTENTS + spec.layout.sparse_rank,))
    return [header, tensor(spec.dtype, (UNKNOWN, *spec.shape[spec.layout.sparse_rank :]))]


def lower_function(function: FuncOp, launcher: Launcher) -> None:
    arrays = [array for type_ in function.function_type.inputs for array in flat_arrays(type_)]
    block = Block(arg_types=[type_ for array in arrays for type_ in loops.word_types(array)])
    with Scope(block):
        words = iter(Handle(argument) for argument in block.args)
        buffers = iter([from_words(array, [next(words) for _ in loops.word_types(array)]) for array in arrays])
        arguments = [_argument(spec_of(type_), buffers) for type_ in function.function_type.inputs]
        donated = {} if launcher.machine.is_gpu else _donated_buffers(function, arguments)
        lowerer = BlockLowerer(launcher, donated.values())
        results = lowerer.lower(function.body.block, arguments, donated)
        returned = [word.here().ssa for result in results for word in _result_words(result)]
    if changed := [n for n, buffer in donated.items() if buffer.memory in lowerer.reused]:
        function.attributes[DONATED] = to_attribute(changed)
    else:
        function.attributes.pop(DONATED, None)
    function.attributes[loops.SIGNATURE] = function.function_type
    replace_body(function, block, returned)
    function.function_type = FunctionType.from_lists(block.arg_types, [value.type for value in returned])
    function.arg_attrs = function.res_attrs = None


def _donated_buffers(function: FuncOp, arguments: Sequence[Any]) -> dict[int, Buffer]:
    positions = set(donated_by(function))
    return {n: x for n, x in enumerate(arguments) if n in positions and isinstance(x, Buffer)}


def _argument(spec: Spec, buffers: Iterator[Any]) -> Any:
    first = next(buffers)
    if spec.layout is None:
        return first.load([]) if spec.kind is Kind.SCALAR else first
    static: Any = spec.shape[: spec.layout.sparse_rank]
    pattern, values = PatternRef.at(first.memory, static), next(buffers)
    return SparseRef(pattern, values.viewed_as((pattern.entries, *values.shape[1:])))


def _result_words(result: Tensor | SparseRef) -> list[Handle | Scalar]:
    if isinstance(result, SparseRef):
        return [result.pattern.header.memory, *_result_words(result.values)]
    return [(result.spilled() if isinstance(result, Registers) else result).memory, *result.shape]
