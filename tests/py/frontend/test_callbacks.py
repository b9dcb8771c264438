"""`pure_callback`: Python functions inside compiled code."""

import gc
import weakref

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
import scipy.special
from support import assert_close, assert_equal, dense

import opsdialect as od
from opsdialect.runtime.native.library import runtime

X = np.array([0.5, 1.5, 2.5])
A = scipy.sparse.csr_array([[4.0, 1, 0], [0, 3, 0], [2, 0, 5]])


def gamma(x):
    return od.pure_callback(scipy.special.gamma, x, x)


@pytest.mark.parametrize("transform", [lambda f: f, od.jit, od.vmap, lambda f: od.jit(f, dynamic=True)])
def test_a_function_of_scipy(transform):
    function = transform(lambda x: gamma(2 * x) + 1)
    for x in (X, X + 1, X + 1, np.tile(X, 2), X[:0]):
        assert_close(function(x), scipy.special.gamma(2 * x) + 1)


def test_containers_keywords_and_other_objects():
    def split(pair, mode, *, scale):
        assert (mode, type(pair["x"]), type(pair["n"])) == ("fast", np.ndarray, np.int64)
        return {"sum": pair["x"].sum() * scale, "rest": [pair["x"][: pair["n"]] > 1, 7]}

    like = {"rest": [np.zeros(2, bool), np.int8(0)], "sum": 0.0}
    found = od.jit(lambda x, n: od.pure_callback(split, like, {"x": x, "n": n}, "fast", scale=2))(X, 2)
    assert found["sum"] == 9
    assert_equal(found["rest"][0], np.array([False, True]))
    assert_equal(found["rest"][1], np.int8(7))


@pytest.mark.parametrize("store", [scipy.sparse.csr_array, scipy.sparse.coo_array])
def test_sparse_arguments_and_results(store):
    def solve_and_thin(matrix, b):
        assert type(matrix) is store
        return scipy.sparse.linalg.spsolve(matrix.tocsc(), b), scipy.sparse.triu(matrix, format="csc") * 1j

    x, upper = od.jit(lambda A, b: od.pure_callback(solve_and_thin, (b, A * 1j), 2 * A, b))(store(A), X + 1)
    assert_close(x, np.linalg.solve(2 * A.toarray(), X + 1))
    assert_equal(dense(upper), np.triu(A.toarray()) * 2j)
    assert upper.nnz == A.nnz


def test_a_sparse_array_with_a_dense_axis():
    blocks = od.asarray(A).with_values(np.arange(10.0).reshape(5, 2))
    assert_equal(od.pure_callback(lambda B: B * 2, blocks, blocks).values, 2 * blocks.values)


def test_in_loops_and_branches_it_runs_when_it_is_reached():
    seen = []

    def noted(x):
        seen.append(float(x))
        return x + 1

    def run(x, n):
        x = od.fori_loop(0, n, lambda i, y: y + od.pure_callback(noted, x, x), x)
        return od.cond(n > 5, lambda: od.pure_callback(noted, x, -x), lambda: x)

    assert od.jit(run)(np.float64(1), 0) == 1
    assert not seen
    assert od.jit(run)(np.float64(1), 6) == -12
    assert seen == [1] * 6 + [-13]


def test_its_arrays_are_its_own():
    kept, scratch = [], np.zeros(3)

    def careless(x):
        kept.append(x)
        scratch[:] = x
        x[:] = -1
        return scratch

    x = X.copy()
    assert_equal(
        od.jit(lambda x: od.pure_callback(careless, x, x) + 10 * od.pure_callback(careless, x, 2 * x))(x), 21 * X
    )
    assert_equal(x, X)
    assert_equal(np.array(kept), np.full((2, 3), -1.0))


def test_it_sees_variables_as_they_were_at_its_line():
    def powers(x):
        results = []
        for k in range(3):
            results.append(od.pure_callback(lambda x: x**k, x, x))  # noqa: B023
        return od.stack(results)

    assert_close(od.jit(powers)(X), X ** np.arange(3)[:, None])


def test_equal_code_calls_each_function_of_its_own():
    first, second = (od.jit(lambda x, f=f: od.pure_callback(f, x, x)) for f in (np.sin, np.cos))
    for _ in range(3):
        assert_equal(first(X), np.sin(X))
        assert_equal(second(X), np.cos(X))


