"""Reading a tensor at some indices, by reading its operands there instead.

This is why `A * (x @ y.T)` never forms `x @ y.T`. It happens while ops are decomposed, before autodiff, so no
derivative sees the dense value either.
"""

from collections.abc import Callable, Hashable, Mapping

from opsdialect.dialects.prim.array import broadcast, transpose
from opsdialect.dialects.prim.indexing import gather
from opsdialect.dialects.prim.patterns import coordinate, coordinates, move_values
from opsdialect.ir.graph import Node, Recursion, Value, unwind
from opsdialect.ir.primitive import (
    Sample,
)

Indices = Mapping[int, Value]
"""A vector of indices for each of some axes."""


def take(x: Value, indices: Indices) -> Value:
    """`x` at the given indices. Their common axis comes first, and the axes that are not indexed follow."""
    return _Sampler(indices, lambda value, at: len(at) > 1).run(x)


def reorder(x: Value, index: Value, is_stored: Callable[[Value], bool]) -> Value:
    """`gather(x, index)`, done on the stored values that `x` is computed from."""
    return _Sampler({0: index}, lambda value, at: not is_stored(value)).run(x)


def _from_sparse_form(x: Value, at: Indices) -> Value | None:
    """If `x` has a sparse form and is read at a pattern: the values of that form."""
    if x.sparse_form is None or 0 not in at or not (first := at[0].made_by(coordinate)):
        return None
    (pattern, values), (target,) = x.sparse_form, first.operands
    if target.shape != pattern.shape or len(at) != pattern.rank:
        return None
    is_aligned = all(at.get(axis) is index for axis, index in enumerate(coordinates(target)))
    return move_values(values, pattern, target) if is_aligned else None


class _Sampler:
    def __init__(self, indices: Indices, enters: Callable[[Value, Indices], bool]) -> None:
        self._indices, self._enters = indices, enters
        self._length = next(iter(indices.values())).shape[0]
        self._taken: dict[Hashable, Value] = {}

    def run(self, x: Value) -> Value:
        return unwind(self._take(x, self._indices))

    def _take(self, x: Value, at: Indices) -> Recursion[Value]:
        key = (x.serial, *((axis, index.serial) for axis, index in sorted(at.items())))
        if key not in self._taken:
            self._taken[key] = yield from self._take_anew(x, at)
        return self._taken[key]

    def _take_anew(self, x: Value, at: Indices) -> Recursion[Value]:
        free = [axis for axis in range(x.rank) if axis not in at]
        sample = Sample(at, free, (self._length, *(x.shape[axis] for axis in free)))
        if not at:
            return broadcast(x, axes=tuple(range(1, len(sample.shape))), shape=sample.shape)
        found = _from_sparse_form(x, at)
        if found is None and x.node and (x.made_by(broadcast) or self._enters(x, at)):
            found = yield from self._by_rule(x.node, sample)
        if found is None:
            found = gather(transpose(x, [*sorted(at), *free]), *(at[axis] for axis in sorted(at)))
        return found

    def _by_rule(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        """Run the primitive's rule, and answer its requests."""
        rule, answer = node.primitive.sample(node, sample), None
        try:
            while rule:
                answer = yield self._take(*rule.send(answer))
        except StopIteration as finished:
            result: Value | None = finished.value
            return result
        return None
