"""Solves and `expm_multiply`, against dense algebra in NumPy and SciPy."""

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse.linalg
from numpy.testing import assert_allclose
from support import ROOT, dense, normal, random_sparse

import opsdialect as od

METHODS = ["lu", "cg", "bicgstab", "gmres"]
YOUNG = ROOT.parent / "shared" / "data" / "young1c.mtx.gz"


def system(rng, hermitian=False, size=12):
    A = random_sparse(rng, (size, size), np.complex128)
    return ((A + A.conj().T if hermitian else A) + 12 * scipy.sparse.eye_array(size)).tocsr()


def energy(A, b, **options):
    return od.sum(abs(od.linalg.solve(A, b, **options)) ** 2)


def energy_and_slopes(A, b):
    x = np.linalg.solve(A, b).reshape(len(b), -1)
    adjoint = np.linalg.solve(A.conj().T, 2 * x)
    return np.sum(abs(x) ** 2), -adjoint @ x.conj().T, adjoint.reshape(b.shape)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.sampled(2)
def test_gradients_lie_on_the_pattern_at_any_scale(rng, method):
    A, b = system(rng, hermitian=method == "cg"), normal(rng, 12, np.complex128)
    step = od.jit(od.value_and_grad(lambda A, b, s: s * energy(A, b, method=method, rtol=1e-13), (0, 1)))
    value, for_matrix, for_vector = energy_and_slopes(dense(A), b)
    for scale in (1.0, 1e-250, 1e250, 0.0):
        found, (dA, db) = step(A, b, scale)
        assert dA.nnz == A.nnz
        assert_allclose(found, scale * value, 1e-11)
        assert_allclose(dense(dA), scale * for_matrix * (dense(A) != 0), 1e-9)
        assert_allclose(db, scale * for_vector, 1e-9)
    for size in (1e-100, 1e100):
        assert_allclose(step(A * size, b, 1.0)[0], value / size**2, 1e-11)


@pytest.mark.parametrize("method", ["lu", "bicgstab"])
def test_a_dense_real_matrix_with_complex_columns(rng, method):
    A, b = dense(system(rng)).real, normal(rng, (12, 3), np.complex128)
    b[:, 1] = 0
    dA, db = od.grad(lambda A, b: energy(A, b, method=method, rtol=1e-13), (0, 1))(A, b)
    _, for_matrix, for_vector = energy_and_slopes(A, b)
    assert_allclose(dA, for_matrix.real, 1e-8, strict=True)
    assert_allclose(db, for_vector, 1e-9, strict=True)


@pytest.mark.parametrize("method", ["lu", "cg"])
def test_second_order(rng, method):
    A, b = system(rng, hermitian=True), normal(rng, 12, np.complex128)
    E, e = A.copy(), normal(rng, 12, np.complex128)
    E.data = normal(rng, A.nnz, np.complex128)
    dA, db = od.hvp(lambda A, b: energy(A, b, method=method, rtol=1e-13), (A, b), (E, e))
    up, down = (energy_and_slopes(dense(A + h * E), b + h * e) for h in (1e-5, -1e-5))
    assert_allclose(dense(dA), (up[1] - down[1]) / 2e-5 * (dense(A) != 0), 1e-6)
    assert_allclose(db, (up[2] - down[2]) / 2e-5, 1e-6)


def test_third_order():
    def total(s):  # (1 + 1/2 + 1/3) / s
        return od.sum(od.linalg.solve(od.sparse.diags(np.array([1.0, 2, 3])) * s, np.ones(3)))

    assert od.grad(od.grad(od.grad(total)))(1.0) == pytest.approx(-11, rel=1e-13)


def test_a_tiny_cotangent_in_single_precision():
    A = scipy.sparse.diags_array(np.float32([2, 4])).tocsr()
    slope = od.grad(lambda b: 1e-18 * od.sum(od.linalg.solve(A, b, method="cg")))(np.ones(2, np.float32))
    assert_allclose(slope, np.float32([5e-19, 2.5e-19]), 1e-5, strict=True)


