"""Python's integers and booleans in a compiled function give Python's value, or raise."""

import itertools
import operator

import numpy as np
import pytest

import opsdialect as od

INTEGERS = [0, 1, -1, 2, 7, -7, 63, 64, 3_037_000_500, -(2**31), 2**62, 2**63 - 1, -(2**63), 2**63, 2**64 - 1]
BINARY = ["add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift", "and_", "or_", "xor"]


def is_within(low, *numbers):
    return all(low <= number < low + 2**64 for number in numbers)


def agrees(function, compiled, *operands):
    if function in (operator.pow, operator.lshift) and operands[1] > 200:
        if abs(operands[0]) > (function is operator.pow):  # Python would run out of memory
            with pytest.raises(OverflowError):
                compiled(*operands)
        return
    try:
        wanted = function(*operands)
    except (ZeroDivisionError, ValueError) as error:
        with pytest.raises((type(error), ValueError)):
            compiled(*operands)
        return
    try:
        result = compiled(*operands).item()
    except (OverflowError, ValueError) as error:
        fits = is_within(0 if max(operands) >= 2**63 else -(2**63), wanted, *operands) and isinstance(wanted, int)
        assert not fits and "test_python_scalars.py" in str(error), operands
    else:
        assert (type(result), result) == (type(wanted), wanted), operands


@pytest.mark.parametrize("name", BINARY)
def test_binary_operators(name):
    function = getattr(operator, name)
    compiled = od.jit(function)
    for pair in itertools.product([*INTEGERS, True, False], repeat=2):
        agrees(function, compiled, *pair)


@pytest.mark.parametrize("function", [operator.neg, operator.pos, abs, operator.invert])
def test_unary_operators(function):
    compiled = od.jit(function)
    for number in INTEGERS if function is operator.invert else [*INTEGERS, True]:
        agrees(function, compiled, number)


def test_booleans():
    assert od.jit(lambda a, b: (a + b, a - b, a / b, ~a, sum([a, b, True]), divmod(a, b)))(True, True) == (
        *(2, 0, 1.0, False, 3),
        (1, 0),
    )
    assert od.jit(lambda a, b: (np.add(a, b), od.add(a, b)))(True, True) == (np.add(True, True),) * 2


def test_a_power_of_ten():
    f = od.jit(lambda x, n: x * 10**n)
    assert f(1.0, 18) == 1e18
    with pytest.raises(OverflowError, match=r"test_python_scalars.py:\d+: .*64 bits"):
        f(1.0, 20)
    assert od.jit(lambda n: n**-2)(4) == 4**-2


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (lambda n: n**70, "operator **(int, int)"),
        (lambda n: n * 2**62, "operator *(int, int)"),
        (lambda n: n // (n - 3), "operator //(int, int)"),
        (lambda n: n + 2**70, "operator +"),  # this one is refused while it is traced
    ],
)
def test_an_error_names_the_operator(function, named):
    with pytest.raises((OverflowError, ZeroDivisionError)) as caught:
        od.jit(function)(3)
    assert f"py:{function.__code__.co_firstlineno}: {named}: " in str(caught.value)


def test_run_time_extents():
    f = od.jit(lambda x: (n := x.shape[0]) * (n * n - 1), dynamic=True)
    assert f(np.empty(2_000_000, bool)) == 2_000_000 * (2_000_000**2 - 1)
    with pytest.raises(OverflowError):
        f(np.empty(3_000_000, bool))


def test_counters_and_carries():
    halves = od.jit(lambda n: od.fori_loop(0, n, lambda i, total: total + 1 / 2**i, 0.0))
    doubled = od.jit(lambda n: od.fori_loop(0, n, lambda i, power: power * 2, 1))
    assert (halves(63), doubled(62)) == (sum(1 / 2**i for i in range(63)), 2**62)
    for function in (halves, doubled):
        with pytest.raises(OverflowError):
            function(70)


@pytest.mark.parametrize(
    "function",
    [
        lambda n: od.asarray(n, np.int8),
        lambda n: od.fori_loop(0, 1, lambda i, c: c + np.int8(0), n),
        lambda n: od.fori_loop(0, 1, lambda i, c: n, np.int8(0)),
        lambda n: od.cond(n > 0, lambda: n, lambda: np.int8(0)),
    ],
)
def test_an_integer_must_fit_the_array_that_it_becomes(function):
    compiled = od.jit(function)
    assert compiled(100) == 100
    with pytest.raises(OverflowError, match="300"):
        compiled(300)


def test_arrays_and_numpys_functions_wrap_as_in_numpy():
    n = 2**62
    assert od.jit(lambda n, x: (np.multiply(n, 4), x * 4))(n, np.array([n])) == (np.multiply(n, 4), np.array([n]) * 4)


def test_a_carry_that_outgrows_a_signed_integer_is_refused():
    with pytest.raises(OverflowError, match="a Python integer that a loop carries"):
        od.jit(lambda k: od.fori_loop(0, k, lambda _, total: total + 2**63, 1))(20)


def test_the_built_in_round_and_pow():
    assert od.jit(lambda x: round(x, 1))(2.25) == round(2.25, 1)
    for function, advice in [(round, "od.round"), (lambda n: pow(n, 5, 7), "% m")]:
        with pytest.raises(TypeError, match=rf"test_python_scalars.py:\d+: .*{advice}"):
            od.jit(function)(3)
