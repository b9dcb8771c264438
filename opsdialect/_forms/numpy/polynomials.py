"""Polynomials as vectors of coefficients, with the highest power first."""

from typing import Any

import numpy as np

from opsdialect._forms.numpy.operands import dense, inexact, is_known, is_surely, larger, require, with_rank, with_shape
from opsdialect._forms.numpy.shapes import broadcast_shapes
from opsdialect._forms.registry import form
from opsdialect._frontend.control import scan
from opsdialect._frontend.tracing.known import concrete
from opsdialect._functions.catalogue import od
from opsdialect._functions.convolution import convolve_vectors
from opsdialect._functions.examples import common_dtype

_MOST_UNROLLED = 32


def _coefficients(p: Any) -> Any:
    if isinstance(p, np.poly1d):
        raise TypeError("a poly1d cannot be compiled here; give its .coeffs")
    p = with_rank(dense(p), 1)
    return require(p, p.ndim == 1, "expected a vector of coefficients")


@form("numpy.polyval")
def _polyval(p: Any, x: Any) -> Any:
    p, x = dense(p.coeffs if isinstance(p, np.poly1d) else p), dense(x)
    value = od.zeros(broadcast_shapes(x.shape, p.shape[1:]), common_dtype(p, x))
    if not is_surely(p.shape[0] <= _MOST_UNROLLED):
        return scan(lambda value, coefficient: (value * x + coefficient, None), value, p)[0]
    for coefficient in p:
        value = value * x + coefficient
    return value


@form("numpy.polynomial.polynomial.polyval")
def _polyval_of_rising_powers(x: Any, c: Any, tensor: bool = True) -> Any:
    c, x = inexact(with_rank(dense(c), 1)), dense(x, None if hasattr(x, "dtype") else common_dtype(inexact(c), x))
    return _polyval(od.flip(c, 0)[(..., *[None] * (x.ndim * bool(tensor)))], x)


@form("numpy.vander")
def _vander(x: Any, N: Any = None, increasing: bool = False) -> Any:
    x = dense(x)
    require(x, x.ndim == 1, "expected a vector")
    factors = od.where(od.arange(x.shape[0] if N is None else N) == 0, 1, x[:, None])
    powers = od.cumprod(factors.astype(np.promote_types(x.dtype, int)), 1)
    return powers if increasing else od.flip(powers, 1).copy()


@form("numpy.polyfit")
def _polyfit(x: Any, y: Any, deg: Any, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False) -> Any:
    x, y, terms = inexact(x), inexact(y), require(deg, deg >= 0, "the degree cannot be negative") + 1
    require(y, y.ndim in (1, 2), "y is a vector or a matrix", TypeError)
    x = with_shape(
        require(x, x.size > 0, "there are no points", TypeError), y.shape[:1], "x needs a point for each of y"
    )
    rcond = x.shape[0] * np.finfo(x.dtype).eps if rcond is None else rcond
    per_column = (..., *[None] * (y.ndim - 1))
    basis = _vander(x, terms)
    if w is not None:
        w = with_shape(inexact(w), x.shape, "w needs a weight for each point")
        basis, y = basis * w[:, None], y * w[per_column]
    scales = od.sqrt(od.sum(basis * basis, 0))  # columns of one length make the problem better conditioned
    basis = basis / scales
    scaled, residuals, rank, singular_values = od.linalg.lstsq(basis, y, rcond)
    fit = scaled / scales[per_column]
    if full or not cov:
        return (fit, residuals, rank, singular_values, rcond) if full else fit
    covariance = (od.linalg.inv(basis.T @ basis) / od.outer(scales, scales))[per_column]
    if cov == "unscaled":
        return fit, covariance
    freedom = x.shape[0] - terms
    residuals = require(residuals, freedom > 0, "cov=True needs more points than coefficients")
    return fit, covariance * (residuals if y.ndim == 2 else od.sum(residuals)) / freedom


@form("numpy.polyder", shares_memory=True)
def _polyder(p: Any, m: int = 1) -> Any:
    for _ in range(require(m, m >= 0, "the order cannot be negative")):
        p = _coefficients(p)[:-1]
        p = p * (p.shape[0] - od.arange(p.shape[0]))
    return p


@form("numpy.polyint", shares_memory=True)
def _polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    constants = _coefficients(0.0 if k is None else k)
    for order in range(require(m, m >= 0, "the order cannot be negative")):
        p, constant = _coefficients(p), constants[0 if is_surely(constants.size == 1) else order]
        p = od.concat([p / (p.shape[0] - od.arange(p.shape[0])), constant[None]])
    return p


def _aligned(*polynomials: Any) -> list[Any]:
    given = list(map(_coefficients, polynomials))
    length = larger(*(p.shape[0] for p in given))
    return [od.pad(p, (length - p.shape[0], 0)) for p in given]


form("numpy.polyadd")(lambda a1, a2: od.add(*_aligned(a1, a2)))
form("numpy.polysub")(lambda a1, a2: od.subtract(*_aligned(a1, a2)))


def _of_full_degree(p: Any) -> Any:
    """NumPy drops leading zeros. Among traced coefficients they raise, so that the degree stays known."""
    if is_known(p):
        return dense(np.poly1d(concrete(p)).coeffs)
    p = _coefficients(p)
    return require(
        p, (p[0] != 0) | (p.size == 1), "the first coefficient cannot be zero; use np.trim_zeros or np.convolve"
    )


@form("numpy.polymul")
def _polymul(a1: Any, a2: Any) -> Any:
    return convolve_vectors(_of_full_degree(a1), _of_full_degree(a2))


@form("numpy.roots")
def _roots(p: Any) -> Any:
    """The eigenvalues of the companion matrix, which are always complex here."""
    p = inexact(_of_full_degree(p))
    degree = p.shape[0] - 1
    return od.linalg.eigvals(
        od.where(od.arange(degree)[:, None] == 0, -p[1:] / p[0], od.eye(degree, k=-1, dtype=p.dtype))
    )