def test_an_exact_preconditioner_needs_one_step_forward_and_adjoint(rng):
    A, b = system(rng), normal(rng, 12, np.complex128)
    slope = od.grad(lambda b: energy(A, b, method="bicgstab", maxiter=1, M=np.linalg.inv(dense(A))))(b)
    assert_allclose(slope, energy_and_slopes(dense(A), b)[2], 1e-9)


def test_gmres_restarts_with_a_function_as_preconditioner(rng):
    A = scipy.sparse.diags_array([-1.2, 2.1, -0.8], offsets=[-1, 0, 1], shape=(100, 100)).tocsr()
    b = normal(rng, 100)
    assert np.linalg.norm(A @ od.linalg.solve(A, b, method="gmres", M=lambda r: r / 2) - b) <= 1e-10 * np.linalg.norm(b)


def test_stopping_short_raises_forward_and_adjoint():
    A, first = np.diag([1.0, 2, 3, 4]), np.array([1.0, 0, 0, 0])
    step = od.jit(od.value_and_grad(lambda A, b, n: od.sum(od.linalg.solve(A, b, method="cg", maxiter=n)), 1))
    with pytest.raises(od.ConvergenceError, match=r"test_solve\.py:\d+.*: cg did not converge") as raised:
        step(A, np.ones(4), 1)
    assert (raised.value.steps, raised.value.residual) == (1, pytest.approx(0.2**0.5))
    with pytest.raises(od.ConvergenceError, match="the adjoint cg solve"):
        step(A, first, 1)  # an eigenvector takes one step, and the cotangent four
    for matrix, b in [(np.diag([1.0, 2, 3, 0]), np.ones(4)), (A * 0, first), (A * np.nan, first), (A, first * np.nan)]:
        with pytest.raises(od.ConvergenceError):
            step(matrix, b, 50)
    assert_allclose(step(A, first, 4)[1], 1 / np.diag(A))


@pytest.mark.parametrize("method", ["bicgstab", "gmres"])
def test_an_iterative_solve_of_a_singular_matrix_raises(method):
    with pytest.raises(od.ConvergenceError, match=rf"^\S*test_solve\.py:\d+.*{method} did not converge") as raised:
        od.linalg.solve(np.diag([1.0, 2, 0]), np.ones(3), method=method)
    assert raised.value.steps > 0 and raised.value.residual >= 0.57  # no x does better than 1 / sqrt(3)


def test_limits_of_zero_mean_zero():
    solve = od.jit(lambda b, rtol, n: od.linalg.solve(np.diag([1.0, 2]), b, method="cg", rtol=rtol, maxiter=n))
    b = np.array([1, 1e-12])  # one step leaves a residual of 1e-12
    assert_allclose(solve(b, 1e-10, 1), b)
    for rtol, steps in [(0.0, 1), (1e-10, 0)]:
        with pytest.raises(od.ConvergenceError, match=f"after {steps} steps"):
            solve(b, rtol, steps)


