"""Between graphs and IR: the types, the op classes, and reading and writing one op.

A run-time extent among an op's attributes is written "?", and its value follows the operands.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np
import xdsl.ir
from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator, Pure

from opsdialect.dialects.prim.boundary import check_, constant, constant_
from opsdialect.dialects.prim.regions import Body, Region, Structured, own_operands, own_params
from opsdialect.ir import dtypes, literals
from opsdialect.ir.graph import (
    Graph,
    Kind,
    Node,
    Primitive,
    Size,
    Spec,
    Value,
    ancestors,
    as_extent,
    expect,
    new_input,
    scalar,
)
from opsdialect.ir.specs import spec_of, type_of
from opsdialect.ir.syntax import CompactOp, LiteralOp, define_op, expect_types, params_of

RUN_TIME = "?"


def fill_extents(
    params: Mapping[str, Any], inputs: Sequence[Any], convert: Callable[[Any], Any] = lambda extent: extent
) -> tuple[list[Any], dict[str, Any]]:
    """An op's true operands, and its parameters with each "?" replaced by one of the inputs that follow them."""
    count = sum(param.count(RUN_TIME) for param in params.values() if isinstance(param, tuple))
    expect(count <= len(inputs), 'an operand for each "?"')
    extents, filled = iter(inputs[len(inputs) - count :]), dict(params)
    for name, param in sorted(params.items()):
        if isinstance(param, tuple) and RUN_TIME in param:
            filled[name] = tuple(convert(next(extents)) if item == RUN_TIME else item for item in param)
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


YieldOp = define_op("prim.yield", CompactOp, (IsTerminator(),))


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
    traits = () if primitive is check_ else (Pure(),)
    return define_op(repr(primitive), PrimitiveOp, traits, PRIMITIVE=primitive)


class Writer:
    """Appends to a block the ops that compute the values asked for, each once."""

    def __init__(self, block: Block, known: Iterable[tuple[Value, SSAValue]] = ()) -> None:
        self.block = block
        self.written: dict[Value, SSAValue] = dict(known)
        self._nodes: set[Node] = set()
        self.originals: list[Operation] = []
        """The ops of other dialects that it has copied."""

    def write(self, roots: Sequence[Value | Node]) -> None:
        for node in ancestors(roots):
            self.write_node(node)

    def write_node(self, node: Node) -> None:
        if node in self._nodes or (node.results and node.result in self.written):
            return
        self._nodes.add(node)
        if isinstance(node.primitive, Structured):
            self.write_structured(node, node.results, [self._region(region) for region in node.params["regions"]])
            return
        operands = [self.written[value] for value in node.inputs]
        types = [type_of(result.spec) for result in node.results]
        op: Operation
        if node.primitive is constant_:
            spec = node.params["spec"]
            array = np.frombuffer(node.params["data"], spec.dtype).reshape(spec.shape)
            op = op_class(constant_).of((), types, {"value": literals.to_dense(array)})
        elif node.primitive is kept:
            op = node.params["op"].clone(dict(zip(node.params["op"].operands, operands)))
            op.operands = operands
            self.originals.append(node.params["op"])
        else:
            op = op_class(node.primitive).of(operands, types, {k: _encode(v) for k, v in node.params.items()})
        self.block.add_op(op)
        self.written.update(zip(node.results, op.results))

    def write_structured(self, node: Node, results: Sequence[Value], blocks: Sequence[Block], **more: Any) -> None:
        bare = Node(node.primitive, own_operands(node), own_params(node) | more)
        op = op_class(node.primitive).of(
            [self.written[value] for value in bare.inputs],
            [type_of(result.spec) for result in results],
            {name: _encode(param) for name, param in bare.params.items()},
            [xdsl.ir.Region(block) for block in blocks],
        )
        self.block.add_op(op)
        self.written.update(zip(results, op.results))

    def inside(self, parameters: Sequence[Value], captures: Mapping[Value, Value]) -> Writer:
        """A writer for a region. `captures` gives, for each value that it uses, the one here that it stands for."""
        block = Block(arg_types=[type_of(parameter.spec) for parameter in parameters])
        captured = [(inner, self.written[outer]) for inner, outer in captures.items()]
        writer = Writer(block, [*zip(parameters, block.args), *captured])
        writer.originals = self.originals
        return writer

    def _region(self, region: Region) -> Block:
        writer = self.inside(region.parameters, {value: value for value in region.captures})
        for node in region.nodes:
            writer.write_node(node)
        writer.block.add_op(YieldOp.of([writer.written[result] for result in region.results]))
        return writer.block


def _encode(param: Any) -> Any:
    if isinstance(param, tuple):
        return tuple(RUN_TIME if isinstance(item, Size) else item for item in param)
    return param


kept = Primitive("kept", lambda *operands, op: [spec_of(type_) for type_ in op.result_types], dialect="")
"""An op of another dialect that a pass leaves as it is."""
