"""Arrays in a trace are mutable as in NumPy. Each program runs with NumPy, and compiled with `opsdialect.numpy`."""

import copy
import functools
import importlib
import warnings

import numpy
import pytest
from support import ROOT

import opsdialect as od
import opsdialect.numpy as onp

X = numpy.arange(1.0, 13).reshape(3, 4) / 7


def elements(np, x):
    y = np.zeros(5)
    for k in np.arange(3):
        y[k + 1] = x[k, k] * y[k] + 1
    y[-1] += x.sum()
    return y


def lists(np, x):
    a, b = x[0, 0], x[1, 2]
    return np.array([[a, 0], [2.5, b]]) @ [b, 1], np.sum([a, b]), np.concatenate(([0], x[0], [a]))


def overlap(np, x):
    y = x.copy()
    y[1:] = y[:-1]
    y[:, ::-1] = y
    y[0] += y[1]
    return y


def nested_views(np, x):
    y = x * 2
    inner, row = y[1:, 1:], y[2]
    inner[1][::2] = x[0, :2]
    y.T[0] = 5
    np.flip(y, 1)[0, 0] = -1
    np.swapaxes(y[None], 0, 2)[1, :, 0] *= 3
    return y, inner, row


def reshapes(np, x):
    y = np.zeros((4, 3))
    flat, square = y.reshape(-1), y[1:].T
    flat[2:6] = x[0]
    y[3] = x[1, :3]
    z = np.sin(x)
    z.ravel()[::5] = 0
    z.flat[1] = x[2, 2]
    return y, flat, square, z


def masks(np, x):
    y = x - 1
    y[y < 0] = 0
    y[y > 0.5] *= 2
    y[[0, 2], [1, 1]] = x[0, :2]
    y[np.array([True, False, True])] += 1
    return y


def accumulation(np, x):
    y = np.ones(3)
    np.add.at(y, [0, 0, 2, 0], x[1])
    np.subtract.at(y, np.array([1, 1]), x[2, 0])
    return y


def outputs(np, x):
    y, z = np.empty((3, 4)), np.zeros((2, 4))
    same = np.multiply(x, 2, out=y)
    np.add(y, 1, same)
    np.sum(y, axis=0, out=z[1])
    np.divide(1, x[0] - x[0, 0], out=z[0], where=x[0] > x[0, 0])
    np.copyto(y, x, where=x > 1)
    return y, z


def conversions(np, x):
    counts, parts = np.zeros(4, int), np.zeros(4, complex)
    counts[:] = x[2] * 3
    counts[0] = 2.9
    parts.real = x[0]
    parts.imag[1:] = x[1, 1:]
    return counts, parts.real - parts.imag, np.array([np.ceil(x[0, 0]).astype(np.float32), 0.1])


def copies(np, x):
    y = x + 0
    same, others = np.asarray(y), [np.array(y), y.flatten(), copy.copy(y), y[[0, 1]], np.diff(y, 0).copy()]
    same[0] = 9
    for other in others:
        other[1] = 7
    return y, *others


def tables(np, x):
    table, i = np.arange(6.0).reshape(3, 2), np.argmax(x[:, 0])
    row = table[i]
    table[2] += 10
    before = row * x[0, 0]
    row[0] = x[1, 1]
    return before, table, np.asarray(X)[i]


def concrete_values(np, x):
    shape = np.array(x.shape)
    total = x.reshape(int(np.prod(shape))).sum() if np.ones(2)[0] else 0
    free = np.setdiff1d(np.arange(4), np.nonzero(X[0] > 0.3)[0])
    return total, x[:, free], x.transpose(np.argsort(-shape)), *np.split(x, np.cumsum([1, 2]), axis=1)


def iteration(np, x):
    y = x[0] * 1
    for k, item in enumerate(y[:-1]):
        y[k + 1] += item
    z = np.zeros((2, 3))
    z.flat[np.array([[0, 1], [2, 4]])] = x[:2, :1]  # they repeat, and do not broadcast
    return y, z


def without_axes(np, x):
    y, total, own = x * 1, np.zeros(()), np.array(x[0, 0])
    aliases = total, own
    total += x[1, 1]
    own *= 3
    np.add(x[0, 1], 1, out=y[2, 2, ...])
    return y, *aliases


def changes_of_known_arrays(np, x):
    table, columns = np.ones((3, 2)), copy.copy(np.zeros((2, 3), order="F"))
    row = table[np.argmax(x[:, 0])]
    np.add(table, 1, table)
    columns.reshape(-1)[0] = x[0, 0]  # a copy
    return row * x[0, 0], columns


