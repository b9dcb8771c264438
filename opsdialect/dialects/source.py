"""Reading and printing whole modules. A mistake is a ValueError that begins `file:line:column: `."""

import io
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from xdsl.context import Context
from xdsl.dialects import arith, func, math, scf
from xdsl.dialects.builtin import Builtin, DenseIntOrFPElementsAttr, FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove
from xdsl.utils.exceptions import DiagnosticException, ParseError

from opsdialect.dialects import kernel, literals, loops, ops, prim
from opsdialect.dialects.ops.declare import DeclaredOp, describe_call
from opsdialect.dialects.ops.derivatives import DerivativeOp, callee_of
from opsdialect.dialects.prim.graph import Kind
from opsdialect.dialects.prim.text import spec_of
from opsdialect.dialects.syntax import USER_ERRORS, located, position_of
from opsdialect.dialects.types import SparseTensor


def register_dialects(context: Context) -> Context:
    for dialect in (Builtin, func.Func, arith.Arith, math.Math, scf.Scf, SparseTensor, kernel.Kernel, loops.Loops):
        context.load_dialect(dialect)
    context.register_dialect("ops", ops.dialect)
    context.register_dialect("prim", prim.dialect)
    return context


class _Parser(Parser):
    """Records where each op stands, and reads `dense<...>` exactly."""

    first_line = 1
    _counted = (0, 0)  # a position, and the line breaks before it: counting from the top would be quadratic

    def _locate(self) -> FileLineColLoc:
        source, start = self.lexer.input, self.pos
        breaks = self._counted[1] + source.content.count("\n", self._counted[0], start)
        self._counted = (start, breaks)
        column = start - source.get_start_of_line(start) + 1
        return FileLineColLoc(StringAttr(source.name), IntAttr(self.first_line + breaks), IntAttr(column))

    def parse_operation(self) -> Operation:
        location = self._locate()
        op = super().parse_operation()
        op.location = location
        return op

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        self.parse_punctuation("<")
        return literals.to_dense(literals.parse_typed_elements(self, closing=True)[0])


class ExactPrinter(Printer):
    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, DenseIntOrFPElementsAttr):
            self.print_string(f"dense<{literals.show_elements(literals.from_dense(attribute))}> : ")
            attribute = attribute.get_type()
        super().print_attribute(attribute)


def show(module: ModuleOp, **options: bool) -> str:
    stream = io.StringIO()
    ExactPrinter(stream=stream, **options).print_op(module)  # type: ignore[arg-type]
    return stream.getvalue() + "\n"


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{name}: the file is not UTF-8 text ({error})") from None


def read(path: Path) -> ModuleOp:
    module = parse(decode(path.read_bytes(), str(path)), str(path))
    verify(module)
    return module


def parse(text: str, name: str, context: Context | None = None, first_line: int = 1) -> ModuleOp:
    parser = None
    try:
        parser = _Parser(context or register_dialects(Context()), text, name)
        parser.first_line = first_line
        return parser.parse_module()
    except ParseError as error:
        start, message = error.span.start, error.msg
    except RecursionError:
        start, message = parser.pos if parser else 0, "this is nested too deeply"
    except (DiagnosticException, AssertionError, *USER_ERRORS) as error:  # xDSL's constructors check some things
        start, message = parser.pos if parser else 0, str(error) or "this is malformed"
    line, column = first_line + text.count("\n", 0, start), start - text.rfind("\n", 0, start)
    raise ValueError(f"{name}:{line}:{column}: {message}")


def verify(module: ModuleOp) -> None:
    """xDSL's checks and the ones that it lacks, with the position of the op that fails."""
    for op in _in_order(module, set()):
        try:
            op.verify(verify_nested_ops=False)
            _check_placement(op, module)
        except (DiagnosticException, *USER_ERRORS) as error:
            raise located(ValueError(error), position_of(op) or _first_position(op), _describe(op)) from None
    _check_no_recursion(module)


def _first_position(op: Operation) -> str:
    return next(filter(None, map(position_of, op.walk())), "")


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
    if isinstance(op, func.FuncOp):
        if len(op.body.blocks) != 1 or not isinstance(op.body.block.last_op, func.ReturnOp):
            raise ValueError("a function needs a body of one block that ends in func.return")
        if loops.TARGET not in module.attributes:
            for type_ in (*op.function_type.inputs, *op.function_type.outputs):
                if spec_of(type_).kind is Kind.PATTERN:
                    raise TypeError("a function takes and returns tensors and scalars")


def _check_no_recursion(module: ModuleOp) -> None:
    calls = {
        function: [callee_of(op) for op in function.walk() if isinstance(op, func.CallOp | DerivativeOp)]
        for function in module.ops
    }
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as cycle:
        raise located(ValueError("a function cannot call itself"), position_of(cycle.args[1][0])) from None
