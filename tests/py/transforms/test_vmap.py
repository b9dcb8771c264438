"""`vmap` against a loop in Python, and `jacobian` and `hessian` against hand algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import dense, normal, random_sparse

import opsdialect as od

ON_A_MATRIX = [
    lambda m, x: m.sin(x) * m.sum(x),
    lambda m, x: x.T @ x,
    lambda m, x: x[::-1, 1:3].reshape(-1),
    lambda m, x: x[np.array([2, 0, 2])],
    lambda m, x: x[m.argmax(x[:, 0])],
    lambda m, x: m.concat([x, np.ones((1, 4))]),
    lambda m, x: m.max(x, axis=1, keepdims=True) - x,
    lambda m, x: m.cumsum(x, axis=1),
    lambda m, x: m.sort(x, axis=0),
    lambda m, x: m.pad(x, 1),
    lambda m, x: m.linalg.solve(x[:, :3], x[:, 3]),
    lambda m, x: m.ones(2),
]


def test_each_kind_of_primitive(rng):
    x = normal(rng, (5, 3, 4))
    found = od.jit(lambda x: [od.vmap(lambda x, f=f: f(od, x))(x) for f in ON_A_MATRIX])(x)
    for number, (result, f) in enumerate(zip(found, ON_A_MATRIX)):
        assert_allclose(result, np.array([f(np, member) for member in x]), 1e-11, err_msg=str(number), strict=True)


def test_axes_nesting_and_an_empty_batch(rng):
    x, y = normal(rng, (2, 3)), normal(rng, 4)
    outer = od.vmap(od.vmap(lambda p, s: {"z": p["x"] * s}, (None, 0)), ({"x": -1}, None), -1)
    assert_allclose(outer({"x": x}, y)["z"], y[:, None, None] * x)
    assert od.vmap(od.sum)(np.empty((0, 3))).shape == (0,)


def test_each_member_takes_its_own_branch_and_number_of_steps():
    def f(x, n):
        doubled = od.while_loop(lambda c: c < 10, lambda c: c * 2, x)
        power = od.grad(lambda x: od.fori_loop(0, n, lambda i, c: c * x, 1.0))(x)
        return doubled, power, od.cond(x > 2, lambda: x * n, lambda: -x)

    assert_allclose(
        od.vmap(f)(np.array([1.0, 3, 11]), np.array([0, 3, 2])), [[16, 12, 11], [0, 27, 22], [-1, 9, 22]], 1e-14
    )


def test_values_on_one_pattern(rng):
    A = od.asarray(random_sparse(rng, (5, 4), np.complex128))
    values, x = normal(rng, (3, A.nnz), np.complex128), normal(rng, 4)
    members = np.array([dense(A.with_values(v)) for v in values])
    assert_allclose(od.vmap(lambda v: A.with_values(v) @ x)(values), members @ x, 1e-13)
    batch = od.vmap(A.with_values, out_axes=-1)(values)
    slopes = od.vmap(od.grad(lambda B: od.sum(abs(B @ x) ** 2)), -1, -1)(batch)
    expected = 2 * (members @ x)[:, :, None] * x * (members != 0)
    assert_allclose(dense(slopes), np.moveaxis(expected, 0, -1), 1e-13)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: od.vmap(od.add)(np.ones(2), np.ones(3)), "2.*3"),
        (lambda: od.vmap(od.sin, 1)(np.ones(2)), "axis"),
        (lambda: od.vmap(od.sin, None)(np.ones(2)), "map"),
        (lambda: od.vmap(od.sin, (0, 0))(np.ones(2)), "in_axes"),
        (lambda: od.vmap(od.sin, 0, None)(np.ones(2)), "out_axes"),
        (lambda: od.vmap(od.sin)(od.sparse.eye(2)), "sparse"),
        (lambda: od.jacobian(od.sin)(np.ones(2, complex)), "real"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises((TypeError, ValueError), match=rf"test_vmap\.py:\d+.*{message}"):
        call()


def test_jacobians_and_hessians(rng):
    A, x = normal(rng, (5, 3)), normal(rng, 3)

    @od.jit
    def derivatives(x):
        return (
            od.jacobian(lambda x: od.sin(A @ x))(x),
            od.jacobian(lambda x: od.sin(A[:2] @ x))(x),
            od.jacobian(lambda x: od.exp(1j * x))(x),
            od.jacobian(lambda x: od.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + 1, c[1] * x), (0, x))[1])(x),
            od.hessian(lambda x: od.sum(od.sin(A @ x)))(x),
            od.hessian(lambda x, s: od.sum(x * x) * s, (0, 1))(x, 2.0)[0][1],
        )

    slopes = np.cos(A @ x)[:, None] * A
    expected = slopes, slopes[:2], np.diag(1j * np.exp(1j * x)), np.diag(3 * x**2), -A.T * np.sin(A @ x) @ A, 2 * x
    for found, wanted in zip(derivatives(x), expected, strict=True):
        assert_allclose(found, wanted, 1e-12, strict=True)
