"""LSQR: the least-squares solution that is nearest to `x0`, by Golub and Kahan's bidiagonalisation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opsdialect._algorithms.krylov.columns import Operator, for_each, in_any, largest, norm, normaliser, ratio
from opsdialect.dialects.prim.arithmetic import abs_, complex_, convert, maximum, root, square, where
from opsdialect.dialects.prim.array import full, zeros_like
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.control import loop_while
from opsdialect.dialects.prim.convergence import converged
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Value

_GOES_ON, _TOO_ILL_CONDITIONED = -1, 3


class Tolerances(NamedTuple):
    """SciPy's: the relative errors of the matrix and of `b`, and the largest condition number."""

    atol: Value
    btol: Value
    conlim: Value


class _State(NamedTuple):
    steps: Value
    reason: Value
    """SciPy's `istop`."""
    x: Value
    u: Value
    v: Value
    w: Value
    alpha: Value
    rho: Value
    """The last element of the triangle, before the rotation that completes it."""
    phi: Value
    """The residual's norm."""
    matrix_squares: Value
    inverse_squares: Value
    """These two estimate the squared Frobenius norms."""


def _normalised(x: Value) -> tuple[Value, Value]:
    return x * ratio(for_each(x, 1), norm(x)), norm(x)


def lsqr(
    forward: Operator, backward: Operator, b: Value, x0: Value, tolerances: Tolerances, maxiter: Value, name: str
) -> Sequence[Value]:
    """The solution; the steps; why it stopped; and estimates of the matrix's norm and of its condition number."""
    atol, btol, conlim = (convert(x, dtype=dtypes.real_part(b.dtype)) for x in tolerances)
    r, eps = b if x0 is zeros_like(x0) else b - forward(x0), float(np.finfo(b.dtype).eps)
    unit = normaliser(largest(r))
    u, phi = _normalised(r * unit)
    gain, length = normaliser(largest(backward(u))), norm(b * unit)
    v, alpha = _normalised(backward(u) * gain)

    def reason_to_stop(phi: Value, slope: Value, size: Value, x: Value, condition: Value) -> Value:
        reasons = {
            1: phi <= btol * length + atol * size * norm(x),
            2: slope <= atol * size * phi,
            4: phi <= eps * (length + size * norm(x)),
            5: slope <= eps * size * phi,
            _TOO_ILL_CONDITIONED: ~(condition < where(conlim > 0, conlim, np.inf)),
        }
        reason = full(phi.shape, _GOES_ON, INT64)
        for number, holds in reversed(reasons.items()):
            reason = where(holds, number, reason)
        return reason

    def step(*carried: Value) -> Sequence[Value]:
        old = _State(*carried)
        u, beta = _normalised(forward(old.v) * gain - old.alpha * old.u)
        v, alpha = _normalised(backward(u) * gain - beta * old.v)
        inverse = ratio(for_each(b, 1), abs_(complex_(old.rho, beta)))
        cosine, sine, is_active = old.rho * inverse, beta * inverse, old.reason == _GOES_ON
        x, phi = old.x + where(is_active, cosine * old.phi * inverse * old.w, 0), where(is_active, sine, 1) * old.phi
        squares = old.matrix_squares + square(old.alpha) + square(beta)
        inverse_squares = old.inverse_squares + square(norm(old.w) * inverse)
        reason = reason_to_stop(phi, alpha * abs_(cosine) * phi, root(squares), x, root(squares * inverse_squares))
        w, reason = v - sine * alpha * inverse * old.w, where(is_active, reason, old.reason)
        return _State(old.steps + 1, reason, x, u, v, w, alpha, -cosine * alpha, phi, squares, inverse_squares)

    def unfinished(steps: Value, reason: Value, *rest: Value) -> list[Value]:
        return [in_any(reason == _GOES_ON) & (steps < maxiter)]

    reason, zero = where(alpha == 0, 0, full(phi.shape, _GOES_ON, INT64)), for_each(b, 0)
    start = _State(constant(0, INT64), reason, zeros_like(x0), u, v, v, alpha, alpha, phi, zero, zero)
    end = _State(*loop_while(unfinished, step, start))
    is_solved = (end.reason != _GOES_ON) & (end.reason != _TOO_ILL_CONDITIONED)
    x = converged(x0 + end.x * (gain / unit), is_solved, name, end.phi / maximum(length, end.phi), end.steps)
    return x, end.steps, end.reason, root(end.matrix_squares) / gain, root(end.matrix_squares * end.inverse_squares)
