"""Means, variances and covariances, of all elements or of some."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._forms.numpy.operands import (
    axes_of,
    dense,
    inexact,
    is_surely,
    may_be_equal,
    require,
    with_rank,
    with_shape,
)
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import example
from opsdialect.ir import dtypes


def _counted(a: Any, dtype: Any, where: Any, skips_nan: bool) -> tuple[Any, Any, Any]:
    """The numbers in the dtype of their sum, the mask of those that count, and the dtype of their mean."""
    a = inexact(a) if dtype is None else dense(a, dtype)
    mask = od.broadcast_to(dense(where), a.shape)
    require(mask, mask.dtype == bool, "where= must be boolean", TypeError)
    return inexact(a).astype(dtypes.computed_as(inexact(a).dtype)), mask & ~od.isnan(a) if skips_nan else mask, a.dtype


def _mean_of(x: Any, mask: Any, axis: Any, keepdims: bool, ddof: Any = 0) -> Any:
    count = od.maximum(od.sum(mask, axis, keepdims=keepdims) - ddof, 0)
    return od.sum(od.where(mask, x, 0), axis, keepdims=keepdims) / count.astype(dtypes.real_part(x.dtype))


def _mean(skips_nan: bool) -> Callable[..., Any]:
    def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
        if where is True and not skips_nan:
            return od.mean(a, axis, dtype, keepdims=keepdims)
        x, mask, dtype = _counted(a, dtype, where, skips_nan)
        return _mean_of(x, mask, axis, keepdims).astype(dtype)

    return mean


def _spread(skips_nan: bool, is_root: bool) -> Callable[..., Any]:
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        *,
        ddof: Any = 0,
        keepdims: bool = False,
        where: Any = True,
        mean: Any = None,
        correction: Any = None,
    ) -> Any:
        if correction is not None:
            ddof = require(correction, ddof == 0, "give ddof or correction, and not both")
        if where is True and mean is None and not skips_nan:
            return (od.std if is_root else od.var)(a, axis, dtype, ddof=ddof, keepdims=keepdims)
        x, mask, _ = _counted(a, None if dtype is None else np.result_type(example(a), dtype), where, skips_nan)
        deviations = od.where(mask, x - (_mean_of(x, mask, axis, True) if mean is None else mean), 0)
        variance = _mean_of(od.real(deviations * deviations.conj()), mask, axis, keepdims, ddof)
        if skips_nan and dtypes.is_inexact(dense(a).dtype):
            variance = od.where(od.sum(mask, axis, keepdims=keepdims) > ddof, variance, math.nan)
        wanted = dtypes.real_part(inexact(a).dtype) if dtype is None else dtype
        return (od.sqrt(variance) if is_root else variance).astype(wanted)

    return spread


for _prefix in ("", "nan"):
    form(f"numpy.{_prefix}mean")(_mean(skips_nan=bool(_prefix)))
    form(f"numpy.{_prefix}var")(_spread(skips_nan=bool(_prefix), is_root=False))
    form(f"numpy.{_prefix}std")(_spread(skips_nan=bool(_prefix), is_root=True))


@form("numpy.average")
def _average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    a = od.asarray(a)
    if weights is None:
        average = od.mean(a, axis, keepdims=keepdims)
        total = math.prod(a.shape[own] for own in axes_of(a, axis))
    else:
        weights = od.asarray(weights)
        dtype = np.result_type(a.dtype, weights.dtype, *([] if dtypes.is_inexact(a.dtype) else [np.float64]))
        axes = axes_of(a, None if may_be_equal(weights.shape, a.shape) else axis)
        if not may_be_equal(weights.shape, [a.shape[n] for n in axes]):
            raise ValueError(f"weights of shape {weights.shape} fit neither the shape {a.shape} nor its axis={axis}")
        weights = od.transpose(weights.astype(dtype), np.argsort(axes).tolist())
        weights = od.expand_dims(weights, tuple(n for n in range(a.ndim) if n not in axes))
        total = od.sum(weights, axis, keepdims=keepdims)
        average = od.sum(a * weights, axis, keepdims=keepdims) / total
    return (average, od.full_like(average, total)) if returned else average


def _variables(x: Any, rowvar: bool) -> Any:
    """One in each row."""
    require(x, x.ndim <= 2, "expected at most two axes")
    return with_rank(x, 2) if rowvar or x.ndim < 2 else x.T


def _weights(given: Any, count: Any, name: str) -> Any:
    weights = with_shape(dense(given, np.float64), (count,), f"{name} needs one weight for each observation")
    return require(weights, ~(weights < 0), f"{name} cannot be negative")


@form("numpy.cov")
def _cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    given = [dense(m)] if y is None else [dense(m), dense(y)]
    dtype = np.result_type(*(x.dtype for x in given), np.float64) if dtype is None else dtype
    x = od.concat([_variables(x.astype(dtype), rowvar) for x in given])
    (variables, count), ddof = x.shape, int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        x = weighted = x - od.mean(x, 1, keepdims=True)
        freedom = count - ddof
    else:
        frequencies = 1.0 if fweights is None else _weights(fweights, count, "fweights")
        frequencies = require(frequencies, frequencies % 1 == 0, "fweights must be integers", TypeError)
        importances = 1.0 if aweights is None else _weights(aweights, count, "aweights")
        weights = frequencies * importances
        x = x - _average(x, 1, weights, keepdims=True).astype(dtype)
        weighted, freedom = x * weights, od.sum(weights) - ddof * od.sum(weights * importances) / od.sum(weights)
    products = x @ weighted.T.conj()
    covariance = products / od.maximum(freedom, 0).astype(dtypes.real_part(products.dtype))
    if is_surely(variables == 1):
        return covariance[0, 0]
    return require(
        covariance, variables != 1, "a rank cannot depend on a run-time extent; give one variable as a vector"
    )


@form("numpy.corrcoef")
def _corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    covariance = _cov(x, y, rowvar, dtype=dtype)
    if not covariance.ndim:
        return covariance / covariance
    deviations = od.sqrt(od.real(od.diagonal(covariance)))
    result = covariance / deviations[:, None] / deviations
    if result.dtype.kind == "c":
        return od.clip(result.real, -1, 1) + 1j * od.clip(result.imag, -1, 1)
    return od.clip(result, -1, 1)
