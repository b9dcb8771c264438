"""What eigsh, eigs and svds find, beside LAPACK's whole spectrum."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg
from eigen_cases import assert_pairs, cycle, grid, lopsided
from numpy.testing import assert_allclose
from support import dense

import opsdialect as od
from opsdialect.linalg import eigs, eigsh, svds
from opsdialect.scipy.sparse import linalg

lowest = od.jit(
    lambda A, k, sigma=None: eigsh(A, k, sigma=sigma, which="SA" if sigma is None else "LM"),
    static_argnums=1,
    dynamic=True,
)
with_mass = od.jit(lambda A, M: eigsh(A, 5, M, sigma=0.0), dynamic=True)


def spectrum(A, M=None):
    return scipy.linalg.eigvalsh(dense(A), None if M is None else dense(M))


@pytest.mark.parametrize("shift", [(), (0.0,)])
def test_lost_copies(shift):
    assert_pairs(lowest(cycle(36), 5, *shift), 2 - 2 * np.cos(np.radians([0, 10, 10, 20, 20])), cycle(36))


@pytest.mark.parametrize("shift", [(), (0.0,)])
@pytest.mark.parametrize(
    "A",
    [grid(6, 6, 6), sp.block_diag([cycle(n) for n in range(5, 19)], "csr"), sp.csr_array(60 * np.eye(60) - 1)],
    ids=["cube", "fourteen components", "complete graph"],
)
def test_more_copies_than_a_block_has_columns(A, shift):
    assert_pairs(lowest(A, 17, *shift), spectrum(A)[:17], A)


@pytest.mark.parametrize("sigma", [2.0, 2 + 1e-12, 0.37])
def test_a_shift_may_lie_on_an_eigenvalue_or_beside_it(sigma):
    values = spectrum(A := cycle(200))
    expected = np.sort(abs(values - sigma))[:5]
    found, vectors = lowest(A, 5, sigma)
    assert_allclose(np.sort(abs(found - sigma)), expected, 0, 1e-13)
    assert_pairs((found, vectors), np.sort(found), A)


def test_extreme_matrices():
    for A in grid(5), 0 * grid(40), sp.eye_array(40, format="csr"), 1e-200 * grid(7, 8), 1e200 * grid(7, 8):
        for shift in (), (0.0,):
            assert_pairs(lowest(A, 5, *shift), spectrum(A)[:5], A)
    held = sp.csr_array(grid(12, 11) + sp.diags_array(1e30 * (np.arange(132) < 12)))
    assert_allclose(lowest(held, 5, 0.0)[0], spectrum(grid(12, 10))[:5], 1e-13)


def test_every_end_of_a_hermitian_spectrum(rng):
    A, M = sp.csr_array(grid(9, 10) - 3 * sp.eye_array(90)), sp.diags_array(1 + rng.random(90), format="csr")
    values, sigma, words = spectrum(A, M), 0.4, ("LM", "SM", "LA", "SA", "BE")
    found = od.jit(lambda A, M: [[linalg.eigsh(A, 3, M, shift, word) for word in words] for shift in (None, sigma)])(
        A, M
    )
    for row, judged in zip(found, (values, 1 / (values - sigma))):
        by_size, by_value = np.argsort(abs(judged)), np.argsort(judged)
        for pairs, chosen in zip(row, (by_size[-3:], by_size[:3], by_value[-3:], by_value[:3], by_value[[0, -2, -1]])):
            assert_pairs(pairs, np.sort(values[chosen]), A, M)


def test_the_other_ends_of_a_complex_spectrum(rng):
    A = sp.csr_array(lopsided(rng, 6, 7) + sp.diags_array(2j * rng.normal(size=42)))
    values = scipy.linalg.eigvals(dense(A))
    measures = {"M": abs(values), "R": values.real, "I": values.imag}
    words = "SM", "LR", "SR", "LI", "SI"
    for word, pairs in zip(words, od.jit(lambda A: [linalg.eigs(A, 3, which=x) for x in words])(A)):
        order = np.argsort(measures[word[1]])[:: -1 if word[0] == "L" else 1]
        assert_pairs(pairs, values[order[:3]], A, is_hermitian=False)


def test_a_real_matrix_gives_scipys_values(rng):
    """These need restarts. A complex shift stands for one part of the inverse."""
    A, options = lopsided(rng, 11, 10, dtype=float), ({}, {"sigma": 3 + 0.3j}, {"sigma": 3 + 0.3j, "OPpart": "i"})
    for own, pairs in zip(options, od.jit(lambda A: [eigs(A, 4, **x) for x in options])(A)):
        expected = scipy.sparse.linalg.eigs(A, 4, **own, rng=0)[0]
        assert_allclose(*(np.sort_complex(x.real + 1j * abs(x.imag)) for x in (pairs[0], expected)), 1e-11)
        assert_pairs(pairs, pairs[0], A, is_hermitian=False)


def test_a_singular_mass(rng):
    A, coupling = grid(12, 11), sp.random_array((60, 132), density=0.04, rng=rng)
    for M in sp.diags_array(1.0 * (np.arange(132) % 12 == 0), format="csr"), sp.csr_array(coupling.T @ coupling):
        assert_pairs(with_mass(A, M), 1 / spectrum(M, A)[:-6:-1], A, M)


def test_single_precision_and_dense_matrices(rng):
    upper = sp.triu(grid(9, 10), 1) * np.exp(0.3j)
    A = dense(upper + upper.conj().T + 4 * sp.eye_array(90))
    pairs = eigsh(A.astype(np.complex64), 4, sigma=0)
    assert [x.dtype for x in pairs] == [np.float32, np.complex64]
    assert_pairs(pairs, spectrum(A)[:4], A, eps=50)
    assert od.jit(lambda A: eigs(A, 2)).lower(np.eye(5, dtype=np.float32)).mlir("ops").count("complex<f32>") > 2


def test_operators_outside_a_trace(rng):
    A, masses = od.asarray(grid(9, 10)), 1 + rng.random(90)
    M = scipy.sparse.linalg.LinearOperator(A.shape, lambda x: masses * x, dtype=float)
    pairs = eigsh(scipy.sparse.linalg.LinearOperator(A.shape, lambda x: A @ x, dtype=float), 3, M, -0.1)
    assert_pairs(pairs, spectrum(A, np.diag(masses))[:3], A, np.diag(masses))


def test_a_start_and_a_tolerance():
    """The start is an eigenvector, and so of no use for the others."""
    find = od.jit(lambda A, v0, tol: eigsh(A, 5, which="SA", v0=v0, tol=tol, return_eigenvectors=False))
    A = cycle(150)
    exact, rough = (abs(find(A, np.ones(150), tol) - spectrum(A)[:5]).max() for tol in (0.0, 1e-2))
    assert exact < 1e-13 < rough < 1e-5


@pytest.mark.parametrize(("which", "chosen"), [("LM", slice(2, None, -1)), ("SM", slice(None, -4, -1))])
def test_singular_triplets(rng, which, chosen):
    A = lopsided(rng, 9, 10)[:70]
    u, values, vh = svds(A, 3, which=which)
    assert_allclose(values, scipy.linalg.svdvals(dense(A))[chosen], 1e-12)
    assert_allclose(A @ vh.conj().T, u * values, 0, 1e-12)
    assert_allclose(u.conj().T @ A, values[:, None] * vh, 0, 1e-12)
    assert_allclose(svds(A * 1e-200, 3, which=which)[1], values * 1e-200, 1e-12)
    assert svds(A, 3, which=which, return_singular_vectors="u")[2] is None


def test_no_convergence_raises_with_the_last_iterate():
    with pytest.raises(od.ConvergenceError, match=r"test_eigen_values.py:\d+: .* after 2 restarts") as caught:
        eigsh(grid(1000), 3, which="SA", maxiter=2)
    values, vectors = caught.value.x
    assert_allclose((vectors * (grid(1000) @ vectors)).sum(axis=0), values, 1e-9)


def test_bad_matrices_raise(rng):
    A, identity = grid(9, 10), sp.eye_array(90, format="csr")
    for arguments, message in [
        ((A * np.nan, identity), "infinite or NaN"),
        ((A, sp.csr_array(A - 4 * identity)), "M is not positive definite"),
        ((lopsided(rng, 9, 10, dtype=float), identity), "not Hermitian"),
    ]:
        with pytest.raises(np.linalg.LinAlgError, match=message):
            with_mass(*arguments)
    with pytest.raises(ValueError, match="k must be from 1 to the size 4, not 5"):
        lowest(grid(4), 5)
    with pytest.raises(od.ConvergenceError, match="the inverse is not accurate"):
        eigsh(A, 3, sigma=0, OPinv=np.linalg.inv(dense(A + identity)))
    with pytest.raises(ValueError, match="must be linear"):
        eigsh(scipy.sparse.linalg.LinearOperator(A.shape, lambda x: x * x, dtype=float), 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda A: eigsh(A, 0), "k must be from 1"),
        (lambda A: eigsh(A, 2.5), "k is an integer"),
        (lambda A: eigsh(A[:3], 2), r"A must have the shape \(3, 3\)"),
        (lambda A: eigsh(A, 2, which="LR"), "which is one of"),
        (lambda A: eigsh(A, 2, sigma=1j), "a real number as sigma"),
        (lambda A: eigsh(A, 2, v0=np.ones(3)), "v0 must have the shape"),
        (lambda A: eigsh(A, 2, OPinv=A), "OPinv is of use only with sigma"),
        (lambda A: eigsh(A, 2, sigma=1, mode="cayley"), "mode can only be"),
        (lambda A: eigs(A, 2, OPpart="i"), "OPpart is of use only"),
        (lambda A: svds(A, 2, return_singular_vectors="v"), "return_singular_vectors is one of"),
    ],
)
def test_bad_arguments_name_the_line(call, message):
    with pytest.raises((TypeError, ValueError), match=rf"test_eigen_values.py:\d+: .*{message}"):
        od.jit(call).lower(grid(6))


def test_on_a_gpu_the_host_searches(gpu):
    find = od.jit(lambda A: eigsh(A, 2, sigma=0, return_eigenvectors=False), device="cuda")
    assert_allclose(np.asarray(find(grid(5, 6))), spectrum(grid(5, 6))[:2], 1e-13)


@pytest.mark.parametrize("scale", [1, 1e20])
def test_a_shift_within_rounding_of_a_double_value_makes_no_further_copies(scale):
    A = (dense(cycle(64)) - 2 * np.eye(64)) * scale
    values = spectrum(A)
    for sigma in values[4::16]:
        distances = np.sort(abs(np.asarray(lowest(A, 5, sigma)[0]) - sigma))
        assert_allclose(distances, np.sort(abs(values - sigma))[:5], rtol=0, atol=1e-12 * scale)


def test_a_start_that_is_the_wrong_eigenvector_does_not_end_the_search():
    A = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(200, 200), format="csr")
    values, vectors = scipy.linalg.eigh(dense(A))
    for n in 0, 1, 5:
        assert_allclose(eigsh(A, 1, which="SA", v0=vectors[:, n], tol=1e-6)[0], values[:1], rtol=1e-6)


def test_the_spectral_norm_of_a_sparse_matrix():
    A = sp.random_array((7, 12), density=0.5, rng=1, format="csr")
    u, values, vh = np.linalg.svd(dense(A))
    value, slope = od.jit(od.value_and_grad(lambda A: linalg.norm(A, 2)))(A)
    assert_allclose(value, values[0], rtol=1e-13)
    assert_allclose(dense(slope), np.outer(u[:, 0], vh[0]) * (dense(A) != 0), atol=1e-12)
