"""The one textual form that the project's ops share, and the Python values behind their attributes.

    %r = dialect.name %a, %b {key = value} : (type, type) -> type

One type stands for the function type when every operand and the result have it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self, TypeVar

import numpy as np
from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    FloatAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue, TypeAttribute
from xdsl.irdl import (
    AttrConstraint,
    IRDLOperation,
    irdl_op_definition,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import OpTrait, Pure
from xdsl.utils.exceptions import VerifyException

from opsdialect.ir import dtypes, literals
from opsdialect.ir.errors import USER_ERRORS

_Op = TypeVar("_Op", bound=IRDLOperation)


def to_attribute(value: Any) -> Attribute:
    is_plain = type(value) in (int, str) or (type(value) is tuple and all(type(item) is int for item in value))
    return _plain_attribute(value) if is_plain else _new_attribute(value)


@lru_cache(maxsize=4096)  # making an attribute verifies it, which is slow
def _plain_attribute(value: int | str | tuple[int, ...]) -> Attribute:
    return _new_attribute(value)


def _new_attribute(value: Any) -> Attribute:
    match value:
        case Attribute():
            return value
        case None:
            return UnitAttr()
        case bool() | np.bool():
            return BoolAttr.from_bool(bool(value))
        case int() | np.integer():
            if not -(2**63) <= value < 2**63:
                raise OverflowError(f"{value} does not fit in 64 bits")
            return IntegerAttr(int(value), i64)
        case float() | np.floating():
            return FloatAttr(float(value), f64)
        case str():
            return StringAttr(value)
        case tuple() | list():
            return ArrayAttr([to_attribute(item) for item in value])
        case np.ndarray() if value.dtype.kind in "iu":
            return to_attribute(value.tolist())
        case np.dtype():
            return dtypes.type_of(value)
    raise TypeError(f"expected a value that is known at compile time, got {type(value).__name__}")


def from_attribute(attribute: Any) -> Any:
    if type(attribute) is IntegerAttr:  # the commonest two, since matching an abstract class is slow
        is_boolean = attribute.type is not i64 and attribute.type == i1
        return bool(attribute.value.data) if is_boolean else attribute.value.data
    if type(attribute) is ArrayAttr:
        return tuple(map(from_attribute, attribute.data))
    match attribute:
        case UnitAttr():
            return None
        case FloatAttr():
            return attribute.value.data
        case StringAttr():
            return attribute.data
        case DenseArrayBase():
            return tuple(attribute.get_values())
        case DenseIntOrFPElementsAttr() | FunctionType() | SymbolRefAttr():
            return attribute
        case TypeAttribute():
            return dtypes.dtype_of(attribute)
    raise TypeError(f"expected a number, a string, an element type or a list of these, got {attribute}")


def params_of(op: Operation) -> dict[str, Any]:
    return {name: from_attribute(attribute) for name, attribute in op.attributes.items()}


def position_of(op: Operation) -> str:
    """Where the user wrote `op`, as `file:line` or `file:line:column`; empty if that is unknown."""
    location = op.location
    if not isinstance(location, FileLineColLoc):
        return ""
    column = f":{location.column.data}" if location.column.data else ""
    return f"{location.filename.data}:{location.line.data}{column}"


def first_position(op: Operation) -> str:
    """The position of `op`, or else of the first op inside it that has one."""
    return next(filter(None, map(position_of, op.walk())), "")


def _print_entry(printer: Printer, name: str, attribute: Attribute) -> None:
    printer.print_identifier_or_string_literal(name)
    if not isinstance(attribute, UnitAttr):
        printer.print_string(" = ")
        _print_briefly(printer, attribute)


def _print_briefly(printer: Printer, attribute: Attribute) -> None:
    """An integer is read as i64 unless it says otherwise, so that type is left out."""
    if isinstance(attribute, ArrayAttr):
        with printer.in_square_brackets():
            printer.print_list(attribute.data, lambda item: _print_briefly(printer, item))
    elif isinstance(attribute, IntegerAttr) and attribute.type == i64:
        printer.print_string(str(attribute.value.data))
    else:
        printer.print_attribute(attribute)


@dataclass(frozen=True)
class Satisfies(AttrConstraint):
    """An IRDL constraint that can say in words what it expects."""

    expectation: str
    holds: Callable[[Attribute], bool]

    def verify(self, attr: Attribute, constraint_context: object) -> None:
        if not self.holds(attr):
            raise VerifyException(f"expected {self.expectation}, got {attr}")

    def mapping_type_vars(self, type_var_mapping: object) -> Self:
        return self


class CompactSyntax(IRDLOperation):
    """An op in the shared form. What IRDL cannot say of it, a subclass says by raising a user's error from `check`."""

    @classmethod
    def of(
        cls,
        operands: Sequence[SSAValue] = (),
        types: Sequence[Attribute] = (),
        params: Mapping[str, Any] = {},
        regions: Sequence[Region] = (),
    ) -> Self:
        attributes = {name: to_attribute(value) for name, value in params.items()}
        return cls.create(operands=operands, result_types=types, attributes=attributes, regions=regions)

    def param(self, name: str) -> Any:
        if name not in self.attributes:
            raise ValueError(f"the attribute '{name}' is missing")
        return from_attribute(self.attributes[name])

    def check(self) -> None:
        """Raise if the op is not valid."""

    def verify_(self) -> None:
        try:
            self.check()
        except USER_ERRORS as error:
            raise VerifyException(str(error)) from error

    def print(self, printer: Printer) -> None:
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)
        if self.attributes:
            printer.print_string(" ")
            with printer.in_braces():
                printer.print_list(self.attributes.items(), lambda item: _print_entry(printer, *item))
        printer.print_string(" : ")
        if len(self.results) == 1 and all(type_ == self.results[0].type for type_ in self.operand_types):
            printer.print_attribute(self.results[0].type)
        else:
            printer.print_function_type(self.operand_types, self.result_types)
        for region in self.regions:
            printer.print_string(" ")
            printer.print_region(region)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", " and the op's type")
        type_ = parser.parse_type()
        if not isinstance(type_, FunctionType):
            type_ = FunctionType.from_lists([type_] * len(names or ()), [type_])
        operands = parser.resolve_operands(names or (), type_.inputs.data, start)
        regions = list(iter(parser.parse_optional_region, None))
        return cls.create(operands=operands, result_types=type_.outputs.data, attributes=attributes, regions=regions)


