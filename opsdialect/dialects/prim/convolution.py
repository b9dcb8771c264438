"""Convolution and correlation, as one primitive whose transposes are of its own kind.

It stays whole through autodiff and `vmap`. Only then does each one, a gradient's too, become a fold over a sliding
window or a product of spectra.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from opsdialect.dialects.prim.arithmetic import conj, convert, copy, maximum, minimum, product, rint, where
from opsdialect.dialects.prim.array import (
    broadcast,
    expect_shape,
    index_along,
    positions_in,
    reduce,
    reshape,
    size_of,
)
from opsdialect.dialects.prim.boundary import as_scalar, constant, extent_value
from opsdialect.dialects.prim.control import cond
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.fourier import Axes, cropped, fft, fft_from_real, fft_to_real, padded, with_extents
from opsdialect.dialects.prim.indexing import flatten_indices, scatter
from opsdialect.dialects.prim.reach import in_windows
from opsdialect.dialects.prim.windows import pad, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT64
from opsdialect.ir.families import Index, Located, View
from opsdialect.ir.graph import (
    Extent,
    Node,
    Shape,
    Spec,
    Value,
    ancestors,
    as_extent,
    expect,
    expect_tensor,
    may_equal,
    tensor,
)
from opsdialect.ir.primitive import (
    Autodiff,
    Batch,
    Growth,
    Indexing,
    Lowering,
    Primitive,
    Sparsity,
    Tangents,
)

METHODS = ("auto", "direct", "fft")

# What the spectra cost, counted in a fold's terms: for each element of a transform, and for calling Python at all.
_TERMS_PER_TRANSFORMED, _TERMS_PER_CALL = 400, 2_000_000
_LONGEST_IN_CACHE, _BEYOND_CACHE = 1 << 16, 4.0  # a longer line takes that many times as long for each element
_SMOOTH_COUNTS = (18, 20, 24, 25, 27, 30, 32)
"""The numbers from 17 to 32 with no prime factor above 5."""


class Sliding(View):
    """`result[i, j] = x[i + j]` along each of `axes`. The axes of `j` come last, and have the extents `window`."""

    growth = Growth.GROWS

    def infer(self, x: Value, *, axes: Axes, shape: Shape, window: Shape) -> Spec:
        expect_tensor(x)
        expect_shape((*shape, *window))
        _expect_axes(axes, x.rank, window)
        expect(len(shape) == x.rank, "an extent for each axis")
        reach = with_extents(shape, axes, [shape[axis] + extent - 1 for axis, extent in zip(axes, window)])
        expect(may_equal(reach, x.shape), "windows that cover the operand")
        return tensor(x.dtype, (*shape, *window))

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        (x,), shape = node.operands, node.result.shape
        source, _ = self.locate(node, tuple(index_along(axis, shape) for axis in range(len(shape))), (), extent_value)
        terms, places = (reshape(y, shape=(size_of(shape),)) for y in (cotangent, flatten_indices(source, x.shape)))
        return reshape(scatter(terms, places, combiner="sum", shape=(size_of(x.shape),)), shape=x.shape)

    def batch(self, node: Node, batch: Batch) -> Value:
        axes, shape = tuple(axis + 1 for axis in node.params["axes"]), (batch.length, *node.params["shape"])
        return self(batch.of(node.operands[0]), axes=axes, shape=shape, window=node.params["window"])

    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        rank = node.operands[0].rank
        within = dict(zip(node.params["axes"], index[rank:]))
        return tuple(i + within[axis] if axis in within else i for axis, i in enumerate(index[:rank])), None

    def repeats(self, node: Node) -> bool:
        return True


def _expect_axes(axes: Axes, rank: int, *one_each: Shape) -> None:
    expect(len(set(axes)) == len(axes) > 0 and all(axis in range(rank) for axis in axes), "some distinct axes in range")
    expect(all(len(extents) == len(axes) for extents in one_each), "a number for each of the axes")


class Convolution(Primitive):
    """`y[i] = sum(x[i + starts - j] * w[j])`, or if it `correlates`, `sum(x[i + starts + j] * conj(w[j]))`.

    `i` runs up to `lengths` along `axes`, and `x` is zero outside its bounds. Other axes are a stack of problems.
    """

    indexing, lowering = Indexing.WHOLE, Lowering.EXPANDED
    is_algorithm = True

    def infer(
        self, x: Value, w: Value, *, axes: Axes, starts: Shape, lengths: Shape, correlates: bool, method: str
    ) -> Spec:
        expect_tensor(x, w)
        expect(x.dtype == w.dtype == dtypes.computed_as(x.dtype) != BOOL, "numbers of one dtype")
        _expect_axes(axes, x.rank, starts, lengths)
        expect_shape(lengths)
        shape = with_extents(x.shape, axes, lengths)
        expect(may_equal(shape, with_extents(w.shape, axes, lengths)), "operands that agree on the other axes")
        expect(method in METHODS, f"a method among {METHODS}")
        return tensor(x.dtype, shape)

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        (x, w), (dx, dw) = node.operands, tangents
        return total([None if dx is None else node.reapply(dx, w), None if dw is None else node.reapply(x, dw)])

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        own, other = node.operands[position], node.operands[1 - position]
        params = {**node.params, "lengths": tuple(own.shape[axis] for axis in node.params["axes"])}
        if params["correlates"] and position:
            result = self(other, cotangent, **params)
        else:
            starts = tuple(0 - start for start in params["starts"])
            result = self(cotangent, other, **{**params, "starts": starts, "correlates": not params["correlates"]})
        return reshape(result, shape=own.shape)

    def batch(self, node: Node, batch: Batch) -> Value:
        axes = tuple(axis + 1 for axis in node.params["axes"])
        return self(*map(batch.of, node.operands), **{**node.params, "axes": axes})

    def dependence(self, node: Node, sparsity: Sparsity) -> Value:
        """An element depends on a window of `x`, and on all of `w`."""
        (x, w), axes = map(sparsity.labels, node.operands), node.params["axes"]
        shape, starts = sparsity.shape(node.result.shape), sparsity.shape(node.params["starts"])
        stack = tuple(axis for axis in range(x.rank) if axis not in axes)
        parts = []
        if sparsity.shadow(node.operands[0]) is not None:
            for axis, start in zip(axes, starts):
                first = start if node.params["correlates"] else start - w.shape[axis] + 1
                x = in_windows(x, axis, first, w.shape[axis], shape[axis], sparsity)
            parts.append(reshape(x, shape=shape))
        if sparsity.shadow(node.operands[1]) is not None:
            problems = tuple(w.shape[axis] for axis in stack)
            whole = sparsity.collected(w, broadcast(positions_in(problems), axes=stack, shape=w.shape), problems)
            parts.append(broadcast(whole, axes=stack, shape=shape))
        return sparsity.union(*parts)

    def conjugates(self, node: Node) -> bool:
        return bool(node.params["correlates"])

    def expand(
        self, x: Value, w: Value, *, axes: Axes, starts: Shape, lengths: Shape, correlates: bool, method: str
    ) -> Sequence[Value]:
        problem = _Problem(x, w, axes, starts, with_extents(x.shape, axes, lengths), correlates)
        if method == "fft":
            return [_by_spectra(problem)]
        if not dtypes.is_inexact(x.dtype):
            return [_by_shorter_fold(problem)]
        is_long = _is_long(problem) if method == "auto" else constant(False, BOOL)
        result = problem.choose(is_long, _by_spectra, _by_shorter_fold)
        return [_confined(result, problem) if is_long.known or _has_border(problem) else result]


sliding, convolution = Sliding(), Convolution()


@dataclass(frozen=True)
class _Problem:
    x: Value
    w: Value
    axes: Axes
    starts: Shape
    shape: Shape
    correlates: bool

    def along(self, shape: Shape) -> Shape:
        return tuple(shape[axis] for axis in self.axes)

    def spread(self, offsets: Sequence[Extent]) -> Shape:
        """With zero for the other axes."""
        return with_extents((0,) * len(self.shape), self.axes, offsets)

    def choose(self, flag: Value, *ways: Callable[["_Problem"], Value]) -> Value:
        """The first way's result if the flag is set, and else the second's. Only that one is computed."""
        if flag.known is not None:
            return ways[not flag.known](self)

        def branch(way: Callable[[_Problem], Value], x: Value, w: Value) -> list[Value]:
            return [way(replace(self, x=x, w=w))]

        return cond.build([as_scalar(flag), self.x, self.w], [functools.partial(branch, way) for way in ways])[0]


def _larger(*extents: Extent) -> Extent:
    return as_extent(functools.reduce(maximum, map(extent_value, extents)))


def _smaller(*extents: Extent) -> Extent:
    return as_extent(functools.reduce(minimum, map(extent_value, extents)))


def _is_long(problem: _Problem) -> Value:
    """Whether the spectra are cheaper than a fold."""
    window = _smaller(*(size_of(problem.along(x.shape)) for x in (problem.x, problem.w)))
    terms, elements, transformed = (
        convert(extent_value(count), dtype=FLOAT64)
        for count in (window, size_of(problem.shape), size_of(_periodic_shape(problem)))
    )
    is_cached = extent_value(_larger(*problem.along(_periodic_shape(problem)))) <= _LONGEST_IN_CACHE
    transformed = where(is_cached, transformed, _BEYOND_CACHE * transformed)
    dearer = 2 if dtypes.is_complex(problem.x.dtype) else 1  # a term then costs four times, and a transform twice
    return dearer * terms * elements > _TERMS_PER_TRANSFORMED * transformed + _TERMS_PER_CALL


def _confined(result: Value, problem: _Problem) -> Value:
    """`result` if it is finite. Else it is computed again, since spectra and zero borders spread a NaN too far."""
    is_finite = as_scalar(reduce(result - result == 0, combiner="min", keep=()))

    def again(_: Value, x: Value, w: Value) -> list[Value]:
        return [_by_shorter_fold(replace(problem, x=x, w=w), masks=True)]

    return cond.build([is_finite, result, problem.x, problem.w], [lambda same, *_: [same], again])[0]


def _has_border(problem: _Problem) -> bool:
    """Whether the shorter operand may reach beyond the ends of the longer."""
    if not all(isinstance(n, int) for n in (*problem.x.shape, *problem.w.shape, *problem.starts, *problem.shape)):
        return True
    return any(node.primitive is pad for node in ancestors([_by_shorter_fold(problem)], given={problem.x, problem.w}))


# Folds


def flipped(x: Value, axes: Axes) -> Value:
    starts = with_extents((0,) * x.rank, axes, [x.shape[axis] - 1 for axis in axes])
    return slice_(x, starts=starts, steps=tuple(-1 if axis in axes else 1 for axis in range(x.rank)), shape=x.shape)


def _stored(x: Value) -> Value:
    """A fold reads each element many times, and must not work out its place or its value for each."""
    return x if x.node is None or x.node.primitive.lowering is not Lowering.FUSED else copy(x, serial=0)


def _by_shorter_fold(problem: _Problem, masks: bool = False) -> Value:
    x_size, w_size = (extent_value(size_of(problem.along(x.shape))) for x in (problem.x, problem.w))
    ways = (functools.partial(way, masks=masks) for way in (_over_second, _over_first))
    return problem.choose(w_size <= x_size, *ways)


def _conjugated(x: Value) -> Value:
    return conj(x) if dtypes.is_complex(x.dtype) else x


def _over_second(problem: _Problem, masks: bool) -> Value:
    if problem.correlates:
        return _fold(replace(problem, w=_conjugated(problem.w)), masks)
    starts = tuple(start - extent + 1 for start, extent in zip(problem.starts, problem.along(problem.w.shape)))
    return _fold(replace(problem, w=flipped(problem.w, problem.axes), starts=starts), masks)


def _over_first(problem: _Problem, masks: bool) -> Value:
    """A convolution's operands commute. Swapping those of a correlation reverses it."""
    if not problem.correlates:
        return _over_second(replace(problem, x=problem.w, w=problem.x), masks)
    starts = tuple(1 - start - extent for start, extent in zip(problem.starts, problem.along(problem.shape)))
    return flipped(_fold(replace(problem, x=_conjugated(problem.w), w=problem.x, starts=starts), masks), problem.axes)


