"""Checking a module. A mistake is a ValueError that begins `file:line:column: `."""

from collections.abc import Hashable, Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, ModuleOp, StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator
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
        return str(error).strip().replace(":\n", ": ")  # IRDL gives the cause on a line of its own
    return f"an operand, attribute or type is of the wrong kind ({str(error) or type(error).__name__})"


def stage_of(module: ModuleOp) -> str:
    """How far down a module is. One that is `prim` passes for `ops`, whose passes leave it as it is."""
    if loops.TARGET in module.attributes:
        return "loops"
    return "kernel" if any(isinstance(op, kernel.TiledOp) for op in module.walk()) else "ops"


def verify(module: ModuleOp) -> None:
    """xDSL's checks and the ones that it lacks, with the position of the op that fails."""
    valid: set[Hashable] = set()
    for op in _in_order(module):
        if (likeness := _likeness(op, module)) is not None and likeness in valid:
            continue
        valid.add(likeness)
        try:
            _check_placement(op, module)
            _check_types(op, loops.TARGET in module.attributes)
            # xDSL would go through a function's ops again to see that it is isolated, which `_in_order` does.
            (op.clone_without_regions() if isinstance(op, func.FuncOp) else op).verify(verify_nested_ops=False)
        except Exception as error:  # a type rule takes attributes as they come
            if cause := _machine_error_behind(error):
                raise cause from None
            raise located(ValueError(reason_of(error)), first_position(op), _describe(op)) from None
    _check_calls(module)


def _likeness(op: Operation, module: ModuleOp) -> Hashable | None:
    """All that decides whether an op is valid, if its surroundings do not. Most ops repeat an earlier one in this."""
    if (
        op.regions
        or op.successors
        or op.next_op is None
        or op.parent is module.body.block
        or not _stands_alone(type(op))
    ):
        return None
    # Hashing an attribute costs more than verifying the op, and equal ones are mostly the same object.
    types = [id(value.type) for value in (*op.operands, *op.results)]
    named = [(name, id(attribute)) for name, attribute in (*op.properties.items(), *op.attributes.items())]
    return type(op), len(op.results), len(op.properties), *types, *named


@cache
def _stands_alone(kind: type[Operation]) -> bool:
    is_computation = kind.dialect_name() in ("arith", "math", "prim") and not kind.has_trait(IsTerminator)
    return is_computation or kind in (kernel.ReadOp, loops.LoadOp, loops.StoreOp)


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


def _in_order(module: ModuleOp) -> Iterator[Operation]:
    """Every op, each once its operands are known to be defined above it."""
    yield module
    yield from _nested_in(module, set())


def _nested_in(parent: Operation, defined: set[SSAValue]) -> Iterator[Operation]:
    for block in (block for region in parent.regions for block in region.blocks):
        visible = set() if parent.has_trait(IsolatedFromAbove) else defined
        own: list[SSAValue] = [*block.args]
        visible.update(own)
        for op in block.ops:
            if not visible.issuperset(op.operands):
                raise located(ValueError("an operand is used before it is defined"), position_of(op), op.name)
            yield op
            if op.regions:
                yield from _nested_in(op, visible)
            visible.update(op.results)
            own += op.results
        visible.difference_update(own)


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
    ops = {function: list(function.walk()) for function in module.ops}
    calls = {
        function: [callee_of(op) for op in ops[function] if isinstance(op, func.CallOp | DerivativeOp)]
        for function in ops
    }
    try:
        callees_first = list(TopologicalSorter(calls).static_order())
    except CycleError as cycle:
        raise located(ValueError("a function cannot call itself"), position_of(cycle.args[1][0])) from None
    sizes: dict[Operation, int] = {}
    for function in callees_first:
        sizes[function] = len(ops[function]) + sum(sizes[callee] for callee in calls[function])
        if sizes[function] > MAX_INLINED_OPS:
            message = f"a function has at most {MAX_INLINED_OPS:,} ops once its calls are inlined"
            raise located(ValueError(message), position_of(function))
