"""Where a sparse array's entries lie, and the plans that have been worked out from that."""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.native.header import ADDRESS
from opsdialect.runtime.native.library import runtime

Indices = NDArray[np.integer[Any]]
_T = TypeVar("_T")


_serials = itertools.count()
_by_address: weakref.WeakValueDictionary[int, Pattern] = weakref.WeakValueDictionary()


def index_dtype(limit: int) -> np.dtype[Any]:
    """The narrower of SciPy's two index types that holds `limit`."""
    return np.dtype(np.int32 if limit < 2**31 else np.int64)


def ranges(starts: Indices, counts: Indices) -> Indices:
    """So many successive numbers from each start, one run after another."""
    offsets: Indices = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return offsets + np.arange(len(offsets))


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A view of `array` that cannot be made writeable again. The caller gives up `array`."""
    owner = array
    while isinstance(owner, np.ndarray):
        owner.flags.writeable = False
        owner = owner.base  # type: ignore[assignment]
    return array.view()


class Pattern:
    """The coordinates of a sparse array's entries: in range, sorted in row-major order and distinct.

    A pattern is immutable, and arrays that share one are known to line up entry by entry.
    """

    def __init__(
        self, shape: Sequence[int], coordinates: Sequence[Indices | None], pointers: Indices | None = None
    ) -> None:
        """Adopt canonical arrays. `pointers` may stand for all coordinates but the last, which are then None."""
        self._shape = tuple(int(extent) for extent in shape)
        self._plans: dict[Hashable, Any] = {}
        self._shared_plans: weakref.WeakKeyDictionary[Pattern, dict[Hashable, Any]] = weakref.WeakKeyDictionary()
        last = coordinates[-1]
        assert last is not None
        self._nnz = len(last)
        self.serial = next(_serials)  # a key that, unlike the address, is never used again
        for axis, coordinate in enumerate(coordinates):
            if coordinate is not None:
                dtype = index_dtype(self._shape[axis])
                self._plans["coordinate", axis] = frozen(np.ascontiguousarray(coordinate, dtype))
        if pointers is not None:
            self._plans["pointers", len(shape) - 1] = frozen(np.ascontiguousarray(pointers, np.int64))

        # Compiled code knows a pattern by the address of this header.
        self.header = np.array([0, 0, self._nnz, *self._shape], np.int64)
        self.address: int = self.header.ctypes.data
        self.header[ADDRESS] = self.address
        self.header.flags.writeable = False  # other threads read it without a lock, so only `add_record` may change it
        _by_address[self.address] = self

    @staticmethod
    def at(address: int) -> Pattern:
        return _by_address[address]

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents of the sparse axes."""
        return self._shape

    @property
    def nnz(self) -> int:
        """The number of entries."""
        return self._nnz

    def plan(self, key: Hashable, build: Callable[[], _T], other: Pattern | None = None) -> _T:
        """The result of `build`, kept for as long as this pattern, and `other`, live."""
        plans = self._plans if other is None else self._shared_plans.setdefault(other, {})
        if key not in plans:
            plans.setdefault(key, build())  # of two racing threads, both get the first one's result
        result: _T = plans[key]
        return result

    def record(self, key: int, words: Sequence[int]) -> None:
        """Tell compiled code where a plan lies that this pattern keeps."""
        record = np.array([0, key, *words], np.int64)
        self._plans["record", record.ctypes.data] = record
        runtime().add_record(self.address, record.ctypes.data)

    def coordinate(self, axis: int) -> Indices:
        """Each entry's position along `axis`."""

        def expand() -> Indices:
            leading = self._shape[:-1]
            rows = np.arange(math.prod(leading)) // math.prod(leading[axis + 1 :]) % leading[axis]
            counts = np.diff(self.pointers(len(leading)))
            return frozen(np.repeat(rows.astype(index_dtype(leading[axis])), counts))

        return self.plan(("coordinate", axis), expand)

    def coordinate_as(self, axis: int, dtype: np.dtype[Any]) -> Indices:
        return self.plan(("coordinate", axis, dtype), lambda: self.coordinate(axis).astype(dtype, copy=False))

    def coordinates(self) -> list[Indices]:
        return [self.coordinate(axis) for axis in range(len(self._shape))]

    def pointers(self, axes: int = 1) -> Indices:
        """Where each row's entries begin, and where the last ends. A row is a position on the first `axes` axes."""

        def compress() -> Indices:
            rows = np.zeros(self._nnz, np.int64)
            for axis in range(axes):
                rows = rows * self._shape[axis] + self.coordinate(axis)
            pointers = np.zeros(math.prod(self._shape[:axes]) + 1, np.int64)
            np.cumsum(np.bincount(rows, minlength=len(pointers) - 1), out=pointers[1:])
            return frozen(pointers)

        return self.plan(("pointers", axes), compress)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a pattern is pickled as part of its SparseArray")

    def __repr__(self) -> str:
        return f"Pattern(shape={self._shape}, nnz={self._nnz})"
