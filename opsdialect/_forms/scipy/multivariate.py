"""The densities of `scipy.stats`'s distributions of vectors. As in SciPy, invalid parameters raise."""

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect._arrays.blame import blaming_the_user
from opsdialect._forms.numpy.operands import is_surely, require, with_shape
from opsdialect._forms.registry import form
from opsdialect._forms.scipy.linalg import solve_triangular
from opsdialect._forms.scipy.stats import LOG_TWO_PI, gammaln, real, xlogy
from opsdialect._frontend.derivatives import stop_gradient
from opsdialect._functions.catalogue import od

_NEGLIGIBLE = 1e6 * float(np.finfo(np.float64).eps)
"""SciPy counts a variance as zero if it is at most this share of the largest."""
_OFF_THE_SIMPLEX = 1e-9


def _squeezed(x: Any) -> Any:
    return od.squeeze(x, tuple(axis for axis, extent in enumerate(x.shape) if is_surely(extent == 1)))


def _mean_and_covariance(mean: Any, cov: Any) -> tuple[Any, Any]:
    """A vector, and a matrix or else its diagonal."""
    cov = real(1 if cov is None else getattr(cov, "covariance", cov))
    mean = od.zeros(cov.shape[0] if cov.ndim == 2 else 1) if mean is None else real(mean)
    if is_surely(mean.size == 1):
        mean, cov = mean.reshape(1), cov.reshape(1)
    mean = require(mean, mean.ndim == 1, "the mean must be a vector")
    cov = cov if cov.ndim else od.broadcast_to(cov, mean.shape)
    cov = with_shape(
        cov, mean.shape * min(cov.ndim, 2), "cov must be a number, or a vector or matrix that fits the mean"
    )
    return mean, require(cov, od.isfinite(cov), "cov must be finite")


def _definite(offsets: Any, cov: Any) -> Any:
    """Minus twice the log-density."""
    if cov.ndim == 1:
        cov = require(cov, cov > 0, "the variances must be positive, unless allow_singular=True", LinAlgError)
        return od.sum(offsets**2 / cov, -1) + od.sum(od.log(cov) + LOG_TWO_PI)
    factor, stack = od.linalg.cholesky(cov), offsets.shape[:-1]
    columns = offsets.reshape(math.prod(stack), offsets.shape[-1]).T
    squares = od.sum(solve_triangular(factor, columns, lower=True, check_finite=False) ** 2, 0)
    return squares.reshape(stack) + od.sum(2 * od.log(od.diagonal(factor)) + LOG_TWO_PI)


def _semidefinite(offsets: Any, cov: Any) -> Any:
    """The same, within the subspace that has variance. Neither part needs the derivative of an eigenvector."""
    if cov.ndim == 1:
        variances, along_axes = cov, offsets
    else:
        index = od.arange(cov.shape[0])
        cov = od.where(index[:, None] >= index, cov, cov.T)
        variances, along_axes = od.linalg.eigvalsh(cov), offsets @ od.linalg.eigh(stop_gradient(cov))[1]
    least = _NEGLIGIBLE * od.max(abs(variances))
    counts = require(variances, variances >= -least, "cov must be positive semidefinite") > least
    if cov.ndim == 1:
        weighted = od.where(counts, offsets / variances, 0)
    else:
        weighted = offsets @ od.linalg.pinv(cov, hermitian=True, rtol=_NEGLIGIBLE)
    inside = od.sum(weighted * offsets, -1) + od.sum(od.where(counts, od.log(variances) + LOG_TWO_PI, 0))
    is_outside = ~od.all(counts) & ~(od.linalg.norm(od.where(counts, 0, along_axes), axis=-1) < 1e3 * least)
    return od.where(is_outside, math.inf, inside)


@form("scipy.stats.multivariate_normal.logpdf")
@blaming_the_user("scipy.stats.multivariate_normal")
def _log_normal(x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    x, (mean, cov) = real(x), _mean_and_covariance(mean, cov)
    offsets = (x[:, None] if x.ndim == 1 and is_surely(mean.size == 1) else x) - mean
    offsets = require(offsets, offsets.shape[-1] == mean.size, "the last axis of x must be as long as the mean")
    return _squeezed(-0.5 * (_semidefinite if allow_singular else _definite)(offsets, cov))


@form("scipy.stats.multivariate_normal.pdf")
def _normal(x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    return od.exp(_log_normal(x, mean, cov, allow_singular))


@form("scipy.stats.dirichlet.logpdf")
@blaming_the_user("scipy.stats.dirichlet")
def _log_dirichlet(x: Any, alpha: Any) -> Any:
    x, alpha = real(x), real(alpha)
    x = require(x, alpha.ndim == 1 and x.ndim > 0, "alpha must be a vector, and x must have its components first")
    if is_surely(x.shape[0] + 1 == alpha.size):
        x = od.concat([x, 1 - od.sum(x, 0, keepdims=True)])
    x = require(x, x.shape[0] == alpha.size, "x must have as many components as alpha, or one fewer")
    alpha = require(alpha, ~(alpha <= 0), "alpha must be positive")
    powers = alpha[(..., *[None] * (x.ndim - 1))] - 1
    x = require(x, ~((x < 0) | (x > 1) | (abs(od.sum(x, 0) - 1) > _OFF_THE_SIMPLEX)), "x must lie in the simplex")
    x = require(x, ~((x == 0) & (powers < 0)), "a component of x must be positive if its alpha is below 1")
    return _squeezed(od.sum(xlogy(powers, x), 0) + gammaln(od.sum(alpha)) - od.sum(gammaln(alpha)))


@form("scipy.stats.dirichlet.pdf")
def _dirichlet(x: Any, alpha: Any) -> Any:
    return od.exp(_log_dirichlet(x, alpha))
