"""The op classes of the primitives.

A run-time extent among an op's attributes is written "?", and its value follows the operands.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Operation
from xdsl.traits import IsTerminator, MemoryWriteEffect, OpTrait, Pure, RecursiveMemoryEffect

from opsdialect.dialects.prim.boundary import constant, constant_
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Graph, Kind, Size, Spec, Value, as_extent, expect, new_input, scalar
from opsdialect.ir.primitive import Body, Effect, Primitive
from opsdialect.ir.regions import Structured
from opsdialect.ir.specs import spec_of, type_of
from opsdialect.ir.syntax import CompactOp, LiteralOp, define_op, expect_types, params_of

RUN_TIME = "?"


def _is_mark(item: object) -> bool:
    return isinstance(item, str) and item == RUN_TIME  # NumPy's boolean dtype equals "?" too


def fill_extents(
    params: Mapping[str, Any], inputs: Sequence[Any], convert: Callable[[Any], Any] = lambda extent: extent
) -> tuple[list[Any], dict[str, Any]]:
    """An op's true operands, and its parameters with each "?" replaced by one of the inputs that follow them."""
    count = sum(_is_mark(item) for param in params.values() if isinstance(param, tuple) for item in param)
    expect(count <= len(inputs), 'an operand for each "?"')
    extents, filled = iter(inputs[len(inputs) - count :]), dict(params)
    for name, param in sorted(params.items()):
        if isinstance(param, tuple) and any(map(_is_mark, param)):
            filled[name] = tuple(convert(next(extents)) if _is_mark(item) else item for item in param)
    return list(inputs[: len(inputs) - count]), filled


class PrimitiveOp(CompactOp):
    PRIMITIVE: ClassVar[Primitive]

    def arguments(self, inputs: Sequence[Value]) -> tuple[list[Value], dict[str, Any]]:
        return fill_extents(params_of(self), inputs, as_extent)

    def build_in_graph(self, inputs: Sequence[Value], bodies: Sequence[Body] = ()) -> tuple[Value, ...]:
        operands, params = self.arguments(inputs)
        if isinstance(self.PRIMITIVE, Structured):
            return self.PRIMITIVE.build(operands, bodies, **params)
        return self.PRIMITIVE.apply(operands, params)

    def check(self) -> None:
        with Graph():
            inputs = [new_input(spec_of(type_)) for type_ in self.operand_types]
            operands, params = fill_extents(params_of(self), inputs, _extent)
            if isinstance(self.PRIMITIVE, Structured):
                bodies = list(map(stand_in, region_types(self, YieldOp)))
                specs: Any = [result.spec for result in self.PRIMITIVE.build(operands, bodies, **params)]
            else:
                expect(not self.regions, "no region")
                specs = self.PRIMITIVE.infer(*operands, **params)
        expect_types(self, [type_of(spec) for spec in ([specs] if isinstance(specs, Spec) else specs)])


YieldOp = define_op("prim.yield", CompactOp, (IsTerminator(), Pure()))


def region_types(op: Operation, terminator: type[Operation]) -> tuple[FunctionType, ...]:
    """What each of the op's regions takes and yields."""
    types = []
    for region in op.regions:
        last = region.block.last_op if len(region.blocks) == 1 else None
        if not isinstance(last, terminator):
            raise TypeError(f"expected regions that end in {terminator.name}")
        types.append(FunctionType.from_lists(region.block.arg_types, last.operand_types))
    return tuple(types)


def stand_in(signature: FunctionType) -> Body:
    """For type rules, a body that checks what it is passed and gives values of the region's types."""

    def body(*arguments: Value) -> list[Value]:
        passed = tuple(type_of(argument.spec) for argument in arguments)
        expect(passed == signature.inputs.data, f"a region that takes ({', '.join(map(str, passed))})")
        return [new_input(spec_of(type_)) for type_ in signature.outputs]

    return body


def _extent(value: Value) -> Size:
    expect(value.spec == scalar(dtypes.INT64), "i64 extents")
    return Size(value)


class ConstantOp(LiteralOp):
    """`ops.constant` and `prim.constant`."""

    def build_in_graph(self, inputs: Sequence[Value]) -> tuple[Value, ...]:
        spec = spec_of(self.results[0].type)
        return (constant(self.array, spec.dtype, spec.kind),)

    def check(self) -> None:
        expect(not self.operands and len(self.results) == 1, "one result and no operands")
        kind = Kind.SCALAR if spec_of(self.results[0].type).kind is Kind.SCALAR else Kind.TENSOR
        expect_types(self, [type_of(Spec(kind, self.array.dtype, self.array.shape))])
        expect(kind is Kind.TENSOR or not self.array.ndim, "one element for a scalar")


@cache
def op_class(primitive: Primitive) -> type[CompactOp]:
    if primitive is constant_:
        return define_op(repr(primitive), ConstantOp)
    is_ordered = primitive.effect is Effect.ORDERED
    return define_op(repr(primitive), PrimitiveOp, [_trait_of(primitive)], PRIMITIVE=primitive, IS_ORDERED=is_ordered)


def _trait_of(primitive: Primitive) -> OpTrait:
    """What tells xDSL's own passes, such as `dce` and `cse`, of its effect."""
    if isinstance(primitive, Structured):
        return RecursiveMemoryEffect()
    return MemoryWriteEffect() if primitive.effect else Pure()
