"""Loops, branches, `checkpoint` and `custom_vjp`, against plain Python and hand algebra."""

import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import assert_equal, dense, normal, random_sparse

import opsdialect as od
from opsdialect.runtime.native.library import runtime

X = np.array([0.5, -1.25, 2.0])


def power_by_fori(x, n=4):
    return od.fori_loop(1, n, lambda i, c: c * x, x)


def power_by_while(x):
    return od.while_loop(lambda c: c[0] < 4, lambda c: (c[0] + 1, c[1] * x), (1, x))[1]


FOURTH_POWERS = {
    "fori_loop": power_by_fori,
    "scan": lambda x: od.scan(lambda c, row: (c * row, c), x, od.stack([x] * 4))[1][-1],
    "while_loop": power_by_while,
    "nested": lambda x: od.fori_loop(0, 2, lambda i, c: power_by_fori(c, 2), x),
    "cond": lambda x: od.cond(od.sum(x) > 0, lambda y: y * x * x, lambda y: y, x * x),
    "checkpoint": lambda x: od.checkpoint(lambda y: y * x * x)(x * x),
}


@pytest.mark.parametrize("name", FOURTH_POWERS)
def test_derivatives_in_every_nesting(name):
    f, ones = FOURTH_POWERS[name], np.ones(3)
    slope = od.grad(lambda x: od.sum(f(x)))

    def derivatives(x):
        twice = od.grad(lambda x: od.sum(slope(x)))(x)
        return *od.jvp(f, (x,), (ones,)), slope(x), od.jvp(slope, (x,), (ones,))[1], twice

    assert_allclose(od.jit(derivatives)(X), [X**4, 4 * X**3, 4 * X**3, 12 * X**2, 12 * X**2], 1e-14)


def doubled_until(limit, x, rate):
    return od.while_loop(lambda c: c[0] < limit, lambda c: c * rate, x)


def test_each_member_is_pulled_back_through_its_own_steps():
    def last(x, rate):
        return doubled_until(10, x, rate)[0]

    def slopes(xs, rate):
        inside = od.vmap(od.grad(last, (0, 1)), (0, None))(xs, rate)
        return inside, od.grad(lambda xs, rate: od.vmap(last, (0, None))(xs, rate).sum(), (0, 1))(xs, rate)

    xs, steps = np.array([[1.0], [6.0], [11.0]]), np.array([4, 1, 0])
    (of_xs, of_rates), (of_all, of_rate) = od.jit(slopes)(xs, 2.0)
    expected = steps * 2.0 ** (steps - 1) * xs[:, 0]
    assert_allclose([of_xs[:, 0], of_all[:, 0], of_rates], [2.0**steps, 2.0**steps, expected], 1e-14)
    assert_allclose(of_rate, expected.sum(), 1e-14)


def test_a_long_while_loop_is_pulled_back_in_segments():
    """The 700 states of 160 kB make seven segments, of which the last is shorter."""
    slopes = od.jit(od.grad(lambda x, rate: doubled_until(1.01**699.5, x, rate).mean(), (0, 1)), dynamic=True)
    of_x, of_rate = slopes(np.ones(20_000), 1.01)
    assert_allclose([*of_x[[0, -1]] * 20_000, of_rate], [1.01**700, 1.01**700, 700 * 1.01**699], 1e-11)


def test_traced_bounds_and_zero_trips():
    step = od.jit(od.value_and_grad(lambda x, n: od.sum(power_by_fori(x, n))))
    for n in (5, 2, 1, -3):
        value, slope = step(X, n)
        power = max(n, 1)
        assert_allclose([value, *slope], [np.sum(X**power), *power * X ** (power - 1)], 1e-14)


def test_a_loop_that_never_runs_gives_a_copy():
    last, rows = od.scan(lambda c, row: (c + row, c), X, np.empty((0, 3)))
    never = od.while_loop(lambda c: od.sum(c) > 9, lambda c: c * 2, X)
    assert_equal([last, never], np.array([X, X]))
    assert rows.shape == (0, 3) and not np.shares_memory(last, X) and not np.shares_memory(never, X)


def test_nested_carries_that_trade_places():
    def step(i, c):
        return {"pair": (c["pair"][1], c["pair"][0] + c["pair"][1]), "rest": [c["rest"][0] + i, None]}

    result = od.fori_loop(0, 10, step, {"pair": (X * 0, X), "rest": [0, None]})
    assert_equal(result["pair"], np.array([55 * X, 89 * X]))
    assert result["rest"] == [45, None]


