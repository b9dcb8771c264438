"""Each dense function as a call on a module, so that one line gives ours and the reference.

Vectors enter through forms in which their phases cancel.
"""

import numpy as np
import scipy.linalg
from support import normal

import opsdialect.scipy.linalg


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def definite(a):
    """Its upper triangle is junk."""
    size = a.shape[-1]
    return a @ adjoint(a) / size + np.eye(size, dtype=a.dtype) + a * np.triu(np.ones((size, size), a.dtype), 1)


def regular(a):
    """Its rows need exchanging."""
    return a + (np.roll(np.eye(a.shape[-1]), 1, 0) * 3 * a.shape[-1] ** 0.5).astype(a.dtype)


def dominant(a):
    return a / 4 + np.eye(a.shape[-1], dtype=a.dtype) * 3


def of_eigh(values, vectors):
    return values, (vectors * np.sin(values)[..., None, :]) @ adjoint(vectors), abs(vectors[..., 0]) ** 2


def of_eig(values, vectors):
    """Free of the order, in which a conjugate pair may come either way."""
    return np.sum(values**3 + 0j, -1), (vectors * np.exp(values / 3 + 0j)[..., None, :]) @ adjoint(vectors)


def of_svd(u, values, vh):
    count = values.shape[-1]
    return values, u[..., :count] @ vh[..., :count, :], abs(u[..., 0]) ** 2, abs(vh[..., 0, :]) ** 2


def condition(la, a, order):
    """NumPy 2.1 gives that of a complex matrix a complex dtype."""
    return la.cond(a, order).real if isinstance(a, np.ndarray) else la.cond(a, order)


OF_NUMPY = {
    "cholesky": lambda la, a, b: [la.cholesky(definite(a)), la.cholesky(adjoint(definite(a)), upper=True)],
    "solve": lambda la, a, b: [la.solve(regular(a), b), la.solve(regular(a), b.reshape(-1)[: a.shape[-1]])],
    "inv": lambda la, a, b: [la.inv(regular(a))],
    "det": lambda la, a, b: [la.det(regular(a) / a.shape[-1])],
    "slogdet": lambda la, a, b: la.slogdet(regular(a)),
    "eigh": lambda la, a, b: of_eigh(*la.eigh(a)),
    "eigvalsh": lambda la, a, b: [la.eigvalsh(a), la.eigvalsh(a, "U")],
    "eig": lambda la, a, b: of_eig(*la.eig(a)),
    "eigvals": lambda la, a, b: [np.sum(np.exp(la.eigvals(a) / 3 + 0j), -1)],
    "svd": lambda la, a, b: of_svd(*la.svd(a)),
    "svd of tall": lambda la, a, b: of_svd(*la.svd(b, full_matrices=False)),
    "svd of wide": lambda la, a, b: of_svd(*la.svd(adjoint(b))),
    "svdvals": lambda la, a, b: [la.svdvals(b), la.svd(a, compute_uv=False, hermitian=True)],
    "qr": lambda la, a, b: [*la.qr(b), *la.qr(adjoint(b))],
    "complete qr": lambda la, a, b: [la.qr(b, "complete").Q[..., :2], la.qr(b, "complete").R, la.qr(b, "r")],
    "pinv": lambda la, a, b: [la.pinv(b), la.pinv(adjoint(b))],
    "cond": lambda la, a, b: [la.cond(b), condition(la, regular(a), "fro")],
    "norm": lambda la, a, b: [la.matrix_norm(b, ord=order) for order in (2, -2, "nuc", "fro")],
    "matrix_power": lambda la, a, b: [la.matrix_power(dominant(a) / 3, n) for n in (-2, 0, 5)],
}
OF_SCIPY = {
    "solve_triangular": lambda la, a, b: [
        la.solve_triangular(dominant(a), b, *options) for options in [(0, True), ("T", False), (2, True, True)]
    ],
    "cho_solve": lambda la, a, b: [
        la.cho_solve(la.cho_factor(definite(a), lower=True), b),
        la.cho_solve(la.cho_factor(adjoint(definite(a))), b),
    ],
    "lu_solve": lambda la, a, b: [la.lu_solve(la.lu_factor(regular(a)), b, trans) for trans in (0, 2)],
    "lu_factor": lambda la, a, b: la.lu_factor(regular(a))[:1],
    "assumed": lambda la, a, b: [la.solve(definite(a), b, True, assume_a=kind) for kind in ("pos", "sym")],
    "generalised eigh": lambda la, a, b: of_eigh(*la.eigh(a, definite(a))),
    "expm": lambda la, a, b: [la.expm(a * 3 - np.eye(a.shape[-1], dtype=a.dtype) * 4)],
    "sqrtm": lambda la, a, b: [la.sqrtm(dominant(a))],
}
CASES = {
    **{name: (case, np.linalg, np.linalg) for name, case in OF_NUMPY.items()},
    **{name: (case, opsdialect.scipy.linalg, scipy.linalg) for name, case in OF_SCIPY.items()},
}


def ours_and_reference(name):
    case, ours, reference = CASES[name]

    def expected(a, b):
        if name in OF_SCIPY and a.ndim > 2:  # SciPy 1.15 takes no stacks
            return [np.stack(members) for members in zip(*map(expected, a, b))]
        return list(case(reference, a, b))

    return (lambda a, b: list(case(ours, a, b))), expected


def operands(rng, size, dtype, stack=()):
    return normal(rng, (*stack, size, size), dtype), normal(rng, (*stack, size, 2), dtype)


def assert_agree(actual, expected, eps=400):
    """In shape, dtype, and value beside the largest element."""
    for x, y in zip(actual, map(np.asarray, expected), strict=True):
        tolerance = eps * np.finfo(y.dtype).eps * np.abs(y).max(initial=0) if y.dtype.kind in "fc" else 0
        np.testing.assert_allclose(x, y, 0, tolerance, strict=True)
