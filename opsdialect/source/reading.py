"""Reading a module. A mistake is a ValueError that begins `file:line:column: `."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xdsl.context import Context
from xdsl.dialects import arith, func, math, scf
from xdsl.dialects.builtin import Builtin, DenseIntOrFPElementsAttr, FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind

from opsdialect import _algorithms  # noqa: F401 (the dialects are not complete without it)
from opsdialect.dialects import kernel, loops, ops, prim
from opsdialect.ir import literals
from opsdialect.ir.errors import MACHINE_ERRORS, located
from opsdialect.ir.syntax import position_of
from opsdialect.ir.types import SparseTensor
from opsdialect.source.verifying import reason_of

MAX_FILE_BYTES = 1 << 28
MAX_NESTING = 48
"""How deep regions, attributes and types may lie inside one another."""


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
        start, message = parser.pos if parser else 0, reason_of(error)
    start = min(start, len(text.rstrip()))
    line, column = first_line + text.count("\n", 0, start), start - text.rfind("\n", 0, start)
    raise ValueError(f"{name}:{line}:{column}: {message}")
