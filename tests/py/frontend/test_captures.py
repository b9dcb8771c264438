"""Arrays that a function captures: changed while it is traced, between its calls, or by its loop bodies."""

import dataclasses
import types
import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import opsdialect as od

X = np.array([1.0, 2.0, 4.0])
pytestmark = pytest.mark.filterwarnings("error")


def halving(x):
    w = np.ones(3)
    for _ in range(3):
        x = x + w
        w *= 0.5
    return x


def scratch(x):
    buffer, total = np.empty(3), 0
    for k in range(3):
        buffer[:] = k + 1
        total = total + x * buffer[::-1]
    return total


def indices_and_masks(x):
    places, mask = np.array([0, 1, 1]), np.array([True, False, False])
    first = x[places] * np.where(mask, 2.0, x) + x[mask].sum()
    places += 1
    mask ^= True
    return first + x[places] * np.where(mask, 2.0, x) + x[mask].sum()


def changed_and_changed_back(x):
    w = np.ones(3)
    y = x * w
    w *= 2
    y = y * w
    w /= 2
    return y * w


def changed_after_its_last_use(x):
    w = np.ones(3)
    y = od.jit(lambda x: x * w)(x) + od.fori_loop(0, 2, lambda i, c: c + w, x) + od.vmap(lambda s: s * w)(x)[0]
    w[1] = 7
    return y


def matrix_changes(format):
    def function(x):
        A = scipy.sparse.csr_array(np.diag([1.0, 2, 3])).asformat(format)
        y = A @ x
        A *= 2
        return y + A @ x

    function.__name__ = format
    return function


def pattern_changes(x):
    A = scipy.sparse.csr_array(np.eye(3))
    y = A @ x
    A.indices[:] = [1, 2, 0]
    return y + A @ x


@pytest.mark.parametrize(
    "function",
    [
        *(halving, scratch, indices_and_masks, changed_and_changed_back, changed_after_its_last_use, pattern_changes),
        *map(matrix_changes, ["csr", "csc", "coo", "lil"]),
    ],
)
def test_each_use_sees_the_array_as_it_is_then(function):
    compiled = od.jit(function)
    for _ in range(3):
        assert_array_equal(compiled(X), function(X))
    differences = [(function(X + step) - function(X - step)).sum() / 2 for step in np.eye(3)]  # exact for a quadratic
    assert_array_equal(od.grad(lambda x: function(x).sum())(X), differences)


def test_the_halving_loop():
    assert od.jit(halving)(np.zeros(3)).tolist() == [1.75] * 3


@pytest.mark.parametrize("transform", [od.jit, lambda f: f])
def test_a_pullback_keeps_the_arrays_that_its_function_saw(transform):
    def function(x):
        w, v = np.full(3, 2.0), np.full(3, 3.0)
        _, pullback = od.vjp(lambda x, v: x * w * v, x, v)
        w[:], v[:] = 100, 100
        return pullback(np.ones(3))[0]

    assert transform(function)(X).tolist() == [6] * 3


def beside_python(make, between=lambda state: None, calls=4):
    """`make()` gives a function and its state. Each side has a state of its own."""
    (plain, its_state), (function, state) = make(), make()
    compiled = od.jit(function)
    for _ in range(calls):
        for _ in range(2):  # a repeated call takes the shortcut
            assert_array_equal(compiled(X), plain(X))
        between(its_state)
        between(state)


def test_a_captured_array_that_numpy_computes_with_too():
    W = np.eye(3)
    f = od.jit(lambda x: x @ W + x @ (2 * W))
    assert [f(np.ones(3)).tolist() for _ in range(3)] == [[3] * 3] * 3
    W *= 3
    assert f(np.ones(3)).tolist() == [9] * 3


@dataclasses.dataclass(slots=True)
class Layer:
    weights: np.ndarray

    @property
    def doubled(self):
        return 2 * self.weights

    def __call__(self, x):
        return x * self.doubled


@pytest.mark.parametrize(
    "function",
    [
        lambda state, x: x * (2 * state.w),
        lambda state, x: x * state.w + state.w.sum(),
        lambda state, x: x * float(state.w[0]),
        lambda state, x: x * state.w * float(state.w.max()),
        lambda state, x: x * state.w if state.w[0] < X[0] + 2 else x - state.w,
        lambda state, x: x * state.named["list"][0] ** 2,
        lambda state, x: state.layer(x),
        lambda state, x: (state.A @ state.A) @ x + state.A @ x,
        lambda state, x: x * (state.large @ state.large)[:3, 0],
    ],
)
@pytest.mark.parametrize("rebinds", [False, True])
def test_changes_between_calls(function, rebinds):
    def make():
        state = types.SimpleNamespace(w=X + 1, named={"list": [X + 2]}, layer=Layer(X + 3), large=np.eye(300))
        state.A = scipy.sparse.csr_array(np.diag(X))
        return lambda x: function(state, x), state

    def between(state):
        if rebinds:
            state.w, state.named, state.layer = state.w * 2, {"list": [state.w]}, Layer(state.w)
            state.A, state.large = state.A * 2, state.large * 2
        else:
            for array in (state.w, state.named["list"][0], state.layer.weights, state.A.data, state.large):
                array *= 2

    beside_python(make, between, calls=2)


