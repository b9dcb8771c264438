"""`LinearOperator` and `aslinearoperator` in a trace."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import opsdialect as od
from opsdialect.scipy.sparse.linalg import LinearOperator, aslinearoperator

RNG = np.random.default_rng(0)
B = RNG.normal(size=(3, 4)) + 1j * RNG.normal(size=(3, 4))
S = scipy.sparse.csr_array(np.triu(RNG.normal(size=(4, 4))))


class Shift(LinearOperator):
    def __init__(self, weights):
        super().__init__(weights.dtype, (4, 4))
        self.weights = weights

    def _matvec(self, x):
        return self.weights * np.roll(x, 1)


def test_the_algebra_of_operators_is_that_of_their_matrices():
    outside = scipy.sparse.linalg.LinearOperator((3, 4), lambda v: B @ v) @ (2 * aslinearoperator(S).H ** 2)

    def products(w, c, X):
        inside = LinearOperator((4, 4), matvec=lambda v: w * v[::-1])
        assert isinstance(inside, LinearOperator) and inside.dtype == np.float64
        A = aslinearoperator(outside) @ (c * inside - Shift(w) / 2 + aslinearoperator(S).T)
        return A @ X, A.matvec(X[:, :1]), A.H @ X[:3, 0], A.T.matmat(X[:3]), X[:3].T @ A

    w, c, X = RNG.normal(size=4), np.complex128(1 + 2j), RNG.normal(size=(4, 2))
    T, eye = S.toarray().T, np.eye(4)
    A = B @ (2 * T @ T) @ (c * w[:, None] * eye[::-1] - w[:, None] * np.roll(eye, 1, 0) / 2 + T)
    expected = A @ X, A @ X[:, :1], A.conj().T @ X[:3, 0], A.T @ X[:3], X[:3].T @ A
    for found, wanted in zip(od.jit(products)(w, c, X), expected):
        np.testing.assert_allclose(found, wanted, rtol=1e-12, strict=True)


def test_outside_a_trace_an_operator_is_scipys_own():
    assert type(LinearOperator((2, 2), lambda v: v)).__module__.startswith("scipy.")


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda x: aslinearoperator(B) @ x[:3], "does not fit"),
        (lambda x: aslinearoperator(B) + aslinearoperator(S), "does not fit"),
        (lambda x: LinearOperator((3, 4), lambda v: v) @ x, "must give the shape"),
        (lambda x: LinearOperator((4,), lambda v: v), "two lengths"),
        (lambda x: aslinearoperator(lambda v: v), "has no shape"),
        (lambda x: Shift(np.ones(4)) @ x, "through `aslinearoperator`"),
        (lambda x: aslinearoperator(S) ** -1, "whole number"),
    ],
)
def test_mistakes_name_the_users_line(use, message):
    with pytest.raises((TypeError, ValueError), match=f"test_linear_operators.py.*{message}"):
        od.jit(use).lower(np.ones(4))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_function_that_is_linear_only_for_small_values_is_refused(dtype):
    solve = od.jit(
        lambda b, cap, weight: od.linalg.solve(lambda x: od.clip(x, -cap, cap) + weight * x**2, b, method="cg")
    )
    b = np.array([100, -300], dtype)
    np.testing.assert_allclose(solve(b, np.inf, 0.0), b, rtol=1e-6)
    for cap, weight in (5.0, 0.0), (np.inf, float(np.finfo(dtype).eps)):
        with pytest.raises(ValueError, match="must be linear"):
            solve(b, cap, weight)


def test_scipys_own_factors_as_a_function_are_refused_with_a_remedy():
    ilu = scipy.sparse.linalg.spilu(S.tocsc())
    with pytest.raises(TypeError, match=r"test_linear_operators.py:\d+.*pure_callback"):
        od.linalg.solve(S, np.ones(4), method="gmres", M=LinearOperator((4, 4), ilu.solve))
