"""Sums, products and extremes: with `where=` and `initial=`, without the NaNs, and running."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import along, dense, require
from opsdialect._forms.numpy.ufunc_methods import reduce
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od
from opsdialect.ir import dtypes


def _reduction(ufunc: np.ufunc, prepare: Callable[[Any], Any] = lambda a: a) -> Callable[..., Any]:
    def reduction(
        a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        return reduce(ufunc, prepare(a), axis, dtype, keepdims=keepdims, initial=initial, where=where)

    return reduction


def _filled(a: Any, value: float) -> Any:
    """With that value for each NaN."""
    a = dense(a)
    return od.where(od.isnan(a), value, a) if dtypes.is_inexact(a.dtype) else a


form("numpy.sum")(_reduction(np.add))
form("numpy.prod")(_reduction(np.multiply))
form("numpy.max", "numpy.amax")(_reduction(np.maximum))
form("numpy.min", "numpy.amin")(_reduction(np.minimum))
form("numpy.all")(_reduction(np.logical_and))
form("numpy.any")(_reduction(np.logical_or))
form("numpy.nansum")(_reduction(np.add, lambda a: _filled(a, 0)))
form("numpy.nanprod")(_reduction(np.multiply, lambda a: _filled(a, 1)))
form("numpy.nancumsum")(lambda a, axis=None, dtype=None: od.cumsum(_filled(a, 0), axis, dtype))
form("numpy.nancumprod")(lambda a, axis=None, dtype=None: od.cumprod(_filled(a, 1), axis, dtype))


def _declare_without_nans(name: str, ufunc: np.ufunc, loser: float) -> None:
    @form(f"numpy.nan{name}")
    def extreme(a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True) -> Any:
        a = dense(a)
        best = reduce(ufunc, _filled(a, loser), axis, keepdims=keepdims, initial=initial, where=where)
        if initial is not None or not dtypes.is_inexact(a.dtype):
            return best
        return od.where(od.all(od.isnan(a), axis, keepdims=keepdims), math.nan, best)

    @form(f"numpy.nanarg{name}")
    def place(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        found = getattr(od, f"arg{name}")(_filled(a, loser), axis, keepdims=keepdims)
        return require(found, ~od.all(od.isnan(a), axis), "all the elements of a slice are NaN")


_declare_without_nans("max", np.maximum, -math.inf)
_declare_without_nans("min", np.minimum, math.inf)


@form("numpy.ptp")
def _ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return od.max(a, axis, keepdims=keepdims) - od.min(a, axis, keepdims=keepdims)


@form("numpy.count_nonzero")
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return od.sum(asarray(a) != 0, axis, keepdims=keepdims)


def _cumulative(running: Callable[..., Any], identity: int) -> Callable[..., Any]:
    def cumulative(x: Any, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False) -> Any:
        require(x, axis is not None or dense(x).ndim <= 1, "an array of several axes needs axis=")
        x, axis = along(x, axis if dense(x).ndim else None)
        widths = [(int(own == axis), 0) for own in range(x.ndim)]
        return running(od.pad(x, widths, constant_values=identity) if include_initial else x, axis, dtype)

    return cumulative


form("numpy.cumulative_sum")(_cumulative(od.cumsum, 0))
form("numpy.cumulative_prod")(_cumulative(od.cumprod, 1))
