"""Sparse matrices of the kinds that a direct solver meets, and the measure of its solutions."""

import numpy as np
import scipy.sparse as sp
from support import normal


def laplacian(*sides):
    lines = [sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)) for n in sides]
    while len(lines) > 1:
        lines[:2] = [sp.kronsum(*lines[:2])]
    return sp.csr_array(lines[0])


def on_pattern_of(rng, A, dtype=np.float64):
    return sp.csr_array((normal(rng, A.nnz, dtype), A.indices, A.indptr), A.shape)


def of_kind(rng, kind, sides, dtype=np.float64):
    """On a grid. Only the definite one has a large diagonal."""
    grid = laplacian(*sides)
    noise = on_pattern_of(rng, grid, dtype)
    kinds = {
        "definite": grid + (noise + noise.conj().T) / 20 + sp.eye_array(grid.shape[0]),
        "hermitian": noise + noise.conj().T + grid / 2,
        "symmetric": noise + noise.T + grid / 2,
        "general": noise + grid / 2,
    }
    return sp.csr_array(kinds[kind], dtype=dtype)


def saddle_point(side, stores_zeros=False):
    """Flow through a grid's edges, conserved at all its nodes but one."""
    step = sp.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(side - 1, side))
    B = sp.csr_array(sp.vstack([sp.kron(step, sp.eye_array(side)), sp.kron(sp.eye_array(side), step)]).T)[1:]
    A = sp.block_array([[laplacian(B.shape[1]) + sp.eye_array(B.shape[1]), B.T], [B, None]], format="csr")
    A.eliminate_zeros()
    if stores_zeros:
        A.setdiag(A.diagonal())
    return A


def backward_error(A, x, b):
    """In epsilons: the largest residual of a row, over what rounding its entries could change it by."""
    eps, wide = np.finfo(x.dtype).eps, np.clongdouble
    A, x, b = sp.csr_array(A, dtype=wide), x.reshape(len(x), -1).astype(wide), b.reshape(len(b), -1)
    allowed = abs(A).sum(axis=1)[:, None] * abs(x).max(axis=0) + abs(b)
    return (abs(b - A @ x) / np.where(allowed > 0, allowed, 1)).max() / eps
