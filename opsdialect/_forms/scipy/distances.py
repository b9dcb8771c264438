"""The distances between points in `scipy.spatial.distance`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._forms.numpy.operands import dense, require
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od


def _length(differences: Any) -> Any:
    """Between equal points its derivative is zero, so that `cdist(X, X)` has one."""
    squares = od.sum(differences**2, -1)
    return od.where(squares == 0, 0, od.sqrt(squares))


_METRICS: dict[str, Callable[[Any], Any]] = {
    "chebyshev": lambda differences: od.max(abs(differences), -1),
    "cityblock": lambda differences: od.sum(abs(differences), -1),
    "euclidean": _length,
    "sqeuclidean": lambda differences: od.sum(differences**2, -1),
}


def _points(x: Any) -> Any:
    if (x := dense(x)).ndim != 2 or x.dtype.kind == "c":
        raise at_users_line(ValueError(f"expected a real matrix with a point in each row, got {x!r}"))
    return x.astype(np.float64)


@form("scipy.spatial.distance.cdist")
def _cdist(XA: Any, XB: Any, metric: Any = "euclidean") -> Any:
    if not isinstance(metric, str) or metric not in _METRICS:
        raise at_users_line(TypeError(f"cdist cannot be compiled with {metric=}; it takes {', '.join(_METRICS)}"))
    first, second = _points(XA), _points(XB)
    first = require(first, first.shape[1] == second.shape[1], "XA and XB must have the same number of columns")
    return _METRICS[metric](first[:, None] - second)
