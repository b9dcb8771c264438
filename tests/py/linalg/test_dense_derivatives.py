"""Derivatives of dense linear algebra, beside differences of NumPy's and SciPy's functions."""

import numpy as np
import pytest
import scipy.linalg
from dense_cases import CASES, adjoint, assert_agree, operands, ours_and_reference
from numpy.linalg import LinAlgError
from support import normal

import opsdialect as od
import opsdialect.scipy.linalg as compiled


def differences(function, step=1e-3):
    """The first and the second derivative at 0, by the rules of seven points."""
    values = [function(n * step) for n in range(-3, 4)]
    first, second = [-1, 9, -45, 0, 45, -9, 1], [2, -27, 270, -490, 270, -27, 2]
    return np.dot(first, values) / (60 * step), np.dot(second, values) / (180 * step**2)


@pytest.mark.parametrize(("size", "dtype", "stack"), [(3, np.float64, (2,)), (7, np.complex128, ())])
@pytest.mark.parametrize("name", CASES)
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
        lambda w, v: v[1, 0],
        lambda w, v: ((v * np.exp(w)) @ v.T)[0, 1],
    ],
)
def test_what_has_no_derivative_at_a_repeated_value_raises(function):
    with pytest.raises(LinAlgError, match=r"test_dense_derivatives\.py.*repeated value"):
        od.grad(lambda a: function(*np.linalg.eigh(a)))(np.diag([2.0, 2, 5]))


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
