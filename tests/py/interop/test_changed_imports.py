"""Ordinary Python around arrays, in a module that has changed its imports."""

import numbers
import operator

import numpy
import pytest

import opsdialect as od
import opsdialect.numpy as np
from opsdialect.scipy import linalg, sparse, special, stats

TABLE = np.arange(1.0, 4)
OPERATORS = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "ipow", "matmul", "lshift", "and_", "xor", "lt"
CLASSES = np.ndarray, np.matrix, np.generic, np.float32, np.integer, float, int, bool, numbers.Real, list


def test_isinstance_answers_for_the_value_that_is_stood_for():
    answers = []

    def ask(x, scale, count):
        turned = np.zeros(3)
        turned[0] = scale
        A = sparse.diags(x)
        values = x, x[0], x.sum(), x.argmax(), scale, count, count > 1, np.array(scale), np.ones(2), turned, A.todense()
        answers.append([[isinstance(value, kind) for kind in CLASSES] for value in values])

    arguments = TABLE.astype(np.float32), 2.0, 3
    ask(*arguments)
    od.jit(ask).lower(*arguments)
    assert answers[1] == answers[0]


def test_a_module_with_plain_imports_still_tells_traced_values_from_arrays():
    is_array = eval("lambda x: isinstance(x, numpy.ndarray)", {"numpy": numpy})
    assert not od.jit(is_array)(TABLE)


def test_a_run_time_length_can_be_unpacked_into_views():
    def swirl(points):
        x, y = points
        x += y
        return points

    compiled = od.jit(swirl, dynamic=True)
    np.testing.assert_array_equal(compiled(np.arange(6.0).reshape(2, 3)), [[3, 5, 7], [3, 4, 5]])
    for rows in (1, 3):
        with pytest.raises(ValueError, match="expected 2 values to unpack"):
            compiled(np.ones((rows, 3)))


def test_flat_is_iterated_only_if_its_length_is_known():
    assert od.jit(lambda x: sum(x.flat))(TABLE) == 6
    with pytest.raises(TypeError, match="no length"):
        od.jit(lambda x: sum(x.flat), dynamic=True)(TABLE)


def test_every_operator_takes_a_known_array_and_a_traced_one():
    def combined(n):
        return [getattr(operator, name)(np.arange(1, 4), n) for name in OPERATORS]

    np.testing.assert_equal(od.jit(combined)(np.array([2, 1, 3])), combined(np.array([2, 1, 3])))


def looks_up(i, total):
    return total + TABLE[i]


def reshapes(x):
    x.shape = 3, 1


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: od.fori_loop(0, 3, looks_up, x), TypeError, r"`TABLE\[i\]` cannot .*np.asarray\(TABLE\)\[i\]"),
        (lambda x: 2 * od.grad(lambda y: float(y))(x[0]), TypeError, r"`float\(y\)` cannot"),
        (lambda x: f"{x[0]:.2f}", TypeError, r'od.debug.print\("{:.2f}", x\)'),
        (lambda x: np.fromiter((2 * y for y in x), float), TypeError, "give a list to np.array"),
        (lambda x: linalg.pinv(x[None]), TypeError, "write `np.linalg.pinv`"),
        (lambda x: special.log1p(x), TypeError, "write `np.log1p`"),
        (lambda x: x.view(np.int64), AttributeError, "a traced array has no view"),
        (reshapes, AttributeError, r"write x = x.reshape"),
        (lambda x: np.einsum(x, [52]), ValueError, "from 0 to 51"),
    ],
)
def test_a_refusal_says_what_works(function, error, message):
    with pytest.raises(error, match=rf"^{__file__}:\d+: .*{message}"):
        od.jit(function).lower(TABLE)


def test_an_argument_that_is_no_array_may_be_static():
    with pytest.raises(TypeError, match="got object; name it in static_argnums"):
        od.jit(lambda x: 0)(object())


def test_a_workspace_cannot_be_kept_from_a_trace():
    kept = {}

    def squares(x):
        kept.setdefault("buffer", np.zeros(3))[:] = x**2

    od.jit(squares).lower(TABLE)
    with pytest.raises(TypeError, match="made while a function was traced"):
        squares(TABLE)


@pytest.mark.parametrize(
    "draw", [lambda: stats.norm.rvs(), lambda: stats.norm(0, 2).rvs(), lambda: sparse.random(2, 2, 0.5).sum()]
)
def test_scipys_draws_warn_too(draw):
    with pytest.warns(RuntimeWarning, match="a random draw is made once"):
        od.jit(lambda x: x + draw()).lower(TABLE)


@pytest.mark.parametrize("total", [lambda w: np.dot(w, w), lambda w: np.sum(np.asarray(w) ** 2)])
def test_another_librarys_captured_array_is_followed(total):
    class Series:
        def __array__(self, dtype=None, copy=None):
            return self.values

    w = Series()
    compiled = od.jit(lambda y: y + total(w))
    for values, expected in ([1.0, 2], 6), ([3.0, 4], 26):
        w.values = numpy.array(values)
        assert compiled(1.0) == expected
