"""Diagonals and triangles of matrices, and their indices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import flat, is_known, require, with_shape
from opsdialect._forms.numpy.selecting import nonzero
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od


@form("numpy.identity")
def _identity(n: Any, dtype: Any = None) -> Any:
    return od.eye(n, dtype=dtype)


@form("numpy.diag", shares_memory=True)
def diag(v: Any, k: int = 0) -> Any:
    v = asarray(v)
    if v.ndim not in (1, 2):
        raise ValueError(f"expected a vector or a matrix, got {v.ndim} axes")
    if v.ndim == 2:
        return od.diagonal(v, k)
    rows = od.pad(v, (max(-k, 0), max(k, 0)))
    return od.where(od.eye(rows.shape[0], k=k, dtype=bool), rows[:, None], v.dtype.type(0))


@form("numpy.diagflat")
def _diagflat(v: Any, k: int = 0) -> Any:
    return diag(flat(v), k)


def _diagonal_numbers(rows: Any, columns: Any) -> Any:
    return od.arange(rows if columns is None else columns) - od.arange(rows)[:, None]


@form("numpy.tri")
def _tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    return (_diagonal_numbers(N, M) <= k).astype(dtype)


def _declare_triangle(name: str, keeps: Callable[[Any, Any], Any]) -> None:
    """It has the elements for which `keeps` holds of the number of their diagonal and `k`."""

    @form(f"numpy.{name}")
    def triangle(m: Any, k: Any = 0) -> Any:
        m = asarray(m)
        rows, columns = m.shape[-2:] if m.ndim > 1 else m.shape * 2
        return od.where(keeps(_diagonal_numbers(rows, columns), k), m, m.dtype.type(0))

    @form(f"numpy.{name}_indices")
    def indices(n: Any, k: Any = 0, m: Any = None) -> Any:
        if is_known((n, k, m)):
            return tuple(map(od.asarray, getattr(np, f"{name}_indices")(n, k, m)))
        return nonzero(keeps(_diagonal_numbers(n, m), k))

    @form(f"numpy.{name}_indices_from")
    def indices_from(arr: Any, k: Any = 0) -> Any:
        rows, columns = require(arr, arr.ndim == 2, "expected a matrix").shape
        return indices(rows, k, columns)


_declare_triangle("tril", od.less_equal)
_declare_triangle("triu", od.greater_equal)


@form("numpy.diag_indices")
def _diag_indices(n: Any, ndim: int = 2) -> tuple[Any, ...]:
    return (od.arange(n),) * ndim


@form("numpy.diag_indices_from")
def diag_indices_from(arr: Any) -> tuple[Any, ...]:
    arr = with_shape(arr, arr.shape[:1] * max(arr.ndim, 2), "expected two or more axes, all of one extent")
    return _diag_indices(arr.shape[0], arr.ndim)
