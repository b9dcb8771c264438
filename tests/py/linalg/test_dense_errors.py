"""Singular, indefinite and non-finite matrices get NumPy's error with the user's line, or NumPy's result."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import opsdialect as od
import opsdialect.scipy.linalg as compiled

HERE = r"test_dense_errors\.py.*"
sizes = pytest.mark.parametrize("size", [3, 10])


def with_one_spoilt(size, element):
    stack = np.tile(np.eye(size), (21, 1, 1))
    stack[19, 1, 1] = element
    return stack


@sizes
@pytest.mark.parametrize(
    ("function", "element", "message"),
    [
        (lambda a: np.linalg.cholesky(a), -1, "not positive definite"),
        (lambda a: np.linalg.cholesky(a), 0, "not positive definite"),
        (lambda a: np.linalg.inv(a), 0, "singular"),
        (lambda a: np.linalg.solve(a, a), 0, "singular"),
        (lambda a: compiled.solve_triangular(a, a), 0, "singular"),
    ],
)
def test_one_bad_member_of_a_stack(function, element, message, size):
    with pytest.raises(LinAlgError, match=HERE + message):
        od.jit(function)(with_one_spoilt(size, element))


@pytest.mark.parametrize("name", ["eigh", "eig", "svd", "pinv"])
def test_iterations_never_meet_a_matrix_that_is_not_finite(name):
    function = od.jit(lambda a: getattr(np.linalg, name)(a))
    for element in (np.nan, np.inf):
        with pytest.raises(LinAlgError, match=HERE + "infinite or NaN"):
            function(with_one_spoilt(4, element))


@sizes
def test_nan_stays_within_its_member(size):
    results = od.jit(lambda a: [np.linalg.inv(a), np.linalg.det(a), np.linalg.qr(a).R, compiled.expm(a)])
    for result in results(with_one_spoilt(size, np.nan)):
        assert np.isnan(result.reshape(21, -1)).any(1).tolist() == [n == 19 for n in range(21)]


@sizes
def test_a_singular_matrix_has_a_determinant_and_a_condition(size):
    function = od.jit(lambda a: [np.linalg.det(a), *np.linalg.slogdet(a), np.linalg.cond(a), np.linalg.cond(a, 1)])
    results = np.array(function(with_one_spoilt(size, 0)))
    assert results[:, 18:20].T.tolist() == [[1, 1, 0, 1, 1], [0, 0, -np.inf, np.inf, np.inf]]


def test_scipys_names_check_that_all_is_finite():
    with pytest.raises(ValueError, match=HERE + "NaN"):
        od.jit(lambda a: compiled.cholesky(a))(with_one_spoilt(3, np.nan))


@pytest.mark.parametrize("name", ["cholesky", "inv", "det", "eigh", "eig"])
def test_a_matrix_that_is_not_square(name):
    with pytest.raises(LinAlgError, match="square"):
        getattr(od.linalg, name)(np.ones((2, 3)))


def test_a_sparse_matrix_is_not_made_dense():
    with pytest.raises(TypeError, match="sparse"):
        od.linalg.eigh(od.sparse.eye(3))


def test_a_complex_root_of_a_real_matrix():
    with pytest.raises(ValueError, match=HERE + "complex"):
        od.jit(lambda a: compiled.sqrtm(a))(-np.eye(2))
