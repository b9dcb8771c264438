"""`A[i, j]` with traced indices: generated code bisects, and Python is not asked at each step."""

import numpy as np
import pytest
from support import FORMATS, assert_equal, dense, random_sparse

import opsdialect as od
from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.program import Site


def along_the_diagonal(A, steps):
    def step(i, total):
        rows = (i + od.arange(3)) % A.shape[0]
        return total + A[i, i] + A[rows, rows[::-1]].sum()

    return od.fori_loop(0, steps, step, 0.0)


def check_a_loop(rng, monkeypatch, format, device):
    served, serve = [], Site.serve
    monkeypatch.setattr(Site, "serve", lambda site, *others: served.append(serve(site, *others)))
    function, counts = od.jit(along_the_diagonal, device=device), []
    for steps in (2, 30):
        matrix = random_sparse(rng, (30, 30), format=format)
        rows, A = (np.arange(steps)[:, None] + np.arange(3)) % 30, dense(matrix)
        served.clear()
        total = function(od.asarray(matrix), steps)
        counts.append(len(served))
        np.testing.assert_allclose(total, A.diagonal()[:steps].sum() + A[rows, rows[:, ::-1]].sum(), 1e-12)
    assert counts[0] == counts[1]


@pytest.mark.parametrize("format", FORMATS)
def test_a_loop_asks_python_nothing_for_each_step(rng, monkeypatch, format):
    check_a_loop(rng, monkeypatch, format, "cpu")


def test_a_loop_on_a_gpu(rng, monkeypatch, gpu):
    check_a_loop(rng, monkeypatch, "csr", "cuda")


def test_the_values_are_not_copied():
    A, function = od.sparse.eye(100_000), od.jit(lambda A, i: A[i, i])
    before = runtime().live_bytes
    runtime().take_peak_bytes()
    assert function(A, 5) == 1
    assert runtime().take_peak_bytes() - before < 10_000


def check_every_element(rng, shape, **options):
    function = od.jit(lambda A, *indices: (A[indices], od.vmap(lambda *at: A[at])(*indices)), **options)
    indices = np.indices(shape).reshape(len(shape), -1)
    for density in (0, 0.02, 0.4, 1):
        A = od.asarray(random_sparse(rng, shape, format="coo", density=density))
        for result in function(A, *indices):
            assert_equal(dense(result), dense(A).ravel())


@pytest.mark.parametrize(("shape", "dynamic"), [((50,), False), ((37, 9), False), ((20, 3, 4), True)])
def test_every_element(rng, shape, dynamic):
    check_every_element(rng, shape, dynamic=dynamic)


def test_every_element_on_a_gpu(rng, gpu):
    check_every_element(rng, (37, 9), device="cuda")


@pytest.mark.parametrize(
    "key", [np.s_[-1, 2, 0], np.s_[1, 2, 0, ::-1], np.s_[None, 1, 2, 0, 1], np.s_[1, [0, 2], [1, 0], 1:]]
)
def test_integers_beside_vectors_and_trailing_axes(rng, key):
    coordinates = np.nonzero(rng.random((2, 3, 2)) < 0.8)
    A = od.sparse.coo(rng.normal(size=(len(coordinates[0]), 3)), coordinates, (2, 3, 2, 3))
    assert_equal(A[key], dense(A)[key])
    assert "prim.sliced" not in od.jit(lambda A: A[key]).lower(A).mlir("prim")


def test_empty_rows_take_no_memory():
    far = 2**62
    A = od.sparse.coo([1.0, 2.0, 3.0], [[0, far, far], [far, 1, far]], (far + 1, far + 1))
    function = od.jit(lambda A, i, j: A[i, j])
    assert [function(A, i, j) for i, j in [(0, -1), (far, 1), (-1, -1), (far - 1, 1), (0, 0)]] == [1, 2, 3, 0, 0]


def test_the_gradient_of_a_loop(rng):
    A = od.asarray(random_sparse(rng, (9, 9), density=0.5))
    slope = od.grad(lambda A: od.fori_loop(0, 9, lambda i, total: total + A[i, i] ** 2, 0.0))(A)
    assert_equal(dense(slope), 2 * dense(A) * np.eye(9))
