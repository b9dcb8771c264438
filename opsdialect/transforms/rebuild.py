"""The frame of every pass over `ops` and `prim`: read a function into a graph, and write back what is live."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, IntegerAttr, ModuleOp
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue

from opsdialect.dialects.ops.control import cond
from opsdialect.dialects.ops.declare import DeclaredOp
from opsdialect.dialects.ops.derivatives import DerivativeOp, callee_of, prints
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.text import ConstantOp, PrimitiveOp
from opsdialect.ir import literals
from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.ir.graph import Graph, Node, Origin, Value, current_graph, new_input
from opsdialect.ir.primitive import Body, Effect
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import position_of
from opsdialect.transforms.writer import Writer, kept

MAX_CALL_DEPTH = 100


class Reader:
    """Builds a function's ops in the current graph. It decomposes ops and inlines calls, unless it `keeps` them."""

    def __init__(self, keeps: Callable[[Operation], bool] = lambda op: False) -> None:
        self._keeps = keeps
        self._depth = 0
        self._has_failed = False

    def call(self, block: Block, arguments: Sequence[Value], outer: Mapping[SSAValue, Value] = {}) -> list[Value]:
        values: dict[SSAValue, Value] = dict([*outer.items(), *zip(block.args, arguments)])
        *body, terminator = block.ops
        for op in body:
            values.update(zip(op.results, self._read(op, values)))
        return [values[operand] for operand in terminator.operands]

    def _read(self, op: Operation, values: Mapping[SSAValue, Value]) -> Sequence[Value]:
        operands = [values[operand] for operand in op.operands]
        if not op.regions and self._keeps(op) and (op.results or prints(op)):
            return kept.apply(operands, {"op": op, "effect": Effect.ORDERED if prints(op) else Effect.NONE})
        name = op.name.partition(".")[2]
        context = op.describe() if isinstance(op, DeclaredOp) else ""
        position = ": ".join(filter(None, (position_of(op), name if isinstance(op, DerivativeOp) else context)))
        graph = current_graph()
        try:
            with (
                graph.at(position),
                graph.building(Origin(position_of(op), context or name, graph.origin.is_derivative)),
            ):
                return self.expand(op, operands, self._bodies(op, operands, values))
        except USER_ERRORS as error:
            if self._has_failed:  # an op further in has put its position on it
                raise
            self._has_failed = True
            raise located(error, position) from None

    def _bodies(self, op: Operation, operands: list[Value], values: Mapping[SSAValue, Value]) -> list[Body]:
        """What a branch uses from above is added to `operands`, so that its work is not hoisted out of it."""
        free = list(_used_from_above(op)) if op.regions else []
        passed = free if isinstance(op, DeclaredOp) and op.DECLARATION is cond else []
        outer = {value: values[value] for value in free}
        operands += [outer[value] for value in passed]

        def body(block: Block, *arguments: Value) -> list[Value]:
            return self.call(block, arguments, outer | dict(zip(passed, arguments[len(block.args) :])))

        return [partial(body, region.block) for region in op.regions]

    def expand(self, op: Operation, operands: list[Value], bodies: Sequence[Body]) -> Sequence[Value]:
        if isinstance(op, DeclaredOp | PrimitiveOp):
            return op.build_in_graph(operands, bodies)
        if isinstance(op, ConstantOp):
            return op.build_in_graph(operands)
        if isinstance(op, arith.ConstantOp):
            return [_read_arith_constant(op)]
        if isinstance(op, CallOp):
            return self.call_function(op, operands)
        raise TypeError(f"{op.name} is not supported here; this pass takes the ops and prim dialects")

    def call_function(self, op: Operation, arguments: Sequence[Value]) -> list[Value]:
        if self._depth >= MAX_CALL_DEPTH:
            raise ValueError(f"calls nest at most {MAX_CALL_DEPTH} deep")
        self._depth += 1
        try:
            return self.call(callee_of(op).body.block, arguments)
        finally:
            self._depth -= 1


def _used_from_above(op: Operation) -> dict[SSAValue, None]:
    inner = [inner for region in op.regions for inner in region.walk()]
    blocks = [block for holder in (op, *inner) for region in holder.regions for block in region.blocks]
    defined = {*(value for block in blocks for value in block.args), *(value for x in inner for value in x.results)}
    return dict.fromkeys(value for x in inner for value in x.operands if value not in defined)


def _read_arith_constant(op: arith.ConstantOp) -> Value:
    spec, value = spec_of(op.result.type), op.value
    if isinstance(value, DenseIntOrFPElementsAttr) and spec.layout is None:
        return constant(literals.from_dense(value), spec.dtype)
    if isinstance(value, IntegerAttr | FloatAttr):
        return constant(np.array(value.value.data).astype(spec.dtype), spec.dtype, spec.kind)
    raise TypeError("a constant is a number or a dense tensor")


def inputs_of(function: FuncOp) -> list[Value]:
    return [new_input(spec_of(type_)) for type_ in function.function_type.inputs]


def functions_of(module: ModuleOp) -> list[FuncOp]:
    return [op for op in module.ops if isinstance(op, FuncOp)]


def is_private(function: FuncOp) -> bool:
    return function.sym_visibility is not None and function.sym_visibility.data == "private"


def new_body(function: FuncOp, inputs: Sequence[Value]) -> Writer:
    block = Block(arg_types=function.function_type.inputs.data)
    for old, new in zip(function.args, block.args):
        new.name_hint = old.name_hint
    return Writer(block, zip(inputs, block.args))


def replace_body(function: FuncOp, block: Block, results: Sequence[SSAValue]) -> None:
    block.add_op(ReturnOp(*results))
    function.detach_region(function.body)
    function.add_region(Region(block))


def rebuild(module: ModuleOp, reader: Reader) -> None:
    """Pass each function that can be reached through `reader`, and drop the private ones that cannot."""
    pending = [function for function in functions_of(module) if not is_private(function)] or functions_of(module)
    rebuilt: dict[FuncOp, tuple[Block, list[SSAValue]]] = {}
    while pending:
        function = pending.pop()
        if function in rebuilt:
            continue
        with Graph() as graph:
            inputs = inputs_of(function)
            results = reader.call(function.body.block, inputs)
        writer = new_body(function, inputs)
        roots: list[Node | Value] = [*graph.scope.effects, *results]
        writer.write(roots)
        rebuilt[function] = writer.block, [writer.written[result] for result in results]
        pending += [callee_of(op) for op in writer.originals if isinstance(op, CallOp | DerivativeOp)]
    for function in functions_of(module):
        if function in rebuilt:
            replace_body(function, *rebuilt[function])
        else:
            module.body.block.erase_op(function)