def test_scan_backwards_keeps_each_output_in_its_row():
    total, rows = od.scan(lambda c, x: (c + x["a"], (c, x["a"] > 0)), 0, {"a": X.astype("f")}, reverse=True)
    assert_equal(total, np.float32(1.25))
    assert_equal(rows[0], np.float32([0.75, 2, 0]))
    assert_equal(rows[1], X > 0)


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_a_sparse_carry(rng, format):
    A = random_sparse(rng, (6, 5), np.complex128, format)

    def loss(A):
        cube = od.fori_loop(0, 2, lambda i, c: {"m": c["m"] * A}, {"m": A})["m"]
        return od.sum(abs(cube) ** 2), cube

    (_, cube), slope = od.jit(od.value_and_grad(loss, has_aux=True))(A)
    assert (cube.format, slope.format, slope.nnz) == (format, format, A.nnz)
    assert_allclose([dense(cube), dense(slope)], [dense(A) ** 3, 6 * abs(dense(A)) ** 4 * dense(A)], 1e-13)


def test_a_carry_keeps_its_pattern(rng):
    with pytest.raises((TypeError, ValueError), match="pattern"):
        od.fori_loop(0, 2, lambda i, c: c + c.T, random_sparse(rng, (6, 6)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: od.fori_loop(0, 2, lambda i, c: c[:2], X), "must keep their types"),
        (lambda: od.fori_loop(0, 2, lambda i, c: c * 1j, X), "must keep their types"),
        (lambda: od.fori_loop(0, 2, lambda i, c: (c, c), X), "carries.*an array became a tuple"),
        (lambda: od.fori_loop(0, 2.5, lambda i, c: c, X), "integer"),
        (lambda: od.while_loop(lambda c: c > 0, lambda c: c, X), "one scalar"),
        (lambda: od.scan(lambda c, x: c, 0.0, X), "a pair"),
        (lambda: od.scan(lambda c, x: (c, x), 0.0), "a length"),
        (lambda: od.scan(lambda c, x: (c, x), 0.0, (X, X[:2])), "3.*2|2.*3"),
        (lambda: od.scan(lambda c, x: (c, c), 0.0, length=-1), "-1|negative"),
        (lambda: od.cond(True, lambda: X, lambda: X[:2]), "must keep their types"),
    ],
)
def test_mistakes_point_at_the_users_line(call, message):
    with pytest.raises((TypeError, ValueError), match=rf"test_control_flow\.py:\d+.*({message})"):
        call()


def test_a_check_fails_in_the_step_that_breaks_it():
    total = od.jit(lambda x, n: od.fori_loop(0, n, lambda i, c: c + x[i], 0.0))
    with pytest.raises(IndexError):
        total(X, 4)
    assert total(X, 3) == X.sum()


def test_only_the_chosen_branch_runs_even_on_captured_values():
    def guarded(A, b, ok):
        return od.sum(od.cond(ok, lambda: od.linalg.solve(A, b), lambda: b * 3))

    step = od.jit(od.value_and_grad(guarded, 1))
    assert_allclose(np.hstack(step(np.zeros((3, 3)), X, False)), [3 * X.sum(), 3, 3, 3])
    assert_allclose(np.hstack(step(2 * np.eye(3), X, True)), [X.sum() / 2, 0.5, 0.5, 0.5])


def test_an_invariant_that_would_fail_does_not_in_a_loop_that_never_runs():
    def invariant(A, k):
        return od.linalg.solve(A, X) + A[k] + od.cond(k > 0, lambda: A[k], lambda: A[0])

    run = od.jit(lambda A, k, n: od.fori_loop(0, n, lambda i, c: c + invariant(A, k), X))
    assert_equal(run(np.zeros((3, 3)), 10**12, 0), X)
    with pytest.raises(np.linalg.LinAlgError, match=r"test_control_flow\.py:\d+.*singular"):
        run(np.zeros((3, 3)), 0, 1)
    with pytest.raises(IndexError):
        run(np.eye(3), 10**12, 1)


def test_the_code_does_not_grow_with_the_trip_count():
    def lines(n):
        return od.jit(od.grad(lambda x: od.sum(power_by_fori(x, n)))).lower(X).mlir("loops").count("\n")

    assert lines(1000) == lines(1_000_000)


def test_steps_call_no_python_and_hold_no_memory(rng):
    A, x = od.asarray(random_sparse(rng, (50, 50)) / 50), normal(rng, 50)
    run = od.jit(lambda A, x, n: od.fori_loop(0, n, lambda i, c: od.tanh(A @ c + A.T @ c), x))

    def cost(n):
        events = []
        runtime().take_peak_bytes()
        before = runtime().live_bytes
        sys.setprofile(lambda frame, event, _: events.append(event))
        try:
            run(A, x, n)
        finally:
            sys.setprofile(None)
        return events.count("call"), runtime().take_peak_bytes() - before

    for _ in range(3):  # the second call prepares the quick way of calling
        run(A, x, 1)
    assert cost(3) == cost(3000)


