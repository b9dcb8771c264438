"""`slogdet` and `inverse_entries`, against dense algebra in NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from matrices import laplacian, of_kind, on_pattern_of, saddle_point
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose
from support import INEXACT, dense, normal, values_on

import opsdialect as od


def _everything(A):
    factors = od.linalg.factor(A)
    return factors.slogdet(), factors.inverse_entries(), od.grad(lambda A: od.linalg.slogdet(A)[1])(A), factors


everything = od.jit(_everything, dynamic=True)


def assert_like_numpy(A, tolerance):
    (sign, logarithm), entries, gradient, factors = everything(A)
    whole = A.toarray().astype(np.promote_types(A.dtype, float))
    inverse, expected = np.linalg.inv(whole), np.linalg.slogdet(whole)
    assert (sign.dtype, logarithm.dtype, entries.dtype) == (A.dtype, A.real.dtype, A.dtype)
    assert_allclose([sign, logarithm], expected, tolerance, tolerance)
    wanted = sp.csr_array(abs(on_pattern_of(np.random.default_rng(0), A)) + sp.eye_array(A.shape[0]))
    for found, pattern, values in ((entries, wanted, inverse), (gradient, A, inverse.conj().T)):
        assert_allclose(values_on(found, pattern), values[pattern.tocoo().coords], 0, tolerance * abs(inverse).max())
    return factors.method


@pytest.mark.parametrize("dtype", INEXACT, ids=str)
@pytest.mark.parametrize("kind", ["definite", "hermitian", "symmetric", "general"])
def test_each_kind(rng, kind, dtype):
    assert_like_numpy(of_kind(rng, kind, (7, 6), dtype), 2000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("kind", ["definite", "hermitian", "general"])
def test_fronts_that_are_cut_into_rectangles(rng, kind):
    assert_like_numpy(of_kind(rng, kind, (11, 11, 10), np.complex128), 1e-10)


def test_two_sides_in_rectangles(rng):
    A = laplacian(11, 11, 10)
    assert assert_like_numpy(sp.csr_array(A + on_pattern_of(rng, A) / 10), 1e-12) == "lu"


def test_a_saddle_point():
    assert assert_like_numpy(saddle_point(9), 1e-12) == "ldl"


@pytest.mark.parametrize("has_diagonal", [True, False])
def test_an_unsymmetric_pattern(rng, has_diagonal):
    steps = np.arange(200) if has_diagonal else rng.permutation(200)
    A = sp.csr_array(sp.random_array((200, 200), density=0.015, rng=rng) + 3 * sp.eye_array(200, format="csr")[steps])
    assert assert_like_numpy(A, 1e-12) == ("lu" if has_diagonal else "superlu")


def test_small_pivots_do_not_cost_digits():
    assert_like_numpy(sp.csr_array(laplacian(20, 21) - (4 - 1e-6) * sp.eye_array(420)), 1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_small_diagonals_do_not_cost_digits(rng, dtype):
    for power in np.linspace(0.1, 0.95, 60):
        A, is_stored = normal(rng, (9, 9)), rng.random((9, 9)) < 0.3
        A = (A + A.T * rng.integers(2)) * (is_stored | is_stored.T)
        np.fill_diagonal(A, np.finfo(dtype).eps ** power)
        if np.linalg.cond(A) < 100:
            assert_like_numpy(sp.csr_array(A, dtype=dtype), 10 * np.finfo(dtype).eps ** (2 / 3))


def test_the_determinant_of_an_indefinite_grid_in_single_precision():
    waves = 2 * np.cos(np.pi * np.arange(1, 101) / 101)
    A = sp.csr_array(laplacian(100, 100) - (4 - 2**-10) * sp.eye_array(10_000), dtype=np.float32)
    assert_allclose(od.linalg.slogdet(A).logabsdet, np.log(abs(waves[:, None] + waves + 2**-10)).sum(), 1e-4)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("size", "expected"), [(3, (1, np.log(24))), (4, (-1, np.log(120)))])
def test_a_permutations_sign(store, size, expected):
    shift = np.roll(np.diag(np.arange(2.0, size + 2)), 1, axis=1)
    assert_allclose(od.linalg.slogdet(store(shift)), expected, 1e-15)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_determinants_that_are_zero_or_out_of_range(store):
    assert od.linalg.slogdet(store(np.diag([1.0, 0, 2]))) == (0, -np.inf)
    assert np.isnan(od.linalg.slogdet(store(np.diag([1.0, np.nan, 2])))).all()
    assert od.linalg.slogdet(store(np.eye(3, dtype=int))) == (1, 0)
    assert_allclose(od.linalg.slogdet(store(np.diag([-1e300, 1e300, 1e300]))), (-1, 900 * np.log(10)), 1e-15)
    with pytest.raises(LinAlgError, match=r"test_determinants\.py:\d+.*singular"):
        od.grad(lambda A: od.linalg.slogdet(A).logabsdet)(store(np.diag([1.0, 0, 2])))


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_the_sign_of_a_complex_determinant_turns(rng, store):
    A = of_kind(rng, "general", (3, 3), np.complex128)
    change = on_pattern_of(rng, A, np.complex128).toarray()
    up, down = (np.array(np.linalg.slogdet(A.toarray() + h * change)) for h in (1e-6, -1e-6))
    _, slopes = od.jvp(od.linalg.slogdet, (store(A.toarray()),), (store(change),))
    assert_allclose(slopes, (up - down) / 2e-6, 1e-7)
    gradient = od.grad(lambda A: np.linalg.slogdet(A).sign.real)(store(A.toarray()))
    assert_allclose(np.vdot(dense(gradient), change).real, (up - down)[0].real / 2e-6, 1e-7)


@pytest.mark.parametrize("size", [4, 70])
def test_a_dense_matrix_has_second_derivatives(rng, size):
    A, change = normal(rng, (2, size, size))
    inverse = np.linalg.inv(A)
    assert_allclose(od.linalg.slogdet(A), np.linalg.slogdet(A), 1e-12)
    assert_allclose(od.linalg.factor(A).inverse_entries(), inverse, 0, 1e-12 * abs(inverse).max())
    (product,), expected = od.hvp(lambda A: od.linalg.slogdet(A)[1], (A,), (change,)), -(inverse @ change @ inverse).T
    assert_allclose(product, expected, 0, 1e-11 * abs(expected).max())


def test_a_sparse_matrix_has_no_second_derivative():
    with pytest.raises(TypeError, match="inverse_entries of a sparse matrix has no derivative"):
        od.hvp(lambda A: od.linalg.slogdet(A)[1], (laplacian(3),), (laplacian(3),))


def test_stacks_and_maps(rng):
    stack, A = normal(rng, (2, 3, 4, 4)), od.asarray(laplacian(5))
    assert_allclose(od.linalg.slogdet(stack), np.linalg.slogdet(stack), 1e-13)
    slopes = od.vmap(od.grad(lambda s: od.linalg.slogdet(A * s)[1]))(np.array([1.0, 2, -4]))
    assert_allclose(slopes, [5, 2.5, -1.25], 1e-14)
