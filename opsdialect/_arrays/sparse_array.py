"""`SparseArray`: a pattern and its values."""

from __future__ import annotations

import math
import sys
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from opsdialect._arrays.blame import Refusal
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.holder import plain
from opsdialect._arrays.protocols import NumPyAndSciPyMethods
from opsdialect._arrays.scipy_callers import array_for_scipy
from opsdialect._arrays.storage import Storage
from opsdialect.ir import dtypes
from opsdialect.ir.types import Format
from opsdialect.runtime.patterns import canonical
from opsdialect.runtime.patterns.pattern import Pattern, frozen, index_dtype


class SparseArray(NumPyAndSciPyMethods):
    """An immutable sparse array in canonical form: entries in range, sorted by row, and distinct.

    Make one with `asarray`, `sparse.csr` or `sparse.coo`.
    """

    __slots__ = ("__weakref__", "_format", "_is_matrix", "_pattern", "_storage", "_values")
    _format: Format
    _is_matrix: bool
    _pattern: Pattern
    _storage: Storage | None
    _values: NDArray[Any]

    _fixes_indices = False

    def __init__(self) -> None:
        raise TypeError("make a SparseArray with od.asarray, od.sparse.csr or od.sparse.coo")

    @property
    def pattern(self) -> Pattern:
        """Where the entries lie. Arrays with the same pattern object share their indices and plans."""
        return self._pattern

    @property
    def values(self) -> NDArray[Any]:
        """The stored entries in canonical order, read-only."""
        values: Any = self._values
        return cast(NDArray[Any], values._read_only() if self.device == "cuda" else values.view())

    @property
    def device(self) -> str:
        """Where the values are: "cpu" or "cuda"."""
        values: object = self._values
        return "cuda" if isinstance(values, DeviceArray) else "cpu"

    @property
    def format(self) -> Format:
        """Either "csr" or "coo"."""
        return self._format

    @property
    def shape(self) -> tuple[int, ...]:
        return self._pattern.shape + self._values.shape[1:]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._values.dtype

    @property
    def nnz(self) -> int:
        """The number of stored entries, explicit zeros included."""
        return self._pattern.nnz

    @property
    def size(self) -> int:
        """As in SciPy, the number of stored elements."""
        return self._values.size

    @property
    def _is_sparse(self) -> bool:
        return True

    def to_scipy(self) -> Any:
        """A copy as SciPy's `csr_array`, or as its `coo_array` for COO and for what its CSR cannot hold.

        SciPy has no floats of 16 bits, so those become float32.
        """
        import scipy.sparse

        values = np.asarray(self._values).astype(dtypes.computed_as(self.dtype), order="C")
        pattern, trailing = self._pattern, self._values.shape[1:]
        width = index_dtype(max(*self.shape, values.size))
        if self._format == "csr" and self.ndim == 2:
            parts = (values, pattern.coordinate(1).astype(width), pattern.pointers().astype(width))
            return scipy.sparse.csr_array(parts, shape=(self.shape[0], self.shape[1]))
        within = np.indices(trailing, width).reshape(len(trailing), math.prod(trailing))
        coordinates = [np.repeat(c.astype(width), within.shape[1]) for c in pattern.coordinates()]
        coordinates += [np.tile(c, self.nnz) for c in within]
        listed: Any = (values.ravel(), tuple(coordinates))
        return scipy.sparse.coo_array(listed, shape=self.shape)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        if (stand_in := array_for_scipy(self)) is not None:
            return stand_in
        raise Refusal(
            "a SparseArray is not made dense unasked", "call .to_dense(), or .to_scipy() for SciPy's functions"
        )

    def __bool__(self) -> bool:
        raise ValueError("the truth of a sparse array is ambiguous")

    def __reduce__(self) -> tuple[Any, ...]:
        pattern = _pickled.get(self._pattern) or _pickled.setdefault(self._pattern, _PickledPattern(self._pattern))
        return unpickle_v2, (self._format, pattern, np.asarray(self._values))

    def __repr__(self) -> str:
        return f"SparseArray({self._format}, shape={self.shape}, dtype={self.dtype}, nnz={self.nnz})"


