"""Questions about shapes and types, which are answered while tracing, as for the value that is stood for."""

import math
from typing import Any

import numpy as np

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import axes_of, is_known
from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._frontend.tracing.views import is_mutable
from opsdialect._functions.examples import example


def _shaped(x: Any) -> Any:
    return x if hasattr(x, "dtype") else asarray(x)


@form("numpy.shape")
def _shape(a: Any) -> Any:
    return _shaped(a).shape


@form("numpy.ndim")
def _ndim(a: Any) -> Any:
    return _shaped(a).ndim


@form("numpy.size")
def _size(a: Any, axis: Any = None) -> Any:
    a = _shaped(a)
    return a.size if axis is None else math.prod(a.shape[own] for own in axes_of(a, axis))


@form("numpy.iscomplexobj")
def _iscomplexobj(x: Any) -> bool:
    return bool(_shaped(x).dtype.kind == "c")


@form("numpy.isrealobj")
def _isrealobj(x: Any) -> bool:
    return not _iscomplexobj(x)


@form("numpy.isscalar")
def _isscalar(element: Any) -> bool:
    """A traced value without axes stands for a scalar, unless it is surely an array."""
    return isinstance(element, Traced) and not is_mutable(element)


@form("numpy.iterable")
def _iterable(y: Any) -> bool:
    return bool(getattr(y, "ndim", 1))


def _plain(x: Any) -> Any:
    return x if is_known(x) else example(x)


@form("numpy.result_type")
def _result_type(*arrays_and_dtypes: Any) -> Any:
    return np.result_type(*map(_plain, arrays_and_dtypes))


@form("numpy.common_type")
def _common_type(*arrays: Any) -> Any:
    return np.common_type(*map(_plain, arrays))


@form("numpy.can_cast")
def _can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return bool(np.can_cast(_plain(from_), to, casting))