def test_a_preconditioned_solve_is_one_op():
    solve = od.jit(lambda A, b: od.linalg.solve(A, b, method="cg", M=A))
    assert solve.lower(np.eye(2), np.ones(2)).mlir().count("ops.solve") == 1


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_lu_tells_singular_from_badly_scaled(store):
    for A in (np.arange(1.0, 10).reshape(3, 3), np.diag([1.0, 0, 1]), np.zeros((3, 3))):
        with pytest.raises(np.linalg.LinAlgError, match=r"test_solve\.py:\d+.*singular"):
            od.linalg.solve(store(A), np.ones(3))
    with pytest.raises(np.linalg.LinAlgError, match="NaN"):
        od.linalg.solve(store(np.diag([1, np.nan, 1])), np.ones(3))
    scales = np.array([1e-200, 1, 1e200])
    assert_allclose(od.linalg.solve(store(np.diag(scales)), np.ones(3)), 1 / scales)


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        (((2, 3), 2), {}, "square"),
        (((2, 2), 3), {}, "as many rows"),
        (((2, 2), 2), {"method": "qr"}, "one of lu, cg"),
        (((2, 2), 2), {"rtol": -1.0}, "negative"),
        (((2, 2), 2), {"M": np.eye(2)}, "no preconditioner"),
        (((2, 2), 2), {"x0": np.ones(2)}, "lu takes no x0"),
    ],
)
def test_mistakes(shapes, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        od.linalg.solve(np.eye(*shapes[0]), np.ones(shapes[1]), **options)


@pytest.mark.skipif(not YOUNG.exists(), reason="the matrix is not part of the repository")
def test_the_gradient_through_an_acoustic_scattering_matrix(rng):
    A = scipy.io.mmread(YOUNG, spmatrix=False).tocsr()
    b, E = normal(rng, A.shape[0], np.complex128), A.copy()
    E.data = normal(rng, A.nnz, np.complex128)
    up, down = (np.linalg.norm(scipy.sparse.linalg.spsolve(A + h * E, b)) ** 2 for h in (1e-5, -1e-5))
    for method in ("lu", "bicgstab"):
        dA = od.grad(lambda A, method=method: energy(A, b, method=method))(A)
        assert_allclose(np.vdot(dense(dA), dense(E)).real, (up - down) / 2e-5, 1e-6)


def test_expm_multiply_and_its_gradients_at_small_and_large_norms(rng):
    H, v, w = system(rng, hermitian=True), normal(rng, 12, np.complex128), normal(rng, 12, np.complex128)

    @od.jit
    def pulled(A, v):
        value, pullback = od.vjp(od.linalg.expm_multiply, A, v)
        return value, *pullback(w)

    for time in (0, 1e-9j, 0.1, -1j, 20j):
        A = H * complex(time)
        value, dA, dv = pulled(A, v)
        adjoint, frechet = scipy.linalg.expm_frechet(dense(A).conj().T, np.outer(w, v.conj()))
        assert_allclose([value, dv], [adjoint.conj().T @ v, adjoint @ w], 1e-11)
        assert_allclose(dense(dA), frechet * (dense(H) != 0), 1e-10)
    with pytest.raises(ValueError, match="1-norm"):
        pulled(H * np.nan, v)


def test_solves_on_the_gpu(gpu, rng):
    A, b = system(rng, hermitian=True, size=5), normal(rng, 5, np.complex128)
    both = od.jit(lambda A, b: [od.linalg.solve(A, b, method=method) for method in ("lu", "cg")], device="cuda")
    assert_allclose(both(A, b), [np.linalg.solve(dense(A), b)] * 2, 1e-9)


def test_a_stack_of_dense_lu_solves_on_the_gpu(gpu, rng):
    A, b = normal(rng, (3, 4, 4), np.complex128), normal(rng, (3, 4, 2), np.complex128)

    def with_adjoint(A, b):
        x, pull_back = od.vjp(lambda b: od.linalg.solve(A, b), b)
        return x, *pull_back(b)

    solve = od.jit(od.vmap(with_adjoint), device="cuda")
    assert_allclose(solve(A, b), [np.linalg.solve(A, b), np.linalg.solve(A.conj().mT, b)], 1e-11)
    A[1] = 1
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        solve(A, b)


def test_gmres_on_a_matrix_of_extreme_scale():
    A, b = np.array([[4.0, 1, 0], [2, 5, 1], [0, -1, 3]]), np.array([1.0, 2, 3])
    solve = od.jit(lambda A: od.linalg.solve(A, b, method="gmres"))
    for size in (1e-200, 1e200):
        np.testing.assert_allclose(solve(A * size) * size, np.linalg.solve(A, b), 1e-9)


def poisson(sides, dtype):
    lines = [scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)) for n in sides]
    return scipy.sparse.csr_array(scipy.sparse.kronsum(*lines) if len(lines) == 2 else lines[0], dtype=dtype)


@pytest.mark.parametrize(("sides", "dtype", "rtol"), [((100, 100), np.float32, 1e-5), ((20_000,), np.float64, 1e-10)])
def test_the_default_tolerance_allows_for_rounding_and_a_given_one_does_not(sides, dtype, rtol):
    A = poisson(sides, dtype)
    for b in (np.ones(A.shape[0], dtype), np.linspace(1, 2, A.shape[0], dtype=dtype)):
        exact = scipy.sparse.linalg.spsolve(A.astype(float), b.astype(float))
        assert_allclose(od.linalg.solve(A, b, method="cg"), exact, 0, 30 * rtol * exact.max())
    with pytest.raises(od.ConvergenceError):
        od.linalg.solve(A, b, method="cg", rtol=rtol)