def test_what_it_holds_follows_a_captured_array():
    W = np.eye(3)

    @od.jit
    def solve(b):
        inverse = np.linalg.inv(W)
        return od.pure_callback(lambda b: inverse @ b, b, b)

    with pytest.warns(RuntimeWarning):
        for scale in range(1, 13):
            W[:] = scale * np.eye(3)
            assert_close(solve(X), X / scale)


def test_it_may_call_compiled_code_and_is_checked_like_any_capture():
    outer = od.jit(lambda x: od.pure_callback(lambda x: od.jit(gamma)(x), x, x), check_captures=True)
    for _ in range(2):
        assert_close(outer(X), scipy.special.gamma(X))


def test_it_lives_as_long_as_its_compiled_function():
    def make():
        def double(x):
            return 2 * x

        return weakref.ref(double), od.vjp(lambda x: x * od.pure_callback(double, X, X), X)[1]

    function, pullback = make()
    gc.collect()
    assert_equal(pullback(np.ones(3))[0], 2 * X)
    del pullback
    gc.collect()
    assert function() is None


@pytest.mark.parametrize("kind", [KeyError, KeyboardInterrupt, ValueError])
def test_an_exception_reaches_the_caller_and_frees_all(kind):
    error = kind("mine")

    def picky(x):
        if x[0] > 3:
            raise error
        return x + 1

    steps = od.jit(lambda x: od.fori_loop(0, 3, lambda i, x: od.pure_callback(picky, x, od.abs(x)), x))
    before = runtime().live_bytes
    for _ in range(3):
        with pytest.raises(kind) as caught:
            steps(np.full(1000, 2.0))
        assert caught.value is error
    assert runtime().live_bytes <= before
    assert_equal(steps(np.zeros(1000)), np.full(1000, 3.0))


@pytest.mark.parametrize(
    ("like", "given", "error", "message"),
    [
        (X, X[:2], ValueError, r"the shape \(2,\), where result_like has \(3,\)"),
        (X, X * 1j, TypeError, "complex128, where result_like has float64"),
        (X.astype(np.float32), X, TypeError, "float64, where result_like has float32"),
        (np.int32(0), 0.5, TypeError, "float64, where result_like has int32"),
        (np.int8(0), 300, OverflowError, "300"),
        (X, None, TypeError, "NoneType"),
        (X, np.array(["a", "b", "c"]), TypeError, "U1"),
        ((X, X), X, TypeError, "nested like result_like"),
        (A, A.toarray(), TypeError, "a dense array, where result_like has a sparse one"),
        (A.toarray(), A, TypeError, "a sparse array, where result_like has a dense one"),
        (A, A.T, ValueError, r"an entry at \(0, 2\)"),
    ],
)
def test_a_result_must_be_as_promised(like, given, error, message):
    with pytest.raises(error, match=rf"test_callbacks.py:\d+: pure_callback.*{message}"):
        od.jit(lambda x: od.pure_callback(lambda _: given, like, x))(X)


def test_it_has_no_derivative_of_its_own():
    with pytest.raises(TypeError, match="pure_callback has no derivative; give it one with custom_jvp"):
        od.grad(lambda x: gamma(x).sum())(X)
    assert_close(od.grad(lambda x: (x * gamma(od.stop_gradient(x))).sum())(X), scipy.special.gamma(X))


def test_a_saved_program_has_no_function_to_call(tmp_path):
    (tmp_path / "f.mlir").write_text(od.jit(gamma).lower(X).mlir())
    with pytest.raises(ValueError, match="the handle stands for no function"):
        od.load(tmp_path / "f.mlir").main(X, 0)


@pytest.mark.parametrize("dtype", [np.float64, np.dtype(float), float])
def test_a_dtype_is_no_result_like(dtype):
    with pytest.raises(TypeError, match=r"test_callbacks.py:\d+: pure_callback: result_like must be an array"):
        od.pure_callback(np.sum, dtype, X)


def test_callbacks_on_the_gpu(gpu):
    def f(A, x):
        solved = od.pure_callback(scipy.sparse.linalg.spsolve, x, 2 * A, x + 1)
        return od.fori_loop(0, 2, lambda _, x: gamma(x) + 1, solved)

    expected = np.linalg.solve(2 * dense(A), X + 1)
    for _ in range(2):
        expected = scipy.special.gamma(expected) + 1
    np.testing.assert_allclose(od.jit(f, device="cuda")(A, X), expected, 1e-12)
    with pytest.raises(ZeroDivisionError):
        od.jit(lambda x: od.pure_callback(lambda x: 1 // 0, x, x), device="cuda")(X)
