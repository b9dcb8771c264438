"""`solve_ivp`: against SciPy's, and its derivatives against closed forms."""

import numpy
import pytest
import scipy.integrate
from numpy.testing import assert_allclose
from support import peak_buffer_bytes

import opsdialect as od
import opsdialect.numpy as np
from opsdialect.scipy.integrate import solve_ivp

TIGHT = {"rtol": 1e-9, "atol": 1e-11}


def forced(t, y, mu):
    return [y[1], mu * (1 - y[0] ** 2) * y[1] - y[0] + np.sin(t)]


@pytest.mark.parametrize("method", ["RK23", "RK45", "DOP853"])
def test_explicit_methods_take_the_steps_of_scipys(method):
    def run(span, times, max_step):
        first = {"first_step": 0.01} if method == "RK23" else {}
        return solve_ivp(
            forced, span, [2, 0], method, times, args=(0.2,), atol=[1e-6, 1e-4], max_step=max_step, **first
        )

    compiled = od.jit(run)
    for span, max_step in ((0.0, 5.0), numpy.inf), ((1.0, -1.0), 0.3):
        found, expected = (f(span, numpy.linspace(*span, 9), max_step) for f in (compiled, run))
        assert found.success and numpy.array_equal(found.t, expected.t)
        assert_allclose(found.y, expected.y, 1e-10, 1e-12)


def robertson(t, y):
    slow, fast, back = 0.04 * y[0], 3e7 * y[1] ** 2, 1e4 * y[1] * y[2]
    return [back - slow, slow - back - fast, fast]


def van_der_pol(t, y):
    return [y[1], 1000 * (1 - y[0] ** 2) * y[1] - y[0]]


@pytest.mark.parametrize(
    ("f", "y0", "times", "atol"),
    [(robertson, [1, 0, 0], numpy.logspace(-2, 11, 14), 1e-12), (van_der_pol, [2, 0], numpy.linspace(0, 3e3, 7), 1e-6)],
    ids=["robertson", "van der pol"],
)
def test_stiff_problems_meet_the_tolerance(f, y0, times, atol):
    expected = scipy.integrate.solve_ivp(f, (0, times[-1]), y0, "LSODA", times, rtol=1e-11, atol=1e-5 * atol).y
    found = od.jit(lambda: solve_ivp(f, (0, times[-1]), y0, "Radau", times, rtol=1e-6, atol=atol).y)()
    assert_allclose(found, expected, 1e-6, atol)


@pytest.mark.parametrize("method", ["RK45", "BDF"])
def test_a_state_at_rest_has_its_derivatives(method):
    def last(p):
        return solve_ivp(lambda t, y: p - 3 * y, (0, 4), [0], method).y[0, -1]

    backward, forward = od.jit(lambda p: (od.grad(last)(p), od.jvp(last, (p,), (1e-9,))[1] * 1e9))(0.0)
    assert_allclose([backward, forward], (1 - numpy.exp(-12)) / 3, 1e-3)


def test_derivatives_across_fast_jumps_are_right_or_raise():
    """Each step's own tolerance leaves -1e4 in reverse mode, and -3e5 forwards."""

    def last(mu, method, **tolerances):
        def slope(t, y):
            return [y[1], mu * (1 - y[0] ** 2) * y[1] - y[0]]

        return solve_ivp(slope, (0, 3000), [2, 0], method, **tolerances).y[0, -1]

    above, below = (last(mu, "LSODA", rtol=1e-11, atol=1e-13) for mu in (1000.5, 999.5))
    both = od.jit(lambda mu: (od.grad(last)(mu, "BDF"), od.jvp(lambda mu: last(mu, "BDF"), (mu,), (1.0,))[1]))
    assert_allclose(both(1000.0), above - below, 1e-3)


def test_a_tangent_that_cancels_is_right_or_raises():
    def last(p, swing):
        return solve_ivp(lambda t, y: p * (swing * (t - 1) * np.exp((t - 1) ** 2) + 1), (0, 2), [0]).y[0, -1]

    slope = od.jit(lambda swing: od.jvp(lambda p: last(p, swing), (0.0,), (1.0,))[1])
    assert_allclose(slope(1e7), 2, 1e-3)
    with pytest.raises(od.ConvergenceError, match=r"test_odes\.py.*even the tightest tolerances"):
        slope(1e15)