class CompactOp(CompactSyntax):
    """An op whose type rule is all that there is to know of its operands, results and regions."""

    inputs = var_operand_def()
    outputs = var_result_def()
    bodies = var_region_def()


class LiteralOp(CompactOp):
    """A constant: `name 2.0 : f64`, or `name dense<[1, 2]> : tensor<2xi32>`."""

    @property
    def array(self) -> np.ndarray[Any, Any]:
        value = self.attributes.get("value")
        if not isinstance(value, DenseIntOrFPElementsAttr):
            raise ValueError("expected a 'value' attribute of dense elements")
        return literals.from_dense(value)

    def print(self, printer: Printer) -> None:
        elements, type_ = literals.show_elements(self.array), self.results[0].type
        printer.print_string(f" dense<{elements}> : " if isinstance(type_, TensorType) else f" {elements} : ")
        printer.print_attribute(type_)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dense = parser.parse_optional_keyword("dense") is not None
        if dense:
            parser.parse_punctuation("<")
        array, type_ = literals.parse_typed_elements(parser, closing=dense)
        return cls.of(types=[type_], params={"value": literals.to_dense(array)})


def define_op(name: str, base: type[_Op], traits: Sequence[OpTrait] = (Pure(),), **members: object) -> type[_Op]:
    """Make the IRDL class of an op from its name and a base that holds its behaviour."""
    class_name = name.partition(".")[2].title().replace("_", "") + "Op"
    namespace = {"name": name, "traits": traits_def(*traits), "__module__": base.__module__}
    made: type[_Op] = irdl_op_definition(type(class_name, (base,), namespace))
    for member, value in members.items():
        setattr(made, member, value)
    return made


def show_types(types: Sequence[Attribute]) -> str:
    return ", ".join(map(str, types)) or "nothing"


def expect_types(op: Operation, types: Sequence[Attribute]) -> None:
    """Raise unless the op's results have the types that its operands give it."""
    if tuple(types) != tuple(op.result_types):
        raise TypeError(f"the result is {show_types(types)}, not {show_types(op.result_types)}")


DONATED = "ops.donated"
"""The attribute of a function that lists the arguments whose memory it may change, and give to its results."""


def donated_by(function: Operation) -> tuple[int, ...]:
    positions = from_attribute(function.attributes[DONATED]) if DONATED in function.attributes else ()
    if not isinstance(positions, tuple) or not all(type(position) is int and position >= 0 for position in positions):
        raise ValueError(f"{DONATED} is a list of positions")
    return positions
