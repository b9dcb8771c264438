"""`od.debug.nans`. The line that must be named ends in `# made`."""

import inspect
import threading

import numpy as np
import pytest
import scipy.sparse
from support import assert_equal

import opsdialect as od

x = np.array([4.0, -1.0, 0.0])
A = scipy.sparse.csr_array(np.diag([1.0, -2.0, 3.0]))


def after_a_discarded_one(x):
    safe = od.where(x > 0, od.log(x), 1.0)
    root = od.sqrt(x)  # made
    return od.sum(safe * root), od.log(x - 1)


def beside_a_discarded_one(x):
    unused = od.log(x)
    used = od.sqrt(-x)  # made
    return od.concat([unused, used]).reshape(2, 3)[:, 0].sum() + (od.stack([x, unused]) @ x)[0]


def earlier_in_time(x):
    def step(i, pair):
        late = od.sqrt(3 - i + 0 * pair[0])
        early = od.log(1.5 - i + 0 * pair[1])  # made
        return late, early

    return od.fori_loop(0, 6, step, (x, x))


def in_a_while_loop(x):
    def step(state):
        lower = state[1] - 1
        return state[0] + 1, od.sqrt(lower)  # made

    return od.while_loop(lambda state: state[0] < 9, step, (0, x[0]))


def in_the_branch_taken(x):
    def taken(x):
        return od.acos(x)  # made

    return od.cond(x[0] < 0, od.log, taken, x)


def in_a_batch(x):
    def member(row):
        return od.cumsum(od.log(row))  # made

    return od.vmap(member)(od.stack([x, x]))


def in_sparse_values(x):
    root = od.sqrt(od.asarray(A))  # made
    return root, root @ x


def from_a_constant(x):
    doubled = (2 * x).astype(np.complex64)
    return od.where(x > 0, doubled, np.nan)  # made


def forwards_under_a_gradient(x):
    def loss(x):
        return od.sqrt(x).sum()  # made

    return od.grad(loss)(x)


def in_a_gradient(x):
    def step(total, element):
        root = od.sqrt(abs(x)) * 2
        return total + od.checkpoint(od.sin)(element) + root[0], None

    def loss(x):
        shifted = x - od.sum(x) / 3 + 1  # made
        return od.sqrt(shifted[2]) - od.sqrt(shifted[1] + 1) + od.scan(step, 0.0, x)[0]

    return od.grad(loss)(x)


def in_the_gradient_of_a_loop(x):
    def step(total, element):
        raised = od.pow(-2.0, element)  # made
        return total + raised, None

    return od.grad(lambda x: od.scan(step, 0.0, x)[0])(x)


def in_a_rule(x):
    def backward(x, cotangent):
        return (cotangent * x / x,)  # made

    f = od.custom_vjp(lambda x: x)
    f.defvjp(lambda x: (x, x), backward)
    return od.grad(lambda x: f(x).sum())(x)


CASES = {
    after_a_discarded_one: "sqrt",
    beside_a_discarded_one: "sqrt",
    earlier_in_time: "log",
    in_a_while_loop: "sqrt",
    in_the_branch_taken: "acos",
    in_a_batch: "log",
    in_sparse_values: "sqrt",
    from_a_constant: "where",
    forwards_under_a_gradient: "sqrt",
    in_a_gradient: "the derivative of subtract",
    in_the_gradient_of_a_loop: "the derivative of pow",
    in_a_rule: "the derivative of divide",
}


def message_of(function, *arguments):
    with od.debug.nans(), pytest.raises(FloatingPointError) as caught:
        function(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_the_op_and_its_line_are_named(function):
    lines, first = inspect.getsourcelines(function)
    line = first + next(n for n, text in enumerate(lines) if text.endswith("# made\n"))
    assert message_of(od.jit(function), x).startswith(f"{__file__}:{line}: {CASES[function]}(")


def test_with_run_time_extents():
    assert ": log(" in message_of(
        od.jit(lambda x: od.scan(lambda c, y: (c + od.log(y), c), 0.0, x[1:]), dynamic=True), x
    )


def test_a_nan_that_is_discarded_does_not_raise():
    with od.debug.nans():
        value, slope = od.value_and_grad(lambda x: od.where(x > 0, od.sqrt(x), x).sum())(x)
    assert (value, slope.tolist()) == (1, [0.25, 1, 1])


def test_warm_calls_raise_only_in_the_block_and_in_its_thread():
    f, elsewhere = od.jit(od.sqrt), []
    for _ in range(2):
        assert [np.isnan(f(x)[1]) for _ in range(3)] == [True] * 3
        assert "sqrt(float64[3])" in message_of(f, x)
    with od.debug.nans():
        assert_equal(f(x * x), abs(x))
        thread = threading.Thread(target=lambda: elsewhere.append(f(x)))
        thread.start(), thread.join()
    assert np.isnan(elsewhere[0][1])


def test_a_nan_that_was_passed_in():
    assert "already in an argument" in message_of(od.jit(lambda x: x + 1), np.array([np.nan]))
    assert "already in an argument" in message_of(od.jit(lambda A: 2 * A), A * np.nan)


def test_ops_outside_jit_and_loaded_files(tmp_path):
    assert message_of(od.sqrt, x).startswith(f"{__file__}:")
    (path := tmp_path / "root.mlir").write_text(od.jit(od.sqrt).lower(x).mlir())
    assert "sqrt(float64[3])" in message_of(od.load(path).main, x)


def test_the_second_run_prints_nothing_and_sees_donated_arguments_unchanged(capsys):
    @od.jit(donate_argnums=0)
    def f(x):
        od.debug.print("ran")
        return x.at[1].set(od.log(x[1]))

    assert ": log(" in message_of(f, x.copy())
    assert capsys.readouterr().out == "ran\n"