def test_nested_scans_under_checkpoint_store_the_sum_of_their_lengths(rng):
    steps, z = 100, normal(rng, 100_000, np.complex128)  # 480 MB at most, where every state would take 16 GB

    def loss(angles, z):
        inner = od.checkpoint(lambda c, row: od.scan(lambda c, a: (c * od.exp(1j * a), None), c, row)[0])
        return od.sum(od.scan(lambda c, row: (inner(c, row), None), z, angles)[0].real)

    angles, slope = normal(rng, (steps, steps)), od.jit(od.grad(loss))
    runtime().take_peak_bytes()
    before = runtime().live_bytes
    assert_allclose(slope(angles, z), -(z.sum() * np.exp(1j * angles.sum())).imag, 1e-10)
    assert steps * z.nbytes < runtime().take_peak_bytes() - before < 3 * steps * z.nbytes


ENDLESS = """
import opsdialect as od
count = od.jit(lambda step: od.while_loop(lambda c: c < 5, lambda c: c + step, 0.0))
count(1.0)
try:
    print("ready", flush=True)
    count(0.0)
except KeyboardInterrupt:
    print("stopped", count(2.0))
"""


def test_ctrl_c_stops_a_loop_and_the_function_still_works():
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + ENDLESS
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            time.sleep(0.3)  # to be inside the loop
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == "stopped 6.0\n"
        finally:
            child.kill()


@od.custom_vjp
def square_with_tenfold_slope(x):
    return x * x


square_with_tenfold_slope.defvjp(lambda x: (x * x, x), lambda x, g: (20 * x * g,))


def test_a_custom_rule_holds_in_loops_batches_and_second_derivatives():
    f = square_with_tenfold_slope

    def derivatives(x):
        looped = od.grad(lambda x: od.sum(od.fori_loop(0, 2, lambda i, c: f(c), x)))(x)
        mapped = od.grad(lambda x: od.sum(od.vmap(f)(x)))(x)
        tall = od.jacobian(lambda x: od.concat([f(x), x]))(x)
        turned = od.sum(od.jacobian(lambda x: f(x) * (1 + 2j))(x), axis=0)
        return f(x), looped, mapped, od.sum(tall, axis=0), turned, *od.hvp(lambda x: od.sum(f(x)), (x,), (np.ones(3),))

    assert_allclose(od.jit(derivatives)(X), [X**2, 400 * X**3, 20 * X, 20 * X + 1, (20 + 40j) * X, [20] * 3], 1e-14)
    with pytest.raises(TypeError, match="no forward mode"):
        od.jvp(f, (X,), (X,))


def sine_and_residual(x):
    return od.sin(x), x


def scaled_by_residual(x, cotangent):
    return (x * cotangent,)


def test_a_custom_rule_survives_pickling():
    assert pickle.loads(pickle.dumps(square_with_tenfold_slope)) is square_with_tenfold_slope
    unnamed = od.custom_vjp(od.sin)
    unnamed.defvjp(sine_and_residual, scaled_by_residual)
    assert pickle.loads(pickle.dumps(od.jit(od.grad(unnamed))))(3.0) == 3


@pytest.mark.parametrize("stage", ["ops", "prim"])
def test_printed_regions_load_again(tmp_path, stage):
    def f(x):
        return od.sum(sum(power(x) for power in FOURTH_POWERS.values()))

    (tmp_path / "f.mlir").write_text(od.jit(f).lower(X).mlir(stage))
    loaded = od.load(tmp_path / "f.mlir").main
    assert_allclose(loaded(X), len(FOURTH_POWERS) * np.sum(X**4), 1e-14)
    if stage == "ops":
        assert_allclose(od.grad(loaded)(X), len(FOURTH_POWERS) * 4 * X**3, 1e-14)


def test_loops_on_the_gpu(gpu):
    def f(x):
        slopes = [od.grad(lambda x, name=name: od.sum(FOURTH_POWERS[name](x)))(x) for name in ("scan", "cond")]
        return power_by_while(x), *slopes

    assert_allclose(od.jit(f, device="cuda")(X), [X**4, 4 * X**3, 4 * X**3], 1e-14)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("length", [0, 1, 4])
def test_a_scan_that_is_used_only_for_its_history(length, reverse):
    def history(x, y, terms):
        return od.scan(lambda c, term: ((c[0] + term, c[1] * 2), (c[1], c[0], c[0])), (x, y), terms, reverse=reverse)[1]

    x, y, terms = np.ones(3), np.ones(2), np.ones((length, 3))
    steps = np.arange(length)[:: -1 if reverse else 1, None]
    for dynamic in (False, True):
        for actual, expected in zip(
            od.jit(history, dynamic=dynamic)(x, y, terms), (y * 2**steps, x + steps, x + steps)
        ):
            np.testing.assert_array_equal(actual, expected, strict=True)


def test_explain_sizes_a_history_of_unknown_length_by_the_step():
    slope = od.jit(od.grad(lambda x, n: od.fori_loop(0, n, lambda _, y: od.sin(y), x).sum()))
    assert "float64[?, 100], 800 bytes a step" in slope.lower(np.ones(100), 5).explain()
