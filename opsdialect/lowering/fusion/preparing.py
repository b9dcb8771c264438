"""What the fuser makes of the primitives that have several lowerings, as it reads a function.

A scatter becomes a fold over the rows of some pattern, which is parallel and has a fixed order. That fold reads its
terms in another order, a cache line for each. So on a CPU, single numbers go straight into the result instead, unless
they follow a pattern and the result is beyond the cache. A large update, and a concatenation of a few parts, become
views.
"""

import itertools
from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from opsdialect.dialects.prim import patterns
from opsdialect.dialects.prim.arithmetic import conj, convert
from opsdialect.dialects.prim.array import broadcast_to, reduce, reshape, size_of
from opsdialect.dialects.prim.control import while_
from opsdialect.dialects.prim.indexing import accumulate, flatten_indices, gather, scatter
from opsdialect.dialects.prim.narrowing import read_rows
from opsdialect.dialects.prim.patterns import coordinate
from opsdialect.dialects.prim.sampling import reorder
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.dialects.prim.windows import concat, is_small_part, overlay, pad, update
from opsdialect.ir.graph import Extent, Kind, Shape, Size, Value, ancestors
from opsdialect.ir.primitive import Body, Primitive
from opsdialect.lowering.fusion.idling import idling_while
from opsdialect.lowering.fusion.packing import with_packed_factors
from opsdialect.lowering.fusion.patches import Patches, in_rows, in_window, on_zeros
from opsdialect.lowering.fusion.placement import is_derived
from opsdialect.lowering.machine import Machine
from opsdialect.transforms.simplify import Simplifier

_TRANSPOSE = (1, 0)


