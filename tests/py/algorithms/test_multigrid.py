"""`M="amg"`. A limit on the steps shows that it works as a preconditioner: plain iterations take many times as many."""

import functools
import sys
from unittest import mock

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from numpy.testing import assert_allclose
from support import normal

import opsdialect as od
from opsdialect._multigrid import coarsening, hierarchy


def laplacian(*sides, weights=(1, 1, 1)):
    lines = (scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)) for n in sides)
    return scipy.sparse.csr_array(functools.reduce(scipy.sparse.kronsum, (w * x for w, x in zip(weights, lines))))


@functools.partial(od.jit, dynamic=True)
def solve(A, b, steps):
    return od.linalg.solve(A, b, method="cg", M="amg", maxiter=steps)


def assert_solved(A, b, steps):
    assert np.linalg.norm(A @ solve(A, b, steps) - b) <= 1e-10 * np.linalg.norm(b)


@pytest.mark.parametrize("sides", [(1,), (2,), (3000,), (20, 20), (150, 150), (10, 10, 10), (32, 32, 32)])
def test_the_steps_do_not_grow_with_the_grid(rng, sides):
    A = laplacian(*sides)
    assert_solved(A, A @ normal(rng, A.shape[0]), 17)


def test_matrices_that_are_negative_singular_diagonal_or_of_extreme_scale(rng):
    A, x = laplacian(40, 40), normal(rng, 1600)
    diagonal = functools.partial(scipy.sparse.diags_array, format="csr")
    for matrix in (-A, A * 1e-200, A * 1e200, A - diagonal(A.sum(axis=1)), diagonal(1 + rng.random(1600))):
        b = matrix @ x / abs(matrix).max()
        assert_solved(matrix, b, 20)
    with pytest.raises(np.linalg.LinAlgError, match="no zero on its diagonal"):
        solve(scipy.sparse.csr_array(A - diagonal(A.diagonal())), x, 20)
    with pytest.raises(od.ConvergenceError):
        solve(A * np.nan, x, 20)


def test_the_coarsening_is_kept_until_it_goes_stale(rng):
    A, b = od.asarray(laplacian(60, 60)), normal(rng, 3600)
    with mock.patch.object(hierarchy, "coarsen", wraps=coarsening.coarsen) as coarsen:
        for weights, made in [((1, 1), 1), ((70, 50), 1), ((1, 1e4), 2), ((2, 1e4), 2), ((1e4, 1), 3)]:
            values = laplacian(60, 60, weights=weights)
            x = solve(A.with_values(values.data), b, 20)
            assert_allclose(values @ x, b, 0, 1e-8)
            assert coarsen.call_count == made


def test_without_pyamg_the_error_names_the_extra():
    with (
        mock.patch.dict(sys.modules, {"pyamg.aggregation": None}),
        pytest.raises(ImportError, match=r"opsdialect\[amg\]"),
    ):
        solve(laplacian(7, 3), np.ones(21), 20)


@pytest.mark.parametrize(("method", "dtype", "rtol"), [("cg", np.complex64, 1e-3), ("bicgstab", np.float64, 1e-7)])
def test_gradients_with_a_complex_hermitian_and_an_unsymmetric_matrix(rng, method, dtype, rtol):
    skew = scipy.sparse.kron(np.eye(40), scipy.sparse.diags_array([-1.0, 1.0], offsets=[-1, 1], shape=(40, 40)), "csr")
    A = scipy.sparse.csr_array(laplacian(40, 40) + (0.02j if method == "cg" else 0.2) * skew, dtype=dtype)
    b, shift = normal(rng, (1600, 2), dtype), np.full(1600, 1e-3, A.real.dtype)

    def energy(shift):
        return od.sum(abs(od.linalg.solve(A + od.sparse.diags(shift), b, method=method, M="amg", maxiter=16)) ** 2)

    factors = scipy.sparse.linalg.splu((A + scipy.sparse.diags_array(shift)).astype(complex).tocsc())
    x = factors.solve(b)
    expected = -(factors.solve(2 * x, "H") * x.conj()).real.sum(axis=1)
    assert_allclose(od.grad(energy)(shift), expected, 0, rtol * abs(expected).max())