def _fold(problem: _Problem, masks: bool) -> Value:
    """`y[i] = sum(x[i + starts + j] * w[j])`. With `masks`, the zeros around `x` are left out and not multiplied."""
    x, axes, shape, rank = problem.x, problem.axes, problem.shape, len(problem.shape)
    extents, window = problem.along(x.shape), problem.along(problem.w.shape)
    reach = [length + width - 1 for length, width in zip(problem.along(shape), window)]
    firsts = [_smaller(_larger(start, 0), extent) for start, extent in zip(problem.starts, extents)]
    margins = [_smaller(_larger(0 - start, 0), extent) for start, extent in zip(problem.starts, reach)]
    counts = [_smaller(n - first, m - margin) for n, first, m, margin in zip(extents, firsts, reach, margins)]
    seen = cropped(x, problem.spread(firsts), with_extents(x.shape, axes, counts))
    covered = padded(seen, problem.spread(margins), with_extents(shape, axes, reach))

    windows_of = functools.partial(sliding, axes=axes, shape=shape, window=window)
    places = tuple(rank + axes.index(axis) if axis in axes else axis for axis in range(rank))
    terms = product(windows_of(_stored(covered)), broadcast(_stored(problem.w), axes=places, shape=(*shape, *window)))
    for axis, margin, count in zip(axes, margins, counts) if masks else ():
        place = windows_of(index_along(axis, covered.shape))
        terms = where((place >= extent_value(margin)) & (place < extent_value(margin + count)), terms, 0)
    return reduce(terms, combiner="sum", keep=tuple(range(rank)))


