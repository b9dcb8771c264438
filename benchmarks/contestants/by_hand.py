"""NumPy and SciPy, with gradients derived by hand. In double precision, the first variant is also the reference."""

from typing import Any

import numpy as np
import scipy.sparse
from scipy.linalg.blas import daxpy, ddot

from benchmarks.contestants import Variants
from benchmarks.workloads import CG_STEPS, entry_rows, flip_matrix, flipped_states, taylor_plan

to_numpy = np.asarray

_SLOPES: dict[str, Any] = {
    "sin": lambda z, value: np.cos(z),
    "asin": lambda z, value: 1 / np.sqrt(1 - z * z),
    "asinh": lambda z, value: 1 / np.sqrt(1 + z * z),
    "atan": lambda z, value: 1 / (1 + z * z),
    "expm1": lambda z, value: value + 1,
    "log1p": lambda z, value: 1 / (1 + z),
    "square": lambda z, value: 2 * z,
    "tanh": lambda z, value: 1 - value * value,
}
_GATHERED_ELEMENTS = 1 << 16


def _with_values(A: Any, values: Any) -> Any:
    return scipy.sparse.csr_array((values, A.indices, A.indptr), shape=A.shape)


def _sampled_product(x: Any, y: Any, rows: Any, columns: Any) -> Any:
    """`x @ y.T` at the given positions, in blocks whose gathered rows stay in the cache."""
    products, step = np.empty(len(rows), x.dtype), max(1, _GATHERED_ELEMENTS // x.shape[1])
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        np.einsum("ij,ij->i", x.take(rows[block], axis=0), y.take(columns[block], axis=0), out=products[block])
    return products


def remainder_grad(x: Any, y: Any, g: Any) -> Variants:
    def exact() -> Any:
        quotient, value = np.divmod(x, y)
        return value, g.copy(), -np.einsum("ij,ij->j", g, quotient)

    def rounded() -> Any:
        quotient = x / y
        np.floor(quotient, out=quotient)
        dy = -np.einsum("ij,ij->j", g, quotient)
        quotient *= y
        return np.subtract(x, quotient, out=quotient), g.copy(), dy

    yield "divmod", exact
    yield "floor of the quotient", rounded


def abs_chain(x: Any) -> Variants:
    def step() -> Any:
        inner, t = (x * 2 + 1) / 3 - 0.5, np.tanh(x)
        size = np.abs(inner)
        return size @ t, np.sign(inner) * (2 / 3) * t + size * (1 - t * t)

    yield "by hand", step


def complex_unary(name: str, A: Any, g: Any) -> Variants:
    function, slope, z = getattr(np, name), _SLOPES[name], A.data

    def step() -> Any:
        value = function(z)
        pulled = slope(z, value)
        np.conj(pulled, out=pulled)
        return value, np.multiply(pulled, g, out=pulled)

    yield "values", step


def fused_complex(A: Any, x: Any) -> Variants:
    rows = entry_rows(A)

    def step() -> Any:
        t = np.tanh(np.sin(A.data) * 0.5)
        T = _with_values(A, t)
        y = T @ x
        twice_conjugate = 2 * y.conj()
        dA = twice_conjugate.take(rows) * x.take(A.indices) * (1 - t * t) * (0.5 * np.cos(A.data))
        return np.vdot(y, y).real, dA.conj(), (T.T @ twice_conjugate).conj()

    yield "csr", step


def spmv(A: Any, x: Any) -> Variants:
    yield "@", lambda: (A @ x,)


spmm = matmul = spmv


def sddmm(A: Any, x: Any) -> Variants:
    rows = entry_rows(A)
    yield "blocked gathers", lambda: (A.data * _sampled_product(x, x, rows, A.indices),)


def attention(A: Any, q: Any, k: Any, v: Any) -> Variants:
    rows, starts = entry_rows(A), A.indptr[:-1]  # the diagonal leaves no row empty

    def step() -> Any:
        scores = A.data * _sampled_product(q, k, rows, A.indices)
        weights = np.exp(scores - np.maximum.reduceat(scores, starts).take(rows))
        weights /= np.add.reduceat(weights, starts).take(rows)
        W = _with_values(A, weights)
        out = W @ v
        dout = 2 * out
        dweights = _sampled_product(dout, v, rows, A.indices)
        dS = _with_values(A, A.data * weights * (dweights - np.einsum("ij,ij->i", dout, out).take(rows)))
        return np.vdot(out, out), dS @ k, dS.T @ q, W.T @ dout

    yield "csr", step


def gcn(A: Any, X: Any, targets: Any, w1: Any, w2: Any) -> Variants:
    At, Xt, shares = A.T.tocsr(), X.T.tocsr(), targets.sum(axis=1, keepdims=True)

    def step() -> Any:
        hidden = np.maximum(A @ (X @ w1), 0)
        logits = A @ (hidden @ w2)
        logits -= logits.max(axis=1, keepdims=True)
        exponentials = np.exp(logits)
        totals = exponentials.sum(axis=1, keepdims=True)
        dmixed = At @ (exponentials * (shares / totals) - targets)
        dhidden = (dmixed @ w2.T) * (hidden > 0)
        return -np.vdot(targets, logits - np.log(totals)), Xt @ (At @ dhidden), hidden.T @ dmixed

    yield "csr", step


def cg(A: Any, b: Any) -> Variants:
    def solve(dot: Any, add_multiple: Any) -> Any:
        x, r, p, squared = np.zeros_like(b), b.copy(), b.copy(), dot(b, b)
        for _ in range(CG_STEPS):
            q = A @ p
            alpha = squared / dot(p, q)
            add_multiple(p, x, a=alpha)
            add_multiple(q, r, a=-alpha)
            previous, squared = squared, dot(r, r)
            p *= squared / previous
            p += r
        return (x,)

    yield "in place", lambda: solve(np.dot, lambda x, y, a: np.add(y, a * x, out=y))
    yield "axpy", lambda: solve(ddot, daxpy)


def spin_chain(energies: Any, start: Any, target: Any, pulses: Any) -> Variants:
    flips, flipped = flip_matrix(pulses.shape[1]), flipped_states(pulses.shape[1])
    series, terms = taylor_plan(energies, pulses)
    diagonal, weights = scipy.sparse.diags_array(energies, format="csr"), 1 / (series * np.arange(terms, 0, -1))

    def step() -> Any:
        state, tape = start, []
        for time, pulse in enumerate(pulses):
            A = -1j * (diagonal + _with_values(flips, pulse[flips.data]))
            for _ in range(series):
                tails = [state]
                for weight in weights:
                    tails.append(state + weight * (A @ tails[-1]))
                state = tails.pop()
                tape.append((time, A, tails))
        overlap = np.vdot(target, state)
        dstate, dpulses = 2 * overlap * target, np.zeros_like(pulses)
        for time, A, tails in reversed(tape):
            dtail = dstate
            for weight, tail in zip(weights[::-1], tails[::-1]):
                dpulses[time] += weight * (tail.take(flipped) @ dtail.conj()).imag
                dtail = -weight * (A @ dtail)  # the adjoint of A is -A
                dstate = dstate + dtail
        return abs(overlap) ** 2, dpulses

    yield "csr", step