def test_the_gradient_of_a_state_that_has_decayed():
    def logarithms(rate):
        return np.log(solve_ivp(lambda t, y: -rate * y, (0, 40), [1], t_eval=[10, 40], atol=1e-30).y).sum()

    assert_allclose(od.jit(od.grad(logarithms))(1.0), -50, 1e-2)


def test_second_derivatives_for_the_state_a_rate_and_both_times():
    def solved(v):
        return solve_ivp(lambda t, y: -v[1] * t * y, v[2:], v[:1], **TIGHT).y[0, -1] ** 2

    def exact(v):
        return v[0] ** 2 * od.exp(-v[1] * (v[3] ** 2 - v[2] ** 2))

    def derivatives(f):
        v, direction = numpy.array([1.3, 0.7, 2, 0.5]), numpy.array([1, -2, 0.5, 3])
        twice = od.grad(lambda v: od.grad(f)(v) @ direction)
        return od.jit(lambda v: (*od.jvp(od.grad(f), (v,), (direction,)), twice(v)))(v)

    assert_allclose(derivatives(solved), derivatives(exact), 1e-7)


def test_a_stiff_complex_slope_need_not_be_holomorphic():
    def slope(t, y, a, b):
        change = np.zeros_like(y)
        change[0] = 1j * abs(y[0]) ** 2 * y[0] + a * y[1].conj()
        change[1] = b * (y[0].real - y[1])
        return change

    def loss(y0, a, b, times, method="BDF"):
        return np.sum(abs(solve_ivp(slope, (0, 1), y0, method, times, args=(a, b), **TIGHT).y - 1) ** 2)

    point = numpy.array([1 + 0.5j, 0.3j]), 0.3 + 0.2j, 200.0, numpy.array([0.01, 0.3, 0.9])
    direction = numpy.array([0.1 - 1j, 2]), 1 - 2j, 70.0, numpy.array([0.01, 1, -2])
    above, below = (loss(*(x + h * d for x, d in zip(point, direction)), "DOP853") for h in (1e-4, -1e-4))
    value, gradient = od.jit(od.value_and_grad(loss, (0, 1, 2, 3)))(*point)
    assert_allclose(value, (above + below) / 2, 1e-6)
    assert_allclose(sum(numpy.vdot(g, d).real for g, d in zip(gradient, direction)), (above - below) / 2e-4, 1e-5)


def test_a_gradient_over_several_segments():
    """The 200 steps have polynomials of 320 kB, of which 16 MiB make a segment."""
    times = numpy.linspace(0, 1, 5)

    def mean(y0, k):
        return solve_ivp(lambda t, y: -k * y * y, (0, 1), y0, t_eval=times, max_step=1 / 200).y.mean()

    of_y0, of_k = od.jit(od.grad(mean, (0, 1)))(numpy.ones(8000), 2.0)
    assert_allclose(of_y0 * 8000, numpy.mean((1 + 2 * times) ** -2), 1e-10)
    assert_allclose(of_k, numpy.mean(-times * (1 + 2 * times) ** -2), 1e-10)


def test_a_gradient_keeps_few_of_its_steps():
    def last(y0, step):
        return solve_ivp(lambda t, y: -y * y, (0, 1), y0, t_eval=[1.0], max_step=step).y.mean()

    gradient, y0 = od.jit(od.grad(last)), numpy.ones(8000)
    few, many = (peak_buffer_bytes(gradient, y0, 1 / steps) for steps in (100, 600))
    assert many - few < 500 * y0.nbytes / 10


