"""Evenly spaced numbers, grids of them, and the indices of a shape. Bounds and extents may be traced."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import dense, integers, is_known, require
from opsdialect._forms.numpy.shapes import broadcast_arrays, moveaxis
from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.known import concrete
from opsdialect._functions import fourier
from opsdialect._functions.catalogue import FUNCTIONS, od
from opsdialect._functions.examples import common_dtype


@form("numpy.linspace")
def _linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    samples = od.linspace(start, stop, num, endpoint, dtype=dtype, axis=axis)
    if not retstep:
        return samples
    exact, intervals = common_dtype(start, stop, 1.0), num - bool(endpoint)
    step = (dense(stop, exact) - dense(start, exact)) / dense(intervals, exact)
    return samples, od.where(intervals > 0, step, math.nan)


@form("numpy.logspace")
def _logspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None, axis: int = 0
) -> Any:
    if dense(base).ndim:
        start, stop, base = broadcast_arrays(start, stop, base)
    powers = moveaxis(od.pow(base, od.linspace(start, stop, num, endpoint)), 0, axis)
    return powers if dtype is None else powers.astype(dtype)


@form("numpy.geomspace")
def _geomspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Any:
    exact = np.result_type(dense(start).dtype, dense(stop).dtype, 1.0, np.dtype(dtype))
    start, stop = broadcast_arrays(dense(start, exact), dense(stop, exact))
    start = require(start, (start != 0) & (stop != 0), "a geometric sequence cannot include zero")
    samples = start * od.pow(10.0, od.linspace(0, od.log10(stop / start), num, endpoint))
    is_last = od.expand_dims(od.arange(num) == num - 1, tuple(range(1, samples.ndim)))
    samples = od.where(is_last & (num > 1), stop, samples) if endpoint else samples
    return moveaxis(samples, 0, axis).astype(exact if dtype is None else dtype)


def steps_of(bounds: slice) -> Any:
    """What a slice means to `np.r_` and `np.mgrid`: an imaginary step is a number of points."""
    start, step = (default if x is None else x for x, default in ((bounds.start, 0), (bounds.step, 1)))
    if np.iscomplexobj(step):
        count = int(abs(concrete(step))) if is_known(step) else od.abs(step).astype(np.int64)
        return od.linspace(start, bounds.stop, count)
    return od.arange(start, bounds.stop, step)


@form("numpy.meshgrid", shares_memory=True)
def _meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Any, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing is "xy" or "ij", not {indexing!r}')
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = [od.reshape(x, tuple(-1 if n == axis else 1 for n in range(len(xi)))) for x, axis in zip(xi, axes)]
    if not sparse:
        shape = tuple(grids[which].shape[axis] for axis, which in enumerate(axes))
        grids = [od.broadcast_to(grid, shape) for grid in grids]
    return tuple(grid.copy() if copy else grid for grid in grids)


def _grids(vectors: Sequence[Any], dtype: Any, sparse: bool) -> Any:
    grids = _meshgrid(*(x.astype(dtype) for x in vectors), sparse=sparse, indexing="ij")
    return grids if sparse else od.stack(grids)


def _by_slices(sparse: bool) -> Callable[[Any], Any]:
    def grids(key: Any) -> Any:
        if isinstance(key, slice):
            return steps_of(key)
        vectors = list(map(steps_of, key))
        return _grids(vectors, common_dtype(*vectors), sparse)

    return grids


form("numpy.mgrid")(_by_slices(sparse=False))
form("numpy.ogrid")(_by_slices(sparse=True))


@form("numpy.indices")
def indices(dimensions: Sequence[Any], dtype: Any = int, sparse: bool = False) -> Any:
    return _grids([od.arange(extent) for extent in dimensions], dtype, sparse)


@form("numpy.ix_", shares_memory=True)
def _ix(*args: Any) -> tuple[Any, ...]:
    def places(x: Any) -> Any:
        x = asarray(x)
        require(x, x.ndim == 1, "each index must be a vector")
        if x.dtype == bool:
            return np.flatnonzero(concrete(x)) if is_known(x) else od.arange(x.shape[0])[x]
        return x if x.dtype.kind in "iu" else integers(x)

    return _meshgrid(*map(places, args), copy=False, sparse=True, indexing="ij")


def within(index: Any, extent: Any, mode: str, error: type[Exception] = ValueError) -> Any:
    """An index from 0 up to the extent, by one of NumPy's three modes."""
    if mode not in ("clip", "raise", "wrap"):
        raise ValueError(f'the mode is "raise", "wrap" or "clip", not {mode!r}')
    index = integers(index)
    if mode == "raise":
        return require(index, (index >= 0) & (index < extent), "an index is out of bounds", error)
    return index % extent if mode == "wrap" else od.clip(index, 0, extent - 1)


def _from_the_fastest(shape: Any, order: str) -> list[tuple[int, Any]]:
    """The axes and their extents."""
    if order not in ("C", "F"):
        raise ValueError(f'the order is "C" or "F", not {order!r}')
    return list(enumerate(shape if np.iterable(shape) else [shape]))[:: -1 if order == "C" else 1]


@form("numpy.unravel_index")
def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Any, ...]:
    axes = _from_the_fastest(shape, order)
    rest, found = within(indices, math.prod(extent for _, extent in axes), "raise"), {}
    for axis, extent in axes[:-1]:
        rest, found[axis] = od.divmod(rest, extent)
    return tuple(found.get(axis, rest) for axis in range(len(axes)))


@form("numpy.ravel_multi_index")
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    axes, place = _from_the_fastest(dims, order), 0
    count = len(multi_index) if isinstance(multi_index, list | tuple) else multi_index.shape[0]
    place = require(place, count == len(axes), "expected one index for each axis")
    for axis, extent in reversed(axes):
        place = place * extent + within(multi_index[axis], extent, mode if isinstance(mode, str) else mode[axis])
    return place


def _window(shape: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Of a function on the interval from -1 to 1."""
    return lambda M: od.where(M == 1, 1.0, shape(od.linspace(-1.0, 1.0, od.maximum(M, 0))))


form("numpy.bartlett")(_window(lambda t: 1 - abs(t)))
form("numpy.blackman")(_window(lambda t: 0.42 + 0.5 * od.cos(math.pi * t) + 0.08 * od.cos(2 * math.pi * t)))
form("numpy.hamming")(_window(lambda t: 0.54 + 0.46 * od.cos(math.pi * t)))
form("numpy.hanning")(_window(lambda t: 0.5 + 0.5 * od.cos(math.pi * t)))


@form("numpy.kaiser")
def _kaiser(M: Any, beta: Any) -> Any:
    i0, beta = FUNCTIONS["scipy.special"]["i0"], dense(beta, np.float64)
    return _window(lambda t: i0(beta * od.sqrt(1 - t * t)) / i0(beta))(M)


form("numpy.fft.fftfreq")(fourier.fftfreq)
form("numpy.fft.rfftfreq")(fourier.rfftfreq)
