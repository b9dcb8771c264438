"""Loops and branches of the host program, as native control flow.

A region yields buffers of its own, which the loop then owns: it frees each carry once the next is there, so the pool
hands the same few blocks round and no step asks the system for memory.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Attribute, Block, Operation, Region

from opsdialect.dialects import loops
from opsdialect.dialects.ops.derivatives import prints
from opsdialect.dialects.prim.control import cond, while_
from opsdialect.dialects.prim.scan import scan_
from opsdialect.ir.dtypes import BOOL, INT64
from opsdialect.ir.specs import spec_of
from opsdialect.lowering.builder.control import when
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, current_scope, effect, index
from opsdialect.lowering.routines.copies import copy_into, copy_of
from opsdialect.lowering.routines.registry import lowers

Word = Scalar | Handle


class Flow(NamedTuple):
    """What the lowering of a loop or a branch gets before its operands."""

    op: Operation
    regions: Sequence[Callable[[Sequence[Any]], list[Buffer]]]
    """Each lowers a region for the given arguments."""
    results: list[Buffer]
    """Still without memory."""


def result_shapes(types: Sequence[Attribute], extents: Sequence[Scalar]) -> list[Buffer]:
    """The results, still without memory."""
    remaining = iter(extents)
    specs: Any = [spec_of(type_) for type_ in types]
    return [Buffer(spec.dtype, tuple(next(remaining) if e < 0 else index(e) for e in spec.shape)) for spec in specs]


def _types(buffers: Sequence[Buffer]) -> list[Attribute]:
    return [loops.buffer_type(buffer.dtype) for buffer in buffers]


def _at(likes: Sequence[Buffer], handles: Sequence[Handle]) -> list[Buffer]:
    return [Buffer(like.dtype, like.shape, handle) for like, handle in zip(likes, handles)]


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


def _owned(launcher: Launcher, initial: Sequence[Buffer]) -> list[Handle]:
    return [copy_of(launcher, x).memory for x in initial]


@lowers(scan_)
def _(launcher: Launcher, flow: Flow, *operands: Buffer, carries: int, shape: Any, reverse: bool) -> list[Buffer]:
    """Where only the carries' history is used, the last step would add nothing to it."""
    results, history = flow.results, _history_of(flow.op, carries)
    length, types = index(shape[0]), _types(results[:carries])
    stacked = [result.allocate() for result in results[carries:]]
    initial = _owned(launcher, operands[:carries])

    def stack(number: Scalar, rows: Sequence[Buffer]) -> None:
        for whole, row in zip(stacked, rows):
            copy_into(launcher, whole.row(number), row)

    def step(counter: Handle, *handles: Handle) -> list[Handle]:
        effect(loops.PollOp, [])
        number = length - 1 - Scalar(INT64, counter) if reverse else Scalar(INT64, counter)
        current = _at(results, handles)
        yielded = flow.regions[0]([number, *current, *(sequence.row(number) for sequence in operands[carries:])])
        stack(number, yielded[carries:])
        for buffer in dict.fromkeys((*current, *yielded[carries:])):
            buffer.free()
        return [buffer.memory for buffer in yielded[:carries]]

    bounds = index(0), length if history is None else length - 1, index(1)
    last = _at(results, _add(scf.ForOp, [*bounds, *initial], types, _region([i64, *types], scf.YieldOp, step)))
    if history:
        when(length > 0, lambda: stack(index(0) if reverse else length - 1, [last[n] for n in history]))
    return [*last, *stacked]


def _history_of(scan: Operation, carries: int) -> list[int] | None:
    """If all that is used of a scan is what its carries began each step with: their positions."""
    block = scan.regions[0].block
    assert block.last_op is not None
    parameters, rows = block.args[1 : 1 + carries], block.last_op.operands[carries:]
    if not rows or any(result.uses for result in scan.results[:carries]) or not all(x in parameters for x in rows):
        return None
    return None if prints(scan) else list(map(parameters.index, rows))


@lowers(while_)
def _(launcher: Launcher, flow: Flow, flag: Buffer, *initial: Buffer) -> list[Buffer]:
    results = flow.results

    def is_set(flag: Buffer) -> Scalar:
        value = flag.read_back()
        assert isinstance(value, Scalar) and value.dtype == BOOL
        return value

    def step(*handles: Handle) -> list[Word]:
        effect(loops.PollOp, [])
        current = _at(results, handles)
        following_flag, *following = flow.regions[0](current)
        goes_on = is_set(following_flag)
        for buffer in (*current, following_flag):
            buffer.free()
        return [goes_on, *(buffer.memory for buffer in following)]

    operands: list[Word] = [is_set(flag), *_owned(launcher, initial)]
    types = _types(results)
    test = _region([i1, *types], scf.ConditionOp, lambda *state: state)
    return _at(results, _add(scf.WhileOp, operands, types, test, _region(types, scf.YieldOp, step)))


@lowers(cond)
def _(launcher: Launcher, flow: Flow, flag: Scalar, *operands: Buffer) -> list[Buffer]:
    def branch(lower: Callable[[Sequence[Any]], list[Buffer]]) -> Region:
        return _region([], scf.YieldOp, lambda: [buffer.memory for buffer in lower(operands)])

    return _at(flow.results, _add(scf.IfOp, [flag], _types(flow.results), *map(branch, flow.regions)))
