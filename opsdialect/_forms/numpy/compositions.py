"""The functions of NumPy that have no namesake in `od`, written with those that do."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.methods import ArrayMethods
from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.traced import Traced, is_sparse
from opsdialect._functions.catalogue import FUNCTIONS, od
from opsdialect._functions.convolution import convolve_vectors, correlate_vectors
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Kind


def _dot(a: Any, b: Any) -> Any:
    if not np.ndim(a) or not np.ndim(b):
        return od.multiply(a, b)
    return od.matmul(a, b) if np.ndim(b) <= 2 else od.tensordot(a, b, ((-1,), (-2,)))


def _inner(a: Any, b: Any) -> Any:
    return od.tensordot(a, b, ((-1,), (-1,))) if np.ndim(a) and np.ndim(b) else od.multiply(a, b)


def _with_rank(x: Any, rank: int) -> Any:
    return od.reshape(x, (1,) * (rank - np.ndim(x)) + np.shape(x)) if np.ndim(x) < rank else x


def _each_with_rank(arrays: Sequence[Any], rank: int) -> Any:
    results = tuple(_with_rank(x, rank) for x in arrays)
    return results[0] if len(results) == 1 else results


def _hstack(tup: Sequence[Any]) -> Any:
    return od.concat([_with_rank(x, 1) for x in tup], axis=int(np.ndim(tup[0]) > 1))


def _vstack(tup: Sequence[Any]) -> Any:
    return od.concat([_with_rank(x, 2) for x in tup])


def _moveaxis(a: Any, source: Any, destination: Any) -> Any:
    moved = dict(zip(normalize_axis_tuple(destination, a.ndim), normalize_axis_tuple(source, a.ndim), strict=True))
    others = (axis for axis in range(a.ndim) if axis not in moved.values())
    return a.transpose([moved[axis] if axis in moved else next(others) for axis in range(a.ndim)])


def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    if n < 0:
        raise at_users_line(ValueError(f"the order must not be negative, but is {n}"), "diff")
    before = (slice(None),) * normalize_axis_index(axis, a.ndim)
    difference = od.not_equal if a.dtype == bool else od.subtract
    for _ in range(n):
        a = difference(a[*before, 1:], a[*before, :-1])
    return a


def _result_type(*operands: Any) -> Any:
    def stand_in(x: Any) -> Any:
        if isinstance(x, Traced) and x._spec.kind is Kind.SCALAR:
            return x.dtype.type(0).item()  # it promotes as the Python scalar that it stands for
        return x.dtype if isinstance(x, ArrayMethods) else x

    return np.result_type(*map(stand_in, operands))


def _diag(v: Any, k: int = 0) -> Any:
    if v.ndim not in (1, 2):
        raise at_users_line(ValueError(f"expected a vector or a matrix, got {v.ndim} axes"), "diag")
    if v.ndim == 2:
        return od.diagonal(v, k)
    rows = od.pad(v, (max(-k, 0), max(k, 0)))
    return od.where(od.eye(rows.shape[0], k=k, dtype=bool), rows[:, None], v.dtype.type(0))


def _triangle(m: Any, k: Any, keeps: Callable[[Any, Any], Any]) -> Any:
    """The elements for which `keeps` holds of the number of their diagonal and `k`, and zeros elsewhere."""
    rows, columns = m.shape[-2:] if m.ndim > 1 else m.shape * 2
    return od.where(keeps(od.arange(columns) - od.arange(rows)[:, None], k), m, m.dtype.type(0))


def _kron(a: Any, b: Any) -> Any:
    if is_sparse(a) or is_sparse(b):
        return od.sparse.kron(a, b)
    rank = max(np.ndim(a), np.ndim(b))
    a, b = _with_rank(a, rank), _with_rank(b, rank)
    blocks = od.expand_dims(a, tuple(range(1, 2 * rank, 2))) * od.expand_dims(b, tuple(range(0, 2 * rank, 2)))
    return od.reshape(blocks, tuple(m * n for m, n in zip(np.shape(a), np.shape(b))))


def _repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    if np.ndim(repeats):
        advice = "for a count for each element, write od.take(a, np.repeat(np.arange(n), counts), axis)"
        raise at_users_line(TypeError(f"np.repeat is compiled with one count; {advice}"))
    if axis is None or not np.ndim(a):
        a, axis = od.reshape(a, -1), 0
    axis, shape = normalize_axis_index(axis, np.ndim(a)), np.shape(a)
    before, extent, after = shape[:axis], shape[axis], shape[axis + 1 :]
    copies = od.broadcast_to(od.expand_dims(a, axis + 1), (*before, extent, repeats, *after))
    return od.reshape(copies, (*before, extent * repeats, *after)).copy()


def _column_stack(tup: Sequence[Any]) -> Any:
    return od.concat([x if np.ndim(x) > 1 else od.reshape(x, (-1, 1)) for x in tup], axis=1)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    b = od.multiply(b, 1.0) if hasattr(b, "dtype") or np.ndim(b) else b * 1.0  # integers would wrap around
    close = (od.abs(od.subtract(a, b)) <= atol + rtol * abs(b)) & od.isfinite(b) | od.equal(a, b)
    return close | od.isnan(a) & od.isnan(b) if equal_nan else close


def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    return od.all(_isclose(a, b, rtol, atol, equal_nan))


def _fabs(x: Any) -> Any:
    if x.dtype.kind == "c":
        raise at_users_line(TypeError(f"expected real numbers, got {x.dtype}; write np.abs"), "fabs")
    return od.abs(x if dtypes.is_inexact(x.dtype) else od.astype(x, np.result_type(x.dtype, np.float16)))


def _meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Any, ...]:
    if indexing not in ("xy", "ij"):
        raise at_users_line(ValueError(f'indexing is "xy" or "ij", not {indexing!r}'), "meshgrid")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = [od.reshape(x, tuple(-1 if n == axis else 1 for n in range(len(xi)))) for x, axis in zip(xi, axes)]
    if not sparse:
        shape = tuple(grids[which].shape[axis] for axis, which in enumerate(axes))
        grids = [od.broadcast_to(grid, shape) for grid in grids]
    return tuple(grid.copy() if copy else grid for grid in grids)


def _may_be_equal(shape: Sequence[Any], other: Sequence[Any]) -> bool:
    """A traced extent is compared when the function runs."""
    known = ((m, n) for m, n in zip(shape, other) if isinstance(m, int) and isinstance(n, int))
    return len(shape) == len(other) and all(m == n for m, n in known)


def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return od.mean(a, axis, keepdims=keepdims)
    a, weights = od.asarray(a), od.asarray(weights)
    dtype = np.result_type(a.dtype, weights.dtype, *([] if dtypes.is_inexact(a.dtype) else [np.float64]))
    fits_all_axes = axis is None or _may_be_equal(weights.shape, a.shape)
    axes = range(a.ndim) if fits_all_axes else normalize_axis_tuple(axis, a.ndim)
    if not _may_be_equal(weights.shape, [a.shape[n] for n in axes]):
        message = f"weights of shape {weights.shape} fit neither the shape {a.shape} nor its axis={axis}"
        raise at_users_line(ValueError(message), "average")
    weights = od.transpose(weights.astype(dtype), np.argsort(axes).tolist())
    weights = od.expand_dims(weights, tuple(n for n in range(a.ndim) if n not in axes))
    return od.sum(a * weights, axis, keepdims=keepdims) / od.sum(weights, axis, keepdims=keepdims)


_COMPOSED: dict[str, Any] = {
    "allclose": _allclose,
    "append": lambda arr, values, axis=None: od.concat([arr, values], axis),
    "atleast_1d": lambda *arrays: _each_with_rank(arrays, 1),
    "atleast_2d": lambda *arrays: _each_with_rank(arrays, 2),
    "average": _average,
    "column_stack": _column_stack,
    "convolve": convolve_vectors,
    "correlate": correlate_vectors,
    "count_nonzero": lambda a, axis=None, keepdims=False: (a != 0).sum(axis, keepdims=keepdims),
    "diag": _diag,
    "diff": _diff,
    "dot": _dot,
    "fabs": _fabs,
    "hstack": _hstack,
    "inner": _inner,
    "isclose": _isclose,
    "iscomplexobj": lambda x: x.dtype.kind == "c",
    "isrealobj": lambda x: x.dtype.kind != "c",
    "kron": _kron,
    "meshgrid": _meshgrid,
    "moveaxis": _moveaxis,
    "ndim": lambda a: a.ndim,
    "ravel": lambda a: asarray(a).ravel(),
    "i0": FUNCTIONS["scipy.special"]["i0"],
    "repeat": _repeat,
    "result_type": _result_type,
    "shape": lambda a: a.shape,
    "size": lambda a, axis=None: a.size if axis is None else a.shape[axis],
    "tril": lambda m, k=0: _triangle(m, k, od.less_equal),
    "triu": lambda m, k=0: _triangle(m, k, od.greater_equal),
    "vstack": _vstack,
}

_VIEWS = {"atleast_1d", "atleast_2d", "diag", "meshgrid", "moveaxis", "ravel"}
for _name, _function in _COMPOSED.items():
    form(f"numpy.{_name}", shares_memory=_name in _VIEWS)(_function)
