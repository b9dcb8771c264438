"""Changing a few elements of a large tensor costs only those elements.

`x.at[i].add(v)`, the cotangent of `x[i]`, and `table - rate * gradient` all add a tensor that is zero but for a small
window or a few rows. Such a sum becomes an update of those alone, which the host program then does in place. The other
elements stay as they are, so a -0.0 there keeps its sign.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from opsdialect.dialects.prim.arithmetic import add, divide, multiply, negative, scale, subtract, where
from opsdialect.dialects.prim.array import full, iota, reshape, size_of
from opsdialect.dialects.prim.boundary import as_scalar, constant, extent_value
from opsdialect.dialects.prim.indexing import flatten_indices, gather, sum_runs
from opsdialect.dialects.prim.narrowing import (
    Window,
    moves_every_element,
    read_rows,
    read_window,
    storage_of,
    write_rows,
    write_window,
)
from opsdialect.dialects.prim.sequences import previous, sorting
from opsdialect.dialects.prim.windows import pad, slice_, update
from opsdialect.ir.graph import Node, Shape, Size, Value
from opsdialect.lowering.fusion.readers import is_the_hosts


class Patch(NamedTuple):
    values: Value
    read: Callable[[Value], Value]
    """The elements of a whole tensor that lie under the values."""
    write: Callable[[Value, Value], Value]
    """A whole tensor with others in their place."""
    background: Value | None = None
    """Of rank 0: all the other elements, if they are zero only for as long as some factor is finite."""
    is_on_edge: bool = False
    """Whether a kernel that computes the whole tensor anyway could take it along, in its border."""


def in_window(x: Value, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Patch:
    window = Window(starts, steps, x.shape)
    sides = list(zip(starts, x.shape, shape))
    is_on_edge = all(isinstance(a, int) and (a == 0 or (type(n) is int and a + n == whole)) for a, n, whole in sides)
    read, write = partial(read_window, window=window), partial(write_window, window=window)
    return Patch(x, read, write, is_on_edge=is_on_edge)


def in_rows(x: Value, indices: Sequence[Value], shape: Shape) -> Patch:
    """That of a scatter by sum. Rows that go to one place are added up first."""
    rows = distinct = flatten_indices(indices, shape)
    if x.shape[0] != 1:
        order = sorting(rows)
        rows = gather(rows, order)
        x, distinct = (
            sum_runs(x, order, rows),
            where((rows == previous(rows, 0)) & (iota(shape=rows.shape) > 0), -1, rows),
        )
    flat = (size_of(shape), *x.shape[1:])

    def write(whole: Value, new: Value) -> Value:
        return reshape(write_rows(reshape(whole, shape=flat), new, distinct), shape=whole.shape)

    return Patch(x, lambda whole: read_rows(reshape(whole, shape=flat), rows), write)


def _through(view: Node, patch: Patch) -> Patch:
    """What a reshape, a transpose or a pad makes of a patch of its operand."""
    if view.primitive is pad:
        outer = in_window(view.operands[0], **view.params)
        return _inside(outer.read, outer.write, patch)._replace(is_on_edge=False)
    return _inside(partial(view.primitive.transpose, view, position=0), lambda _, part: view.reapply(part), patch)


def _inside(read: Callable[[Value], Value], write: Callable[[Value, Value], Value], patch: Patch) -> Patch:
    return patch._replace(
        read=lambda whole: patch.read(read(whole)),
        write=lambda whole, new: write(whole, patch.write(read(whole), new)),
    )


def on_zeros(patch: Patch, shape: Shape) -> Value:
    return patch.write(full(shape, 0, patch.values.dtype), patch.values)


class Patches:
    """Knows which values are sums of patches."""

    def __init__(self) -> None:
        self._known: dict[Value, list[Patch]] = {}

    def note(self, value: Value, patch: Patch) -> None:
        self._known.setdefault(value, [patch])
        if view := value.made_by(reshape):  # a further reshape would skip this one
            back = partial(reshape, shape=view.operands[0].shape)
            self.note(view.operands[0], _inside(view.reapply, lambda _, part: back(part), patch))

    def cheaper(self, value: Value) -> Value:
        """An equal value, which is an update if `value` adds patches to a whole tensor."""
        node = value.node
        if node is None or value in self._known or not any(x in self._known for x in node.operands):
            return value
        if node.primitive in (add, subtract):
            return self._sum(node)
        if node.primitive in (negative, scale, multiply, divide) and (scaled := self._scaled(node)):
            self._known[value] = scaled
        elif node.primitive is pad or moves_every_element(node):
            patches = self._known[node.operands[0]]
            if all(patch.background is None for patch in patches):
                self._known[value] = [_through(node, patch) for patch in patches]
        return value

    def _sum(self, node: Node) -> Value:
        first, second = node.operands
        if first in self._known and second in self._known:
            signed = [p._replace(values=-p.values) if node.primitive is subtract else p for p in self._known[second]]
            if all(patch.background is None for patch in (*self._known[first], *signed)):
                self._known[node.result] = [*self._known[first], *signed]
            return node.result
        whole, patched = (second, first) if first in self._known else (first, second)
        if (node.primitive is subtract and patched is first) or whole.shape != node.result.shape:
            return node.result
        if not is_the_hosts(storage_of(whole)) and all(patch.is_on_edge for patch in self._known[patched]):
            return node.result
        for patch in self._known[patched]:
            changed = node.reapply(patch.read(whole), patch.values)
            if patch.background is not None:  # a window of all the rows if it is not zero, and else of none
                rows = Size(where(as_scalar(patch.background == 0), 0, extent_value(whole.shape[0])))
                window = {"starts": (0,) * whole.rank, "steps": (1,) * whole.rank, "shape": (rows, *whole.shape[1:])}
                whole = update(whole, node.reapply(slice_(whole, **window), patch.background), **window)
            whole = patch.write(whole, changed)
        return whole

    def _scaled(self, node: Node) -> list[Patch] | None:
        (patched, *others) = (x for x in node.operands if x.rank)
        if others or patched not in self._known or patched.dtype != node.result.dtype:
            return None

        def applied(x: Value) -> Value:
            return node.reapply(*(x if operand is patched else operand for operand in node.operands))

        patches = [patch._replace(values=applied(patch.values)) for patch in self._known[patched]]
        before = patches[0].background
        background = applied(constant(0, patched.dtype) if before is None else before)
        if before is None and (node.primitive in (negative, scale) or background.known == 0):
            return patches
        return [patches[0]._replace(background=background)] if len(patches) == 1 else None