# Spectra


def _fast_length(shortest: Extent) -> Extent:
    """One with only small prime factors, and at most a fifth longer."""
    n = extent_value(shortest)
    ones = (n - 1) >> 5
    for shift in (1, 2, 4, 8, 16, 32):
        ones |= ones >> shift
    unit = ones + 1
    length = unit * _SMOOTH_COUNTS[-1]
    for count in reversed(_SMOOTH_COUNTS[:-1]):
        length = where(n <= unit * count, unit * count, length)
    return as_extent(where(n <= 16, n, length))


def _periodic_shape(problem: _Problem) -> Shape:
    """A period so long that nothing wraps into the result. It is the same for a convolution and its transposes."""
    periods = []
    for start, x, w, y in zip(problem.starts, *map(problem.along, (problem.x.shape, problem.w.shape, problem.shape))):
        apart = (start + y + w - 1, x - start) if problem.correlates else (start + y, x + w - 1 - start)
        periods.append(_fast_length(_larger(*apart, x, w, y)))
    return with_extents(problem.shape, problem.axes, periods)


def _spectrum(x: Value, axes: Axes, margins: Shape, periodic: Shape) -> Value:
    """Axis by axis, from the last, so that lines which would hold only zeros are not transformed."""
    for axis in reversed(axes):
        transform = fft if dtypes.is_complex(x.dtype) else fft_from_real
        starts, shape = (
            with_extents((0,) * x.rank, [axis], [margins[axis]]),
            with_extents(x.shape, [axis], [periodic[axis]]),
        )
        x = transform(padded(x, starts, shape), axes=(axis,), inverse=False, divisor="one")
    return x


def _by_spectra(problem: _Problem) -> Value:
    x, w, axes, periodic = problem.x, problem.w, problem.axes, _periodic_shape(problem)
    if not dtypes.is_inexact(x.dtype):
        rough = _by_spectra(replace(problem, x=convert(x, dtype=FLOAT64), w=convert(w, dtype=FLOAT64)))
        return convert(convert(rint(rough), dtype=dtypes.INT64), dtype=x.dtype)
    first = _spectrum(x, axes, problem.spread([_larger(0 - start, 0) for start in problem.starts]), periodic)
    second = reshape(_spectrum(w, axes, problem.spread(()), periodic), shape=first.shape)
    y = first * (conj(second) if problem.correlates else second)
    for axis, start in zip(axes, problem.starts):
        if axis == axes[-1] and not dtypes.is_complex(x.dtype):
            y = fft_to_real(y, axes=(axis,), inverse=True, divisor="size", length=(periodic[axis],))
        else:
            y = fft(y, axes=(axis,), inverse=True, divisor="size")
        starts = with_extents((0,) * y.rank, [axis], [_larger(start, 0)])
        y = cropped(y, starts, with_extents(y.shape, [axis], [problem.shape[axis]]))
    return reshape(y, shape=problem.shape)
