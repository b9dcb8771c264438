"""Iterative solves with functions and operators, least squares, and SciPy's spellings, against dense algebra."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from numpy.testing import assert_allclose
from support import dense, normal

import opsdialect as od
from opsdialect.scipy.sparse.linalg import LinearOperator, bicgstab, cg, gmres, lsqr, minres

LINE = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(20, 20), format="csr")


def slope_along(f, point, direction, step=1e-5):
    up, down = (f(*(x + h * d for x, d in zip(point, direction))) for h in (step, -step))
    return (up - down) / (2 * step)


def inner(gradients, direction):
    return sum(np.vdot(g, d).real for g, d in zip(gradients, direction))


def test_a_function_with_a_loop_has_derivatives_for_what_it_closes_over(rng):
    """It is complex, and not Hermitian, though `b` is real. The columns are solved together."""

    def loss(w, c, b):
        def A(x):
            return 4 * x + c * od.fori_loop(0, 2, lambda _, y: w * od.roll(y, 1), x)

        return od.sum(abs(od.linalg.solve(A, b, method="bicgstab", rtol=1e-13)) ** 2)

    def reference(w, c, b):
        shift = w[:, None] * np.roll(np.eye(20), 1, 0)
        return np.sum(abs(np.linalg.solve(4 * np.eye(20) + c * shift @ shift, b)) ** 2)

    point, direction = ((rng.random(20), normal(rng, (), np.complex128), normal(rng, (20, 2))) for _ in range(2))
    value, gradients = od.jit(od.value_and_grad(loss, (0, 1, 2)))(*point)
    assert_allclose([value, inner(gradients, direction)], [reference(*point), slope_along(reference, point, direction)])


def test_the_third_derivative_through_a_function_started_at_the_solution():
    def total(s):  # (1 + 1/2 + 1/3) / s
        weights = np.array([1.0, 2, 3])
        return od.sum(od.linalg.solve(lambda x: s * weights * x, np.ones(3), method="cg", x0=1 / weights))

    assert od.grad(lambda s: od.jvp(od.grad(total), (s,), (1.0,))[1])(1.0) == pytest.approx(-11, rel=1e-9)


def test_factors_precondition_the_adjoint_solve_too(rng):
    A, b = dense(LINE) + np.triu(normal(rng, (20, 20))) / 9, normal(rng, 20)

    def total(A, b):
        return od.sum(od.linalg.solve(lambda x: A @ x, b, method="gmres", maxiter=1, M=od.linalg.factor(A).solve))

    assert_allclose(od.grad(total, 1)(A, b), np.linalg.solve(A.T, np.ones(20)), 1e-8)


def test_what_is_not_linear_is_refused():
    def A(x, weights):
        limited = od.clip(x, od.minimum(od.roll(x, 1), 0), od.maximum(od.roll(x, 1), 0))  # odd, and homogeneous
        return 1e6 * x + weights @ od.stack([od.ones_like(x), x**3, abs(x), 1e6 * limited])

    solve = od.jit(lambda weights: od.linalg.solve(lambda x: A(x, weights), np.ones(20), method="cg"))
    assert_allclose(solve(np.zeros(4)), 1e-6)
    for weights, message in zip(np.diag([1e-12, 1e-3, 1e-3, 0.1]), ["zero to zero", *["is not a"] * 3]):
        with pytest.raises(ValueError, match=rf"test_iterative\.py:\d+.*must be linear.*{message}"):
            solve(weights)
    with pytest.raises(od.ConvergenceError):
        solve(np.full(4, np.nan))
    with pytest.raises(ValueError, match="must be linear"):
        od.jit(lambda y: LinearOperator((3, 3), od.conj).H @ y)(np.ones(3, complex))


@pytest.mark.parametrize("method", ["minres", "gmres"])
def test_columns_of_any_scale_end_each_in_its_own_time(rng, method):
    """With `dynamic=True`, from a start, and for MINRES with an indefinite matrix."""
    A = (
        LINE
        - (1.1 if method == "minres" else 0) * scipy.sparse.eye_array(20)
        + scipy.sparse.diags_array(rng.random(20))
    )
    x = np.stack([normal(rng, 20) * 1e-200, np.zeros(20), np.linalg.eigh(dense(A))[1][:, 0], normal(rng, 20)], axis=1)
    solve = od.jit(lambda A, b, x0, n: od.linalg.solve(A, b, method=method, M="jacobi", x0=x0, maxiter=n), dynamic=True)
    assert_allclose(
        solve(A, A @ x, x * [0, 1, 1, 2] + [0, 1, 0, 0], 99) * [1e200, 1, 1, 1], x * [1e200, 1, 1, 1], 0, 1e-7
    )
    assert np.array_equal(solve(A, A @ x, x, 0), x)
    with pytest.raises(od.ConvergenceError) as raised:
        solve(A, A @ x[:, 3:], 0 * x[:, 3:], 3)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.steps == 3 and error.x.shape == (20, 1)
    assert_allclose(error.residual, np.linalg.norm(A @ (error.x - x[:, 3:])) / np.linalg.norm(A @ x[:, 3]))
    with pytest.raises(np.linalg.LinAlgError, match="no zero on its diagonal"):
        solve(A - scipy.sparse.diags_array(A.diagonal()), x, x, 99)


def test_least_squares_of_low_rank_and_its_gradient(rng):
    """Both the range and the null space move, and without damping `x0` stays in the null space."""

    def loss(U, V, b, x0, damp):
        A = LinearOperator((7, 5), lambda x: U @ (V @ x))
        return od.sum(od.real(od.linalg.solve(A, b, method="lsqr", x0=x0, damp=damp, rtol=1e-13)) ** 3)

    def reference(U, V, b, x0, damp):
        rows = np.vstack([U @ V, damp * np.eye(5)])
        return np.sum((x0 + np.linalg.pinv(rows, 1e-9)[:, :7] @ (b - U @ V @ x0)).real ** 3)

    point, direction = ([normal(rng, shape, np.complex128) for shape in [(7, 3), (3, 5), 7, 5]] for _ in range(2))
    step = od.jit(od.value_and_grad(loss, range(5)))
    for damp in (0.0, 0.7):
        value, gradients = step(*point, damp)
        slope = slope_along(reference, [*point, damp], [*direction, damp])
        assert_allclose([value, inner(gradients, [*direction, damp])], [reference(*point, damp), slope], 1e-6)


def test_lsqr_gives_what_scipys_does(rng):
    A, b = scipy.sparse.random_array((60, 30), density=0.3, rng=rng), normal(rng, 60)
    solve = od.jit(lambda b, limit, conlim: lsqr(A, b, 0.5, iter_lim=limit, conlim=conlim))
    for found, wanted, rtol in zip(
        solve(b, 60, 1e8), scipy.sparse.linalg.lsqr(A, b, 0.5), [1e-4] * 5 + [0.1, 0.1, 0.9, 1e-4, 0]
    ):
        assert_allclose(found, wanted, rtol)
    for limit, conlim in [(2, 1e8), (60, 3.0)]:
        with pytest.raises(od.ConvergenceError, match="lsqr did not converge") as raised:
            solve(b, limit, conlim)
        assert_allclose(raised.value.x, scipy.sparse.linalg.lsqr(A, b, 0.5, conlim=conlim, iter_lim=limit)[0])


def test_the_estimates_of_lsqr_have_no_derivative():
    with pytest.raises(TypeError, match="anorm and acond of lsqr have no derivative"):
        od.grad(lambda b: lsqr(LINE, b)[5])(np.ones(20))


def test_scipys_spellings(rng):
    outside = scipy.sparse.linalg.LinearOperator((20, 20), lambda x: LINE @ x)
    b = normal(rng, (20, 1))

    @od.jit
    def solve(b, cycles):
        shifted, info = minres(outside, b, shift=0.3, rtol=1e-12)
        assert info == 0
        return shifted, gmres(LINE, b, "Mb", rtol=1e-12, restart=7, maxiter=cycles, M=outside * 0 + outside**0)[0]

    expected = [np.linalg.solve(dense(LINE) - shift * np.eye(20), b[:, 0]) for shift in (0.3, 0)]
    assert_allclose(solve(b, 999), expected, 1e-8)
    with pytest.raises(od.ConvergenceError, match=r"gmres did not converge.*after 14 steps"):
        solve(b, 2)


def test_an_absolute_tolerance_does_not_swallow_a_small_cotangent():
    step = od.value_and_grad(lambda b: 1e-9 * od.sum(cg(LINE, b, rtol=0, atol=1e-3)[0]))
    value, gradient = step(np.full(20, 1e-5))
    assert value == 0
    assert_allclose(gradient, 1e-9 * np.linalg.solve(dense(LINE), np.ones(20)), 1e-4)


def test_the_primitive_of_the_release_still_transposes_its_preconditioner(tmp_path):
    (path := tmp_path / "adjoint.mlir").write_text("""
        !M = tensor<2x2xf64>
        !V = tensor<2xf64>
        func.func @main(%a: !M, %m: !M, %b: !V, %rtol: tensor<f64>, %steps: tensor<i64>) -> !V {
          %x = prim.solve %a, %b, %rtol, %steps {method = "bicgstab", adjoint = true, where = ""}
              : (!M, !V, tensor<f64>, tensor<i64>) -> !V {
          ^bb0(%r: !V):
            %z = ops.matmul %m, %r : (!M, !V) -> !V
            prim.yield %z : (!V) -> ()
          }
          func.return %x : !V
        }""")
    A, b = np.array([[1.0, 5], [0, 2]]), np.array([1.0, 3])
    assert_allclose(od.load(path).main(A, np.linalg.inv(A), b, np.float64(1e-9), np.int64(1)), np.linalg.solve(A.T, b))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: od.linalg.solve(lambda x: x, b), "needs a stored matrix"),
        (lambda b: od.linalg.solve(lambda x: x, b, method="cg", M="jacobi"), "needs a stored matrix"),
        (lambda b: od.linalg.solve(lambda x: x[1:], b, method="cg"), "gives a vector like"),
        (lambda b: od.linalg.solve(LINE, b, method="cg", M="ilu"), 'M is "jacobi", "amg"'),
        (lambda b: od.linalg.solve(dense(LINE), b, method="cg", M="amg"), "a sparse matrix"),
        (lambda b: od.linalg.solve(LINE, b, method="cg", x0=b[1:]), "x0 must have"),
        (lambda b: od.linalg.solve(LINE, b, method="cg", x0=1j * b), "a real x0"),
        (lambda b: od.linalg.solve(LINE, b, method="cg", damp=1.0), "takes no damp"),
        (lambda b: od.linalg.solve(LINE, b, method="lsqr", M=LINE), "takes no M"),
        (lambda b: bicgstab(LINE, b, callback=print), "callback="),
        (lambda b: bicgstab(LINE, od.stack([b, b], 1)), "must be a vector"),
        (lambda b: gmres(LINE, b, restart=0), "restart is a positive"),
        (lambda b: lsqr(LINE, b, calc_var=True), "calc_var="),
    ],
)
def test_mistakes_name_the_users_line(call, message):
    with pytest.raises((TypeError, ValueError), match=rf"test_iterative\.py:\d+.*{message}"):
        od.jit(call).lower(np.ones(20))
