"""Making arrays of the user's data."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect._arrays.argument_types import ArrayLike, DTypeLike, Integer
from opsdialect._arrays.arguments import as_argument, is_on_device, owned
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.device_array import check_device, has_gpu_array, is_on_gpu, to_device
from opsdialect._arrays.methods import At
from opsdialect._arrays.sparse_array import SparseArray, adopt, assembled, check_vectors, is_scipy
from opsdialect._frontend.dispatch import apply
from opsdialect._frontend.tracing.trace import current_trace
from opsdialect._frontend.tracing.traced import Traced
from opsdialect.dialects.ops import arithmetic, construction, creation
from opsdialect.ir import dtypes
from opsdialect.ir.errors import USER_ERRORS
from opsdialect.ir.graph import Kind
from opsdialect.runtime.patterns import canonical
from opsdialect.runtime.patterns.pattern import frozen


def asarray(x: ArrayLike, dtype: DTypeLike | None = None, *, device: str | None = None) -> Array:
    """A `SparseArray` for a sparse `x`, and a NumPy array for any other.

    A SciPy matrix is checked, sorted and copied, and its duplicates are summed. COO stays COO; the rest become CSR.
    With `device="cuda"` the elements go to the GPU, a dense array's as a `DeviceArray`, and with "cpu" they come back.
    Another library's array that is on the GPU already is shared. In a traced function, `jit` decides the device.
    """
    check_device(device)
    if trace := current_trace():
        lifted = trace.lift(x)
        params = {"dtype": dtypes.canonical(lifted.dtype if dtype is None else dtype)}
        if lifted._spec.kind is Kind.SCALAR:  # a Python integer must fit
            return apply(creation.full, [lifted], {**params, "shape": ()})
        return apply(arithmetic.astype, [lifted], params)
    try:
        array: Any = owned(x) if is_scipy(x) else as_argument(x)
        if not isinstance(array, SparseArray) and not is_on_device(array):
            dense = np.asarray(array, dtype)
            return _moved(np.asarray(dense, dtypes.canonical(dense.dtype)), device)
    except USER_ERRORS as error:
        raise at_users_line(error, "asarray") from None
    return _moved(array if dtype is None or dtype == array.dtype else array.astype(dtype), device)


def _moved(x: Array, device: str | None) -> Array:
    if device in (None, x.device):
        return x
    if isinstance(x, SparseArray):
        values = _moved(x._values, device)
        return adopt(x.pattern, frozen(values) if device == "cpu" else values, x.format)
    return to_device(x) if device == "cuda" else np.asarray(x)


def _values(x: Any) -> Any:
    return np.asarray(x) if isinstance(x, list | tuple) and not has_gpu_array(x) else x


def _indices(x: Any) -> Any:
    if isinstance(x, Traced):
        return x
    array = np.asarray(to_device(x) if is_on_gpu(x) else x)  # patterns are built on the host
    return array if array.size else array.astype(np.int64)  # an empty list has no dtype of its own


def _sparse_shape(shape: Sequence[Integer], values: np.ndarray[Any, Any]) -> tuple[int, ...]:
    """The extents of the axes that the pattern covers."""
    extents, trailing = tuple(map(operator.index, shape)), values.shape[1:]
    split = len(extents) - len(trailing)
    if not all(0 <= extent < 2**63 for extent in extents):
        raise ValueError(f"{extents} is not a shape")
    if not values.ndim or split < 1 or extents[split:] != trailing:
        raise ValueError(f"values of shape {values.shape} do not go with the shape {extents}")
    return extents[:split]


def csr(values: ArrayLike, indices: ArrayLike, indptr: ArrayLike, shape: Sequence[Integer]) -> SparseArray:
    """A CSR array: row `i` has the columns `indices[indptr[i]:indptr[i + 1]]`, and those of the values.

    Columns may be unsorted, and duplicates are summed. Malformed structure raises ValueError.
    """
    if current_trace() or has_gpu_array(values):
        return apply(construction.csr, [_values(values), _indices(indices), _indices(indptr)], {"shape": tuple(shape)})
    try:
        values, indices, indptr = np.asarray(as_argument(values)), _indices(indices), _indices(indptr)
        sparse_shape = _sparse_shape(shape, values)
        if len(sparse_shape) < 2:
            raise ValueError(f"CSR has rows and columns, but the sparse axes have the shape {sparse_shape}")
        check_vectors(values, indices=indices, indptr=indptr)
        return assembled(canonical.from_rows(indices, indptr, sparse_shape), values, "csr")
    except USER_ERRORS as error:
        raise at_users_line(error, "sparse.csr") from None


def coo(values: ArrayLike, coords: Iterable[ArrayLike], shape: Sequence[Integer]) -> SparseArray:
    """A COO array. `coords` has one row for each sparse axis, and one column for each of the values.

    Entries may be unsorted, and duplicates are summed. Malformed structure raises ValueError.
    """
    if current_trace() or has_gpu_array(values):
        given = [coords] if hasattr(coords, "ndim") and coords.ndim == 2 else list(map(_indices, coords))
        return apply(construction.coo, [_values(values), *given], {"shape": tuple(shape)})
    try:
        values, rows = np.asarray(as_argument(values)), [_indices(row) for row in coords]
        sparse_shape = _sparse_shape(shape, values)
        if len(rows) != len(sparse_shape):
            raise ValueError(f"coords has {len(rows)} rows, but there are {len(sparse_shape)} sparse axes")
        check_vectors(values, **{f"coords[{axis}]": row for axis, row in enumerate(rows)})
        return assembled(canonical.from_coordinates(rows, sparse_shape), values, "coo")
    except USER_ERRORS as error:
        raise at_users_line(error, "sparse.coo") from None


def diags(
    diagonals: ArrayLike,
    offsets: int | Sequence[int] | NDArray[np.integer] = 0,
    shape: Sequence[Integer] | None = None,
    format: str = "csr",
) -> SparseArray:
    """A matrix with the given diagonals, as in SciPy: one for an integer offset, or one for each of several offsets.

    A scalar fills its diagonal. Without `shape` the matrix is square, and just holds the first diagonal.
    """
    several = np.ndim(offsets) > 0
    if not several and isinstance(diagonals, list | tuple) and len(diagonals) == 1:
        diagonals = diagonals[0]
    params = {"offsets": tuple(np.atleast_1d(offsets)), "shape": shape, "format": format}
    listed: Any = diagonals if several else [diagonals]
    return apply(construction.diags, list(map(_values, listed)), params)


def eye(m: int, n: int | None = None, k: int = 0, dtype: DTypeLike = float, format: str = "csr") -> SparseArray:
    """An `m` by `n` matrix with ones on the diagonal `k`."""
    params = {"shape": (m, m if n is None else n), "k": k, "dtype": dtypes.canonical(dtype), "format": format}
    return apply(construction.sparse_eye, [], params)


def at(x: ArrayLike) -> At:
    """`at(x)[key].add(v)` and `at(x)[key].set(v)` give updated copies of a dense array, traced or not."""
    return At(x, fixed=current_trace() is not None)
