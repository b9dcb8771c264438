"""The classes of `scipy.sparse`, the questions about them, and its matrices of diagonals."""

import functools
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from opsdialect._arrays.arguments import owned
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.holder import plain
from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.sparse_array import SparseArray, is_matrix
from opsdialect._arrays.storage import FORMATS, Storage
from opsdialect._forms.registry import form
from opsdialect._frontend import trees
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.sparse_parts import share_memory
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect._frontend.tracing.trace import current_trace
from opsdialect._frontend.tracing.traced import Traced, is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.construct import coo, csr, eye
from opsdialect._functions.sparse_entries import in_format, with_all_elements
from opsdialect.runtime.patterns import canonical

_FLOATING = object()
"""The default dtype of `diags`: that of the diagonals, but float64 for integers."""


def as_sparse(x: Any) -> Any:
    """Any array as one of our sparse ones. Of a dense array that is known, the zeros are dropped."""
    import scipy.sparse

    if is_sparse(x):
        return od.asarray(x)
    if not has_traced(x):
        return od.asarray(owned(scipy.sparse.coo_array(np.atleast_1d(concrete(x)))))
    dense = od.asarray(x)
    return with_all_elements(dense if dense.ndim else od.reshape(dense, (1, 1)))


def finished(A: Any, format: str, as_matrix: bool, dtype: Any = None) -> Any:
    """A new array that stands for one of SciPy's class."""
    A = od.reshape(A, (1, -1)) if as_matrix and A.ndim == 1 else A
    result = in_format(A if dtype is None else od.asarray(A, dtype), format)
    result._is_matrix = as_matrix and isinstance(result, Traced)
    return result


def unordered(A: Any, hides_zeros: bool = False) -> Any:
    """`A`, whose entries SciPy would have in an order of its own."""
    A._storage = Storage("coo", hides_zeros=hides_zeros)
    return A


def _indices(x: Any) -> Any:
    """SciPy takes floats too."""
    x = od.asarray(x) if has_traced(x) else x if hasattr(x, "dtype") else np.asarray(concrete(x))
    if x.dtype.kind in "iu":
        return x
    return x.astype(np.int64) if isinstance(x, Traced) else concrete(x).astype(np.int64)


def _extent_for(indices: Any) -> Any:
    if not has_traced(indices.shape) and not indices.size:
        raise at_users_line(ValueError("without entries, a sparse array needs a shape"))
    return od.max(indices) + 1 if isinstance(indices, Traced) else int(concrete(indices).max()) + 1


def _is_sorted(assemble: Callable[..., canonical.Assembly], *given: Any) -> bool:
    """Whether indices are known to be canonical. Malformed ones raise when the function runs."""
    with suppress(ValueError, TypeError):
        return not has_traced(given) and assemble(*trees.map_leaves(plain, given)).order is None
    return False


def _from_coordinates(data: Any, coords: Any, shape: Any) -> Any:
    coords = [_indices(axis) for axis in coords]
    built = coo(data, coords, tuple(map(_extent_for, coords) if shape is None else shape))
    return built if _is_sorted(canonical.from_coordinates, coords, built.shape) else unordered(built)


def _from_compressed(data: Any, indices: Any, indptr: Any, shape: Any, by_columns: bool) -> Any:
    indices, indptr = _indices(indices), _indices(indptr)
    step = -1 if by_columns else 1
    shape = (indptr.shape[0] - 1, _extent_for(indices)) if shape is None else tuple(shape)[::step]
    built = csr(data, indices, indptr, shape if len(shape) > 1 else (1, *shape))
    built._storage = Storage("csr", _is_sorted(canonical.from_rows, indices, indptr, built.shape))
    return built.T if by_columns else built if len(shape) > 1 else built.reshape(-1)


def _from_padded_diagonals(data: Any, offsets: Any, shape: Any) -> Any:
    """In DIA's `data`, an element's column is that of the matrix."""
    offsets = np.atleast_1d(concrete(offsets, "the offsets")).tolist()
    if shape is None:
        raise at_users_line(ValueError("a matrix of diagonals needs a shape"))
    data = od.reshape(data, (1, -1)) if data.ndim < 2 else data
    if data.ndim != 2 or (not has_traced(data.shape[0]) and data.shape[0] != len(offsets)):
        raise at_users_line(ValueError(f"data of shape {data.shape} does not go with {len(offsets)} offsets"))
    padded = od.pad(data, pad_width=((0, 0), (0, shape[1])))
    diagonals = [padded[number, max(offset, 0) :] for number, offset in enumerate(offsets)]
    return apply_named("diags", *diagonals, offsets=tuple(offsets), shape=tuple(shape))


def _is_shape(arg1: tuple[Any, ...]) -> bool:
    return all(not isinstance(extent, list | tuple) and not np.ndim(extent) for extent in arg1)


