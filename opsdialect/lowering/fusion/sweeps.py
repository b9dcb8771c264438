"""Sweeps: the loop nests of a function, each with the scalar body that computes its outputs from its indices."""

from __future__ import annotations

import bisect
import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from opsdialect.dialects.kernel import STORE, Output, read
from opsdialect.dialects.prim import arithmetic
from opsdialect.dialects.prim.array import broadcast, iota, long_axes, reshape, size_of, squeezed
from opsdialect.dialects.prim.boundary import constant, extent_value, from_scalar
from opsdialect.dialects.prim.indexing import gather, pad, remap, scatter, slice_
from opsdialect.dialects.prim.patterns import coordinate, entry_count
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Graph, Kind, Node, Recursion, Shape, Value, scalar, unwind
from opsdialect.lowering.fusion.placement import (
    TRIVIAL_COST,
    Placement,
    Role,
    Time,
    is_entry_count,
    role_of,
    storage_of,
)

ROW = -1
"""The axis that counts a pattern's rows, around axis 0 that counts their entries."""

_LARGEST_PARTIAL_RESULT = 8192
_FEWEST_ROWS_TO_SPLIT = 64
_MOST_ROWS_TO_VISIT = 1 << 27  # with more, most are empty, and reading each entry's row costs less than their pointers

_POSITION = operator.attrgetter("position")

Index = tuple[Value, ...]


@dataclass(eq=False)
class Sweep:
    time: Time
    domain: Shape
    """No extent is 1."""
    is_special: bool = False
    """Whether it is there for folds that need a schedule of their own. It runs after its time's plain sweeps."""
    pattern: Value | None = None
    """If set, axis 0 runs over this pattern's entries row by row."""
    outputs: dict[Value, Output] = field(default_factory=dict)
    orders: dict[Value, tuple[int, ...]] = field(default_factory=dict)
    """For each output, the axis of the value it stores or folds that each axis of the domain runs along."""
    body: Body | None = None

    @property
    def position(self) -> tuple[Time, bool]:
        return self.time, self.is_special

    def tile_axis_of(self, value: Value) -> int | None:
        """The axis by which an output is split into tiles, if it is."""
        keep = self.outputs[value].keep
        if keep[:1] == (ROW,):
            return ROW if value.shape[0] != 1 else None
        return 0 if keep[:1] == (0,) else None


class Sweeps:
    """Finds the sweeps that compute `roots`, working back from the last so that only what is read gets stored."""

    def __init__(self, placement: Placement, folds: Sequence[Value], roots: Sequence[Value]) -> None:
        self.placement = placement
        self.homes: dict[Value, Sweep] = {}
        self._sweeps: dict[Hashable, Sweep] = {}
        self._pending: list[Sweep] = []  # like each list in `_plain`, in the order that they run
        self._plain: dict[Shape, list[Sweep]] = {}
        for fold in folds:
            self._add_fold(fold)
        for value in (*placement.needed, *roots):
            if value not in self.homes:
                self.homes[value] = self._plain_sweep(placement.ready[value], squeezed(value.shape))
        for value in roots:
            self.store(value)

        self.in_order: list[Sweep] = []
        while self._pending:
            sweep = self._pending.pop()
            if sweep.outputs:
                sweep.body = Body(sweep, self)
                self.in_order.append(sweep)
        self.in_order.reverse()

    def _plain_sweep(self, time: Time, domain: Shape) -> Sweep:
        return self._sweep((time, domain), Sweep(time, domain))

    def _sweep(self, key: Hashable, new: Sweep) -> Sweep:
        if key not in self._sweeps:
            self._sweeps[key] = new
            bisect.insort_left(self._pending, new, key=_POSITION)
            if not new.is_special:
                bisect.insort(self._plain.setdefault(new.domain, []), new, key=_POSITION)
        return self._sweeps[key]

    def _add_fold(self, value: Value) -> None:
        node = value.node
        assert node is not None
        source = node.operands[0]
        time = Time(self.placement.ready[value].epoch, self.placement.ready[value].level - 1)
        order, pattern = long_axes(source.shape), None
        sweep = self._plain_sweep(time, squeezed(source.shape))
        if node.primitive is scatter:
            rows = node.operands[1].node
            assert rows is not None
            pattern, order = rows.operands[0], tuple(sorted({0, *order}))
            keep = (ROW, *range(1, len(order)))
            domain: Shape = (entry_count(pattern), *(source.shape[axis] for axis in order[1:]))
        else:
            kept = tuple(axis for axis in node.params["keep"] if axis in order)
            if _tiles_better_by_result(source.shape, kept, source in self.placement.contractions):
                order = (*kept, *(axis for axis in order if axis not in kept))
            keep, domain = tuple(order.index(axis) for axis in kept), tuple(source.shape[axis] for axis in order)
        is_contraction = source in self.placement.contractions and len(order) > 1
        if pattern is not None or is_contraction or order != long_axes(source.shape):
            key = (time, domain, frozenset(keep), None if pattern is None else pattern.serial)
            sweep = self._sweep(key, Sweep(time, domain, is_special=True, pattern=pattern))
        sweep.outputs[value], sweep.orders[value] = Output(node.params["combiner"], keep), order
        self.homes[value] = sweep

    def store(self, value: Value) -> None:
        sweep = self.homes[value]
        if value not in sweep.outputs:
            sweep.outputs[value] = Output(STORE, tuple(range(len(sweep.domain))))
            sweep.orders[value] = long_axes(value.shape)

    def is_stored_for(self, value: Value, reader: Sweep) -> bool:
        """Whether `reader` finds `value` in memory. If an earlier sweep is to put it there, that sweep is told."""
        role = role_of(value)
        if role in (Role.HOST, Role.ALIAS, Role.FOLD):
            return True
        if value not in self.homes:
            if value not in self.placement.shared:
                return False
            ready, domain = self.placement.ready[value], squeezed(value.shape)
            hosts = self._plain.get(domain, [])
            first = bisect.bisect_left(hosts, (ready, False), key=_POSITION)
            is_in_time = first < len(hosts) and (hosts[first] is reader or hosts[first].position < reader.position)
            self.homes[value] = hosts[first] if is_in_time else self._plain_sweep(ready, domain)
        worth_reading = value in self.placement.shared or self.placement.costs[value] > TRIVIAL_COST
        if worth_reading and self.homes[value].position < reader.position:
            self.store(value)
            return True
        return False


