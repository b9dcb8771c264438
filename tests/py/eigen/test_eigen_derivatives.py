"""Derivatives of a few eigenpairs, beside differences of LAPACK's and the dense `eigh`."""

import re

import numpy as np
import pytest
import scipy.linalg
from eigen_cases import cycle, grid, lopsided
from numpy.testing import assert_allclose
from support import dense

import opsdialect as od
from opsdialect.scipy.sparse.linalg import LinearOperator, eigs, eigsh, svds
from opsdialect.sparse import diags

SIZE = 30
WEIGHTS, POINT, DIRECTION = np.random.default_rng(1).random((3, SIZE))
STIFFNESS, RING = od.asarray(grid(5, 6)), od.asarray(cycle(SIZE))


def loss(values, vectors):
    """It reads a value, and another one with its vector, but no phase."""
    return (values[0] * (1 + 0.5j)).real + abs(values[1]) * (WEIGHTS @ abs(vectors[:, 1]) ** 2)


def difference(function, step=1e-3):
    """By the five-point rule."""
    return lambda x: np.dot([1, -8, 8, -1], [function(x + n * step * DIRECTION) for n in (-2, -1, 1, 2)]) / (12 * step)


def assert_gradient(function, reference):
    assert od.jit(od.grad(function))(POINT) @ DIRECTION == pytest.approx(difference(reference)(POINT), rel=1e-8)


def by_lapack(d):
    return loss(*scipy.linalg.eigh(dense(STIFFNESS) + np.diag(d), np.diag(1 + d * d)))


def test_both_modes_and_the_second_order():
    def function(d):
        return loss(*eigsh(STIFFNESS + diags(d), 3, diags(1 + d * d), sigma=0))

    (_, gradient), (tangent, curvature) = od.jit(lambda d: od.jvp(od.value_and_grad(function), (d,), (DIRECTION,)))(
        POINT
    )
    assert_allclose([tangent, gradient @ DIRECTION], difference(by_lapack)(POINT), 1e-8)
    assert curvature @ DIRECTION == pytest.approx(difference(difference(by_lapack))(POINT), rel=1e-6)


def test_what_operators_close_over():
    def function(d):
        A, M, Minv = (
            LinearOperator((SIZE, SIZE), f, dtype=float)
            for f in (lambda x: STIFFNESS @ x + d * x, lambda x: (1 + d * d) * x, lambda x: x / (1 + d * d))
        )
        return loss(*eigsh(A, 3, M, which="SA", Minv=Minv))

    assert_gradient(function, by_lapack)


def test_a_complex_matrix_that_is_not_hermitian(rng):
    A, sigma = lopsided(rng, 5, 6), 1 + 0.2j

    def reference(d):
        values, vectors = scipy.linalg.eig(dense(A) + np.diag(d * (1 - 1j)), np.diag(1 + d))
        order = np.argsort(abs(values - sigma))
        return loss(values[order], (vectors / np.sqrt((1 + d) @ abs(vectors) ** 2))[:, order])

    assert_gradient(lambda d: loss(*eigs(od.asarray(A) + diags(d * (1 - 1j)), 3, diags(1 + d), sigma)), reference)


def test_singular_triplets(rng):
    A = rng.normal(size=(20, SIZE))

    def of_triplets(u, values, vh):
        return values[0] + ((u * values) @ vh @ WEIGHTS).sum() + WEIGHTS @ vh[1] ** 2

    def reference(d):
        u, values, vh = np.linalg.svd(A * d)
        return of_triplets(u[:, 2::-1], values[2::-1], vh[2::-1])

    assert_gradient(lambda d: of_triplets(*svds(A * d, 3)), reference)


def test_repeated_values_at_a_singular_shift():
    """The fourth value has a copy that is left out, which does not matter to the first three."""

    def gradients(find):
        def of_values(d):
            return od.sum(od.exp(find(RING + diags(d))[0][:3]))

        def of_projector(d):
            values, vectors = find(RING + diags(d))
            return values[0] + (WEIGHTS @ vectors[:, 0]) ** 2 + od.sum((DIRECTION @ vectors[:, 1:3]) ** 2)

        return od.jit(lambda d: (od.grad(of_values)(d), od.grad(of_projector)(d)))(np.zeros(SIZE))

    expected = gradients(lambda A: od.linalg.eigh(A.to_dense()))
    assert_allclose(gradients(lambda A: eigsh(A, 4, sigma=0)), expected, 0, 1e-11 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("k", "of_pairs", "message"),
    [
        (2, lambda w, V: 0 * w.sum(), "k splits a repeated value"),
        (3, lambda w, V: w[1], "only some copies"),
        (3, lambda w, V: (WEIGHTS @ V) ** 2 @ w, "together with its own vectors"),
    ],
)
def test_a_derivative_that_does_not_exist_raises(k, of_pairs, message):
    with pytest.raises(np.linalg.LinAlgError, match=message):
        od.grad(lambda A: of_pairs(*eigsh(A, k, sigma=0)))(dense(RING))


def test_a_defective_eigenvalue_has_no_derivative():
    with pytest.raises(np.linalg.LinAlgError, match="defective"):
        od.grad(lambda A: eigs(A, 2)[0][0].real)(np.diag([5.0, 5, 1, 2]) + np.diag([1.0, 0, 0], 1))


def test_values_alone_take_one_search_and_no_solve_and_nothing_dense(rng):
    K, inside = grid(11, 13), np.arange(20, 100)

    def gap(density):
        weight = od.numpy.zeros(143)
        weight[inside] = density**3
        w, _ = eigsh(K + od.scipy.sparse.diags_array(weight), k=2, sigma=0)
        return w[1] - w[0]

    compiled, density, weight = od.jit(od.value_and_grad(gap)), rng.random(80), np.zeros(143)
    text = compiled.lower(density).mlir("kernel")
    assert re.findall(r"prim\.(eigen_step|eigen_pins|sparse_solve)", text) == ["eigen_step"]
    assert "143x143xf64>" not in text
    weight[inside] = density**3
    vectors = np.linalg.eigh(dense(K) + np.diag(weight))[1][inside]
    assert_allclose(compiled(density)[1], 3 * density**2 * (vectors[:, 1] ** 2 - vectors[:, 0] ** 2), 0, 1e-12)


def test_under_vmap_and_a_loop_with_run_time_extents(rng):
    def lowest(A, d):
        return eigsh(A + diags(d), 2, sigma=0)[0][0]

    def gradients(A, rows):
        in_a_loop = od.grad(lambda rows: od.scan(lambda total, d: (total + lowest(A, d), None), 0.0, rows)[0])(rows)
        return od.vmap(od.grad(lowest, 1), (None, 0))(A, rows), in_a_loop

    compiled = od.jit(gradients, dynamic=True)
    for A in grid(4, 5), grid(6, 7):
        rows = rng.random((3, A.shape[0]))
        expected = [np.linalg.eigh(dense(A) + np.diag(d))[1][:, 0] ** 2 for d in rows]
        assert_allclose(compiled(A, rows), [expected] * 2, 0, 1e-12)
