"""`prim-fuse`: a function's primitives become kernels, with the host's own steps between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Region, SSAValue
from xdsl.passes import ModulePass

from opsdialect.dialects.kernel import MapOp, TiledOp, YieldOp
from opsdialect.dialects.ops.declare import DeclaredOp
from opsdialect.dialects.ops.layouts import is_sparse
from opsdialect.dialects.prim import text as prim_text
from opsdialect.dialects.prim.arithmetic import copy
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import as_tensor, extent_value
from opsdialect.dialects.prim.narrowing import storage_of
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir.graph import Graph, Node, Size, Value, ancestors, current_graph
from opsdialect.ir.primitive import Indexing
from opsdialect.ir.regions import Structured
from opsdialect.ir.specs import type_of
from opsdialect.ir.syntax import donated_by
from opsdialect.lowering.fusion.histories import with_less_history
from opsdialect.lowering.fusion.placement import Placement
from opsdialect.lowering.fusion.preparing import PreparingReader
from opsdialect.lowering.fusion.readers import indexing_of, is_the_hosts
from opsdialect.lowering.fusion.scatters import fuse_scatters
from opsdialect.lowering.fusion.sweeps import ROW, Sweep, Sweeps
from opsdialect.lowering.fusion.tiling import Launch, group
from opsdialect.lowering.machine import Machine, machine_named
from opsdialect.transforms.decompose import Decompose
from opsdialect.transforms.rebuild import functions_of, inputs_of, new_body, replace_body
from opsdialect.transforms.simplify import Simplify
from opsdialect.transforms.writer import Writer


@dataclass(frozen=True)
class Fuse(ModulePass):
    name = "prim-fuse"

    arch: str = "host"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kinds = {type(inner) for inner in op.walk()}  # some ops expand to more than a reader sees
        has_composites = any(issubclass(kind, DeclaredOp) for kind in kinds)
        if has_composites:
            Decompose().apply(ctx, op)
        if has_composites or any(issubclass(kind, PrimitiveOp) and kind.PRIMITIVE.is_algorithm for kind in kinds):
            Simplify().apply(ctx, op)
        fused = [(function, *_fuse(function, machine_named(self.arch))) for function in functions_of(op)]
        for function, block, results in fused:
            replace_body(function, block, results)
            fuse_scatters(function.body.block)
            function.function_type = FunctionType.from_lists(block.arg_types, [value.type for value in results])


def _fuse(function: FuncOp, machine: Machine) -> tuple[Block, list[SSAValue]]:
    with Graph() as graph:
        inputs = inputs_of(function)
        returned = PreparingReader(machine).call(function.body.block, inputs)
        lent = {*inputs} - {inputs[position] for position in donated_by(function) if position < len(inputs)}
        results = [x if is_sparse(x) else _apart_from(lent, as_tensor(x), n) for n, x in enumerate(returned)]
        writer = new_body(function, inputs)
        return writer.block, KernelWriter(writer, machine).write(list(graph.scope.effects), results)


def _apart_from(lent: set[Value], result: Value, position: int) -> Value:
    """The host would copy an argument that is returned. Here, a kernel that reads it anyway can do that."""
    stored = storage_of(result)
    return reshape(copy(stored, serial=position), shape=result.shape) if stored in lent else result


class KernelWriter:
    def __init__(self, writer: Writer, machine: Machine) -> None:
        self._writer, self._machine = writer, machine

    def write(self, effects: Sequence[Node], results: Sequence[Value]) -> list[SSAValue]:
        effects, results = with_less_history(effects, results, self._writer.written, self._machine.fusion)
        nodes = ancestors([*effects, *results], given=self._writer.written)
        self._used = {*results, *(value for node in nodes for value in node.inputs)}
        placement = Placement(nodes, results, self._machine.fusion)
        whole = [node for node in nodes if node in placement.epochs or indexing_of(node.result) is Indexing.ALIAS]
        in_memory = map(
            storage_of, [*results, *placement.saved, *(operand for node in whole for operand in node.operands)]
        )
        self._roots = dict.fromkeys(value for value in in_memory if not is_the_hosts(value))
        folds = [node.result for node in nodes if node.results and indexing_of(node.result) is Indexing.FOLD]
        sweeps = Sweeps(placement, folds, list(self._roots))

        self._readers: dict[Value, set[Sweep]] = {}
        by_epoch: dict[int, list[Sweep]] = {}
        for sweep in sweeps.in_order:
            by_epoch.setdefault(sweep.time.epoch, []).append(sweep)
            for value, _ in sweep.formula.reads if sweep.formula else ():
                self._readers.setdefault(value, set()).add(sweep)
        due: dict[int, list[Node]] = {}
        for effect in effects:
            due.setdefault(placement.epochs[effect], []).append(effect)

        # The host's other steps are written when something first needs them.
        for epoch in sorted({*by_epoch, *due}):
            self._host(due.get(epoch, []))
            for launch in group(by_epoch.get(epoch, ()), sweeps.homes, self._machine.fusion):
                self._write_launch(launch)
        self._host(results)
        return [self._writer.written[result] for result in results]

    def _host(self, wanted: Sequence[Value | Node]) -> None:
        """Write the host's steps that lead to `wanted` from what is in memory already."""
        written, pending = self._writer.written, list(reversed(wanted))
        while pending:
            item = pending[-1]
            if item in (written if isinstance(item, Value) else self._writer.nodes):
                pending.pop()
                continue
            node = item if isinstance(item, Node) else item.node
            assert node is not None
            needs = node.inputs
            if isinstance(item, Value) and storage_of(item) is not item:
                needs = (storage_of(item), *(extent.value for extent in item.shape if isinstance(extent, Size)))
                node = Node(reshape, needs[:1], {"shape": item.shape})
                node.results = (item,)
            missing = [value for value in needs if value not in written]
            if missing:
                pending.extend(reversed(missing))
            elif isinstance(node.primitive, Structured):
                self._write_structured(node)
            else:
                self._writer.write_node(node)
                pending.pop()

    def _write_structured(self, node: Node) -> None:
        """A loop or a branch, whose regions are fused like functions. What a scan stacks for nobody is dropped."""
        stacked = range(node.params.get("carries", len(node.results)), len(node.results))
        unused = {position for position in stacked if node.results[position] not in self._used}
        blocks = []
        for region in node.params["regions"]:
            # From inside, a tensor that a kernel computed above is just memory.
            stand_ins = {x: x if is_the_hosts(x) else Value(x.spec) for x in region.captures}
            writer = self._writer.inside(region.parameters, {inner: outer for outer, inner in stand_ins.items()})
            with current_graph().nested() as scope:
                yielded = [x for n, x in enumerate(region(*region.parameters, captures=stand_ins)) if n not in unused]
                yields = KernelWriter(writer, self._machine).write(list(scope.effects), yielded)
            writer.block.add_op(prim_text.YieldOp.of(yields))
            blocks.append(writer.block)
        results = [result for position, result in enumerate(node.results) if position not in unused]
        extents = tuple(extent for result in results for extent in result.shape if isinstance(extent, Size))
        self._host([extent.value for extent in extents])
        self._writer.write_structured(node, results, blocks, extents=extents)

    def _write_launch(self, launch: Launch) -> None:
        produced = [value for sweep in launch.sweeps for value in sweep.outputs]
        inside, members = set(produced), set(launch.sweeps)
        for sweep in launch.sweeps:
            assert sweep.formula is not None
            self._host([*_domain_of(sweep), *(value for value in sweep.formula.outer if value not in inside)])
        tiles = [] if launch.pattern is None else [launch.pattern]

        block, written = Block(), self._writer.written
        for sweep in launch.sweeps:
            block.add_op(made := self._map(sweep))
            written.update(zip(sweep.outputs, made.results))
        escaping = [value for value in produced if value in self._roots or self._readers.get(value, set()) - members]
        block.add_op(YieldOp.of([written[value] for value in escaping]))
        types = [written[value].type for value in escaping]
        tiled = TiledOp.of([written[pattern] for pattern in tiles], types, regions=[Region(block)])
        self._writer.block.add_op(tiled)
        written.update(zip(escaping, tiled.results))

    def _map(self, sweep: Sweep) -> MapOp:
        formula, written = sweep.formula, self._writer.written
        assert formula is not None
        axes = [axis for axis in formula.axes if axis != ROW or sweep.pattern is not None]
        block = Block(arg_types=[type_of(formula.axes[axis].spec) for axis in axes])
        captured = [(inner, written[outer]) for outer, inner in formula.outer.items()]
        writer = Writer(block, [*zip((formula.axes[axis] for axis in axes), block.args), *captured])
        writer.write(formula.yields)
        block.add_op(YieldOp.of([writer.written[value] for value in formula.yields]))
        outputs = [(out.combiner, [axes.index(axis) for axis in out.keep]) for out in sweep.outputs.values()]
        types = [type_of(value.spec) for value in sweep.outputs]
        return MapOp.of([written[value] for value in _domain_of(sweep)], types, {"outputs": outputs}, [Region(block)])


def _domain_of(sweep: Sweep) -> list[Value]:
    extents = [extent_value(extent) for extent in sweep.domain]
    return extents if sweep.pattern is None else [sweep.pattern, *extents[1:]]
