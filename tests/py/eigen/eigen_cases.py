"""Matrices with known spectra, and a check of eigenpairs."""

from functools import reduce

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose
from support import dense


def grid(*sides):
    """Its Laplacian, held at the border."""
    lines = [sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)) for n in sides]
    return sp.csr_array(reduce(sp.kronsum, lines))


def cycle(size):
    """Its Laplacian, which is singular. The other eigenvalues come in pairs."""
    step = np.roll(np.eye(size), 1, axis=0)
    return sp.csr_array(2 * np.eye(size) - step - step.T)


def lopsided(rng, *sides, dtype=np.complex128):
    A = grid(*sides)
    noise = sp.random_array(A.shape, density=3 / A.shape[0], dtype=dtype, rng=rng)
    return sp.csr_array(A + noise)


def assert_pairs(pairs, expected, A, M=None, eps=2000, is_hermitian=True):
    """The values in their order, and vectors that belong to them and are normalised by `M`."""
    (values, vectors), A = pairs, dense(A)
    weighed, tolerance = vectors if M is None else M @ vectors, eps * np.finfo(values.dtype).eps
    assert_allclose(values, expected, 0, tolerance * abs(A).max())
    assert_allclose(A @ vectors, weighed * values, 0, tolerance * abs(A).max())
    gram = vectors.conj().T @ weighed
    assert_allclose(gram if is_hermitian else np.diag(gram.diagonal()), np.eye(len(values)), 0, tolerance)
