"""Making arrays of other arrays, and of lists."""

import copy
from collections.abc import Callable
from typing import Any

from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.known import Known
from opsdialect._frontend.tracing.stand_in import laid_out
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions.catalogue import od
from opsdialect.ir.graph import Kind


@form("numpy.asarray", "numpy.asanyarray", shares_memory=True)
def asarray(a: Any, dtype: Any = None, *, copy: bool | None = None) -> Any:
    """Other forms call this on what may be a list, a number or a plain array."""
    is_array = isinstance(a, Known) or (isinstance(a, Traced) and a._spec.kind is not Kind.SCALAR and not a._is_matrix)
    return a if is_array and not copy and (dtype is None or a.dtype == dtype) else od.asarray(a, dtype)


@form("numpy.array", shares_memory=True)
def _array(object: Any, dtype: Any = None, *, copy: bool | None = True, ndmin: int = 0) -> Any:
    array = asarray(object, dtype, copy=copy)
    return array[(None,) * (ndmin - array.ndim)] if array.ndim < ndmin else array


@form("numpy.copy")
def _copy(a: Any) -> Any:
    return copy.copy(asarray(a))


@form("numpy.empty")
def _empty(shape: Any, dtype: Any = None) -> Any:
    return od.zeros(shape, dtype)


@form("numpy.empty_like")
def _empty_like(prototype: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return od.zeros_like(prototype, dtype, shape=shape)


def _contiguous(order: str) -> Callable[..., Any]:
    def contiguous(a: Any, dtype: Any = None) -> Any:
        array = _array(a, dtype, copy=None, ndmin=1)
        return laid_out(array, order, is_new=array._memory is not getattr(a, "_memory", None))

    return contiguous


form("numpy.ascontiguousarray", shares_memory=True)(_contiguous("C"))
form("numpy.asfortranarray", shares_memory=True)(_contiguous("F"))


@form("numpy.astype", shares_memory=True)
def _astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return asarray(x).astype(dtype, copy=copy)