class PreparingReader(Simplifier):
    def __init__(self, machine: Machine) -> None:
        super().__init__()
        self._machine, self._open_regions = machine, 0
        self._derived: set[Value] = set()
        self._seen, self._patches = -1, Patches()
        self._choices: dict[Primitive, Callable[..., Value]] = {
            reduce: self._reduce,
            pad: self._pad,
            update: self._update,
            concat: self._concat,
            gather: self._gather,
            scatter: self._scatter,
        }

    def expand(self, op: Operation, operands: list[Value], bodies: Sequence[Body]) -> Sequence[Value]:
        primitive = op.PRIMITIVE if isinstance(op, PrimitiveOp) else None
        if isinstance(op, PrimitiveOp) and primitive in self._choices:
            operands, params = op.arguments(operands)
            results = [self._choices[op.PRIMITIVE](*operands, **params)]
        else:
            self._open_regions += len(bodies)
            if primitive is while_ and self._machine.is_gpu:
                built = idling_while(operands[0], operands[1 : len(op.results) + 1], bodies[0])
            else:
                built = super().expand(op, operands, bodies)
            results = list(map(self._patches.cheaper, built))
            self._open_regions -= len(bodies)
        for node in ancestors(results, after=self._seen):
            self._seen = node.serial
            if node.results and is_derived(node, self._derived):
                self._derived.add(node.result)
        return results

    def _is_patch(self, window: Shape, starts: Shape, whole: Shape) -> bool:
        size = size_of(whole)
        if isinstance(size, int) and size <= self._machine.in_registers.most_elements:
            return False
        return is_small_part(window, whole) or any(isinstance(start, Size) for start in starts)

    def _are_few(self, count: Extent, shape: Shape) -> bool:
        return isinstance(count, int) and count > 0 and self._is_patch((count,), (), (size_of(shape),))

    def _reduce(self, x: Value, *, combiner: str, keep: tuple[int, ...]) -> Value:
        return reduce(with_packed_factors(x, keep, self._machine), combiner=combiner, keep=keep)

    def _pad(self, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Value:
        padded = self._patches.cheaper(pad(x, starts=starts, steps=steps, shape=shape))
        if padded is not x and self._is_patch(x.shape, starts, shape):
            self._patches.note(padded, in_window(x, starts, steps, shape))
        return padded

    def _update(self, base: Value, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Value:
        if self._is_patch(shape, starts, base.shape):
            return update(base, x, starts=starts, steps=steps, shape=shape)
        return overlay(broadcast_to(x, shape), base, starts=starts, steps=steps)

    def _concat(self, *parts: Value, axis: int) -> Value:
        joined, machine = concat(*parts, axis=axis), self._machine
        size, steps = size_of(joined.shape), (1,) * joined.rank
        is_tiny = isinstance(size, int) and size <= machine.in_registers.most_elements
        if len(parts) > machine.fusion.most_parts_to_fuse and not is_tiny:
            return joined
        joined = pad(parts[0], starts=(0,) * joined.rank, steps=steps, shape=joined.shape)
        for start, part in zip(itertools.accumulate(part.shape[axis] for part in parts), parts[1:]):
            joined = overlay(
                part, joined, starts=tuple(start if a == axis else 0 for a in range(part.rank)), steps=steps
            )
        return joined

    def _gather(self, x: Value, index: Value, *others: Value) -> Value:
        are_few = not others and self._are_few(index.shape[0], x.shape[:1])
        return read_rows(x, index) if are_few else gather(x, index, *others)

    def _scatter(self, x: Value, *indices: Value, combiner: str, shape: Shape) -> Value:
        scattered = self._accumulated(x, indices, combiner, shape)
        if self._are_few(x.shape[0], shape) and combiner == "sum" and not self._machine.is_gpu:
            patch = in_rows(x, indices, shape)
            scattered = on_zeros(patch, (*shape, *x.shape[1:])) if scattered is None else scattered
            self._patches.note(scattered, patch)
        if scattered is not None:
            return scattered
        pattern, order = _rows_for(indices, shape)
        if order is not None:
            x = reorder(x, order, lambda value: value not in self._derived)
        folded = scatter(x, coordinate(pattern, axis=0), combiner=combiner, shape=pattern.shape[:1])
        return reshape(folded, shape=(*shape, *x.shape[1:]))

    def _accumulated(self, x: Value, indices: Sequence[Value], combiner: str, shape: Shape) -> Value | None:
        size = size_of(shape)
        fits = isinstance(size, int) and size * x.dtype.itemsize <= self._machine.fusion.largest_private_scatter
        position = indices[0].made_by(coordinate)
        # Other indices may be new at each call, and sorting them takes longer than any scatter.
        is_planned = position or (not isinstance(size, int) and _come_from_patterns(indices))
        if self._machine.is_gpu or x.rank > 1 or (is_planned and not fits):
            return None
        if position and self._open_regions:  # the values are likely to be reordered once, outside the loop
            return None
        if position and position.params["axis"] == 0:
            pattern = position.operands[0]
            if len(indices) > 1 or pattern.rank != 2 or not pattern.made_by(patterns.permuted):
                return None
            back = patterns.order(pattern, axes=_TRANSPOSE)
            x = reorder(x, back, lambda value: value not in self._derived and not _is_recast(value))
            if any(operand is back for node in ancestors([x], after=self._seen) for operand in node.operands):
                return None  # some of its values lie in the transposed order already
            indices = [gather(indices[0], back)]
        index = flatten_indices(indices, shape) if indices[1:] else indices[0]
        return reshape(accumulate(x, index, combiner=combiner, shape=(size,)), shape=shape)


def _come_from_patterns(indices: Sequence[Value]) -> bool:
    return any(x.kind is Kind.PATTERN for node in ancestors(indices) for x in node.operands)


def _is_recast(value: Value) -> bool:
    return bool(value.made_by(conj) or value.made_by(convert))


def _rows_for(indices: Sequence[Value], shape: Shape) -> tuple[Value, Value | None]:
    """A pattern with a row for each destination, and the source of each of its entries, unless they are in order."""
    nodes = [node for index in indices if (node := index.made_by(coordinate))]
    axes = tuple(node.params["axis"] for node in nodes)
    if len(set(axes)) == len(indices) and all(node.operands[0] is nodes[0].operands[0] for node in nodes):
        source = nodes[0].operands[0]
        axes += tuple(axis for axis in range(source.rank) if axis not in axes)
        pattern = patterns.permuted(source, axes=axes)
        order = None if pattern is source else patterns.order(source, axes=axes)
        return patterns.reshaped(pattern, shape=(size_of(shape), *pattern.shape[len(shape) :])), order
    pattern = patterns.grouped(flatten_indices(indices, shape), shape=(size_of(shape),))
    return pattern, coordinate(pattern, axis=1)
