"""One declaration for each op.

A declaration is a function from `prim` values to `prim` values. Its positional-only parameters, and those of type
`Operand`, are the op's operands; the others are its attributes. Running it decomposes the op; running it on bare types
is the type rule, and finds the user's errors. The IRDL class and the Python function are made from it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Annotated, Any, ClassVar

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Attribute
from xdsl.traits import IsTerminator, MemoryWriteEffect, Pure, RecursiveMemoryEffect

from opsdialect.dialects.ops.counts import exact
from opsdialect.dialects.prim.boundary import as_scalar, check, constant
from opsdialect.dialects.prim.text import fill_extents, region_types, stand_in
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Extent, Graph, Kind, Size, Value, expect, new_input
from opsdialect.ir.primitive import Body
from opsdialect.ir.specs import spec_of, type_of
from opsdialect.ir.syntax import CompactOp, define_op, expect_types, from_attribute, params_of

Operand = Annotated[Any, "an operand that may be passed by keyword, or left to its default"]

DECLARATIONS: dict[str, Declaration] = {}


class Declaration:
    def __init__(self, body: Callable[..., Any], namespace: str | None, is_ordered: bool = False) -> None:
        self.name = body.__name__.strip("_")
        self.body = body
        self.namespace = namespace
        """The module that offers it to users: "" for the top level, None if only methods and operators do."""
        self.is_ordered = is_ordered
        """Whether it runs for an effect that the user sees."""
        self.signature = inspect.signature(body)
        self.title: Callable[[Mapping[str, Attribute]], str] = lambda attributes: self.name
        """What messages call the op, given its attributes."""
        DECLARATIONS[self.name] = self

    def __call__(self, *operands: Any, **params: Any) -> Any:
        """Decompose. Another op's body may pass Python numbers."""
        weak = (x if isinstance(x, Value) else constant(x, dtypes.of_number(x), Kind.SCALAR) for x in operands)
        return self.body(*weak, **params)

    def decompose(
        self, operands: Sequence[Value], params: Mapping[str, Any], bodies: Sequence[Body] = ()
    ) -> tuple[Value, ...]:
        """An op with regions takes them as its keyword `regions`: functions from values to values."""
        expect("regions" not in params and (not bodies or "regions" in self.signature.parameters), "no region")
        expect(all(operand.kind is not Kind.PATTERN for operand in operands), "tensors or scalars")
        operands, params = fill_extents(params, operands, _checked_extent)
        if "regions" in self.signature.parameters:
            params["regions"] = list(bodies)
        try:
            bound = self.signature.bind(*operands, **params)
        except TypeError:
            raise TypeError(f"expected the arguments {self.outline}") from None
        complete, attributes = self.split(bound)
        expect(attributes.keys() <= params.keys(), f"the arguments {self.outline}")
        results = self(*complete, **attributes)
        return (results,) if isinstance(results, Value) else tuple(results)

    @property
    def outline(self) -> inspect.Signature:
        """The signature without its annotations, which speak of IR values."""
        parameters = [p.replace(annotation=p.empty) for p in self.signature.parameters.values()]
        return inspect.Signature(parameters)

    def split(self, bound: inspect.BoundArguments) -> tuple[list[Any], dict[str, Any]]:
        """A call's operands, and those of its attributes that differ from their defaults."""
        operands, params = list[Any](), {}
        for name, parameter in self.signature.parameters.items():
            argument = bound.arguments.get(name, parameter.default)
            if parameter.kind is parameter.VAR_POSITIONAL:
                operands.extend(bound.arguments.get(name, ()))
            elif parameter.kind is parameter.POSITIONAL_ONLY or parameter.annotation is Operand:
                operands.append(argument)
            elif argument is not parameter.default:
                params[name] = argument
        return operands, params

    @property
    @cache  # noqa: B019  # in Python 3.11 a cached_property has a lock, which a forked child could inherit
    def op(self) -> type[DeclaredOp]:
        has_regions = "regions" in self.signature.parameters
        trait = MemoryWriteEffect() if self.is_ordered else RecursiveMemoryEffect() if has_regions else Pure()
        return define_op(f"ops.{self.name}", DeclaredOp, [trait], DECLARATION=self, IS_ORDERED=self.is_ordered)


def _checked_extent(value: Value) -> Extent:
    expect(dtypes.is_integer(value.dtype) and not value.rank, "integer extents, or compile-time keywords")
    extent = as_scalar(exact(value, "an extent"))
    check(extent >= 0, ValueError, "an extent cannot be {}", extent)
    return Size(extent)


@lru_cache(maxsize=4096)
def result_types(
    declaration: Declaration,
    operands: tuple[Attribute, ...],
    attributes: tuple[tuple[str, Attribute], ...],
    regions: tuple[FunctionType, ...] = (),
) -> tuple[Attribute, ...]:
    with Graph():
        inputs = [new_input(spec_of(type_)) for type_ in operands]
        results = declaration.decompose(
            inputs, {name: from_attribute(value) for name, value in attributes}, list(map(stand_in, regions))
        )
    return tuple(type_of(result.spec) for result in results)


def describe_call(name: str, operands: Sequence[Attribute]) -> str:
    return f"{name}({', '.join(str(spec_of(type_)) for type_ in operands)})"


class DeclaredOp(CompactOp):
    DECLARATION: ClassVar[Declaration]

    def build_in_graph(self, inputs: Sequence[Value], bodies: Sequence[Body] = ()) -> tuple[Value, ...]:
        return self.DECLARATION.decompose(inputs, params_of(self), bodies)

    def describe(self) -> str:
        return describe_call(self.DECLARATION.title(self.attributes), self.operand_types)

    def check(self) -> None:
        operands, attributes = tuple(self.operand_types), tuple(self.attributes.items())
        expect_types(self, result_types(self.DECLARATION, operands, attributes, region_types(self, YieldOp)))


YieldOp = define_op("ops.yield", CompactOp, (IsTerminator(), Pure()))


def op(namespace: str | None = "", *, is_ordered: bool = False) -> Callable[[Callable[..., Any]], Declaration]:
    return lambda body: Declaration(body, namespace, is_ordered)