def _tiles_better_by_result(shape: Shape, kept: tuple[int, ...], is_contraction: bool) -> bool:
    """Whether a fold over the first axis should be split by its result, rather than leave a partial one per tile."""
    first = long_axes(shape)[0]
    if not kept or first in kept or is_entry_count(shape[first]):
        return False
    extents, rows = [shape[axis] for axis in kept], shape[first]
    if not all(isinstance(extent, int) for extent in extents):
        return is_contraction
    size = size_of(extents)
    assert isinstance(size, int)
    return size > _LARGEST_PARTIAL_RESULT or (isinstance(rows, int) and rows < _FEWEST_ROWS_TO_SPLIT < size)


class Body:
    """A sweep's scalar computation, as a graph of its own whose reads refer to the function's tensors."""

    def __init__(self, sweep: Sweep, sweeps: Sweeps) -> None:
        self._sweep, self._sweeps = sweep, sweeps
        self.axes = {axis: Value(scalar(INT64)) for axis in (ROW, *range(len(sweep.domain)))}
        self.outer: dict[Value, Value] = {}
        """For each value of the function that the body uses, what stands for it in the body."""
        self.reads: list[tuple[Value, bool]] = []
        """Each tensor that is read, and whether that read stays within the tile."""
        self._elements: dict[Hashable, Value] = {}
        with Graph():
            self._zero = constant(0, INT64, Kind.SCALAR)
            self.yields = [self._output(value) for value in list(sweep.outputs)]

    def _output(self, value: Value) -> Value:
        source = value.node.operands[0] if value.node and role_of(value) is Role.FOLD else value
        along = {axis: self.axes[position] for position, axis in enumerate(self._sweep.orders[value])}
        return unwind(self._element(source, tuple(along.get(axis, self._zero) for axis in range(source.rank))))

    def _captured(self, value: Value) -> Value:
        if value.known is not None:
            return constant(value.known, value.dtype, value.kind)
        return self.outer.setdefault(value, Value(value.spec))

    def _extent(self, extent: Any) -> Value:
        return extent_value(extent) if isinstance(extent, int) else self._captured(extent.value)

    def _element(self, value: Value, index: Index, guard: Value | None = None) -> Recursion[Value]:
        """`value[index]`. Where `guard` is false the index may be out of range, and the result means nothing."""
        index = tuple(self._zero if extent == 1 else i for i, extent in zip(index, value.shape))
        guard = guard if value.rank else None
        key = (value.serial, guard is not None and guard.serial, *(i.serial for i in index))
        if key not in self._elements:
            if self._is_row_of(value, index):
                self._elements[key] = arithmetic.convert(self.axes[ROW], dtype=value.dtype)
            elif self._sweeps.is_stored_for(value, self._sweep):
                self.reads.append((value, self._stays_in_tile(value, index)))
                self._elements[key] = read(self._captured(value), *index, *(() if guard is None else (guard,)))
            else:
                assert value.node is not None
                self._elements[key] = yield from self._compute(value.node, index, guard)
        return self._elements[key]

    def _is_row_of(self, value: Value, index: Index) -> bool:
        """Whether this is the current entry's row. If so, the sweep becomes a loop over rows."""
        node, sweep = value.made_by(coordinate), self._sweep
        if not node or node.params["axis"] or index[0] is not self.axes.get(0):
            return False
        rows = node.operands[0].shape[0]
        has_few_rows = node.operands[0].rank > 1 and not (isinstance(rows, int) and rows > _MOST_ROWS_TO_VISIT)
        if sweep.pattern is None and sweep.domain[0] == value.shape[0] and has_few_rows:
            sweep.pattern = node.operands[0]
        return sweep.pattern is node.operands[0]

    def _stays_in_tile(self, value: Value, index: Index) -> bool:
        sweep, axes = self._sweep, long_axes(value.shape)
        if not axes or not sweep.domain or storage_of(value) is not value:
            return False
        if sweep.pattern is not None and index[axes[0]] is self.axes[ROW]:
            return value.shape[axes[0]] == sweep.pattern.shape[0]
        return index[axes[0]] is self.axes[0] and value.shape[axes[0]] == sweep.domain[0]

    def _position(self, indices: Value, at: Value, guard: Value | None) -> Recursion[Value]:
        if self._is_row_of(indices, (at,)):
            return self.axes[ROW]
        return arithmetic.convert((yield self._element(indices, (at,), guard)), dtype=INT64)

    def _compute(self, node: Node, index: Index, guard: Value | None) -> Recursion[Value]:
        primitive, params = node.primitive, node.params
        if node.result.known is not None:
            return constant(node.result.known, node.result.dtype, Kind.SCALAR)
        if primitive is iota:
            return index[0]
        source = node.operands[0]
        if primitive is from_scalar:
            return self._captured(source)
        inside = None
        if primitive is broadcast:
            index = tuple(index[axis] for axis in params["axes"])
        elif primitive is reshape:
            along = dict(zip(long_axes(source.shape), (index[axis] for axis in long_axes(node.result.shape))))
            index = tuple(along.get(axis, self._zero) for axis in range(source.rank))
        elif primitive in (gather, remap):
            leading = []
            for indices in node.operands[1 : 2 if primitive is remap else None]:
                leading.append((yield self._position(indices, index[0], guard)))
            inside = leading[0] >= 0 if params.get("partial") else None
            index = (*leading, *index[1:])
        elif primitive is slice_:
            index = tuple(self._extent(a) + i * step for i, a, step in zip(index, params["starts"], params["steps"]))
        elif primitive is pad:
            index, inside = self._unpad(node, index)
        else:
            operands = []
            for operand in node.operands:
                operands.append((yield self._element(operand, index[: operand.rank], guard)))
            return operands[0] if primitive is arithmetic.copy else primitive(*operands, **params)
        if inside is None:
            return (yield self._element(source, index, guard))  # type: ignore[no-any-return]
        element = yield self._element(source, index, inside if guard is None else guard & inside)
        return arithmetic.where(inside, element, 0)

    def _unpad(self, node: Node, index: Index) -> tuple[Index, Value | None]:
        """The index into a pad's operand, and the condition that there is one."""
        source, conditions, inner = node.operands[0], [], []
        for axis, (i, start, step) in enumerate(zip(index, node.params["starts"], node.params["steps"])):
            if (start, step, source.shape[axis]) != (0, 1, node.result.shape[axis]):
                offset = i - self._extent(start) if step > 0 else self._extent(start) - i
                i = offset // abs(step) if abs(step) > 1 else offset
                conditions += [offset >= 0, i < self._extent(source.shape[axis])]
                conditions += [i * abs(step) == offset] if abs(step) > 1 else []
            inner.append(i)
        inside = None
        for condition in conditions:
            inside = condition if inside is None else inside & condition
        return tuple(inner), inside