@pytest.mark.parametrize(
    ("function", "change"),
    [
        (lambda state, x: x * state.layers[-1], lambda state: state.layers.append(X + len(state.layers))),
        (lambda state, x: sum(state.named.values(), x), lambda state: state.named.update({len(state.named): X})),
        (lambda state, x: x if state.bias is None else x + state.bias, lambda state: setattr(state, "bias", X)),
        (lambda state, x: x * state.scale, lambda state: setattr(state, "scale", state.scale * 2)),
    ],
)
def test_containers_numpys_scalars_and_arrays_that_come_later(function, change):
    def make():
        state = types.SimpleNamespace(layers=[X], named={0: X}, bias=None, scale=np.float64(3))
        return lambda x: function(state, x), state

    beside_python(make, change, calls=3)


def test_a_change_that_undoes_the_functions_own():
    def make():
        w = np.ones(3)
        return lambda x: (x * w, np.negative(w, out=w))[0], w

    (plain, its_own), (function, w) = make(), make()
    compiled = od.jit(function)
    for undoes in (True, False, False, False):
        assert_array_equal(compiled(X), plain(X))
        for array in (w, its_own) * undoes:
            array *= -1


def test_a_global_that_is_rebound():
    names = {"W": X}
    f = od.jit(eval("lambda x: x * W", names))
    assert [f(1.0).tolist() for _ in range(3)] == [X.tolist()] * 3
    names["W"] = 2 * X
    assert_array_equal(f(1.0), 2 * X)
    del names["W"]
    assert_array_equal(f(1.0), 2 * X)


def test_a_function_that_changes_what_it_captured_does_so_at_each_call():
    def make():
        w = np.ones(3)

        def function(x):
            y = x * w
            w[:] *= 0.5
            return y + w

        return function, w

    beside_python(make, calls=2)


def test_a_captured_scratch_array_is_not_traced_for_again_and_again():
    buffer, traces = np.zeros(3), []

    @od.jit
    def function(x):
        traces.append(None)
        for k in range(2):
            buffer[:] = k + 1
            x = x * buffer
        return x

    assert [function(X).tolist() for _ in range(20)] == [(2 * X).tolist()] * 20
    assert len(traces) == 2
    buffer[:] = 99
    assert_array_equal(function(X), 2 * X)


def test_an_array_that_decides_nothing_is_soon_left_alone():
    w, traces = np.ones(3), []
    f = od.jit(lambda x: traces.append(None) or x * w + np.arange(3))
    for step in range(50):
        w[:] = step
        assert_array_equal(f(X), X * step + np.arange(3))
    assert len(traces) < 10


def test_tracing_again_and_again_warns_once():
    w = np.ones(3)
    f = od.jit(lambda x: x * (2 * w))
    with pytest.warns(RuntimeWarning, match="because `w` changed; pass that array as an argument") as caught:
        for step in range(20):
            w[:] = step
            assert_array_equal(f(X), 2 * step * X)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_checking_mode_catches_what_a_sample_misses():
    w, scale = np.ones(100_000), 1.0
    f = od.jit(lambda x: x * w.cumsum()[-1] * scale, check_captures=True)
    assert [f(1.0) for _ in range(3)] == [100_000] * 3
    w *= 2
    assert f(1.0) == 200_000
    w[12_345] = 0
    with pytest.raises(ValueError, match=r"test_captures.py:\d+: check_captures: .* has changed"):
        f(1.0)
    w[12_345], scale = 2, 3.0
    with pytest.raises(ValueError, match="has changed"):
        f(1.0)


@pytest.mark.parametrize("transform", [od.jit, od.grad])
def test_an_argument_that_changes_under_another_name_is_refused(transform):
    w = np.ones(3)

    def function(x):
        y = x.sum()
        w[:] *= 2
        return y

    with pytest.raises(ValueError, match="one of its arguments too"):
        transform(function)(w[:2])


@pytest.mark.parametrize(
    "loop",
    [
        lambda body, x: od.fori_loop(0, 3, lambda i, c: body(c), x),
        lambda body, x: od.scan(lambda c, _: (body(c), None), x, length=3)[0],
        lambda body, x: od.while_loop(lambda c: c[0] < 9, body, x),
    ],
)
def test_a_loop_body_cannot_change_an_array_from_step_to_step(loop):
    w, buffer = np.ones(3), np.zeros(3)

    def decays(c):
        w[:] *= 0.5
        return c + w

    def clears(c):
        c = c + w
        w[:] = 0
        return c

    def fills(c):
        buffer[:] = 3
        return c + buffer

    for body in (decays, clears):
        with pytest.raises(TypeError, match=r"test_captures.py:\d+: .*changes `w`.*carry"):
            loop(body, X)
    assert_array_equal(loop(fills, X), X + 9)


def test_a_branch_that_changes_an_array_is_reported():
    w = np.ones(3)
    with pytest.warns(RuntimeWarning, match="a branch changes `w`"):
        od.cond(True, lambda x: x, lambda x: w.fill(2) or x, X)


def test_a_jacobian_traces_its_function_once():
    w = np.ones(3)
    assert_array_equal(od.jacobian(lambda x: w.__imul__(2) * x)(X), 2 * np.eye(3))


@pytest.mark.parametrize("transform", [od.jit, od.grad])
def test_compiling_for_ever_new_shapes_warns_once(transform):
    f = transform(lambda x: x.sum())
    with pytest.warns(RuntimeWarning, match="dynamic=True") as caught:
        for size in range(1, 12):
            f(np.ones(size))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_few_shapes_or_a_dynamic_function_do_not_warn():
    few, dynamic = od.jit(od.sum), od.jit(od.sum, dynamic=True)
    with warnings.catch_warnings(record=True) as caught:
        assert [few(np.ones(size % 3)) + dynamic(np.ones(size)) for size in range(20)][-1] == 20
    assert not caught