def _from_tuple(format: str, arg1: tuple[Any, ...], shape: Any, dtype: Any) -> Any:
    if _is_shape(arg1):
        return coo(np.zeros(0, dtype), [[]] * len(arg1), arg1)
    data = od.asarray(arg1[0], dtype)
    if len(arg1) == 2 and format == "dia":
        return _from_padded_diagonals(data, arg1[1], shape)
    if len(arg1) == 2 and format in ("bsr", "coo", "csc", "csr"):
        return _from_coordinates(data, arg1[1], shape)
    if len(arg1) == 3 and format in ("csc", "csr"):
        return _from_compressed(data, arg1[1], arg1[2], shape, by_columns=format == "csc")
    raise at_users_line(TypeError(f"{format.upper()} cannot be compiled from a tuple of {len(arg1)} arrays"))


def _kept_by_scipy(format: str, arg1: Any) -> Any:
    """The argument whose memory SciPy would use for the `data`, if any."""
    if isinstance(arg1, tuple):
        return arg1[0] if format in ("coo", "dia") or len(arg1) == 3 else None
    sources = ("bsr", "coo", "csc", "csr") if format == "coo" else (format,)
    return arg1 if is_sparse(arg1) and storage_of(arg1).format in sources else None


def _construct(
    name: str, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False, maxprint: int | None = None
) -> Any:
    if current_trace() is None:  # a `SparseArray` is converted to the class that was asked for
        import scipy.sparse

        own = trees.map_leaves(lambda x: x.to_scipy() if isinstance(x, SparseArray) else x, arg1)
        return getattr(scipy.sparse, name)(own, shape, dtype, copy, maxprint=maxprint)
    format, _, kind = name.partition("_")
    built = _from_tuple(format, arg1, shape, dtype) if isinstance(arg1, tuple) else as_sparse(arg1)
    result = finished(built, format, kind == "matrix", dtype)
    if shape is not None and not has_traced((shape, result.shape)) and tuple(shape) != result.shape:
        raise at_users_line(ValueError(f"an array of shape {result.shape} does not go with shape={shape}"))
    share_memory(result, None if copy else _kept_by_scipy(format, arg1))
    return result


def _is_matrix_in(format: str, x: Any) -> bool:
    return _isspmatrix(x) and storage_of(x).format == format


for _format in FORMATS:
    form(f"scipy.sparse.isspmatrix_{_format}")(functools.partial(_is_matrix_in, _format))
    for _name in (f"{_format}_array", f"{_format}_matrix"):
        form(f"scipy.sparse.{_name}", shares_memory=True)(functools.partial(_construct, _name))


@form("scipy.sparse.sparray", "scipy.sparse.spmatrix")
def _abstract(*arguments: Any) -> None:
    """With a form, these classes answer `isinstance` for our arrays too."""
    raise at_users_line(TypeError("sparray and spmatrix are base classes; call one such as csr_array"))


@form("scipy.sparse.issparse")
def _issparse(x: Any) -> bool:
    return is_sparse(x)


@form("scipy.sparse.isspmatrix")
def _isspmatrix(x: Any) -> bool:
    return is_sparse(x) and is_matrix(x)


def _diags(
    as_matrix: bool,
    diagonals: Any,
    offsets: Any = 0,
    shape: Any = None,
    format: str | None = None,
    dtype: Any = _FLOATING,
) -> Any:
    offsets = concrete(offsets, "the offsets")
    listed = [od.asarray(diagonal) for diagonal in (diagonals if np.ndim(offsets) else [diagonals])]
    if dtype is None or dtype is _FLOATING:
        dtypes = [x.dtype if dtype is None or x.dtype.kind not in "biu" else np.float64 for x in listed]
        dtype = np.result_type(*dtypes)
    offsets = tuple(map(operator.index, np.atleast_1d(offsets)))
    built = apply_named("diags", *(od.asarray(x, dtype) for x in listed), offsets=offsets, shape=shape)
    if not has_traced(built.shape) and not all(-built.shape[0] <= k <= built.shape[1] for k in offsets):
        raise at_users_line(ValueError(f"one of the offsets {offsets} lies outside a matrix of shape {built.shape}"))
    return finished(unordered(built), format or "dia", as_matrix)


def _eye(as_matrix: bool, m: Any, n: Any = None, k: int = 0, dtype: Any = float, format: str | None = None) -> Any:
    return finished(eye(m, n, operator.index(k), dtype), format or "dia", as_matrix)


form("scipy.sparse.diags_array")(functools.partial(_diags, False))
form("scipy.sparse.diags")(functools.partial(_diags, True))
form("scipy.sparse.eye_array")(functools.partial(_eye, False))
form("scipy.sparse.eye")(functools.partial(_eye, True))


@form("scipy.sparse.identity")
def _identity(n: Any, dtype: Any = float, format: str | None = None) -> Any:
    return _eye(True, n, dtype=dtype, format=format)


@form("scipy.sparse.spdiags")
def _spdiags(data: Any, diags: Any, m: Any = None, n: Any = None, format: str | None = None) -> Any:
    data = od.asarray(data)
    shape = (data.shape[-1],) * 2 if m is None else m if n is None else (m, n)
    return finished(unordered(_from_padded_diagonals(data, diags, shape)), format or "dia", True)
