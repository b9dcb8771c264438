"""Sweeps: the loop nests of a function, each with the scalar formula that computes its outputs from its indices."""

from __future__ import annotations

import bisect
import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from opsdialect.dialects.kernel import STORE, Output, read
from opsdialect.dialects.prim import arithmetic
from opsdialect.dialects.prim.array import long_axes, size_of, squeezed
from opsdialect.dialects.prim.boundary import constant, extent_value
from opsdialect.dialects.prim.narrowing import storage_of
from opsdialect.dialects.prim.patterns import coordinate, entry_count
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.families import Aligned, Index, View
from opsdialect.ir.graph import Graph, Kind, Node, Recursion, Shape, Value, scalar, unwind
from opsdialect.ir.primitive import Indexing
from opsdialect.lowering.fusion.placement import Placement, Time, is_entry_count
from opsdialect.lowering.fusion.readers import indexing_of
from opsdialect.lowering.tuning import FusionTuning

ROW = -1
"""The axis that counts a pattern's rows, around axis 0 that counts their entries."""

_POSITION = operator.attrgetter("position")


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
    formula: Formula | None = None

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
        self.placement, self.tuning = placement, placement.tuning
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
                sweep.formula = Formula(sweep, self)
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
        if node.operands[1:]:  # it goes by index, which `preparing` has made the rows of a pattern
            rows = node.operands[1].node
            assert rows is not None
            pattern, order = rows.operands[0], tuple(sorted({0, *order}))
            keep = (ROW, *range(1, len(order)))
            domain: Shape = (entry_count(pattern), *(source.shape[axis] for axis in order[1:]))
        else:
            kept = tuple(axis for axis in node.params["keep"] if axis in order)
            if _tiles_better_by_result(source.shape, kept, source in self.placement.contractions, self.tuning):
                order = (*kept, *(axis for axis in order if axis not in kept))
            keep, domain = tuple(order.index(axis) for axis in kept), tuple(source.shape[axis] for axis in order)
        is_contraction = source in self.placement.contractions and len(order) > 1
        if pattern is not None or is_contraction or order != long_axes(source.shape):
            is_alone = is_contraction and pattern is None and len(keep) > 1 and not is_entry_count(domain[0])
            # A dense product needs all the registers to itself, and a large sparse one the cache.
            is_alone |= (
                pattern is not None and len(keep) > 1 and self.tuning.competes(value.shape, value.dtype.itemsize)
            )
            key = (
                time,
                domain,
                frozenset(keep),
                value.serial if is_alone else None if pattern is None else pattern.serial,
            )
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
        if indexing_of(value) in (Indexing.WHOLE, Indexing.ALIAS, Indexing.FOLD):
            return True
        if value not in self.homes:
            if value not in self.placement.shared:
                return False
            ready, domain = self.placement.ready[value], squeezed(value.shape)
            hosts = self._plain.get(domain, [])
            first = bisect.bisect_left(hosts, (ready, False), key=_POSITION)
            is_in_time = first < len(hosts) and (hosts[first] is reader or hosts[first].position < reader.position)
            self.homes[value] = hosts[first] if is_in_time else self._plain_sweep(ready, domain)
        worth_reading = value in self.placement.shared or self.placement.costs[value] > self.tuning.trivial_cost
        if worth_reading and self.homes[value].position < reader.position:
            self.store(value)
            return True
        return False


def _tiles_better_by_result(shape: Shape, kept: tuple[int, ...], is_contraction: bool, tuning: FusionTuning) -> bool:
    """Whether a fold over the first axis should be split by its result, rather than leave a partial one per tile."""
    first = long_axes(shape)[0]
    if not kept or first in kept or is_entry_count(shape[first]):
        return False
    extents, rows = [shape[axis] for axis in kept], shape[first]
    if not all(isinstance(extent, int) for extent in extents):
        return is_contraction
    size = size_of(extents)
    assert isinstance(size, int)
    return size > tuning.largest_partial_result or (isinstance(rows, int) and rows < tuning.fewest_rows_to_split < size)


class Formula:
    """A sweep's scalar computation, as a graph of its own whose reads refer to the function's tensors."""

    def __init__(self, sweep: Sweep, sweeps: Sweeps) -> None:
        self._sweep, self._sweeps = sweep, sweeps
        self.axes = {axis: Value(scalar(INT64)) for axis in (ROW, *range(len(sweep.domain)))}
        self.outer: dict[Value, Value] = {}
        """For each value of the function that the formula uses, what stands for it there."""
        self.reads: list[tuple[Value, bool]] = []
        """Each tensor that is read, and whether that read stays within the tile."""
        self._elements: dict[Hashable, Value] = {}
        with Graph():
            self._zero = constant(0, INT64, Kind.SCALAR)
            self.yields = [self._output(value) for value in list(sweep.outputs)]

    @property
    def size(self) -> int:
        return len(self._elements)

    def _output(self, value: Value) -> Value:
        source = value.node.operands[0] if value.node and indexing_of(value) is Indexing.FOLD else value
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
        has_many_rows = isinstance(rows, int) and rows > self._sweeps.tuning.most_rows_to_visit
        has_few_rows = node.operands[0].rank > 1 and not has_many_rows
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
        primitive = node.primitive
        if isinstance(primitive, View):
            return (yield from self._through(primitive, node, index, guard))
        assert isinstance(primitive, Aligned)
        operands = []
        for x in node.operands:
            is_scalar = x.kind is Kind.SCALAR
            operands.append(self._captured(x) if is_scalar else (yield self._element(x, index[: x.rank], guard)))
        return primitive.element(node, index, operands)

    def _through(self, view: View, node: Node, index: Index, guard: Value | None) -> Recursion[Value]:
        looked_up = []
        for indices in view.lookups(node):
            looked_up.append((yield self._position(indices, index[0], guard)))
        source_index, inside = view.locate(node, index, tuple(looked_up), self._extent)
        narrowed = guard if inside is None else inside if guard is None else guard & inside
        element: Value = yield self._element(node.operands[0], source_index, narrowed)
        if inside is None:
            return element
        background = view.background(node)
        return arithmetic.where(
            inside, element, 0 if background is None else (yield self._element(background, index, guard))
        )