def test_members_of_a_batch_any_size_and_prints(capsys):
    def slope(t, y, k):
        od.debug.print("called")
        return -k * y

    def solved(y0, k, end):
        return solve_ivp(slope, (0, end), y0, args=(k,), vectorized=True)

    rates, ends = numpy.array([1.0, 3.0, 2.0]), numpy.array([1.0, 0.5, 0.0])
    found = od.jit(od.vmap(solved), dynamic=True)(numpy.ones((3, 2), numpy.float32), rates, ends)
    assert found.y.dtype == numpy.float64 and found.t.tolist() == [[0, 1], [0, 0.5], [0, 0]]
    assert_allclose(found.y[:, 0].T, [numpy.ones(3), numpy.exp(-rates * ends)], 1e-3)
    assert "called" in capsys.readouterr().out
    plain, gradient = (od.jit(f(lambda k: solved([1], k, 1).y.sum())).lower(1.0) for f in (od.jit, od.value_and_grad))
    assert plain.mlir("prim").count("prim.print") == gradient.mlir("prim").count("prim.print") > 0


@pytest.mark.parametrize("method", ["RK45", "BDF"])
def test_failures_raise_with_the_last_state(method):
    def slope(t, y, kind):
        return np.stack([y * y, -1 / y, np.sqrt(1 - t) + 0 * y, np.sqrt(-y)])[kind]

    run = od.jit(lambda kind: solve_ivp(slope, (0, 2), [1], method, args=(kind,)).y)
    for kind, (time, least, most) in enumerate([(1, 1e9, 1e30), (0.5, -1e-3, 1e-3), (1, 1.66, 1.67), (0, 1, 1)]):
        with pytest.raises(od.ConvergenceError, match=r"test_odes\.py.*cannot be continued past t = ") as caught:
            run(kind)
        assert float(str(caught.value).split("t = ")[1].split(",")[0]) == pytest.approx(time, abs=0.01)
        assert least <= caught.value.x.item() <= most


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"events": lambda t, y: y[0]}, TypeError, "events="),
        ({"dense_output": True}, TypeError, "dense_output="),
        ({"method": "LSODA"}, ValueError, "the method is one of"),
        ({"t_span": 1.0}, ValueError, "a start and an end"),
        ({"fun": lambda t, y: None}, TypeError, "fun returns None"),
        ({"args": 1.0}, TypeError, "args is a tuple"),
        ({"fun": lambda t, y: 1j * y}, TypeError, "y0 must be complex"),
        ({"fun": lambda t, y: [1, 2, 3]}, ValueError, r"shape \(3,\)"),
        ({"y0": numpy.eye(2)}, ValueError, "y0 is a vector"),
        ({"atol": [1, 2, 3]}, ValueError, "atol is a scalar"),
        ({"first_step": 0}, ValueError, "must be positive"),
    ],
)
def test_what_is_refused_while_tracing(changes, error, message):
    with pytest.raises(error, match=rf"test_odes\.py.*{message}"):
        od.jit(lambda: solve_ivp(**{"fun": lambda t, y: -y, "t_span": (0, 1), "y0": [1, 2], **changes}).y).lower()


def test_args_may_be_an_array():
    lowered = od.jit(lambda p: solve_ivp(lambda t, y, a, b: b - a * y, (0, 1), [1], args=p).y).lower(numpy.ones(2))
    assert "tensor<1x2xf64>" in lowered.mlir("ops")


def test_what_is_refused_at_run_time():
    run = od.jit(lambda options: solve_ivp(lambda t, y: -y, method="RK23", **options).y)
    good = {"t_span": (0.0, 1.0), "y0": [1.0], "t_eval": [0.2, 0.4], "atol": 1e-6, "max_step": 1.0, "first_step": 0.1}
    bad = [("t_span", (0.0, numpy.inf)), ("y0", [numpy.nan]), ("atol", -1.0), ("max_step", 0.0), ("first_step", 2.0)]
    for name, value in [*bad, ("t_eval", [0.4, 0.2]), ("t_eval", [-1.0, 0.2]), ("t_eval", [0.2, 2.0])]:
        with pytest.raises(ValueError, match=rf"test_odes\.py.*{name}"):
            run(good | {name: value})


def test_a_result_is_read_by_name_too():
    last = od.jit(lambda y0: solve_ivp(lambda t, y: -y, (0, 1), y0, **TIGHT)["y"][0, -1])
    assert_allclose(last(numpy.ones(1)), numpy.exp(-1), 1e-8)
