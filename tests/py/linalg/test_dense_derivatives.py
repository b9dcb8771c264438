"""Derivatives of dense linear algebra, beside differences of NumPy's and SciPy's functions."""

import numpy as np
import pytest
import scipy.linalg
from dense_cases import CASES, adjoint, assert_agree, operands, ours_and_reference
from numpy.linalg import LinAlgError
from support import normal

import opsdialect as od
import opsdialect.scipy.linalg as compiled

OTHERWISE_IF_SMALL = "cholesky", "solve", "det", "slogdet", "eig", "solve_triangular", "lu_factor"
"""These take another road for small or for real matrices."""


def differences(function):
    """The first and the second derivative at 0, by the rules of seven points, with the step that matters least."""
    first, second = [-1, 9, -45, 0, 45, -9, 1], [2, -27, 270, -490, 270, -27, 2]
    estimates = []
    for step in 0.01 / 3 ** np.arange(5):
        values = [function(n * step) for n in range(-3, 4)]
        estimates.append([np.dot(first, values) / (60 * step), np.dot(second, values) / (180 * step**2)])
    return np.array(estimates)[1 + np.abs(np.diff(estimates, axis=0)).argmin(axis=0), [0, 1]]


@pytest.mark.parametrize(
    ("name", "size", "dtype", "stack"),
    [(name, 7, np.complex128, ()) for name in CASES] + [(name, 3, np.float64, (2,)) for name in OTHERWISE_IF_SMALL],
)
@pytest.mark.sampled(2)
def test_first_and_second_derivatives(name, size, dtype, stack, rng):
    ours, reference = ours_and_reference(name)
    point, direction = (operands(rng, size, dtype, stack) for _ in range(2))
    weights = [normal(rng, y.shape, y.dtype) / np.abs(y).max() for y in reference(*point)]

    def loss(function, *arguments):
        return sum(np.sum(np.sin((y * weight).real)) for y, weight in zip(function(*arguments), weights))

    def derivatives(*arguments):
        return od.jvp(od.grad(lambda a, b: loss(ours, a, b), (0, 1)), arguments, direction)

    actual = [sum(np.vdot(g, v).real for g, v in zip(own, direction)) for own in od.jit(derivatives)(*point)]
    expected = differences(lambda t: loss(reference, *(x + t * v for x, v in zip(point, direction))))
    np.testing.assert_allclose(actual, expected, 1e-6)


def test_a_symmetric_function_of_repeated_values():
    a = np.diag([2.0, 2, 5])
    for values in (lambda a: np.linalg.eigh(a)[0], np.linalg.svdvals, lambda a: np.linalg.eigvals(a).real):
        assert_agree([od.grad(lambda a, values=values: np.sum(values(a) ** 2))(a)], [np.diag([4.0, 4, 10])])


def test_the_projector_on_a_degenerate_subspace():
    def entry(t):
        vectors = np.linalg.eigh(np.diag([1.0, 1, 4]) + t * np.ones((3, 3)))[1][:, :2]
        return (vectors @ vectors.T)[0, 2]

    assert od.grad(entry)(0.0) == pytest.approx(-1 / 3, 1e-14)


@pytest.mark.parametrize(
    "function",
    [
        lambda w, v: w[0],
        lambda w, v: w @ np.arange(3.0),
        lambda w, v: v[1, 0],
        lambda w, v: ((v * np.exp(w)) @ v.T)[0, 1],
    ],
)
def test_what_has_no_derivative_at_a_repeated_value_raises(function):
    with pytest.raises(LinAlgError, match=r"test_dense_derivatives\.py.*repeated value"):
        od.grad(lambda a: function(*np.linalg.eigh(a)))(np.diag([2.0, 2, 5]))


@pytest.mark.parametrize("values", [np.linalg.eigvalsh, np.linalg.svdvals, lambda a: np.linalg.eigvals(a).real])
def test_a_second_derivative_at_a_repeated_value_raises(values):
    with pytest.raises(LinAlgError, match="no second derivative at a repeated value"):
        od.hvp(lambda a: np.sum(values(a) ** 2), (np.eye(2),), (np.ones((2, 2)),))


