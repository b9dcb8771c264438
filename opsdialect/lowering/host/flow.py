"""Loops and branches of the host program, as native control flow.

A region gets the memory of its carries, and yields memory of its own. So it can change a carry in place or pass it on,
and otherwise the pool hands the same few blocks round. Small carries are scalars.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Attribute, Block, Operation, Region

from opsdialect.dialects import loops
from opsdialect.dialects.kernel import TiledOp
from opsdialect.dialects.ops.derivatives import prints
from opsdialect.dialects.prim.control import cond, look_ahead, while_
from opsdialect.dialects.prim.scan import scan_
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir.dtypes import BOOL, INT64, DType
from opsdialect.ir.primitive import Lowering
from opsdialect.ir.specs import spec_of
from opsdialect.lowering.builder.control import when
from opsdialect.lowering.builder.elements import Element, from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.registers import Registers, Tensor, fits_registers
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, constant, current_scope, effect, index, smaller
from opsdialect.lowering.host.unrolling import runs_in_registers
from opsdialect.lowering.routines.copies import copy_into, copy_of
from opsdialect.lowering.routines.registry import lowers

Word = Scalar | Handle


class Blocks(Protocol):
    def lower(
        self, block: Block, arguments: Sequence[Any], owned: Collection[int] = (), rows: Mapping[int, Buffer] = {}
    ) -> list[Any]: ...

    def free(self, x: Tensor) -> None: ...


class Flow(NamedTuple):
    """What the lowering of a loop or a branch gets before its operands."""

    op: Operation
    blocks: Blocks
    results: list[Buffer]
    """Still without memory."""
    taken: Collection[int]
    """The operands whose memory it may keep."""


def result_shapes(types: Sequence[Attribute], extents: Sequence[Scalar]) -> list[Buffer]:
    """The results, still without memory."""
    remaining = iter(extents)
    specs: Any = [spec_of(type_) for type_ in types]
    return [Buffer(spec.dtype, tuple(next(remaining) if e < 0 else index(e) for e in spec.shape)) for spec in specs]


class _Carried:
    """Some tensors as the values that a loop or a branch hands on: a buffer's address, or a small one's elements."""

    def __init__(self, launcher: Launcher, flow: Flow, likes: Sequence[Buffer]) -> None:
        self._launcher, self._flow, self._likes = launcher, flow, likes
        self._small = [fits_registers(like.shape, launcher.machine) for like in likes]
        self.types: list[Attribute] = []
        for like, is_small in zip(likes, self._small):
            self.types += (
                loops.part_types(like.dtype) * size_of(like.shape).known
                if is_small
                else [loops.buffer_type(like.dtype)]
            )

    def initial(self, operands: Sequence[Tensor], first: int) -> list[Word]:
        """For the op's operands from the position `first` on."""
        is_ours = (isinstance(x, Registers) or n in self._flow.taken for n, x in enumerate(operands, first))
        return self.words([x if so else copy_of(self._launcher, x) for x, so in zip(operands, is_ours)])

    def words(self, tensors: Sequence[Tensor]) -> list[Word]:
        words: list[Word] = []
        for x, like, is_small in zip(tensors, self._likes, self._small):
            if is_small:
                words += (
                    part for element in Registers.of(x.viewed_as(like.shape)).elements for part in parts_of(element)
                )
                self._flow.blocks.free(x)
            else:
                words.append((x.spilled() if isinstance(x, Registers) else x).memory)
        return words

    def tensors(self, handles: Sequence[Handle]) -> list[Tensor]:
        remaining = iter(handles)

        def element(dtype: DType) -> Element:
            return from_parts([Scalar(part, next(remaining)) for part in part_dtypes(dtype)], dtype)

        return [
            Registers(like.dtype, like.shape, [element(like.dtype) for _ in range(size_of(like.shape).known)])
            if is_small
            else Buffer(like.dtype, like.shape, next(remaining))
            for like, is_small in zip(self._likes, self._small)
        ]


def _region(types: Sequence[Attribute], terminator: type[Operation], build: Callable[..., Sequence[Word]]) -> Region:
    block = Block(arg_types=types)
    with Scope(block, current_scope(), fence=True):
        yielded = [word.here().ssa for word in build(*map(Handle, block.args))]
    block.add_op(terminator.create(operands=yielded))
    return Region(block)


def _add(op: type[Operation], operands: Sequence[Word], types: Sequence[Attribute], *regions: Region) -> list[Handle]:
    made = op.create(operands=[word.here().ssa for word in operands], result_types=types, regions=regions)
    current_scope().block.add_op(made)
    return [Handle(result) for result in made.results]


