"""Users' indices to patterns: checked, sorted, and with duplicates merged. Recent ones are remembered."""

import math
import os
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.patterns.pattern import Indices, Pattern, frozen, index_dtype

_T = TypeVar("_T")
_MOST_REMEMBERED, _MOST_REMEMBERED_BYTES = 32, 1 << 28


class Assembly(NamedTuple):
    pattern: Pattern
    order: Indices | None = None
    """The given entries in canonical order; None if they were canonical already."""
    starts: Indices | None = None
    """Where in `order` each run of duplicates begins."""

    def arrange(self, values: NDArray[Any]) -> NDArray[Any]:
        """The values of the given entries, as those of the pattern's. Canonical ones are not copied."""
        if self.order is None or self.starts is None:
            return values
        if len(self.starts) == len(self.order):
            return values.take(self.order)
        wide = np.float32 if values.dtype.name in ("float16", "bfloat16") else values.dtype.type
        return np.add.reduceat(values[self.order], self.starts, dtype=wide).astype(values.dtype, copy=False)


class _Memory(NamedTuple):
    key: Hashable
    arrays: Sequence[Indices]
    result: Any


_remembered: list[_Memory] = []
_remembering = threading.Lock()
os.register_at_fork(
    before=_remembering.acquire, after_in_parent=_remembering.release, after_in_child=_remembering.release
)


def recall(key: Hashable, arrays: Sequence[Indices], build: Callable[..., _T]) -> _T:
    """`build(*copies of the arrays)`, or what it gave lately for equal arrays, whose plans are then still there."""
    key = (key, *((array.dtype, array.shape) for array in arrays))
    equal = runtime().equal
    found = next((m for m in _remembered[::-1] if m.key == key and all(map(equal, m.arrays, arrays))), None)
    if found is None:
        copies = [frozen(array.copy()) for array in arrays]
        found = _Memory(key, copies, build(*copies))
    if not _remembered or found is not _remembered[-1]:
        _remember(found)
    result: _T = found.result
    return result


def _remember(found: _Memory) -> None:
    with _remembering:
        _remembered[:] = [*(memory for memory in _remembered if memory is not found), found][-_MOST_REMEMBERED:]
        while sum(a.nbytes for memory in _remembered[:-1] for a in memory.arrays) > _MOST_REMEMBERED_BYTES:
            del _remembered[0]


def stable_order(keys: Indices, limit: int) -> Indices:
    """A stable argsort of keys below `limit`."""
    count = len(keys)
    if limit > 8 * count:
        return np.argsort(keys, kind="stable")
    import scipy.sparse  # for its counting sort, which NumPy lacks

    places = np.arange(count + 1, dtype=index_dtype(max(count, limit)))
    columns = scipy.sparse.csc_array((np.ones(count, bool), keys.astype(places.dtype), places), (limit, count))
    return columns.tocsr().indices


def sorting_order(coordinates: Sequence[Indices], shape: Sequence[int]) -> Indices:
    """The stable order that sorts entries by the given coordinates, the first being the most significant."""
    order = stable_order(coordinates[-1], shape[-1])
    for coordinate, extent in zip(coordinates[-2::-1], shape[-2::-1]):
        order = order[stable_order(coordinate[order], extent)]
    return order.astype(np.int64)


def _steps(coordinates: Sequence[Indices]) -> tuple[NDArray[np.bool], NDArray[np.bool]]:
    """For each entry but the first, whether it comes after the one before, and whether it equals it."""
    after = np.zeros(max(len(coordinates[0]) - 1, 0), bool)
    equal = ~after
    for coordinate in coordinates:
        after |= equal & (coordinate[1:] > coordinate[:-1])
        equal &= coordinate[1:] == coordinate[:-1]
    return after, equal


def _assemble(coordinates: Sequence[Indices], shape: Sequence[int]) -> Assembly:
    if _steps(coordinates)[0].all():
        return Assembly(Pattern(shape, coordinates))
    order = sorting_order(coordinates, shape)
    ordered = [coordinate[order] for coordinate in coordinates]
    starts = np.flatnonzero(np.concatenate([[True], ~_steps(ordered)[1]]))
    return Assembly(Pattern(shape, [coordinate[starts] for coordinate in ordered]), order, starts)


def _check_range(name: str, indices: Indices, extent: int) -> None:
    if len(indices) and (indices.min() < 0 or int(indices.max()) >= extent):
        position = int(np.flatnonzero((indices < 0) | (indices >= extent))[0])
        raise ValueError(f"{name}[{position}] is {indices[position]}, which is out of range for an extent of {extent}")


def from_coordinates(coordinates: Sequence[Indices], shape: tuple[int, ...]) -> Assembly:
    def build(*owned: Indices) -> Assembly:
        for axis, (coordinate, extent) in enumerate(zip(owned, shape)):
            _check_range(f"coords[{axis}]", coordinate, extent)
        return _assemble(owned, shape)

    return recall(("coo", shape), coordinates, build)


def from_rows(indices: Indices, pointers: Indices, shape: tuple[int, ...]) -> Assembly:
    """CSR. With batch axes, the pointers run on through the rows of every batch."""

    def build(indices: Indices, pointers: Indices) -> Assembly:
        _check_pointers(pointers, math.prod(shape[:-1]), len(indices))
        _check_range("indices", indices, shape[-1])
        given = Pattern(shape, [*[None] * (len(shape) - 1), indices], pointers)
        in_order = np.ones(len(indices) + 1, bool)
        in_order[1:-1] = indices[1:] > indices[:-1]
        in_order[pointers] = True
        return Assembly(given) if in_order.all() else _assemble(given.coordinates(), shape)

    return recall(("csr", shape), (indices, pointers), build)


def from_columns(indices: Indices, pointers: Indices, shape: tuple[int, ...]) -> Assembly:
    """CSC."""

    def build(indices: Indices, pointers: Indices) -> Assembly:
        _check_pointers(pointers, shape[1], len(indices))
        _check_range("indices", indices, shape[0])
        columns = Pattern(shape[::-1], [None, indices], pointers).coordinate(0)
        return _assemble([indices, columns], shape)

    return recall(("csc", shape), (indices, pointers), build)


def _check_pointers(pointers: Indices, rows: int, entries: int) -> None:
    if len(pointers) != rows + 1:
        raise ValueError(f"indptr has {len(pointers)} elements, but {rows} rows need {rows + 1}")
    if pointers[0] != 0:
        raise ValueError(f"indptr[0] is {pointers[0]}, but must be 0")
    if len(drops := np.flatnonzero(pointers[1:] < pointers[:-1])):
        at = int(drops[0]) + 1
        raise ValueError(f"indptr[{at}] is {pointers[at]}, which is less than the {pointers[at - 1]} before it")
    if pointers[-1] != entries:
        raise ValueError(f"indptr[{rows}] is {pointers[-1]}, but there are {entries} indices")
