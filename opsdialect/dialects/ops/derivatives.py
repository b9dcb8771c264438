"""The ops that differentiate a function.

    ops.grad @f(%x, %y) wrt [1] : (...) -> ...              the gradients of a real scalar
    ops.vjp @f(%x, %y) wrt [1] with (%g) : (...) -> ...     the results, then the arguments' cotangents
    ops.jvp @f(%x, %y) wrt [1] with (%t) : (...) -> ...     the results, then their tangents

Without `wrt`, every floating argument counts. Only floating results have a cotangent or a tangent. The word
`quiet` before the types says that the function has been called already, so that it is not to print again.
"""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind, SymbolTable

from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import is_sparse, numbers_of, sample, values_on, with_numbers
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim import markers
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import same_extent
from opsdialect.dialects.prim.patterns import pattern_of
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Graph, Value, expect, may_equal, new_input
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import CompactOp, define_op, expect_types


@op(None)
def stop_gradient(x: Value, /) -> Value:
    """`x`, with no derivative."""
    return with_numbers(x, markers.stop_gradient(numbers_of(x)))


def is_floating(type_: Attribute) -> bool:
    return dtypes.is_inexact(spec_of(type_).dtype)


def conform(derivative: Value, primal: Value) -> Value:
    """A user's tangent or cotangent, as the dense tensor that lines up with the values of `primal`."""
    loses_part = dtypes.is_complex(derivative.dtype) and not dtypes.is_complex(primal.dtype)
    if loses_part or (is_sparse(derivative) and not is_sparse(primal)):
        raise TypeError(f"{derivative.spec} cannot be a derivative of {primal.spec}")
    if not may_equal(derivative.shape, primal.shape):
        raise ValueError(f"{derivative.spec} does not have the shape of {primal.spec}")
    for extents in zip(derivative.shape, primal.shape):
        same_extent(*extents)
    derivative = cast(derivative, primal.dtype)
    if is_sparse(derivative):
        values = values_on(pattern_of(primal), derivative)
        return reshape(values, shape=(values.shape[0], *primal.shape[pattern_of(primal).rank :]))
    derivative = reshape(derivative, shape=primal.shape)
    return sample(pattern_of(primal), derivative, primal.shape) if is_sparse(primal) else derivative


def callee_of(op: Operation) -> FuncOp:
    symbol = op.get_attr_or_prop("callee")
    function = SymbolTable.lookup_symbol(op, symbol) if isinstance(symbol, SymbolRefAttr) else None
    if not isinstance(function, FuncOp):
        raise ValueError(f"there is no function {symbol}")
    return function


def prints(op: Operation) -> bool:
    """Whether an op holds or calls one whose effect is ordered."""
    pending, seen = [op], set[Operation]()
    while pending:
        for inner in pending.pop().walk():
            if getattr(inner, "IS_ORDERED", False):
                return True
            if isinstance(inner, CallOp | DerivativeOp) and (callee := callee_of(inner)) not in seen:
                seen.add(callee)
                pending.append(callee)
    return False


class EffectOfCallee(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.WRITE)} if prints(op) else set()


class DerivativeOp(CompactOp):
    """Its operands are the callee's arguments, whose number is the attribute `arity`, and then those of `with`."""

    @property
    def mode(self) -> str:
        return self.name.removeprefix("ops.")

    @property
    def is_quiet(self) -> bool:
        return "quiet" in self.attributes

    @property
    def wrt(self) -> tuple[int, ...]:
        arguments = self.operand_types[: self.param("arity")]
        if "wrt" in self.attributes:
            return tuple(self.param("wrt"))
        return tuple(position for position, type_ in enumerate(arguments) if is_floating(type_))

    def check(self) -> None:
        signature = callee_of(self).function_type
        arguments, given = self.operand_types[: self.param("arity")], self.operand_types[self.param("arity") :]
        expect(tuple(arguments) == signature.inputs.data, f"the arguments of the callee, whose type is {signature}")
        expect_types(self, derivative_types(self.mode, arguments, signature.outputs.data, self.wrt, given))

    def print(self, printer: Printer) -> None:
        arity = self.param("arity")
        printer.print_string(" ")
        printer.print_attribute(self.attributes["callee"])
        printer.print_operands(self.operands[:arity])
        if "wrt" in self.attributes:
            printer.print_string(f" wrt {list(self.wrt)}")
        if self.mode in ("vjp", "jvp"):
            printer.print_string(" with ")
            printer.print_operands(self.operands[arity:])
        printer.print_string(" quiet : " if self.is_quiet else " : ")
        printer.print_function_type(self.operand_types, self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        params: dict[str, object] = {"callee": SymbolRefAttr(parser.parse_symbol_name())}
        names = parser.parse_op_args_list()
        params["arity"] = len(names)
        if parser.parse_optional_keyword("wrt"):
            params["wrt"] = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        if parser.parse_optional_keyword("with"):
            names += parser.parse_op_args_list()
        if parser.parse_optional_keyword("quiet"):
            params["quiet"] = None
        parser.parse_punctuation(":", " and the op's type")
        type_ = parser.parse_function_type()
        return cls.of(parser.resolve_operands(names, type_.inputs.data, start), type_.outputs.data, params)


def expect_variables(arguments: Sequence[Attribute], wrt: Sequence[int]) -> list[Attribute]:
    if len(set(wrt)) != len(wrt) or not all(position in range(len(arguments)) for position in wrt):
        raise ValueError(f"wrt must name distinct arguments among {len(arguments)}, not {list(wrt)}")
    variables = [arguments[position] for position in wrt]
    for type_ in variables:
        if not is_floating(type_):
            raise TypeError(f"cannot differentiate for an argument of type {spec_of(type_)}; it must be floating")
    return variables


def derivative_types(
    mode: str,
    arguments: Sequence[Attribute],
    results: Sequence[Attribute],
    wrt: Sequence[int],
    given: Sequence[Attribute],
) -> list[Attribute]:
    """The type rule of the three ops."""
    variables = expect_variables(arguments, wrt)
    outputs = [type_ for type_ in results if is_floating(type_)]
    primals = {"grad": [], "vjp": outputs, "jvp": variables}[mode]
    expect(len(given) == len(primals), f"{len(primals)} {'tangents' if mode == 'jvp' else 'cotangents'}")
    with Graph():
        for pair in zip(given, primals):
            conform(*(new_input(spec_of(type_)) for type_ in pair))
    if mode != "grad":
        return [*results, *(variables if mode == "vjp" else outputs)]
    specs = [spec_of(type_) for type_ in results]
    if len(specs) != 1 or specs[0].shape or dtypes.kind(specs[0].dtype) != "f":
        raise TypeError(f"the function must return one real floating scalar, not {', '.join(map(str, specs))}")
    return variables


DERIVATIVE_OPS = {mode: define_op(f"ops.{mode}", DerivativeOp, [EffectOfCallee()]) for mode in ("grad", "vjp", "jvp")}
