"""Reading or changing a small part of a view, without the rest of the view.

`y[1:-1][i] = v` arrives as a change of `y[1:-1]`, which is then written back into `y`. So a small change moves beneath
each transpose, whose inverse then cancels, and a window that is written back with a small change becomes that change.
"""

from __future__ import annotations

from typing import NamedTuple

from opsdialect.dialects.prim.arithmetic import complex_, convert, imag, maximum, negative, real, subtract, where
from opsdialect.dialects.prim.array import (
    broadcast,
    broadcast_to,
    index_along,
    iota,
    long_axes,
    reshape,
    size_of,
    squeezed,
)
from opsdialect.dialects.prim.boundary import extent_value
from opsdialect.dialects.prim.indexing import flatten_indices, gather, put, scatter
from opsdialect.dialects.prim.windows import is_small_part, pad, slice_, update
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Node, Shape, Value

LONGEST_STEP = 2**63 - 1
"""Any longer step takes the same one element."""


class Window(NamedTuple):
    starts: Shape
    steps: tuple[int, ...]
    shape: Shape

    def within(self, outer: Window) -> Window:
        """This window of `outer`, as one of what `outer` is cut from."""
        starts = tuple(first + step * start for first, step, start in zip(outer.starts, outer.steps, self.starts))
        steps = tuple(min(max(a * b, -LONGEST_STEP), LONGEST_STEP) for a, b in zip(outer.steps, self.steps))
        return Window(starts, steps, self.shape)

    def places(self, whole: Shape, chosen: Value | None = None) -> Value:
        """The row-major positions in `whole` of its elements, or of the `chosen` ones."""
        own = _coordinates(iota(shape=(size_of(self.shape),)) if chosen is None else chosen, self.shape)
        return flatten_indices([i * step + extent_value(a) for i, a, step in zip(own, self.starts, self.steps)], whole)

    def is_small_in(self, x: Value) -> bool:
        return 0 not in self.shape and is_small_part(self.shape, x.shape)


def storage_of(value: Value) -> Value:
    """The value whose memory can serve as that of `value`."""
    while value.node and value.node.primitive.keeps_order(value.node):
        value = value.node.operands[0]
    return value


def moves_every_element(node: Node) -> bool:
    """Whether it is a reshape or a transpose."""
    return node.primitive is reshape or (node.primitive is broadcast and not broadcast.repeats(node))


def read_window(x: Value, window: Window) -> Value:
    """`slice`."""
    if window.is_small_in(x):
        if cut := x.made_by(slice_):
            return read_window(cut.operands[0], window.within(Window(**cut.params)))
        if turn := _Turn.of(x, window):
            return turn.forwards(read_window(turn.source, turn.window), window.shape)
        if part := x.made_by(real) or x.made_by(imag):
            return part.reapply(read_window(part.operands[0], window))
        if _is_reshaped_view(x):
            return reshape(_read_elements(x, window.places(x.shape)), shape=window.shape)
    return slice_(x, **window._asdict())


def read_rows(x: Value, index: Value) -> Value:
    """`gather`, of few rows."""
    if not _is_reshaped_view(x):
        return gather(x, index)
    return reshape(_read_elements(x, _places_of_rows(x, index)), shape=(*index.shape, *x.shape[1:]))


def write_window(base: Value, x: Value, window: Window) -> Value:
    """`update`."""
    old, node = read_window(base, window), x.node
    if x is old:
        return base
    if old is base:
        return update(base, x, **window._asdict())
    if node and node.primitive is update and node.operands[0] is old:
        return write_window(base, node.operands[1], Window(**node.params).within(window))
    if window.is_small_in(base) and (turn := _Turn.of(base, window)):
        return turn.forwards(write_window(turn.source, turn.backwards(x), turn.window), base.shape)
    if x.rank and (change := _few_elements_changed(x, old)):
        values, places = change
        return _write_elements(base, values, where(places < 0, -1, window.places(base.shape, places)))
    if window.is_small_in(base) and _is_transposed(base):
        return _write_elements(base, _flat(broadcast_to(x, window.shape)), window.places(base.shape))
    return update(base, x, **window._asdict())


def write_back(base: Value, x: Value, window: Window) -> Value:
    """`write_window`, which also sees through `subtract_few`. The fuser does the opposite, so it must not call this."""
    change = _few_subtracted(x, read_window(base, window))
    if change is None:
        return write_window(base, x, window)
    return subtract_few(base, pad(change, starts=window.starts, steps=window.steps, shape=base.shape))


def write_rows(base: Value, x: Value, index: Value) -> Value:
    """`put`, of few rows."""
    return (
        _write_elements(base, _flat(x), _places_of_rows(base, index)) if _is_transposed(base) else put(base, x, index)
    )


def subtract_few(x: Value, change: Value) -> Value:
    """`x - change`, where most of `change` may be zeros."""
    if x.node and moves_every_element(x.node) and _is_mostly_zero(change):
        return x.node.reapply(subtract_few(x.node.operands[0], x.node.primitive.transpose(x.node, change, 0)))
    return x - change


def with_parts(real_part: Value, imaginary_part: Value) -> Value:
    """`complex`, as which a change of `z.real` or `z.imag` is written back."""
    turn, same = real_part.made_by(broadcast), imaginary_part.made_by(broadcast)
    if turn and same and turn.params == same.params:
        return turn.reapply(with_parts(turn.operands[0], same.operands[0]))
    for own, new, other, kept in ((real, real_part, imag, imaginary_part), (imag, imaginary_part, real, real_part)):
        change, taken = new.made_by(update), kept.made_by(other)
        if change and taken and change.operands[0] is own(whole := taken.operands[0]):
            window = Window(**change.params)
            parts = {own: change.operands[1], other: other(read_window(whole, window))}
            return write_window(whole, complex_(parts[real], parts[imag]), window)
    return complex_(real_part, imaginary_part)