def copies_of_captured_arrays(np, x):
    y = X.copy()
    before = y * x
    y += before
    y[0] = x[1]
    return before, y


PROGRAMS = [
    *(iteration, without_axes, changes_of_known_arrays, copies_of_captured_arrays),
    *(elements, lists, overlap, nested_views, reshapes, masks),
    *(accumulation, outputs, conversions, copies, tables, concrete_values),
]


def leaves(result):
    return list(result) if isinstance(result, tuple) else [result]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_gives_what_numpy_gives(program):
    x = X.copy()
    got, wanted = od.jit(functools.partial(program, onp))(x), program(numpy, X.copy())
    for ours, theirs in zip(leaves(got), leaves(wanted), strict=True):
        numpy.testing.assert_allclose(ours, theirs, rtol=1e-14, strict=True)
    numpy.testing.assert_array_equal(x, X)


@pytest.mark.parametrize("program", PROGRAMS)
def test_its_gradient_is_that_of_finite_differences(program, rng):
    def loss(np, x):
        return sum(np.sum(np.sin(part)) for part in leaves(program(np, x)))

    x, change = X + 0.003, rng.normal(size=X.shape)
    wanted = (loss(numpy, x + 1e-6 * change) - loss(numpy, x - 1e-6 * change)) / 2e-6
    assert numpy.sum(od.grad(functools.partial(loss, onp))(x) * change) == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize("program", [overlap, nested_views, masks, copies])
def test_with_run_time_extents(program):
    got = od.jit(functools.partial(program, onp), dynamic=True)(X)
    for ours, theirs in zip(leaves(got), leaves(program(numpy, X.copy())), strict=True):
        numpy.testing.assert_allclose(ours, theirs, rtol=1e-14)


def test_an_assignment_in_a_loop_and_under_vmap():
    def step(i, y):
        y[i] = y[i - 1] * 2
        y[y > 3] = 3
        return y

    got = od.vmap(lambda row: od.fori_loop(1, 4, step, row))(X * 3)
    numpy.testing.assert_allclose(got, [functools.reduce(lambda y, i: step(i, y), (1, 2, 3), row) for row in X * 3])


@pytest.mark.parametrize("other", [lambda y: y, lambda y: y[0], lambda y: [y], onp.asarray])
def test_numpys_own_array_takes_no_traced_value_if_something_else_could_see_that(other):
    def f(x):
        y = X.copy()
        kept = other(y)
        y += x
        return y, kept

    with pytest.raises(TypeError, match=r"import opsdialect.numpy as np"):
        od.jit(f).lower(X)


def test_numpys_own_array_takes_no_traced_value_in_a_function_that_it_is_lent_to():
    def add(u, x):
        u += x

    def add_either(u, x):
        u += x if x.ndim else -x

    def f(add, x):
        y = X.copy()
        add(y, x)
        return y * x

    for callee in (add, add_either, lambda u, x: add(u, x)):
        with pytest.raises(TypeError, match=r"import opsdialect.numpy as np"):
            od.jit(functools.partial(f, callee)).lower(X)


@pytest.mark.parametrize("is_shared", [False, True])
def test_numpys_own_array_is_counted_rightly_around_branches(is_shared):
    def add(u, x):
        kept = u if is_shared else None
        u += x if x.ndim else -x
        return u, kept

    def perhaps_unbound(x):
        if x.ndim:
            y = X.copy()
        kept = y if is_shared else None
        y += x
        return y, kept

    for f in (lambda x: add(X.copy(), x), perhaps_unbound):
        if is_shared:
            with pytest.raises(TypeError, match=r"import opsdialect.numpy as np"):
                od.jit(f).lower(X)
        else:
            numpy.testing.assert_array_equal(od.jit(f)(X)[0], 2 * X)


