"""`custom_jvp`, `nondiff_argnums`, and SciPy's routines with derivatives of the user's."""

import functools
import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
import scipy.special
from support import assert_close, assert_equal, dense

import opsdialect as od

X = np.array([0.5, 1.5, 2.5])


@functools.partial(od.custom_jvp, nondiff_argnums=0)
def bessel(order, x):
    return od.pure_callback(scipy.special.jv, x, order, x)


@bessel.defjvp
def _bessel_rule(order, primals, tangents):
    (x,), (dx,) = primals, tangents
    return bessel(order, x), (bessel(order - 1, x) - bessel(order + 1, x)) / 2 * dx


def test_derivatives_of_any_order_in_either_mode():
    function = functools.partial(bessel, 1)
    for order in (1, 2, 3):
        function = od.grad(function)
        assert_close(od.jit(od.vmap(function))(X), scipy.special.jvp(1, X, order))
    assert_close(od.jvp(lambda x: bessel(2, x), (X,), (X,))[1], X * scipy.special.jvp(2, X))
    assert_close(od.hessian(lambda x: bessel(0, x).sum())(X), np.diag(scipy.special.jvp(0, X, 2)))
    assert_close(od.hvp(lambda x: bessel(0, x).sum(), (X,), (X,))[0], X * scipy.special.jvp(0, X, 2))


def test_a_complex_gradient_is_the_conjugate_slope():
    z = X * (1 + 0.5j)
    assert_close(od.grad(lambda z: bessel(1, z).real.sum())(z), scipy.special.jvp(1, z).conj())


def test_in_a_loop_under_a_checkpoint():
    twice = od.checkpoint(lambda x: od.fori_loop(0, 2, lambda _, y: bessel(0, y), x).sum())
    assert_close(od.grad(twice)(X), scipy.special.jvp(0, scipy.special.jv(0, X)) * scipy.special.jvp(0, X))


def test_the_value_is_computed_once():
    calls = []

    @od.custom_jvp
    def exp(x):
        return od.pure_callback(lambda x: calls.append(1) or np.exp(x), x, x)

    exp.defjvp(lambda primals, tangents: (exp(*primals), exp(*primals) * tangents[0]))
    value, slope = od.value_and_grad(exp)(1.0)
    assert_close(np.array([value, slope]), np.full(2, np.e))
    assert len(calls) == 1


def test_the_rule_replaces_the_functions_own_derivative():
    @od.custom_jvp
    def rounded(pair, n, scale=2.0):
        return {"y": od.round(pair[0]) * scale, "n": n + 1, "z": pair[1]}

    @rounded.defjvp
    def _(primals, tangents):
        assert tangents[1] is None
        return rounded(*primals), {"y": tangents[0][0] * primals[2], "n": None, "z": None}

    def loss(x, **keywords):
        results = rounded((x, x), n=3, **keywords)
        return (results["y"] + results["z"]).sum() * results["n"]

    assert_equal(od.grad(loss)(X), np.full(3, 8.0))
    assert_equal(od.grad(loss)(X, scale=3.0), np.full(3, 12.0))


def test_a_rule_may_apply_its_linear_function_to_the_tangent():
    triple = od.custom_jvp(lambda x: 3 * x[::-1])
    triple.defjvp(lambda primals, tangents: (triple(*primals), triple(*tangents)))
    assert_equal(od.grad(lambda x: triple(x) @ X)(X), 3 * X[::-1])


@functools.partial(od.custom_vjp, nondiff_argnums=(1,))
def solve(A, solver, b):
    return od.pure_callback(solver, b, A, b)


def _pull_back(solver, residuals, g):
    A, x = residuals
    u = solve(A.H, solver, g)
    return -od.sparse.sample(A, u[:, None] * x.conj()), u


solve.defvjp(lambda A, solver, b: (x := solve(A, solver, b), (A, x)), _pull_back)


def test_a_sparse_solver_of_scipys():
    A, b = scipy.sparse.csr_array([[4, 1j, 0], [0, 3, 0], [2, 0, 5 - 1j]]), X + 1j
    loss = od.jit(od.grad(lambda A, b: solve(A, scipy.sparse.linalg.spsolve, b=b).real.sum(), (0, 1)))
    x, u = np.linalg.solve(A.toarray(), b), np.linalg.solve(A.toarray().conj().T, np.ones(3))
    dA, db = loss(A, b)
    assert_close(db, u)
    assert_close(dense(dA), -np.outer(u, x.conj()) * (A.toarray() != 0))


def _plain_bessel(order, x):
    return od.pure_callback(scipy.special.jv, x, order, x)


def test_pickles_keep_the_rule():
    unnamed = od.custom_jvp(_plain_bessel, nondiff_argnums=0)
    unnamed.defjvp(_bessel_rule)
    for function in (bessel, unnamed):
        again = pickle.loads(pickle.dumps(function))
        assert_close(od.grad(again, 1)(1, 0.5), scipy.special.jvp(1, 0.5))


def test_a_saved_function_has_its_first_derivative(tmp_path):
    clipped = od.custom_jvp(lambda x: x)
    clipped.defjvp(lambda primals, tangents: (clipped(*primals), tangents[0] * clipped(*primals)))
    (tmp_path / "f.mlir").write_text(od.jit(clipped).lower(np.float64(0)).mlir())
    slope = od.grad(od.load(tmp_path / "f.mlir").main)
    assert slope(3.0) == 3
    with pytest.raises(TypeError, match="traced for fewer derivatives"):
        od.grad(slope)(3.0)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (None, r"has no rule yet; call its defjvp\(rule\)"),
        (lambda p, t: t[0], "must return a pair"),
        (lambda p, t: (p[0], t[0] ** 2), "must be linear"),
        (lambda p, t: (p[0], t[0][:2]), "does not have the shape"),
        (lambda p, t: (p[0], od.pure_callback(np.negative, t[0], t[0])), "write a custom_vjp rule"),
    ],
)
def test_a_bad_rule(rule, message):
    function = od.custom_jvp(lambda x: x)
    if rule:
        function.defjvp(rule)
    with pytest.raises((TypeError, ValueError), match=message):
        od.grad(lambda x: function(x).sum())(X)


def test_an_argument_without_a_derivative_must_not_need_one():
    with pytest.raises(TypeError, match="nondiff_argnums"):
        od.grad(lambda x: bessel(x, x))(1.0)
    with pytest.raises(ValueError, match="nondiff_argnums"):
        function = od.custom_jvp(lambda x: x, nondiff_argnums=1)
        function.defjvp(lambda *_: None)
        function(X)


def test_a_rule_must_be_a_function():
    with pytest.raises(TypeError, match=r"test_custom_rules.py:\d+: defjvp\(rule\): expected a function, got int"):
        od.custom_jvp(od.sin).defjvp(3)
    with pytest.raises(TypeError, match=r"defvjp\(forward, backward\): expected a function, got NoneType"):
        od.custom_vjp(od.sin).defvjp(od.cos, None)


def test_an_argument_that_is_no_array_points_to_nondiff_argnums():
    f = od.custom_jvp(lambda x, option: x)
    f.defjvp(lambda primals, tangents: (primals[0], tangents[0]))
    with pytest.raises(TypeError, match=r"test_custom_rules.py:\d+: .* name that argument in nondiff_argnums"):
        od.grad(lambda x: f(x, abs))(1.0)
    assert od.grad(lambda x: f(x, "static"))(1.0) == 1
