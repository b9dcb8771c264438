"""The primitives that cut a window out of a tensor, or set tensors into a larger one."""

import functools
import operator
from collections.abc import Callable

from opsdialect.dialects.prim.arithmetic import convert
from opsdialect.dialects.prim.array import expect_shape, or_zeros
from opsdialect.dialects.prim.boundary import extent_value
from opsdialect.ir import dtypes
from opsdialect.ir.families import (
    Index,
    Located,
    Routine,
    View,
)
from opsdialect.ir.graph import (
    Extent,
    Node,
    Recursion,
    Shape,
    Spec,
    Value,
    expect,
    expect_tensor,
    may_equal,
    tensor,
)
from opsdialect.ir.primitive import (
    Autodiff,
    Batch,
    Sample,
    Tangents,
)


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

    def batch(self, node: Node, batch: Batch) -> Value:
        starts, steps, shape = (node.params[name] for name in ("starts", "steps", "shape"))
        return self(batch.of(node.operands[0]), starts=(0, *starts), steps=(1, *steps), shape=(batch.length, *shape))


class Slice(_Window):
    """`result[i] = x[starts + steps * i]`."""

    def infer(self, x: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> Spec:
        _expect_window(x, starts, steps, shape)
        _expect_inside(x.shape, starts, steps, shape)
        return tensor(x.dtype, shape)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return pad(cotangent, **{**node.params, "shape": node.operands[0].shape})

    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        window = zip(index, node.params["starts"], node.params["steps"])
        return tuple(extent(start) + i * step for i, start, step in window), None

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        starts, steps = node.params["starts"], node.params["steps"]
        inner = {axis: _in_window(index, starts[axis], steps[axis]) for axis, index in sample.at.items()}
        starts, steps = (0, *(starts[axis] for axis in sample.free)), (1, *(steps[axis] for axis in sample.free))
        return self((yield node.operands[0], inner), shape=sample.shape, starts=starts, steps=steps)


def _in_window(index: Value, start: Extent, step: int) -> Value:
    return index if (start, step) == (0, 1) else convert(index, dtype=dtypes.INT64) * step + extent_value(start)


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
                conditions += [offset >= 0, i < extent(source.shape[axis])]
                conditions += [i * abs(step) == offset] if abs(step) > 1 else []
            inner.append(i)
        return tuple(inner), functools.reduce(operator.and_, conditions) if conditions else None


class Concat(Routine):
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


slice_, pad, concat = Slice(), Pad(), Concat()
