"""A host program that is written by hand in the builder's statements, and not lowered from ops."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from opsdialect.dialects import loops
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import UNKNOWN, tensor
from opsdialect.ir.specs import type_of
from opsdialect.lowering import pipeline
from opsdialect.lowering.binary import compile_binary
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope
from opsdialect.lowering.builder.statements import Array, Unit, current_unit
from opsdialect.lowering.machine import machine_named
from opsdialect.runtime.native.caller import ArrayLayout
from opsdialect.runtime.program import Binary

Crossing = Array | Scalar


def compile_standalone(body: Callable[..., Sequence[Crossing]], arguments: Sequence[ArrayLayout]) -> Binary:
    """`body` takes a constant array for each vector among the arguments, and a scalar for each of rank 0.

    It returns scalars and arrays that it has allocated.
    """
    module, specs = ModuleOp([]), [tensor(dtype, [UNKNOWN] * len(shape)) for dtype, shape in arguments]
    unit = Unit(Launcher(module, machine_named("host")), {})
    block, token = Block(arg_types=[word for spec in specs for word in loops.word_types(spec)]), current_unit.set(unit)
    try:
        with Scope(block):
            words, inputs = map(Handle, block.args), list[Crossing]()
            for dtype, shape in arguments:
                array = Array(dtype, next(words), Scalar(INT64, next(words)) if shape else None, is_constant=True)
                inputs.append(array if shape else array[0])
            results = body(*inputs)
            returned = [word.here().ssa for result in results for word in _words_of(result)]
    finally:
        current_unit.reset(token)
    block.add_op(ReturnOp(*returned))
    main = FuncOp("main", (block.arg_types, [value.type for value in returned]), Region(block))
    outputs = [tensor(x.dtype, [UNKNOWN] * isinstance(x, Array)) for x in results]
    main.attributes[loops.SIGNATURE] = FunctionType.from_lists(list(map(type_of, specs)), list(map(type_of, outputs)))
    module.body.block.add_ops([main, *unit.launcher.kernels, *unit.procedures.values()])
    module.attributes[loops.TARGET] = StringAttr("host")
    pipeline.verify_if_asked(module, "a routine")
    return compile_binary(module, "main", "host")[0]


def _words_of(result: Crossing) -> list[Handle | Scalar]:
    if isinstance(result, Array):
        return [result.memory, result.size]
    cell = Array.new(result.dtype, 1)
    cell[0] = result
    return [cell.memory]