def _poll(launcher: Launcher, loop: Operation, counter: Scalar) -> None:
    """Reading the clock would take longer than a step that is only a few scalars."""

    def poll() -> None:
        effect(loops.PollOp, [])

    def is_quick(op: Operation) -> bool:
        if isinstance(op, TiledOp):
            return runs_in_registers(op, launcher.machine)
        return not isinstance(op, PrimitiveOp) or op.PRIMITIVE.lowering in (Lowering.FUSED, Lowering.BOOKKEEPING)

    is_light = all(map(is_quick, loop.regions[0].block.ops))
    when(counter % launcher.machine.in_registers.steps_between_polls == 0, poll) if is_light else poll()


@lowers(scan_)
def _(launcher: Launcher, flow: Flow, *operands: Any, carries: int, shape: Any, reverse: bool) -> list[Tensor]:
    """Where only the carries' history is used, the last step would add nothing to it."""
    carried, history = _Carried(launcher, flow, flow.results[:carries]), _history_of(flow.op, carries)
    length, stacked = index(shape[0]), [result.allocate() for result in flow.results[carries:]]

    def step(handle: Handle, *handles: Handle) -> list[Word]:
        counter = Scalar(INT64, handle)
        _poll(launcher, flow.op, counter)
        number = length - 1 - counter if reverse else counter
        arguments = [number, *carried.tensors(handles), *(sequence.row(number) for sequence in operands[carries:])]
        rows = {position: whole.row(number) for position, whole in enumerate(stacked, carries)}
        return carried.words(flow.blocks.lower(flow.op.regions[0].block, arguments, range(1, 1 + carries), rows))

    def stack_last() -> None:
        for whole, position in zip(stacked, history or ()):
            copy_into(launcher, whole.row(index(0) if reverse else length - 1), last[position])

    start = [index(0), length if history is None else length - 1, index(1), *carried.initial(operands[:carries], 0)]
    last = carried.tensors(_add(scf.ForOp, start, carried.types, _region([i64, *carried.types], scf.YieldOp, step)))
    if history:
        when(length > 0, stack_last)
    return [*last, *stacked]


def _history_of(scan: Operation, carries: int) -> list[int] | None:
    """If all that is used of a scan is what its carries began each step with: their positions."""
    block = scan.regions[0].block
    assert block.last_op is not None
    parameters, rows = block.args[1 : 1 + carries], block.last_op.operands[carries:]
    if not rows or any(result.uses for result in scan.results[:carries]) or not all(x in parameters for x in rows):
        return None
    return None if prints(scan) else list(map(parameters.index, rows))


@lowers(look_ahead)
def _(launcher: Launcher) -> list[Scalar]:
    return [index(launcher.machine.gpu.steps_to_look_ahead if launcher.machine.is_gpu else 1)]


@lowers(while_, takes_registers=True)
def _(launcher: Launcher, flow: Flow, flag: Tensor, *initial: Tensor, idles: bool = False) -> list[Tensor]:
    """Before the carries go the steps so far and, in a loop that idles, the step after which the flag is next read."""
    carried, tuning, counts = _Carried(launcher, flow, flow.results), launcher.machine.gpu, 1 + idles

    def is_set(flag: Tensor) -> Scalar:
        value = flag.read_back()
        assert isinstance(value, Scalar) and value.dtype == BOOL
        return value

    def test(flag: Tensor, steps: Scalar) -> list[Scalar]:
        pause = (steps >> 2) + tuning.fewest_steps_between_tests
        return [is_set(flag), steps, *([steps + smaller(pause, tuning.most_steps_between_tests)] if idles else [])]

    def step(*handles: Handle) -> list[Word]:
        counter, *due = (Scalar(INT64, handle) for handle in handles[:counts])
        _poll(launcher, flow.op, counter)
        current, steps = carried.tensors(handles[counts:]), counter + 1
        flag, *following = flow.blocks.lower(flow.op.regions[0].block, current, range(len(initial)))
        untested = [constant(True, BOOL), steps, *due]
        state = when(steps == due[0], lambda: test(flag, steps), untested) if idles else test(flag, steps)
        flow.blocks.free(flag)
        return [*state, *carried.words(following)]

    operands, types = [*test(flag, index(0)), *carried.initial(initial, 1)], [*[i64] * counts, *carried.types]
    condition = _region([i1, *types], scf.ConditionOp, lambda *state: state)
    return carried.tensors(_add(scf.WhileOp, operands, types, condition, _region(types, scf.YieldOp, step))[counts:])


@lowers(cond)
def _(launcher: Launcher, flow: Flow, flag: Scalar, *operands: Tensor) -> list[Tensor]:
    carried, owned = _Carried(launcher, flow, flow.results), [position - 1 for position in flow.taken]

    def branch(region: Region) -> Region:
        return _region([], scf.YieldOp, lambda: carried.words(flow.blocks.lower(region.block, operands, owned)))

    return carried.tensors(_add(scf.IfOp, [flag], carried.types, *map(branch, flow.op.regions)))
