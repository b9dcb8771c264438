"""Whether arrays are equal, or nearly so."""

from typing import Any

import numpy as np

from opsdialect._forms.numpy.operands import cut, dense, is_known, is_surely, smaller
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od


@form("numpy.isclose")
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    b = b * 1.0 if isinstance(b, int | float | complex) else od.multiply(b, 1.0)  # integers would wrap around
    close = (od.abs(od.subtract(a, b)) <= atol + rtol * abs(b)) & od.isfinite(b) | od.equal(a, b)
    return close | od.isnan(a) & od.isnan(b) if equal_nan else close


@form("numpy.allclose")
def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    return od.all(_isclose(a, b, rtol, atol, equal_nan))


@form("numpy.array_equal")
def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    """It is Python's False where the shapes are known to differ."""
    x, y, fits = dense(a1), dense(a2), True
    if x.ndim != y.ndim or any(is_surely(m != n) for m, n in zip(x.shape, y.shape)):
        return False
    for axis, (m, n) in enumerate(zip(x.shape, y.shape)):
        x, y, fits = cut(x, axis, 0, smaller(m, n)), cut(y, axis, 0, smaller(m, n)), fits & (m == n)
    return od.all((x == y) | (od.isnan(x) & od.isnan(y) & bool(equal_nan))) & fits


@form("numpy.array_equiv")
def _array_equiv(a1: Any, a2: Any) -> Any:
    x, y = dense(a1), dense(a2)
    try:
        np.broadcast_shapes(*(z.shape for z in (x, y) if is_known(z.shape)))
    except ValueError:
        return False
    return od.all(x == y)
