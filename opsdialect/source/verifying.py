"""Checking a module. A mistake is a ValueError that begins `file:line:column: `."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    MemRefType,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove
from xdsl.utils.exceptions import DiagnosticException

from opsdialect.dialects import kernel, loops
from opsdialect.dialects.ops.declare import DeclaredOp, describe_call
from opsdialect.dialects.ops.derivatives import DerivativeOp, callee_of
from opsdialect.ir.errors import MACHINE_ERRORS, USER_ERRORS, located
from opsdialect.ir.graph import Kind
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import first_position, position_of

MAX_INLINED_OPS = 1_000_000
"""How many ops a function may have once its calls are inlined: a few lines that each call twice can mean billions."""


def reason_of(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "this is nested too deeply"
    if isinstance(error, (DiagnosticException, *USER_ERRORS)) and str(error):
        return str(error).strip()
    return f"an operand, attribute or type is of the wrong kind ({str(error) or type(error).__name__})"


def stage_of(module: ModuleOp) -> str:
    """How far down a module is. One that is `prim` passes for `ops`, whose passes leave it as it is."""
    if loops.TARGET in module.attributes:
        return "loops"
    return "kernel" if any(isinstance(op, kernel.Tiled) for op in module.walk()) else "ops"


def verify(module: ModuleOp) -> None:
    """xDSL's checks and the ones that it lacks, with the position of the op that fails."""
    for op in _in_order(module, set()):
        try:
            _check_placement(op, module)
            _check_types(op, loops.TARGET in module.attributes)
            op.verify(verify_nested_ops=False)
        except Exception as error:  # a type rule takes attributes as they come
            if cause := _machine_error_behind(error):
                raise cause from None
            raise located(ValueError(reason_of(error)), first_position(op), _describe(op)) from None
    _check_calls(module)


def _machine_error_behind(error: BaseException | None) -> BaseException | None:
    """A verifier wraps what its rule raised."""
    while error is not None and not isinstance(error, MACHINE_ERRORS):
        error = error.__cause__
    return error


def _describe(op: Operation) -> str:
    try:
        return describe_call(op.name, op.operand_types) if isinstance(op, DeclaredOp) else op.name
    except USER_ERRORS:
        return op.name


def _in_order(op: Operation, defined: set[SSAValue]) -> Iterator[Operation]:
    """Every op under `op`, each once its operands are known to be defined above it."""
    for operand in op.operands:
        if operand not in defined:
            raise located(ValueError("an operand is used before it is defined"), position_of(op), op.name)
    yield op
    for block in (block for region in op.regions for block in region.blocks):
        visible = set() if op.has_trait(IsolatedFromAbove) else defined
        visible.update(block.args)
        for inner in block.ops:
            yield from _in_order(inner, visible)
        visible.difference_update(_values_of(block))
    defined.update(op.results)


def _values_of(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def _check_placement(op: Operation, module: ModuleOp) -> None:
    if op is not module and isinstance(op, func.FuncOp) != (op.parent_op() is module):
        raise ValueError("a module holds functions, and functions hold the other ops")
    if op.dialect_name() == "loops" and loops.TARGET not in module.attributes:
        raise ValueError(f"its module needs the attribute {loops.TARGET}")
    if op is module and not isinstance(module.attributes.get(loops.TARGET, StringAttr("")), StringAttr):
        raise TypeError(f"{loops.TARGET} is a string that names an architecture")
    if isinstance(op, func.FuncOp):
        if len(op.body.blocks) != 1 or not isinstance(op.body.block.last_op, func.ReturnOp):
            raise ValueError("a function needs a body of one block that ends in func.return")
        if op.body.block.arg_types != op.function_type.inputs.data:
            raise TypeError("the arguments of its body are not those of its type")
    elif any(len(region.blocks) > 1 for region in op.regions):
        raise ValueError("a region has one block")


def _check_types(op: Operation, has_buffers: bool) -> None:
    arguments = [type_ for region in op.regions for block in region.blocks for type_ in block.arg_types]
    for type_ in (*op.result_types, *arguments):
        spec_of(type_.element_type if has_buffers and isinstance(type_, MemRefType) else type_)
    if isinstance(op, func.FuncOp) and not has_buffers:
        for type_ in (*op.function_type.inputs, *op.function_type.outputs):
            if spec_of(type_).kind in (Kind.PATTERN, Kind.FACTORS):
                raise TypeError("a function takes and returns tensors and scalars")


def _check_calls(module: ModuleOp) -> None:
    calls = {
        function: [callee_of(op) for op in function.walk() if isinstance(op, func.CallOp | DerivativeOp)]
        for function in module.ops
    }
    try:
        callees_first = list(TopologicalSorter(calls).static_order())
    except CycleError as cycle:
        raise located(ValueError("a function cannot call itself"), position_of(cycle.args[1][0])) from None
    sizes: dict[Operation, int] = {}
    for function in callees_first:
        sizes[function] = sum(1 for _ in function.walk()) + sum(sizes[callee] for callee in calls[function])
        if sizes[function] > MAX_INLINED_OPS:
            message = f"a function has at most {MAX_INLINED_OPS:,} ops once its calls are inlined"
            raise located(ValueError(message), position_of(function))
