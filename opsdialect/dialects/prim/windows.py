"""The primitives that cut a window out of a tensor, or set tensors into a larger one."""

import functools
import math
import operator
from collections.abc import Callable, Sequence

from opsdialect.dialects.prim.arithmetic import convert, maximum
from opsdialect.dialects.prim.array import (
    broadcast,
    broadcast_to,
    expect_shape,
    index_along,
    or_zeros,
    reshape,
    size_of,
    transpose,
)
from opsdialect.dialects.prim.boundary import constant, extent_value
from opsdialect.dialects.prim.indexing import gather
from opsdialect.ir import dtypes
from opsdialect.ir.families import Index, Located, Routine, View, batched_axes
from opsdialect.ir.graph import (
    Extent,
    Node,
    Recursion,
    Shape,
    Size,
    Spec,
    Value,
    expect,
    expect_tensor,
    may_equal,
    tensor,
)
from opsdialect.ir.primitive import Autodiff, Batch, Sample, Tangents, moves_elements, no_derivative

_SMALL_SHARE = 8


def _expect_window(x: Value, starts: Shape, steps: tuple[int, ...], shape: Shape) -> None:
    expect_tensor(x)
    expect_shape(shape)
    expect(x.rank == len(starts) == len(steps) == len(shape) and 0 not in steps, "a start and step for each axis")


def _expect_inside(whole: Shape, starts: Shape, steps: tuple[int, ...], window: Shape) -> None:
    """As far as the extents are known. An empty window touches nothing, wherever it starts."""
    if all(isinstance(count, int) and count > 0 for count in window):
        for extent, start, step, count in zip(whole, starts, steps, window):
            if isinstance(extent, int) and isinstance(start, int) and isinstance(count, int):
                expect(0 <= start < extent and 0 <= start + step * (count - 1) < extent, "a window inside the array")


