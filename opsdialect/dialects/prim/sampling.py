"""Reading a tensor at some indices, by reading its operands there instead.

This is why `A * (x @ y.T)` never forms `x @ y.T`. It happens while ops are decomposed, before autodiff, so no
derivative sees the dense value either.
"""

from collections.abc import Callable, Mapping

from opsdialect.dialects.prim.arithmetic import convert
from opsdialect.dialects.prim.array import broadcast, keeps_axes, long_axes, reduce, reshape, transpose
from opsdialect.dialects.prim.boundary import MARKERS, extent_value, variable
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.indexing import gather, slice_
from opsdialect.dialects.prim.patterns import coordinate, coordinates, move_values
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Extent, Recursion, Value, current_graph, unwind

Indices = Mapping[int, Value]
"""A vector of indices for each of some axes."""

_SEEN_THROUGH = set(MARKERS) - {variable}


def take(x: Value, indices: Indices) -> Value:
    """`x` at the given indices. Their common axis comes first, and the axes that are not indexed follow."""
    return _Sampler(indices, lambda value, at: len(at) > 1).run(x)


def reorder(x: Value, index: Value, is_stored: Callable[[Value], bool]) -> Value:
    """`gather(x, index)`, done on the stored values that `x` is computed from."""
    return _Sampler({0: index}, lambda value, at: not is_stored(value)).run(x)


def note_entries(x: Value, pattern: Value, values: Value) -> Value:
    """`x`, which is zero but for these values on this pattern. Sampling it at a pattern then reads them instead."""
    current_graph().memo["entries", x.serial] = pattern, values
    return x


def _from_noted_entries(x: Value, at: Indices) -> Value | None:
    pattern, values = current_graph().memo.get(("entries", x.serial), (None, None))
    first = at[0].made_by(coordinate) if pattern is not None and 0 in at else None
    if first is None or first.operands[0].shape != pattern.shape or len(at) != pattern.rank:
        return None
    (target,) = first.operands
    is_aligned = all(at.get(axis) is index for axis, index in enumerate(coordinates(target)))
    return move_values(values, pattern, target) if is_aligned else None


class _Sampler:
    def __init__(self, indices: Indices, enters: Callable[[Value, Indices], bool]) -> None:
        self._indices, self._enters = indices, enters
        self._length = next(iter(indices.values())).shape[0]

    def run(self, x: Value) -> Value:
        return unwind(self._take(x, self._indices))

    def _take(self, x: Value, at: Indices) -> Recursion[Value]:
        key = ("take", x.serial, self._length, *((axis, index.serial) for axis, index in sorted(at.items())))
        memo = current_graph().memo
        if key not in memo:
            memo[key] = yield from self._take_anew(x, at)
        result: Value = memo[key]
        return result

    def _take_anew(self, x: Value, at: Indices) -> Recursion[Value]:
        free = [axis for axis in range(x.rank) if axis not in at]
        shape = (self._length, *(x.shape[axis] for axis in free))
        if not at:
            return broadcast(x, axes=tuple(range(1, len(shape))), shape=shape)
        if (noted := _from_noted_entries(x, at)) is not None:
            return noted
        node = x.node
        if node and node.primitive is broadcast:
            axes = node.params["axes"]
            source = yield self._take(node.operands[0], {a: at[axis] for a, axis in enumerate(axes) if axis in at})
            return broadcast(source, axes=(0, *(1 + free.index(axis) for axis in axes if axis in free)), shape=shape)
        if node and self._enters(x, at):
            if isinstance(node.primitive, Elementwise) or node.primitive in _SEEN_THROUGH:
                operands = []
                for operand in node.operands:
                    operands.append((yield self._take(operand, at)) if operand.rank else operand)
                return node.reapply(*operands)
            if node.primitive is reduce:
                keep, source = node.params["keep"], node.operands[0]
                inner = {keep[axis]: index for axis, index in at.items()}
                remaining = [axis for axis in range(source.rank) if axis not in inner]
                kept = (0, *(1 + remaining.index(keep[axis]) for axis in free))
                return reduce((yield self._take(source, inner)), combiner=node.params["combiner"], keep=kept)
            if node.primitive is reshape and keeps_axes(node):
                source = node.operands[0]
                moved = dict(zip(long_axes(x.shape), long_axes(source.shape)))
                inner = {moved[axis]: index for axis, index in at.items() if axis in moved}
                return reshape((yield self._take(source, inner)), shape=shape)
            if node.primitive is gather and 0 in at:
                source, *indices = node.operands
                inner = {axis + len(indices) - 1: index for axis, index in at.items() if axis}
                inner |= {axis: gather(index, at[0]) for axis, index in enumerate(indices)}
                return (yield self._take(source, inner)) if len(at) > 1 else gather(source, *inner.values())
            if node.primitive is slice_:
                starts, steps = node.params["starts"], node.params["steps"]
                inner = {axis: _in_window(index, starts[axis], steps[axis]) for axis, index in at.items()}
                window = {
                    "starts": (0, *(starts[axis] for axis in free)),
                    "steps": (1, *(steps[axis] for axis in free)),
                }
                return slice_((yield self._take(node.operands[0], inner)), shape=shape, **window)
        return gather(transpose(x, [*sorted(at), *free]), *(at[axis] for axis in sorted(at)))


def _in_window(index: Value, start: Extent, step: int) -> Value:
    return index if (start, step) == (0, 1) else convert(index, dtype=INT64) * step + extent_value(start)