class _Turn(NamedTuple):
    """A view that only permutes axes, or adds or drops some of extent 1."""

    source: Value
    axes: dict[int, int]
    """For each long axis of the view, that of the source."""
    window: Window
    """Where a window of the view lies in the source."""

    @classmethod
    def of(cls, x: Value, window: Window) -> _Turn | None:
        if not x.node or not moves_every_element(x.node):
            return None
        source = x.node.operands[0]
        if x.made_by(reshape) and squeezed(source.shape) != squeezed(x.shape):
            return None
        long = long_axes(source.shape)
        axes = dict(zip(long_axes(x.shape) if x.made_by(reshape) else (x.node.params["axes"][a] for a in long), long))
        if any(count != 1 for axis, count in enumerate(window.shape) if axis not in axes):
            return None  # whether it has any element is not known
        sides = {axes[axis]: side for axis, side in enumerate(zip(*window)) if axis in axes}
        found = [sides.get(axis, (0, 1, 1)) for axis in range(source.rank)]
        return cls(source, axes, Window(*zip(*found)) if found else Window((), (), ()))

    def forwards(self, x: Value, shape: Shape) -> Value:
        return _with_axes_moved(x, {own: axis for axis, own in self.axes.items()}, shape)

    def backwards(self, x: Value) -> Value:
        return _with_axes_moved(x, self.axes, self.window.shape)


def _with_axes_moved(x: Value, axes: dict[int, int], shape: Shape) -> Value:
    return broadcast(reshape(x, shape=squeezed(x.shape)), axes=tuple(axes[a] for a in long_axes(x.shape)), shape=shape)


def _flat(x: Value) -> Value:
    return reshape(x, shape=(size_of(x.shape),))


def _coordinates(places: Value, shape: Shape) -> list[Value]:
    found = []
    for extent in map(extent_value, reversed(shape[1:])):
        found.append(places % extent)
        places = places // extent
    return [places, *reversed(found)]


def _places_of_rows(x: Value, index: Value) -> Value:
    """Those of a negative index are negative too."""
    grid = (*index.shape, size_of(x.shape[1:]))
    firsts = broadcast(convert(index, dtype=INT64), axes=(0,), shape=grid) * extent_value(grid[1])
    return _flat(firsts + index_along(1, grid))


def _places_beneath(view: Node, places: Value) -> Value:
    located, _ = view.primitive.locate(view, _coordinates(places, view.result.shape), (), extent_value)  # type: ignore[attr-defined]
    return flatten_indices(located, view.operands[0].shape)


def _is_transposed(x: Value) -> bool:
    node = storage_of(x).node
    return node is not None and moves_every_element(node)


def _is_reshaped_view(x: Value) -> bool:
    """Whether a kernel would have to store it before reading any of it."""
    stored = storage_of(x)
    is_view = _is_transposed(x) or bool(stored.made_by(slice_) or stored.made_by(negative))
    return is_view and squeezed(stored.shape) != squeezed(x.shape)


def _read_elements(x: Value, places: Value) -> Value:
    while (view := storage_of(x).node) and (view.primitive is slice_ or moves_every_element(view)):
        x, places = view.operands[0], _places_beneath(view, places)
    if view and view.primitive is negative:  # as the cotangent of `subtract_few` is
        return -_read_elements(view.operands[0], places)
    return gather(_flat(x), places)


def _write_elements(base: Value, values: Value, places: Value) -> Value:
    """A negative place is skipped."""
    stored = storage_of(base)
    if stored.node and moves_every_element(stored.node):
        places = where(places < 0, -1, _places_beneath(stored.node, maximum(places, 0)))
        changed = stored.node.reapply(_write_elements(stored.node.operands[0], values, places))
    else:
        changed = put(_flat(stored), values, places)
    return reshape(changed, shape=base.shape)


def _few_elements_changed(new: Value, old: Value) -> tuple[Value, Value] | None:
    """Those elements and their places, if that is how `new` was made of `old`."""
    node = storage_of(new).node
    if not node or node.primitive not in (update, put) or storage_of(node.operands[0]) is not storage_of(old):
        return None
    before, values = node.operands[:2]
    if node.primitive is put:
        return _flat(values), _places_of_rows(before, node.operands[2])
    window = Window(**node.params)
    return (
        (_flat(broadcast_to(values, window.shape)), window.places(before.shape)) if window.is_small_in(before) else None
    )


def _few_subtracted(new: Value, old: Value) -> Value | None:
    """The `change` with which `subtract_few` made `new` of `old`, if it did."""
    node = new.node
    if node and node.primitive is subtract and node.operands[0] is old and _is_mostly_zero(node.operands[1]):
        return node.operands[1]
    if node and moves_every_element(node) and (same := old.made_by(node.primitive)) and same.params == node.params:
        change = _few_subtracted(node.operands[0], same.operands[0])
        return None if change is None else node.reapply(change)
    return None


def _is_mostly_zero(x: Value) -> bool:
    while (node := x.node) and (node.primitive is pad or moves_every_element(node)):
        if node.primitive is pad and is_small_part(node.operands[0].shape, x.shape):
            return True
        x = node.operands[0]
    if not node or node.primitive is not scatter:
        return False
    count = node.operands[0].shape[0]
    return isinstance(count, int) and is_small_part((count,), (size_of(node.params["shape"]),))
