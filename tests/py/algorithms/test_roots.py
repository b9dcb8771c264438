"""`scipy.optimize.root` in a trace, against algebra and SciPy's."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose

import opsdialect as od
from opsdialect._direct.analysis import Analysis
from opsdialect.scipy.optimize import root


def cubic(p):
    return root(lambda x: x**3 + x - p, 1.0).x[0]


def test_derivatives_of_any_order_when_started_at_the_root():
    def orders(p):
        second = od.grad(od.grad(cubic))
        return od.jvp(cubic, (p,), (1.0,))[1], *od.jvp(second, (p,), (1.0,))

    assert_allclose(od.jit(orders)(2.0), [1 / 4, -3 / 32, 21 / 256], 1e-14)


def test_a_batch_of_roots_in_single_precision():
    roots, slopes = od.vmap(od.value_and_grad(lambda p: root(lambda x: x**3 + x - p, p).x[0]))(np.float32([0, 10, -30]))
    assert_allclose([roots, slopes], np.float32([[0, 2, -3], [1, 1 / 13, 1 / 28]]), 1e-6, strict=True)


def test_a_boundary_value_problem_takes_one_analysis(monkeypatch):
    """Bratu's, whose solution is `2 * log(cosh(t / 4) / cosh(t * (x - 1/2) / 2))`."""

    def residual(u, load):
        return np.diff(od.pad(u, 1), 2) * (u.size + 1) ** 2 + load * od.exp(u)

    def peak(t, start):
        found = root(residual, start, args=(t * t / 2 / od.cosh(t / 4) ** 2,))
        assert found.success
        return found.x.max(), found.nit

    analyses, analyse = [], Analysis.__init__
    monkeypatch.setattr(Analysis, "__init__", lambda *given, **options: analyses.append(analyse(*given, **options)))
    (value, steps), slope = od.jit(od.value_and_grad(peak, has_aux=True), dynamic=True)(3.0, np.zeros(20_001))
    assert_allclose([value, slope], [2 * np.log(np.cosh(0.75)), np.tanh(0.75) / 2], 1e-6)
    assert 3 < steps < 10 and len(analyses) == 1


def test_a_complex_function_need_not_be_holomorphic():
    """Its Jacobian is dense too. With `r = abs(u)` and a mean of zero, `r**3 + r = abs(p)`."""
    p = 2 * np.exp(2j * np.pi * np.arange(20) / 20).reshape(4, 5)

    def power(p):
        u = root(lambda u: abs(u) ** 2 * u + u + u.mean() - p, np.zeros(p.shape), method="krylov").x
        return od.sum(abs(u) ** 2), u

    gradient, u = od.grad(power, has_aux=True)(p)
    assert_allclose([u, gradient], [p / 2, p / 4], 0, 1e-14)


def test_a_given_jacobian_serves_the_steps_alone():
    def sum_of_roots(p):
        rough = root(lambda z: (z * z - p, scipy.sparse.eye_array(1) * (4 + 1j)), 1 + 1j, jac=True, tol=1e-12)
        transposed = root(
            lambda x: np.array([[1, 5], [0, 1]]) @ x - p.real,
            [0, 0],
            jac=lambda x: [[1, 0], [5, 1]],
            options={"col_deriv": True},
        )
        return rough.x[0].real + transposed.x[1], (rough.nit, transposed.nit)

    (value, steps), slope = od.value_and_grad(sum_of_roots, has_aux=True)(3 + 4j)
    assert_allclose([value, slope], [5, 1 + np.conj(1 / (4 + 2j))], 1e-11)
    assert steps[0] > 12 and steps[1] == 1


def hard(kind, x, xp):
    a, b = x
    table = [
        (10 * (b - a * a), 1 - a),
        (1e4 * a * b - 1, xp.exp(-a) + xp.exp(-b) - 1.0001),
        (xp.arctan(a - 1), xp.log(b)),
        (a * a + b - 3, b * b + a * b - 2),
        (a - 1e10, (b * 1e10) ** 3 - 8),
        ((a + 1e6) - 1e6 - 0.1, b * b - 1),
        (a * a + 1, b),
        (xp.exp(-a), b),
        (xp.sqrt(a) + 1, b),
        (xp.sin(a) + 2, b),
        (a * a - 2e20, xp.exp(xp.minimum(b, 99)) - 2),
        ((a * 1e8) ** 2 + 1e-3, b - 1e10),
    ]
    return xp.where((np.arange(len(table)) == kind)[:, None], xp.asarray(table), 0).sum(axis=0)


@pytest.fixture(scope="module")
def solve_hard():
    return od.jit(lambda kind, start: root(lambda x: hard(kind, x, od), start))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("kind", "start", "expected"),
    [
        (0, [-1.2, 1], [1, 1]),
        (1, [0, 1], None),
        (2, [50, 30], [1, 1]),
        (3, [0, 0], None),
        (4, [1, 1e-9], [1e10, 2e-10]),
        (5, [3, 3], [0.1, 1]),
    ],
)
def test_roots_that_plain_steps_would_miss(solve_hard, kind, start, expected):
    found = solve_hard(kind, np.array(start, float))
    expected = expected or scipy.optimize.root(lambda x: hard(kind, x, np), found.x * 1.001, tol=1e-13).x
    assert_allclose(found.x, expected, 1e-7)
    assert_allclose(found.fun, 0, 0, 1e-9)


def test_a_large_equations_rounding_hides_no_small_one(solve_hard):
    assert_allclose(solve_hard(10, np.array([1e10, 10])).x, [2e20**0.5, np.log(2)], 1e-12)


@pytest.mark.parametrize(
    ("kind", "start"), [(6, 0.7), (6, 0.0), (7, 0.0), (8, 1.0), (8, -1.0), (9, 1e9), (0, np.nan), (11, 1e-8)]
)
def test_the_lack_of_a_root_raises_with_the_last_iterate(solve_hard, kind, start):
    with pytest.raises(od.ConvergenceError, match=r"test_roots.py:\d+: root.*did not converge") as caught:
        solve_hard(kind, np.array([start, 1]))
    assert caught.value.x.shape == (2,) and caught.value.steps <= 200


def test_options_are_honoured():
    solve = od.jit(lambda steps, fatol: root(od.exp, [0.0], tol=2.0, options={"maxiter": steps, "fatol": fatol}).x)
    assert_allclose(solve(9, 0.01), [-5])
    with pytest.raises(od.ConvergenceError, match="after 3 steps") as caught:
        solve(3, 0.01)
    assert_allclose(caught.value.x, [-3])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "newton"}, "the method is one of"),
        ({"callback": print}, "callback"),
        ({"options": {"tol_norm": abs}}, "the option tol_norm"),
        ({"fun": lambda x: x[:1], "method": "lm"}, "1 equations for 2 unknowns"),
        ({"jac": lambda x: np.eye(3)}, "a Jacobian like"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises((TypeError, ValueError), match=rf"test_roots.py:\d+: .*{message}"):
        od.jit(lambda x: root(**{"fun": od.sin, "x0": x, **keywords})).lower(np.ones(2))


def test_a_result_is_read_by_name_too():
    assert_allclose(od.jit(lambda p: root(lambda x: x**3 + x - p, 1.0)["x"])(10.0), [2], 1e-14)