def adopt(pattern: Pattern, values: NDArray[Any], format: Format) -> SparseArray:
    """A sparse array over `values` as they are. Unless they are frozen, it must not reach the user."""
    array = object.__new__(SparseArray)
    array._pattern, array._values, array._format = pattern, values, format
    array._is_matrix, array._storage = False, None
    return array


def assembled(assembly: canonical.Assembly, values: NDArray[Any], format: Format) -> SparseArray:
    """A sparse array with a copy of the given values."""
    arranged = np.array(assembly.arrange(values), dtypes.canonical(values.dtype), order="C")
    return adopt(assembly.pattern, frozen(arranged), format)


def unpickle_v1(format: Format, shape: tuple[int, ...], coordinates: list[Any], values: NDArray[Any]) -> SparseArray:
    """Stored pickles call this, so it keeps its arguments."""
    return assembled(canonical.from_coordinates(coordinates, shape), values, format)


class _PickledPattern:
    """A pattern has one of these, which a pickle holds once, so arrays that share a pattern share one again."""

    def __init__(self, pattern: Pattern) -> None:
        self._parts = pattern.shape, pattern.coordinates()

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle_pattern_v2, self._parts


_pickled: WeakKeyDictionary[Pattern, _PickledPattern] = WeakKeyDictionary()


def unpickle_pattern_v2(shape: tuple[int, ...], coordinates: list[Any]) -> canonical.Assembly:
    """Stored pickles call this, so it keeps its arguments."""
    return canonical.from_coordinates(coordinates, shape)


def unpickle_v2(format: Format, assembly: canonical.Assembly, values: NDArray[Any]) -> SparseArray:
    """Stored pickles call this, so it keeps its arguments."""
    return assembled(assembly, values, format)


def is_scipy(x: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # whoever has such a matrix has imported it
    return sparse is not None and bool(sparse.issparse(x))


def is_matrix(x: object) -> bool:
    """Whether `x` is, or stands for, SciPy's `spmatrix` or a `numpy.matrix`, for which `*` is the matrix product."""
    if is_scipy(x := plain(x)):
        return isinstance(x, sys.modules["scipy.sparse"].spmatrix)
    return isinstance(x, np.matrix) or getattr(x, "_is_matrix", False)


def check_vectors(values: NDArray[Any], **indices: NDArray[Any]) -> None:
    """Raise unless each of the arrays is a vector of integers with one for each of the values."""
    for name, array in indices.items():
        if array.dtype.kind not in "iu":
            raise TypeError(f"{name} must be integers, not {array.dtype}")
        if array.ndim != 1 or (name != "indptr" and array.shape != values.shape[:1]):
            raise ValueError(f"{name} of shape {array.shape} do not go with values of shape {values.shape}")


def scipy_parts(matrix: Any) -> tuple[canonical.Assembly, NDArray[Any], Format]:
    """The checked structure of a SciPy matrix, its values, which may be its own, and its format here."""
    if matrix.format in ("csr", "csc") and matrix.ndim == 2:
        values, indices, pointers = matrix.data, matrix.indices, matrix.indptr
        check_vectors(values, indices=indices, indptr=pointers)
        if len(pointers) > 0 and 0 <= pointers[-1] < len(indices):  # SciPy allows spare room at the end
            values, indices = values[: pointers[-1]], indices[: pointers[-1]]
        assemble = canonical.from_rows if matrix.format == "csr" else canonical.from_columns
        return assemble(indices, pointers, matrix.shape), values, "csr"
    if matrix.format == "bsr":
        blocks = tuple(extent // size for extent, size in zip(matrix.shape, matrix.blocksize))
        canonical.from_rows(matrix.indices, matrix.indptr, blocks)  # SciPy converts without checking
    listed = matrix.tocoo()
    check_vectors(listed.data, **{f"coords[{axis}]": c for axis, c in enumerate(listed.coords)})
    format: Format = "coo" if matrix.format == "coo" or matrix.ndim == 1 else "csr"
    return canonical.from_coordinates(listed.coords, matrix.shape), listed.data, format