@pytest.mark.parametrize("seed", range(1, 13))
def test_random_assignments_through_views(seed, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    assert importlib.import_module("fuzz_views").case(seed, print) in ("equal", "refused")


@pytest.mark.parametrize(
    "view",
    [lambda y: y.T.reshape(-1), lambda y: y[:, ::2].ravel(), lambda y: y[:, 0].ravel()],
)
def test_what_depends_on_strides_is_refused(view):
    def f(x):
        y = x * 2
        view(y)[0] = 1
        return y

    with pytest.raises(ValueError, match=r"test_assignment.py:\d+.*strides"):
        od.jit(f)(X)


def test_the_strides_of_an_argument_are_checked_at_each_call_if_they_matter():
    def f(x, keeps_base):
        y = x * 2
        flat = y.reshape(-1)
        flat[1] = 0
        return y * 1 + 0 if keeps_base else flat

    compiled = od.jit(f, static_argnums=1)
    for _ in range(3):
        numpy.testing.assert_array_equal(compiled(X, True), f(X, True))
    with pytest.raises(ValueError, match="not contiguous"):
        compiled(numpy.asfortranarray(X), True)
    numpy.testing.assert_array_equal(compiled(numpy.asfortranarray(X), False), f(X, False))


@pytest.mark.parametrize(
    ("write", "error", "message"),
    [
        (lambda x: onp.asarray(X).__setitem__(0, x[0]), TypeError, "from outside the trace"),
        (lambda x: onp.add(x, 1, out=numpy.zeros((3, 4))), TypeError, "opsdialect.numpy"),
        (lambda x: onp.broadcast_to(x[0], (2, 4)).fill(1), ValueError, "read-only"),
        (lambda x: x.__setitem__(3, 1), IndexError, "out of bounds"),
        (lambda x: x.__setitem__(0, 1j), TypeError, "complex"),
        (lambda x: onp.zeros(2, "i1").__setitem__(x.argmin(), 300), OverflowError, "300"),
    ],
)
def test_errors(write, error, message):
    with pytest.raises(error, match=message):
        od.jit(lambda x: (write(x), x)[1])(X)


@pytest.mark.parametrize("value", [lambda i: i, lambda i: 1.0])
def test_a_loop_body_cannot_change_an_array_around_it(value):
    def f(x):
        outer = onp.zeros(3)
        od.fori_loop(0, 3, lambda i, carry: outer.__setitem__(0, value(i)) or carry, x)
        return outer

    with pytest.raises(TypeError, match="pass it as a carry"):
        od.jit(f)(X)


def test_discarding_an_imaginary_part_warns():
    with pytest.warns(numpy.exceptions.ComplexWarning):
        got = od.jit(lambda x: (y := onp.zeros(4), y.__setitem__(..., x[0] * (2 + 1j)))[0])(X)
    numpy.testing.assert_array_equal(got, X[0] * 2)


def test_what_is_computed_from_a_captured_array_follows_every_element():
    W, traces = numpy.ones(100_000), []

    @od.jit
    def f(x):
        traces.append(None)
        return onp.exp(W).sum() * x + int(onp.max(W))

    for _ in range(3):
        assert f(1.0) == pytest.approx(numpy.exp(W).sum() + 1)
    W[54_321] = 3
    assert f(1.0) == pytest.approx(numpy.exp(W).sum() + 3)
    assert len(traces) == 2


def test_a_view_of_a_captured_array_is_read_at_each_call():
    W = numpy.ones((300, 300))
    f = od.jit(lambda i: onp.transpose(onp.asarray(W))[i, 5])
    assert f(7) == f(7) == 1
    W[5, 7] = 2
    assert f(7) == 2


def test_an_array_that_outlives_its_trace_stays_an_array():
    grid = functools.cache(lambda: onp.linspace(0, 1, 4))
    numpy.testing.assert_allclose(od.jit(lambda x: x * grid())(X), X * numpy.linspace(0, 1, 4))
    assert type(grid() * 3) is numpy.ndarray
    numpy.testing.assert_allclose(od.jit(lambda x, y: x + y + grid()[1])(X[0], grid()), X[0] + numpy.arange(1, 5) / 3)


def test_a_draw_in_a_trace_warns():
    with pytest.warns(RuntimeWarning, match="made once"):
        od.jit(lambda x: x + onp.random.rand(4))(X)
    generator = onp.random.default_rng(0)
    with pytest.warns(RuntimeWarning, match="made once"):
        od.jit(lambda x: x + generator.normal(size=4))(X)
    with warnings.catch_warnings(action="error"):
        od.jit(lambda x: x + onp.random.seed.__name__.count("e") + (generator is None))(X)


def test_a_long_trace_warns(monkeypatch):
    monkeypatch.setattr("opsdialect._frontend.tracing.trace._MANY_OPS", 20)
    with pytest.warns(RuntimeWarning, match="od.fori_loop"):
        od.jit(lambda x: sum(x * k for k in range(10))).lower(X)
