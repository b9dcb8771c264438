"""`debug.print`: once each time that Python would have printed, and in that order."""

import numpy as np
import pytest
import scipy.sparse

import opsdialect as od

X = np.array([1.0, 2.0])


@pytest.fixture
def lines(capsys):
    return lambda: capsys.readouterr().out.splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "{0[1]:.2f} {0.shape} {0!r:>30} {0!s}",
        "{{{1}}} {2} {2[a]}",
        "{1:>5} {n:{n}d} {s} {k:.1f}",
        'ü %s \\ "',
        "",
    ],
)
@pytest.mark.parametrize("transform", [lambda f: f, od.jit])
def test_the_text_is_pythons(text, transform, lines):
    A = scipy.sparse.csr_array(np.eye(2))
    transform(lambda x, n, A: od.debug.print(text, x, "{a}", {"a": [x, 1]}, n=n, s=A, k=0.25))(X, 3, A)
    assert lines() == (text.format(X, "{a}", {"a": [X, 1]}, n=3, s=A, k=0.25) + "\n").splitlines()


def test_order_holds_whatever_is_ready_first(lines):
    @od.jit
    def f(x):
        od.debug.print("late {}", od.sum(x / od.sum(x)))
        for _ in range(2):
            od.debug.print("early {}", x)
        od.cond(x[0] > 0, lambda: od.debug.print("yes"), lambda: od.debug.print("no"))
        od.debug.print("end")

    for sign in (1, 1, -1):
        f(sign * X)
        assert lines() == ["late 1.0", *[f"early {sign * X}"] * 2, "yes" if sign > 0 else "no", "end"]


def test_order_among_failures(lines):
    @od.jit
    def f(x, i):
        od.debug.print("before {}", od.sum(x / od.sum(x)))
        y = x[i]
        od.debug.print("after")
        return y

    with pytest.raises(IndexError):
        f(X, 5)
    assert lines() == ["before 1.0"]


def steps(x):
    def step(i, x):
        od.debug.print("{} {}", i, x)
        return x * x

    od.debug.print("start")
    return od.fori_loop(0, 3, od.checkpoint(step), x)


@pytest.mark.parametrize(
    "run",
    [
        steps,
        od.grad(steps),
        od.value_and_grad(steps),
        od.grad(od.grad(steps)),
        od.grad(od.checkpoint(steps)),
        od.grad(lambda x: (steps(x), x), has_aux=True),
        od.jacobian(steps),
        od.hessian(steps),
        lambda x: od.jvp(steps, (x,), (x,)),
        lambda x: od.hvp(steps, (x,), (x,)),
        lambda x: [pullback(x) + pullback(2 * x) for pullback in od.vjp(steps, x)[1:]],
        lambda x: (od.grad(steps)(x), x)[1],
        od.grad(lambda x: od.cond(x > 0, steps, lambda x: x, x)),
    ],
)
@pytest.mark.parametrize("transform", [lambda f: f, od.jit])
def test_once_under_any_derivative(run, transform, lines):
    transform(run)(np.float64(2))
    assert lines() == ["start", "0 2.0", "1 4.0", "2 16.0"]


def test_vmap_prints_member_by_member(lines):
    od.vmap(lambda x: (od.debug.print("a {}", x), od.debug.print("b"), x)[2])(X)
    assert lines() == ["a 1.0", "b", "a 2.0", "b"]


def test_while_loop(lines):
    def goes_on(n):
        od.debug.print("test {}", n)
        return n < 2

    od.while_loop(goes_on, lambda n: (od.debug.print("step"), n + 1)[1], 0)
    assert lines() == ["test 0", "step", "test 1", "step", "test 2"]
    assert od.grad(lambda x: od.while_loop(goes_on, lambda x: (od.debug.print("step"), x * x)[1], x))(1.5) == 3
    assert lines() == ["test 1.5", "step", "test 2.25"]


def test_rules_print_when_they_run(lines):
    @od.custom_vjp
    def probe(x):
        od.debug.print("value {}", x)
        return x

    probe.defvjp(lambda x: (probe(x), None), lambda _, g: (od.debug.print("cotangent {}", g), g)[1:])
    od.jit(probe)(1.0)
    assert lines() == ["value 1.0"]
    od.value_and_grad(lambda x: od.fori_loop(0, 2, lambda _, x: 3 * probe(x), x))(1.0)
    assert lines() == ["value 1.0", "value 3.0", "cotangent 3.0", "cotangent 9.0"]

    forward = od.custom_jvp(probe.__wrapped__)
    forward.defjvp(lambda p, t: (forward(*p), (od.debug.print("tangent {}", t[0]), t[0])[1]))
    od.jvp(forward, (1.0,), (5.0,))
    assert lines() == ["value 1.0", "tangent 5.0"]


def test_a_file_keeps_its_prints(tmp_path, lines):
    for stage in ("ops", "prim"):
        (tmp_path / "f.mlir").write_text(od.jit(od.value_and_grad(steps)).lower(np.float64(2)).mlir(stage))
        assert od.load(tmp_path / "f.mlir").main(2.0) == (256, 1024)
        assert lines() == ["start", "0 2.0", "1 4.0", "2 16.0"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("{} {}", "not given"), ("{", "Single"), (X, "expected a string"), ("{0.__class__}", "private")],
)
def test_a_bad_text(text, message):
    with pytest.raises((TypeError, ValueError), match=rf"test_prints.py:\d+: .*{message}"):
        od.jit(lambda x: od.debug.print(text, x))(X)


def test_a_format_for_one_number_is_refused_for_an_array_when_it_is_traced(lines):
    with pytest.raises(TypeError, match=r"test_prints.py:\d+: debug.print: the format '.1f' is for one number"):
        od.jit(lambda x: od.debug.print("{:.1f}", x)).lower(X)
    od.jit(lambda x: od.debug.print("{0[1]:.2f} {0!s:>8}", x))(X)
    assert lines() == ["2.00  [1. 2.]"]


def test_prints_on_the_gpu(gpu, lines):
    def step(i, x):
        od.debug.print("{}: {}", i, x)
        return x * x

    gradient = od.jit(od.grad(lambda x: od.fori_loop(0, 2, step, x).sum()), device="cuda")(X)
    assert gradient.tolist() == [4, 32]
    assert lines() == ["0: [1. 2.]", "1: [1. 4.]"]
