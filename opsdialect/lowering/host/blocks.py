"""The ops of a block, one after another, as steps of the host program."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.func import ReturnOp
from xdsl.ir import Block, Operation, SSAValue

from opsdialect.dialects import loops
from opsdialect.dialects.kernel import TiledOp
from opsdialect.dialects.prim.text import ConstantOp, PrimitiveOp, fill_extents
from opsdialect.ir.families import Plan
from opsdialect.ir.graph import Kind, Spec
from opsdialect.ir.primitive import Lowering
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import params_of
from opsdialect.lowering.builder.launcher import Launcher, call_host, request_plan
from opsdialect.lowering.builder.memory import Buffer, PatternRef, SparseRef
from opsdialect.lowering.builder.registers import Registers, Tensor, fits_registers
from opsdialect.lowering.builder.scalar import Handle, effect, index
from opsdialect.lowering.host import bookkeeping  # noqa: F401 (it registers lowerings)
from opsdialect.lowering.host.flow import Flow, result_shapes
from opsdialect.lowering.host.in_place import overwritable_by
from opsdialect.lowering.host.launches import Launches, inputs_of
from opsdialect.lowering.host.native_calls import lower_native_call
from opsdialect.lowering.host.ownership import Ownership
from opsdialect.lowering.host.unrolling import compute_in_registers, runs_in_registers
from opsdialect.lowering.routines import accumulation, entries, scans, small_matrices, sorting, sparse_product  # noqa: F401
from opsdialect.lowering.routines.copies import copy_into, copy_of
from opsdialect.lowering.routines.registry import LOWERINGS, TAKE_REGISTERS
from opsdialect.lowering.schedule.formulas import compute_scalar


class BlockLowerer:
    def __init__(self, launcher: Launcher, donated: Iterable[Buffer]) -> None:
        self._launcher, self._machine, self._launches = launcher, launcher.machine, Launches(launcher)
        self._lowered: dict[SSAValue, Any] = {}
        self._donated = {buffer.memory for buffer in donated}
        self.reused: set[Handle] = set()
        """The donated memory that is changed or handed on."""
        self._in_flows: list[Handle] = []  # that of it which a loop or a branch may give back under another name

    def lower(
        self, block: Block, arguments: Sequence[Any], owned: Collection[int] = (), rows: Mapping[int, Buffer] = {}
    ) -> list[Any]:
        """The block's results, in registers or in memory that the caller owns.

        It gets the memory of the `owned` arguments. The results at the positions of `rows` are put there instead.
        """
        self._lowered.update(zip(block.args, arguments))
        *body, terminator = block.ops
        memory = Ownership(block, (block.args[position] for position in owned))
        kept = [value for position, value in enumerate(terminator.operands) if position not in rows]
        homes = {memory.owner_of(terminator.operands[position]): row for position, row in rows.items()}
        for value in kept:
            homes.pop(memory.owner_of(value), None)

        self._free_after(None, memory)
        for op in body:
            results = self._tiled(op, memory, homes) if isinstance(op, TiledOp) else self._lower(op, memory)
            self._lowered.update(zip(op.results, results))
            self._free_after(op, memory)
        for position, row in rows.items():
            if getattr(x := self._lowered[terminator.operands[position]], "handle", None) is not row.handle:
                copy_into(self._launcher, row, x)
        results = [self._given_away(terminator, value, self._lowered[value], memory) for value in kept]
        self._free_after(terminator, memory)
        return results

    def free(self, x: Tensor) -> None:
        if isinstance(x, Buffer) and x.memory not in self._donated:
            effect(loops.FreeOp, [x.memory, *self._in_flows])

    def _free_after(self, op: Operation | None, memory: Ownership) -> None:
        for value in memory.dead_after(op):
            self.free(self._lowered[value])

    def _note_reuse(self, x: Tensor, in_flow: bool = False) -> None:
        if isinstance(x, Buffer) and x.memory in self._donated:
            self.reused.add(x.memory)
            self._in_flows += [x.memory] * in_flow

    def _given_away(self, terminator: Operation, value: SSAValue, x: Any, memory: Ownership) -> Any:
        if isinstance(x, SparseRef):
            return SparseRef(x.pattern, self._given_away(terminator, value, x.values, memory))
        if isinstance(x, Registers) or (
            fits_registers(x.shape, self._machine) and not isinstance(terminator, ReturnOp)
        ):
            return Registers.of(x)
        if not memory.dies_in(terminator, value):
            return copy_of(self._launcher, x)
        memory.give_up(value)
        self._note_reuse(x)
        return x

    def _tiled(self, op: TiledOp, memory: Ownership, homes: Mapping[SSAValue | None, Buffer]) -> Sequence[Tensor]:
        inputs = {value: self._lowered[value] for value in inputs_of(op)}
        if runs_in_registers(op, self._machine):
            return compute_in_registers(op, inputs, self._launcher.subroutines)
        # A kernel gets a single element as an argument.
        spilled = {v: x.spilled() for v, x in inputs.items() if isinstance(x, Registers) and len(x.elements) > 1}
        into = {result.index: homes[result] for result in op.results if result in homes}
        for position in into:
            memory.give_up(op.results[position])
        dying = [value for value, x in inputs.items() if isinstance(x, Buffer) and memory.dies_in(op, value)]
        owners = Counter(map(memory.owner_of, dying))
        alone = {value for value in dying if owners[memory.owner_of(value)] == 1}
        for position, value in () if self._machine.is_gpu else overwritable_by(op, alone, skipping=into):
            into[position] = inputs[value]
            memory.give_up(value)
            self._note_reuse(inputs[value])
        results = self._launches.launch(op, inputs | spilled, into)
        for buffer in spilled.values():
            buffer.free()
        return results

    def _lower(self, op: Operation, memory: Ownership) -> Sequence[Any]:
        operands = [self._lowered[value] for value in op.operands]
        if isinstance(op, ConstantOp) and spec_of(op.results[0].type).kind is Kind.TENSOR:
            (data,) = effect(loops.DataOp, [], [loops.buffer_type(op.array.dtype)], value=op.attributes["value"])
            return [Buffer(op.array.dtype, tuple(map(index, op.array.shape)), data)]
        if not isinstance(op, PrimitiveOp) or (
            op.PRIMITIVE.lowering in (Lowering.FUSED, Lowering.EXPANDED) and op.PRIMITIVE not in LOWERINGS
        ):
            return [self._launcher.subroutines.compute(compute_scalar, op, operands)]
        primitive, is_flow = op.PRIMITIVE, op.PRIMITIVE.lowering is Lowering.FLOW
        own, params = fill_extents(params_of(op), operands)
        changed, taken = primitive.overwritten(len(own), params), set[int]()
        for position in changed:
            x = operands[position]
            if is_flow and (isinstance(x, Registers) or fits_registers(x.shape, self._machine)):
                operands[position] = Registers.of(x)
            elif isinstance(x, Buffer) and memory.take(op, op.operands[position]):
                taken.add(position)
                self._note_reuse(x, is_flow)
            elif not is_flow:
                operands[position] = copy_of(self._launcher, x)

        as_they_are = range(len(operands)) if primitive in TAKE_REGISTERS else changed
        spilled = {n: x.spilled() for n, x in enumerate(operands) if isinstance(x, Registers) and n not in as_they_are}
        results = self._call(op, [spilled.get(n, x) for n, x in enumerate(operands)], taken)
        for buffer in spilled.values():
            buffer.free()
        return results

    def _call(self, op: PrimitiveOp, operands: list[Any], taken: Collection[int]) -> Sequence[Any]:
        primitive, specs = op.PRIMITIVE, [spec_of(type_) for type_ in op.result_types]
        if isinstance(primitive, Plan):
            return _lower_plan(primitive, operands, specs, op.attributes)
        if primitive.lowering is Lowering.HOST_CALL:
            results = call_host(primitive.name, operands, specs, op.attributes)
            if primitive.overwrites is None:
                return results
            if self._machine.is_gpu:  # the function has changed the host's copy
                copy_into(self._launcher, operands[primitive.overwrites], *results)
            return [operands[primitive.overwrites]]
        operands, params = fill_extents(params_of(op), operands)
        if primitive.lowering is Lowering.NATIVE_CALL:
            return lower_native_call(self._launcher, op, operands, params)
        if primitive.lowering is Lowering.FLOW:
            operands.insert(0, Flow(op, self, result_shapes(op.result_types, params.pop("extents", ())), taken))
        build = partial(LOWERINGS[primitive], self._launcher, *operands, **params)
        is_dense_routine = primitive.lowering is Lowering.ROUTINE and not any(
            isinstance(x, PatternRef) for x in operands
        )
        shares = is_dense_routine and primitive not in TAKE_REGISTERS
        results = (
            self._launcher.templates.build(primitive, [operands, list(params.items())], build) if shares else build()
        )
        return results if isinstance(results, Sequence) else [results]


def _lower_plan(plan: Plan, operands: list[Any], specs: list[Spec], params: Mapping[str, Any]) -> list[Any]:
    results = request_plan(plan.name, operands, specs, {**params, **plan.hints(specs)})
    if plan.keeps_entries:  # so that their entries are known to line up
        return [PatternRef(results[0].header, results[0].shape, operands[0].entries)]
    return results
