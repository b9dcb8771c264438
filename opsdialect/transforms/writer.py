"""Writing the nodes of a graph back as ops."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import xdsl.ir
from xdsl.ir import Block, Operation, SSAValue

from opsdialect.dialects.prim.boundary import constant_
from opsdialect.dialects.prim.text import RUN_TIME, YieldOp, op_class
from opsdialect.ir import literals
from opsdialect.ir.graph import Node, Size, Spec, Value, ancestors
from opsdialect.ir.primitive import Effect, Indexing, Lowering, Primitive, member_by_member, no_derivative
from opsdialect.ir.regions import Region, Structured, own_operands, own_params
from opsdialect.ir.specs import spec_of, type_of


class Writer:
    """Appends to a block the ops that compute the values asked for, each once."""

    def __init__(self, block: Block, known: Iterable[tuple[Value, SSAValue]] = ()) -> None:
        self.block = block
        self.written: dict[Value, SSAValue] = dict(known)
        self.nodes: set[Node] = set()
        self.originals: list[Operation] = []
        """The ops of other dialects that it has copied."""

    def write(self, roots: Sequence[Value | Node]) -> None:
        for node in ancestors(roots):
            self.write_node(node)

    def write_node(self, node: Node) -> None:
        if node in self.nodes or (node.results and node.result in self.written):
            return
        self.nodes.add(node)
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
        self.nodes.add(node)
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


class Kept(Primitive):
    """An op of another dialect that a pass leaves as it is."""

    dialect, indexing, lowering = "", Indexing.WHOLE, Lowering.EXPANDED
    jvp, batch = no_derivative, member_by_member

    def infer(self, *operands: Value, op: Operation, effect: Effect) -> list[Spec]:
        return [spec_of(type_) for type_ in op.result_types]

    def effect_of(self, params: Mapping[str, Any]) -> Effect:
        effect: Effect = params["effect"]
        return effect


kept = Kept()