class _Window(View):
    def simplify(self, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Value | None:
        return x if shape == x.shape and set(starts) <= {0} and set(steps) <= {1} else None

    def shifts(self, node: Node) -> bool:
        return set(node.params["steps"]) <= {1}

    def batch(self, node: Node, batch: Batch) -> Value | Sequence[Value]:
        if any(map(batch.varies, node.inputs[1:])):
            return batch.member_by_member(node)
        starts, steps, shape = (node.params[name] for name in ("starts", "steps", "shape"))
        return self(batch.of(node.operands[0]), starts=(0, *starts), steps=(1, *steps), shape=(batch.length, *shape))


class Slice(_Window):
    """`result[i] = x[starts + steps * i]`."""

    def infer(self, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Spec:
        _expect_window(x, starts, steps, shape)
        _expect_inside(x.shape, starts, steps, shape)
        return tensor(x.dtype, shape)

    def simplify(self, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Value | None:
        window = {"starts": starts, "steps": steps, "shape": shape}
        if (spread := x.made_by(broadcast)) and not spread.operands[0].rank:
            return broadcast(spread.operands[0], axes=(), shape=shape)
        if (updated := x.made_by(update)) and updated.params == window:
            return broadcast_to(updated.operands[1], shape)
        if (padded := x.made_by(pad)) and {**padded.params, "shape": padded.operands[0].shape} == window:
            return padded.operands[0]
        if (joined := x.made_by(concat)) and (part := self._within_a_part(joined, starts, steps, shape)) is not None:
            return part
        return super().simplify(x, starts=starts, steps=steps, shape=shape)

    def _within_a_part(self, joined: Node, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Value | None:
        axis = joined.params["axis"]
        first, count = starts[axis], shape[axis]
        for part in joined.operands:
            length = part.shape[axis]
            if not (isinstance(first, int) and isinstance(count, int) and isinstance(length, int)):
                return None
            if 0 <= first < length and 0 <= first + steps[axis] * (count - 1) < length:
                return self(part, starts=(*starts[:axis], first, *starts[axis + 1 :]), steps=steps, shape=shape)
            first -= length
        return None

    def batch(self, node: Node, batch: Batch) -> Value | Sequence[Value]:
        """Where the members start at different places, their windows are gathered."""
        (x,), (starts, steps, shape) = node.operands, (node.params[name] for name in ("starts", "steps", "shape"))
        moving = {
            a: batch.of(at.value) for a, at in enumerate(starts) if isinstance(at, Size) and batch.varies(at.value)
        }
        if not moving:
            return super().batch(node, batch)
        fixed = [axis for axis in range(x.rank) if axis not in moving]
        source = batch.of(x) if batch.varies(x) else x
        shift, grid = source.rank - x.rank, (batch.length, *(shape[axis] for axis in moving))
        indices = [index_along(0, grid)] * shift + [
            broadcast(first, axes=(0,), shape=grid) + index_along(1 + n, grid) * steps[axis]
            for n, (axis, first) in enumerate(moving.items())
        ]
        rows = transpose(source, [*range(shift), *(axis + shift for axis in (*moving, *fixed))])
        taken = gather(rows, *(reshape(index, shape=(size_of(grid),)) for index in indices))
        cut = self(
            taken,
            starts=(0, *(starts[axis] for axis in fixed)),
            steps=(1, *(steps[axis] for axis in fixed)),
            shape=(size_of(grid), *(shape[axis] for axis in fixed)),
        )
        unflattened = reshape(cut, shape=(*grid, *cut.shape[1:]))
        return broadcast(unflattened, axes=batched_axes([*moving, *fixed]), shape=(batch.length, *shape))

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return pad(cotangent, **{**node.params, "shape": node.operands[0].shape})

    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        window = zip(index, node.params["starts"], node.params["steps"])
        return tuple(i * step + extent(start) for i, start, step in window), None

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        starts, steps = node.params["starts"], node.params["steps"]
        inner = {axis: _in_window(index, node, axis) for axis, index in sample.at.items()}
        starts, steps = (0, *(starts[axis] for axis in sample.free)), (1, *(steps[axis] for axis in sample.free))
        return self((yield node.operands[0], inner), shape=sample.shape, starts=starts, steps=steps)


def _in_window(index: Value, cut: Node, axis: int) -> Value:
    step: int = cut.params["steps"][axis]
    start, count = cut.params["starts"][axis], cut.result.shape[axis]
    if (start, step) != (0, 1):
        return convert(index, dtype=dtypes.INT64) * step + extent_value(start)
    # A pattern's coordinate is taken to span the axis that it indexes, so on a longer axis it must not stay one.
    return index if count == cut.operands[0].shape[axis] else maximum(index, 0)


class Pad(_Window):
    """`result[starts + steps * i] = x[i]`, and zero elsewhere."""

    cost = 1

    def infer(self, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Spec:
        _expect_window(x, starts, steps, shape)
        _expect_inside(shape, starts, steps, x.shape)
        return tensor(x.dtype, shape)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return slice_(cotangent, **{**node.params, "shape": node.operands[0].shape})

    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        source, conditions, inner = node.operands[0], [], []
        for axis, (i, start, step) in enumerate(zip(index, node.params["starts"], node.params["steps"])):
            if (start, step, source.shape[axis]) != (0, 1, node.result.shape[axis]):
                offset = i - extent(start) if step > 0 else extent(start) - i
                i = offset // abs(step) if abs(step) > 1 else offset
                length, whole = source.shape[axis], node.result.shape[axis]
                ends_early = step != 1 or not (type(start) is type(length) is int and start + length == whole)
                conditions += [offset >= 0] * ((start, step) != (0, 1)) + [i < extent(length)] * ends_early
                conditions += [i * abs(step) == offset] if abs(step) > 1 else []
            inner.append(i)
        return tuple(inner), functools.reduce(operator.and_, conditions) if conditions else None


class Overlay(Pad):
    """A `pad` with its second operand in place of the zeros. It is what the fuser makes of a large `update`."""

    jvp = no_derivative

    def infer(self, x: Value, base: Value, *, starts: Shape, steps: tuple[int, ...]) -> Spec:  # type: ignore[override]
        expect_tensor(base)
        expect(x.dtype == base.dtype, "operands of one dtype")
        return super().infer(x, starts=starts, steps=steps, shape=base.shape)

    def simplify(self, x: Value, base: Value, *, starts: Shape, steps: tuple[int, ...]) -> Value | None:  # type: ignore[override]
        return super().simplify(x, starts=starts, steps=steps, shape=base.shape)

    def background(self, node: Node) -> Value:
        return node.operands[1]


class Update(Routine):
    """`base`, with `x` in the window that `slice` would read. An `x` of rank 0 fills the window."""

    overwrites, only_moves = 0, True
    dependence = moves_elements

    def infer(self, base: Value, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Spec:
        expect_tensor(x)
        expect(x.dtype == base.dtype and (not x.rank or may_equal(x.shape, shape)), "values that fit the window")
        return tensor(slice_.infer(base, starts=starts, steps=steps, shape=shape).dtype, base.shape)

    def simplify(self, base: Value, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Value | None:
        if 0 in shape:
            return base
        if shape == base.shape and set(starts) <= {0} and set(steps) <= {1}:
            return broadcast_to(x, shape)
        if (spread := x.made_by(broadcast)) and not spread.operands[0].rank:
            return self(base, spread.operands[0], starts=starts, steps=steps, shape=shape)
        return None

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        return node.reapply(*or_zeros(tangents, node.operands))

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return slice_(cotangent, **node.params) if position else node.reapply(cotangent, constant(0, cotangent.dtype))

    def batch(self, node: Node, batch: Batch) -> Value | Sequence[Value]:
        if any(map(batch.varies, node.inputs[2:])):
            return batch.member_by_member(node)
        (base, x), (starts, steps, shape) = node.operands, (node.params[name] for name in ("starts", "steps", "shape"))
        shape = (batch.length, *shape)
        values = broadcast(batch.of(x), axes=batched_axes(range(x.rank)), shape=shape)
        return self(batch.of(base), values, starts=(0, *starts), steps=(1, *steps), shape=shape)


def is_small_part(window: Shape, whole: Shape) -> bool:
    """Whether visiting only a window saves most of the work. A known extent counts as small beside an unknown one."""
    if any(isinstance(part, int) != isinstance(extent, int) for part, extent in zip(window, whole)):
        return True
    pairs = [pair for pair in zip(window, whole) if isinstance(pair[0], int)]
    return math.prod(part for part, _ in pairs) * _SMALL_SHARE <= math.prod(extent for _, extent in pairs)  # type: ignore[operator]


class Concat(Routine):
    only_moves = True
    dependence = moves_elements

    def infer(self, *parts: Value, axis: int) -> Spec:
        expect(bool(parts) and axis in range(parts[0].rank), "operands that have the axis")
        expect_tensor(*parts)
        before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
        for part in parts:
            others = (*part.shape[:axis], *part.shape[axis + 1 :])
            expect(part.dtype == parts[0].dtype and may_equal(others, (*before, *after)), "parts that fit together")
        return tensor(parts[0].dtype, (*before, sum(part.shape[axis] for part in parts), *after))

    def simplify(self, *parts: Value, axis: int) -> Value | None:
        return parts[0] if len(parts) == 1 else None

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        return node.reapply(*or_zeros(tangents, node.operands))

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        axis, part = node.params["axis"], node.operands[position]
        start = sum(earlier.shape[axis] for earlier in node.operands[:position])
        starts = tuple(start if other == axis else 0 for other in range(part.rank))
        return slice_(cotangent, starts=starts, steps=(1,) * part.rank, shape=part.shape)

    def batch(self, node: Node, batch: Batch) -> Value:
        return self(*map(batch.of, node.operands), axis=node.params["axis"] + 1)


slice_, pad, overlay, update, concat = Slice(), Pad(), Overlay(), Update(), Concat()
