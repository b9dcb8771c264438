"""A sparse solve has a backward error within 100 epsilons, or raises."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from matrices import backward_error, laplacian, of_kind, on_pattern_of, saddle_point
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose
from support import INEXACT, ROOT, normal

import opsdialect as od

DATA = ROOT.parent / "shared" / "data"


def _each_way(factors, b):
    return [factors.solve(b, trans) for trans in "NTH"]


each_way = od.jit(_each_way, dynamic=True)


def assert_stable(rng, A, method=None, columns=(1,)):
    factors = od.linalg.factor(A)
    for count in columns:
        b = normal(rng, (A.shape[0], count), A.dtype)
        for x, matrix in zip(each_way(factors, b), (A, A.T, A.conj().T)):
            assert x.dtype == A.dtype and backward_error(matrix, x, b) <= 100
    assert method in (None, factors.method)


@pytest.mark.parametrize("dtype", INEXACT, ids=str)
def test_each_kind_of_matrix_gets_its_factorisation(rng, dtype):
    for kind, method in {"definite": "cholesky", "hermitian": "ldl", "symmetric": "ldl", "general": "lu"}.items():
        assert_stable(rng, of_kind(rng, kind, (7, 6), dtype), method, columns=(1, 2, 11))
        # Its top fronts are cut into rectangles. In single precision, small pivots may call for SuperLU.
        is_sure = kind == "definite" or np.finfo(dtype).bits == 64
        assert_stable(rng, of_kind(rng, kind, (14, 13, 12), dtype), method if is_sure else None)


def arrow(size):
    A = sp.lil_array(sp.eye_array(size) * 2)
    A[0, :], A[:, 0] = np.linspace(1, 2, size), np.ones((size, 1))
    return sp.csr_array(A)


def with_a_shared_variable(count):
    B = sp.hstack([sp.eye_array(count), np.ones((count, 1))])
    return sp.block_array([[sp.eye_array(count + 1), B.T], [B, None]])


def scaled(A, rows, columns):
    return sp.csr_array(sp.diags_array(rows) @ A @ sp.diags_array(columns))


GRID, SCALES = laplacian(30, 30), 1e20 ** (np.arange(900) % 3 - 1)
HARD = {
    "saddle point": (lambda: saddle_point(25), "ldl"),
    "saddle point with stored zeros": (lambda: saddle_point(25, stores_zeros=True), "ldl"),
    "regularised saddle point": (lambda: (A := saddle_point(25)) - 1e-16 * sp.eye_array(A.shape[0]), "ldl"),
    "constraints that share a variable": (lambda: with_a_shared_variable(100_000), "ldl"),
    "lossless Helmholtz": (lambda: laplacian(90, 90) - 0.7 * sp.eye_array(8100), "ldl"),
    "zero diagonal": (lambda: laplacian(30, 31) - 4 * sp.eye_array(930), None),
    "tiny diagonal": (lambda: laplacian(30, 31) - 4 * sp.eye_array(930) + 1e-18 * sp.eye_array(930), None),
    "small diagonal": (lambda: laplacian(30, 31) - (4 - 1e-7) * sp.eye_array(930), None),
    "pairs": (lambda: sp.kron(sp.eye_array(50), [[0, 1.0], [1, 0]]), "ldl"),
    "scaled rows": (lambda: scaled(GRID, SCALES, SCALES**0), "lu"),
    "scaled alike": (lambda: scaled(GRID, SCALES, SCALES), "cholesky"),
    "scaled columns": (lambda: scaled(GRID, SCALES**0, SCALES**0.3), None),
    "dense row and column": (lambda: arrow(50_000), "lu"),
    "dense": (lambda: np.cos(np.arange(300.0) ** 2)[:, None] ** np.arange(300) + 3 * np.eye(300), "lu"),
    "disconnected": (lambda: sp.block_diag([GRID, [[3.0]], -laplacian(5), sp.eye_array(200)]), "ldl"),
    "a long band": (lambda: laplacian(100_000), "cholesky"),
    "triangular": (lambda: sp.tril(GRID), "lu"),
    "a shift": (lambda: np.roll(np.eye(100), 1, axis=1), "superlu"),
    "one row": (lambda: [[-3.0]], "ldl"),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_matrices(rng, name):
    build, method = HARD[name]
    assert_stable(rng, sp.csr_array(build()), method, columns=(1, 3))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.sampled(2)
def test_random_patterns(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        size = rng.integers(1, 150)
        A = sp.random_array((size, size), density=min(rng.uniform(1, 8) / size, 1), rng=rng)
        A = A + sp.eye_array(size, format="csr")[rng.permutation(size) if rng.random() < 0.5 else np.arange(size)]
        A = on_pattern_of(rng, sp.csr_array(A + A.T * rng.integers(2)), rng.choice([np.float64, np.complex128]))
        A = sp.csr_array(A + [0 * A, A.T, A.conj().T][rng.integers(3)])
        if np.linalg.cond(A.toarray()) < 1e10:
            assert_stable(rng, A)


@pytest.mark.parametrize("path", sorted(DATA.glob("*.mtx.gz")), ids=lambda path: path.name)
def test_real_matrices(rng, path):
    A = scipy.io.mmread(path, spmatrix=False).tocsr() * 1.0
    if A.shape[0] != A.shape[1]:
        with pytest.raises(ValueError, match="square"):
            od.linalg.factor(A)
    elif np.count_nonzero(A.diagonal()) < A.shape[0] or A.data.min() == 1:  # a graph, which may well be singular
        assert_stable(rng, sp.csr_array(sp.diags_array(A.sum(axis=1) + 1) - A))
    else:
        assert_stable(rng, A)


def test_an_empty_matrix():
    factors = od.linalg.factor(sp.csr_array((0, 0)))
    assert factors.solve(np.zeros((0, 2))).shape == (0, 2)
    assert factors.slogdet() == (1, 0) and factors.inverse_entries().shape == (0, 0)
    assert od.linalg.solve(laplacian(3), np.zeros((3, 0))).shape == (3, 0)


def floating_grid(*sides):
    A = laplacian(*sides)
    return sp.csr_array(A - sp.diags_array(A.sum(axis=1)))


@pytest.mark.parametrize(
    "A",
    [floating_grid(7), floating_grid(20, 20), sp.csr_array((3, 3)), sp.block_diag([GRID, [[1.0, 2], [2, 4]]])],
    ids=["path", "grid", "no entries", "one block"],
)
def test_a_singular_matrix_raises(A):
    with pytest.raises(LinAlgError, match=r"test_stability\.py:\d+.*singular"):
        od.linalg.factor(A)


def test_a_singular_matrix_without_a_small_pivot_raises():
    """A walk that drifts towards both ends, and so hardly ever visits the middle, which is eliminated last."""
    right = np.where(np.arange(99) < 50, 0.1, 0.9) * np.cos(np.arange(99.0)) ** 2 + 0.1
    rates = sp.diags_array([right[::-1], right], offsets=[-1, 1])
    with pytest.raises(LinAlgError, match="singular"):
        od.linalg.factor(sp.csr_array(rates - sp.diags_array(rates.sum(axis=1))))


def test_a_matrix_that_is_singular_by_its_pattern():
    star = sp.csr_array([[0, 1, 1, 1], [1, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0.0]])
    assert od.linalg.slogdet(star) == (0, -np.inf)
    with pytest.raises(LinAlgError, match="singular"):
        od.linalg.solve(star, np.ones(4))


@pytest.mark.parametrize("bad", [np.nan, np.inf, complex(0, np.nan)])
def test_a_matrix_that_is_not_finite_raises(bad):
    A = GRID.astype(type(bad))
    A.data[1234] = bad
    with pytest.raises(LinAlgError, match="infinite or NaN"):
        od.linalg.solve(A, np.ones(900))


def test_a_column_that_is_not_finite_leaves_the_others_alone(rng):
    b, factors = normal(rng, (900, 10)), od.linalg.factor(GRID)
    b[5, 1] = np.nan
    x = factors.solve(b)
    assert np.isnan(x[:, 1]).all() and factors.method == "cholesky"
    assert backward_error(GRID, np.delete(x, 1, axis=1), np.delete(b, 1, axis=1)) <= 100


def test_rounding_does_not_hide_symmetry_and_symmetry_does_not_hide_a_weak_coupling(rng):
    rounded = GRID.copy()
    rounded.data *= 1 + np.finfo(float).eps * rng.integers(-1, 2, GRID.nnz)
    assert_stable(rng, rounded, "cholesky")
    assert_allclose(od.linalg.solve(sp.csr_array([[1, 1e-20], [0, 1]]), np.array([0.0, 1])), [-1e-20, 1], 1e-15)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_solutions_at_the_ends_of_the_range(scale):
    x = np.linalg.solve(laplacian(5).toarray(), np.ones(5))
    assert_allclose(od.linalg.solve(laplacian(5) * scale, np.ones(5)), x / scale, 1e-14)
    assert not od.linalg.solve(laplacian(5) * 1e300, np.ones(5) / 1e300).any()