def test_a_simple_value_beside_a_repeated_one_has_its_second_derivative():
    def top(t):
        return np.linalg.eigvalsh(np.diag([1.0, 1, 4]) + t * np.ones((3, 3)))[2]

    assert od.grad(od.grad(top))(0.0) == pytest.approx(4 / 3, 1e-14)


def test_a_minimum_at_a_repeated_value_has_its_gradient(rng):
    turn = np.linalg.qr(normal(rng, (3, 3)))[0]
    assert abs(od.grad(lambda a: np.sum((np.linalg.eigvalsh(a) - 2) ** 2))(turn @ turn.T * 2)).max() < 1e-14


def test_a_defective_matrix_raises_and_a_badly_scaled_one_does_not():
    gradient = od.jit(od.grad(lambda a: np.sum(np.linalg.eigvals(a) ** 2).real))
    with pytest.raises(LinAlgError, match="defective"):
        gradient(np.array([[1.0, 1], [0, 1]]))
    scaled = np.array([[1, 2e12], [3e-12, 4]])
    np.testing.assert_allclose(gradient(scaled), 2 * scaled.T, 1e-12)


def test_slices_are_followed_with_run_time_extents():
    def loss(a, k):
        w, v = np.linalg.eigh(a)
        return w[k] + v[:, k].sum() ** 2

    gradient, a = od.jit(od.grad(loss), dynamic=True), np.diag([1.0, 1, 4])
    assert_agree([gradient(a, 2)], [np.array([[0, 0, 0], [0, 0, 0], [2 / 3, 2 / 3, 1]])])
    with pytest.raises(LinAlgError, match="repeated value"):
        gradient(a, 0)


def test_the_determinant_of_rows_of_extreme_sizes():
    scales = [[1e300, 1e300, 1e-300], [1e-300, 1e-300, 1e300], [1e300] * 3, [1e-300] * 3, [0, 1e300, 1e300]]
    a = np.array(scales)[:, :, None] * [[0, 2, 1], [1, 0, 0], [0, 1, 3]]
    np.testing.assert_allclose(od.linalg.det(a), [-5e300, -5e-300, -np.inf, 0, 0], 1e-15)


def test_the_polar_factor_of_a_complex_matrix_and_of_an_orthogonal_one(rng):
    def entry(a):
        u, _, vh = np.linalg.svd(a, full_matrices=False)
        return (u @ vh)[0, 1].real

    for a in (normal(rng, (3, 2), complex), np.eye(3)):
        direction = normal(rng, a.shape, a.dtype)
        expected = differences(lambda t, a=a, direction=direction: entry(a + t * direction))[0]
        assert np.vdot(od.grad(entry)(a), direction).real == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize("size", [2, 5, 12])
def test_a_singular_matrix_has_its_cofactors_as_the_gradient_of_det(size):
    a, expected = np.eye(size), np.zeros((size, size))
    a[:2, :2], expected[:2, :2] = [[3, 6], [1, 2]], [[2, -1], [-6, 3]]
    assert_agree([od.grad(np.linalg.det)(a)], [expected])


def test_functions_of_a_matrix_at_a_repeated_value(rng):
    change = normal(rng, (3, 3))
    for function, a, slope in [(compiled.expm, 0, 1), (compiled.sqrtm, 4, 0.25)]:
        assert_agree([od.jvp(function, (a * np.eye(3),), (change,))[1]], [slope * change])


def test_pinv_keeps_its_rank(rng):
    left, right, change = (normal(rng, shape, complex) for shape in [(5, 2), (4, 2), (5, 2)])

    def total(t):
        return np.sum(np.linalg.pinv((left + t * change) @ adjoint(right + t), 1e-10).real)

    assert od.grad(total)(0.0) == pytest.approx(differences(total)[0], 1e-8)


def test_a_banded_solve(rng):
    band, change, b = normal(rng, (3, 6)) + np.array([[0], [5], [0]]), normal(rng, (3, 6)), normal(rng, 6)
    expected = differences(lambda t: np.sum(scipy.linalg.solve_banded((1, 1), band + t * change, b)))[0]
    gradient = od.grad(lambda band: np.sum(compiled.solve_banded((1, 1), band, b)))(band)
    assert np.vdot(gradient, change) == pytest.approx(expected, 1e-9)
