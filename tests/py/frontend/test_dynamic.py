"""`jit(dynamic=True)`: one compilation for every size."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import dense, normal, random_sparse

import opsdialect as od


def test_one_trace_serves_every_mini_batch(rng):
    traces = []

    def loss(w, A, x):
        traces.append(1)
        return od.sum(od.mean(od.tanh(A @ (x @ w)), axis=0))

    step = od.jit(od.value_and_grad(loss), dynamic=True)
    for rows, columns, features in [(7, 9, 3), (1, 1, 1), (70, 33, 17), (4, 0, 2)]:
        A, x, w = random_sparse(rng, (rows, columns)), normal(rng, (columns, features)), normal(rng, (features, 5))
        h = np.tanh(A @ x @ w)
        value, slope = step(w, A, x)
        assert_allclose(value, h.sum() / rows, 1e-12)
        assert_allclose(slope, (A @ x).T @ (1 - h * h) / rows, 1e-9)
    assert len(traces) == 1


def test_loops_batches_and_solves(rng):
    def f(A, xs):
        last = od.grad(lambda xs: od.sum(od.scan(lambda c, x: (c * x, None), od.ones(xs.shape[1]), xs)[0]))(xs)
        solved = od.vmap(lambda x: od.linalg.solve(A, x))(xs)
        return last, solved, od.jacobian(lambda x: A @ x)(xs[0])

    compiled = od.jit(f, dynamic=True)
    for count, size in [(3, 4), (1, 1), (6, 19)]:
        A, xs = normal(rng, (size, size)), normal(rng, (count, size))
        for found, wanted in zip(compiled(A, xs), (xs.prod(0) / xs, np.linalg.solve(A, xs.T).T, A)):
            assert_allclose(found, wanted, 1e-9, strict=True)


@pytest.mark.parametrize(
    "f",
    [
        od.add,
        od.matmul,
        od.vmap(od.add),
        lambda x, y: od.stack([x, y]),
        lambda x, y: od.scan(lambda c, pair: (c + pair[0] * pair[1], None), 0.0, (x, y))[0],
        lambda x, y: od.fori_loop(0, 2, lambda i, c: y, x),
        lambda x, y: od.cond(od.sum(x) < 0, lambda: x, lambda: y),
        lambda x, y: od.linalg.solve(od.sparse.diags(x), y),
    ],
)
def test_a_mismatch_raises_and_the_function_still_works(f):
    compiled, x = od.jit(f, dynamic=True), np.arange(1.0, 4)
    first = dense(compiled(x, x))
    for size in (1, 500):
        with pytest.raises(ValueError, match=rf"test_dynamic\.py:\d+.*\b{size}\b"):
            compiled(x, np.ones(size))
    assert_allclose(compiled(x, x), first)


def test_run_time_extents_do_not_stop_fusion():
    step = od.jit(od.value_and_grad(lambda x, y: od.sum(od.sin(x) * od.cos(y)), (0, 1)), dynamic=True)
    report = step.lower(np.ones((3, 4)), np.ones((3, 4))).explain()
    assert report.count("kernel") == 1 and report.endswith("largest temporary: none")


def test_squeeze_needs_an_axis():
    with pytest.raises(ValueError, match="give the axis"):
        od.jit(od.squeeze, dynamic=True)(np.ones((4, 1)))
    assert od.jit(lambda x: x.squeeze(1), dynamic=True)(np.ones((4, 1))).shape == (4,)


def test_explain_takes_no_extent_for_a_number_of_entries():
    slope = od.jit(od.grad(lambda x, A: od.sum(od.sin(A @ x))), dynamic=True)
    assert slope.lower(np.ones((9, 2)), od.sparse.eye(9)).explain().endswith("largest temporary: float64[?, ?]")
