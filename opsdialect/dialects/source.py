"""Reading and printing whole modules. A mistake is a ValueError that begins `file:line:column: `."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import IO, Any

from xdsl.context import Context
from xdsl.dialects import arith, func, math, scf
from xdsl.dialects.builtin import (
    Builtin,
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    IntAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.syntax_printer import SyntaxPrinter
from xdsl.traits import IsolatedFromAbove
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind

from opsdialect.dialects import kernel, literals, loops, ops, prim
from opsdialect.dialects.ops.declare import DeclaredOp, describe_call
from opsdialect.dialects.ops.derivatives import DerivativeOp, callee_of
from opsdialect.dialects.prim.graph import Kind
from opsdialect.dialects.prim.text import spec_of
from opsdialect.dialects.syntax import USER_ERRORS, first_position, located, position_of
from opsdialect.dialects.types import SparseTensor

MAX_FILE_BYTES = 1 << 28
MAX_NESTING = 48
"""How deep regions, attributes and types may lie inside one another."""
MAX_INLINED_OPS = 1_000_000
"""How many ops a function may have once its calls are inlined: a few lines that each call twice can mean billions."""
MACHINE_ERRORS = (MemoryError, OSError, ImportError)
"""These say nothing of the text that was being read, so they are never reported as a mistake in it."""


def register_dialects(context: Context) -> Context:
    for dialect in (Builtin, func.Func, arith.Arith, math.Math, scf.Scf, SparseTensor, kernel.Kernel, loops.Loops):
        context.load_dialect(dialect)
    context.register_dialect("ops", ops.dialect)
    context.register_dialect("prim", prim.dialect)
    return context


class _Parser(Parser):
    """Records where each op stands, and reads `dense<...>` exactly."""

    first_line = 1
    _depth = 0
    _counted = (0, 0)  # a position, and the line breaks before it: counting from the top would be quadratic

    def _locate(self) -> FileLineColLoc:
        source, start = self.lexer.input, self.pos
        breaks = self._counted[1] + source.content.count("\n", self._counted[0], start)
        self._counted = (start, breaks)
        column = start - source.get_start_of_line(start) + 1
        return FileLineColLoc(StringAttr(source.name), IntAttr(self.first_line + breaks), IntAttr(column))

    @contextmanager
    def _nested(self) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            self.raise_error(f"regions, attributes and types nest at most {MAX_NESTING} deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def parse_operation(self) -> Operation:
        location = self._locate()
        with self._nested():
            op = super().parse_operation()
        op.location = location
        return op

    def parse_optional_attribute(self) -> Attribute | None:
        with self._nested():
            return super().parse_optional_attribute()

    def parse_optional_type(self) -> Any:
        with self._nested():
            return super().parse_optional_type()

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        if allow_implicit_module and self._current_token.kind is MLIRTokenKind.EOF:
            return ModuleOp([])
        return super().parse_module(allow_implicit_module)

    def first_undefined(self) -> Exception | None:
        """xDSL reports undefined values at the end of the file; this points at the first op that uses one."""
        for name, values in self.forward_ssa_references.items():
            users = [use.operation for value in values.values() for use in value.uses]
            if placed := [op for op in users if isinstance(op.location, FileLineColLoc)]:
                first = min(placed, key=lambda op: op.location.line.data)
                return located(ValueError(f"%{name} is not defined"), position_of(first))
        return None

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        self.parse_punctuation("<")
        return literals.to_dense(literals.parse_typed_elements(self, closing=True)[0])


class ExactPrinter(Printer):
    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, DenseIntOrFPElementsAttr):
            self.print_string(f"dense<{literals.show_elements(literals.from_dense(attribute))}> : ")
            attribute = attribute.get_type()
        super().print_attribute(attribute)


class _HighlightingPrinter(ExactPrinter, SyntaxPrinter):
    pass


def show(module: ModuleOp, highlight: bool = False, **options: bool) -> str:
    stream, printer = io.StringIO(), _HighlightingPrinter if highlight else ExactPrinter
    printer(stream=stream, **options).print_op(module)  # type: ignore[arg-type]
    return stream.getvalue() + "\n"


def decode(stream: IO[bytes], name: str) -> str:
    """The text of a file, without a byte order mark, and with its lines ended by line feeds."""
    data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"{name}: a file has at most {MAX_FILE_BYTES >> 20} MiB; pass large arrays as arguments")
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise ValueError(f"{name}: the file is not UTF-8 text ({error})") from None


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        return decode(file, str(path))


def parse(
    text: str, name: str, context: Context | None = None, first_line: int = 1, implicit_module: bool = True
) -> ModuleOp:
    parser = None
    try:
        parser = _Parser(context or register_dialects(Context()), text, name)
        parser.first_line = first_line
        return parser.parse_module(implicit_module)
    except ParseError as error:
        if parser and error.msg.startswith("values used but not defined") and (undefined := parser.first_undefined()):
            raise undefined from None
        start, message = error.span.start, error.msg
    except MACHINE_ERRORS:
        raise
    except Exception as error:  # xDSL's constructors check some things, and trip over others
        start, message = parser.pos if parser else 0, _reason(error)
    start = min(start, len(text.rstrip()))
    line, column = first_line + text.count("\n", 0, start), start - text.rfind("\n", 0, start)
    raise ValueError(f"{name}:{line}:{column}: {message}")


def _reason(error: Exception) -> str:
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
            raise located(ValueError(_reason(error)), first_position(op), _describe(op)) from None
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
            if spec_of(type_).kind is Kind.PATTERN:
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
