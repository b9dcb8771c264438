"""Printing a module, with its numbers exact."""

import io

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp
from xdsl.ir import Attribute
from xdsl.printer import Printer
from xdsl.syntax_printer import SyntaxPrinter

from opsdialect.ir import literals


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
