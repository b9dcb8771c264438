"""A `kernel.tiled` as steps of the host program."""

import itertools
from collections.abc import Container, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from xdsl.dialects.builtin import f32, f64, i64
from xdsl.ir import Operation, SSAValue

from opsdialect.dialects.kernel import ReadOp, TiledOp
from opsdialect.dialects.prim.arithmetic import add
from opsdialect.dialects.prim.text import ConstantOp
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import constant
from opsdialect.lowering.builder.templates import opaque
from opsdialect.lowering.schedule.formulas import applies
from opsdialect.lowering.schedule.maps import nests_of, scatter_of
from opsdialect.lowering.tiles.launch import launch_nests

_MOST_SPECIALISED = 2


class _Family(NamedTuple):
    first: TiledOp
    numbers: dict[tuple[bytes, ...], None]
    """The offsets and coefficients that its members have had."""


def inputs_of(op: TiledOp) -> list[SSAValue]:
    """What it uses from outside, in the order of first use."""
    inside: set[SSAValue] = set()
    found: dict[SSAValue, None] = {}
    for inner in op.walk():
        found.update((value, None) for value in inner.operands if value not in inside)
        inside.update(inner.results, *(region.block.args for region in inner.regions))
    return list(found)


def _outline_of(op: TiledOp, inputs: Iterable[SSAValue], variable: Container[Operation]) -> Hashable:
    """All that tells it from another, but for its inputs and the values of the `variable` constants."""
    numbers, parts = {value: number for number, value in enumerate(inputs)}, list[Hashable]()
    for inner in op.walk():
        attributes = () if inner in variable else inner.attributes.items()
        parts.append((type(inner), *map(numbers.get, inner.operands), *inner.result_types, *attributes))
        for value in (*inner.results, *(argument for region in inner.regions for argument in region.block.args)):
            numbers[value] = len(numbers)
    return tuple(parts)


def _only_addresses(value: SSAValue) -> bool:
    users = (use.operation for use in value.uses)
    return all(isinstance(op, ReadOp) or (applies(op, add) and _only_addresses(op.results[0])) for op in users)


def _may_vary(op: ConstantOp) -> bool:
    """Whether it is an offset or a coefficient, so that the same code serves any value."""
    (value,) = op.results
    return value.type in (f32, f64) or (value.type == i64 and _only_addresses(value))


class Launches:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._alike: dict[Hashable, _Family] = {}

    def launch(self, op: TiledOp, inputs: dict[SSAValue, Any], into: Mapping[int, Buffer]) -> list[Buffer]:
        """The results. Those at the positions of `into` are put there."""
        if op.pattern:  # its plans move out of the host's loops, which a copy's could not
            return self._build(op, inputs, into)
        constants = [inner for inner in op.walk() if isinstance(inner, ConstantOp) and _may_vary(inner)]
        family = self._alike.setdefault(outline := _outline_of(op, inputs, set(constants)), _Family(op, {}))
        family.numbers[numbers := tuple(inner.array.tobytes() for inner in constants)] = None
        # Kernels that differ only in such numbers, as the steps of an unrolled loop do, take them as arguments.
        given = {inner.results[0]: constant(inner.array[()], inner.array.dtype) for inner in constants}
        if len(family.numbers) > _MOST_SPECIALISED:
            columns = zip(*itertools.islice(family.numbers, _MOST_SPECIALISED), numbers)
            given = {
                value: opaque(x) if len(set(column)) > 1 else x for (value, x), column in zip(given.items(), columns)
            }
        inputs = inputs | given
        used = [list(inputs.values()), list(into.items())]
        results: list[Buffer] = self._launcher.templates.build(outline, used, lambda: self._build(op, inputs, into))
        for own, first in zip(op.maps, family.first.maps):
            own.schedule = own.schedule or first.schedule
        return results

    def _build(self, op: TiledOp, inputs: dict[SSAValue, Any], into: Mapping[int, Buffer]) -> list[Buffer]:
        lowered = dict(inputs)
        nests = nests_of(op, lowered, self._launcher.subroutines)
        scatter = scatter_of(op, lowered)
        for position, home in into.items():
            buffer = lowered[op.yielded[position]]
            buffer.handle, buffer.capacity = home.handle, buffer.shape
            for target in (target for nest in nests for target in nest.targets if target.buffer is buffer):
                target.replaces_input = any(home is x for x in inputs.values())
        launch_nests(self._launcher, nests, inputs[op.pattern] if op.pattern else None, scatter)
        return [lowered[value] for value in op.yielded]
