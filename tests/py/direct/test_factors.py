"""`linalg.factor`, and when a matrix is analysed and factorised."""

import dataclasses
import gc
import pickle
import signal
import weakref
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
import threadpoolctl
from matrices import laplacian, of_kind
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose
from support import assert_identical, dense, normal

import opsdialect as od
from opsdialect._direct import multifrontal, ordering, routines
from opsdialect._direct.dense import DenseFactors
from opsdialect._direct.sparse import SparseFactors
from opsdialect.lowering import binary, standalone
from opsdialect.lowering.machine import machine_named
from opsdialect.runtime.native.library import runtime

STORES = pytest.mark.parametrize("store", [dense, od.asarray], ids=["dense", "sparse"])


@pytest.fixture
def made(monkeypatch):
    """A weak reference to the factors of each factorisation."""
    references = []
    for kind in (DenseFactors, SparseFactors):

        def noting(self, *arguments, original=kind.__init__):
            references.append(weakref.ref(self))
            original(self, *arguments)

        monkeypatch.setattr(kind, "__init__", noting)
    gc.collect()
    return references


@pytest.fixture
def system(rng):
    return of_kind(rng, "general", (9, 8), np.complex128), normal(rng, 72, np.complex128)


@STORES
def test_factors_are_passed_returned_and_captured(system, store, made):
    A, b = system
    factors = od.jit(lambda A: {"of A": od.linalg.factor(2 * A)})(store(A))["of A"]
    passed, captured = od.jit(lambda factors, b: (factors.solve(b, "T"), factors)), od.jit(lambda b: factors.solve(b))
    for _ in range(4):  # later calls take the shortcut
        x, factors = passed(factors, b)
        assert_allclose(x, np.linalg.solve(2 * dense(A).T, b), 1e-11)
    for _ in range(4):
        assert_allclose(captured(b), np.linalg.solve(2 * dense(A), b), 1e-11)
    assert_allclose(factors.solve(b, "H"), np.linalg.solve(2 * dense(A).conj().T, b), 1e-11)
    assert (len(made), factors.method, factors.shape, factors.dtype) == (1, "lu", (72, 72), np.complex128)
    factors = od.linalg.factor(store(A))
    assert_allclose(captured(b), np.linalg.solve(dense(A), b), 1e-11)
    assert len(made) == 2


@STORES
def test_factors_keep_their_matrix_and_then_go(system, store, made):
    A, b = system
    given = A.copy() if store is od.asarray else dense(A)
    factors = od.linalg.factor(given)
    given *= 2
    assert_allclose(pickle.loads(pickle.dumps(factors)).solve(b), np.linalg.solve(dense(A), b), 1e-11)
    del factors
    assert made and not any(reference() for reference in made)


@STORES
def test_factors_made_in_a_trace_are_differentiable(system, store, made):
    def loss(A, b):
        factors = od.linalg.factor(A)
        return od.sum(abs(factors.solve(b, "T")) ** 2) + factors.slogdet().logabsdet

    (A, b), inverse = system, np.linalg.inv(dense(system[0]))
    x = inverse.T @ b
    expected = -np.outer(x.conj(), inverse.conj() @ (2 * x)) + inverse.conj().T
    gradient = od.jit(od.grad(loss))(store(A), b)
    assert_allclose(dense(gradient), expected * (store is dense or dense(A) != 0), 0, 1e-11 * abs(expected).max())
    assert len(made) == 1


@STORES
def test_one_factorisation_serves_a_loop_with_branches_and_its_derivatives(system, store, made):
    def steps(A, b):
        def step(i, x):
            return od.cond(i % 2 == 0, lambda x: od.linalg.solve(A, x), lambda x: 2 * x, x)

        return od.fori_loop(0, 6, step, b)

    A, b = system
    x, pullback = od.vjp(steps, store(A), b)
    matrix = 8 * np.linalg.matrix_power(np.linalg.inv(dense(A)), 3)
    assert_allclose(x, matrix @ b, 1e-9)
    for cotangent in (b, x):
        assert_allclose(pullback(cotangent)[1], matrix.conj().T @ cotangent, 1e-9)
    assert len(made) == 1


def test_second_derivatives_factorise_once(system, made):
    od.hvp(lambda A, b: od.sum(abs(od.linalg.solve(A, b)) ** 2), system, system)
    assert len(made) == 1


def test_a_branch_that_does_not_run_does_not_factorise(made):
    maybe = od.jit(lambda A, runs: od.cond(runs, lambda: od.linalg.solve(A, np.ones(3)), lambda: od.zeros(3)))
    assert not maybe(0 * laplacian(3), False).any() and not made


def test_a_real_matrix_keeps_real_factors(rng, made):
    A, b = laplacian(9).astype(np.float32), normal(rng, 9, np.complex128)
    factors = od.linalg.factor(A)
    assert_allclose(factors.solve(b), np.linalg.solve(dense(A), b).astype(np.complex64), 1e-4, strict=True)
    assert len(made) == 1


def test_a_pattern_is_analysed_once():
    A, b = od.asarray(laplacian(12, 12)), np.ones(144)
    solve = od.jit(lambda d: od.linalg.solve(A + od.sparse.diags(d), b))
    with mock.patch.object(ordering, "best_elimination", wraps=ordering.best_elimination) as analyse:
        for shift in (1.0, 2.0, -0.5):
            assert_allclose(solve(shift * b), np.linalg.solve(dense(A) + shift * np.eye(144), b), 1e-11)
    assert analyse.call_count == 1


def test_matrices_that_differ_in_one_bit_or_in_order_have_their_own_factors():
    values = np.arange(1.0, 1001)
    A = od.sparse.diags(values)
    held = od.linalg.factor(A)
    for other in (values[[0, 2, 1, *range(3, 1000)]], np.where(values == 2, np.nextafter(2, 3), values)):
        assert_identical(od.linalg.solve(A.with_values(other), np.ones(1000)), 1 / other)
    assert_identical(held.solve(np.ones(1000)), 1 / values)


@pytest.mark.parametrize("kind", ["definite", "general"])
def test_bits_do_not_depend_on_the_threads(rng, set_num_threads, kind):
    A = sp.csr_array(of_kind(rng, kind, (16, 15, 14)) + 3 * sp.eye_array(3360))
    b, results = normal(rng, (3360, 9)), []
    for threads in (1, 2, 7):
        set_num_threads(threads)
        factors = od.linalg.factor(A)
        results.append([factors.solve(b), factors.solve(b[:, 0]), factors.slogdet(), factors.inverse_entries().values])
        assert factors.method != "superlu"
        del factors
    for first, *others in zip(*results):
        for other in others:
            assert_identical(other, first)


def test_a_machine_with_few_and_narrow_registers_gets_the_same_bits(rng, monkeypatch):
    A, b = of_kind(rng, "symmetric", (8, 8, 7), np.complex128), normal(rng, 448, np.complex128)
    expected = od.linalg.solve(A, b)
    narrow = dataclasses.replace(machine_named("host"), vector_bytes=32, registers=16, has_masks=False)
    for module in (standalone, binary):
        monkeypatch.setattr(module, "machine_named", lambda _: narrow)
    monkeypatch.setattr(routines, "_programs", {})
    assert_identical(od.linalg.solve(A, b), expected)
    assert routines._programs


def test_the_fill_of_a_grid_stays_low():
    """Nested dissection leaves about 7.75 n log2(sqrt(n)) entries in L, and a band would have 150 n."""
    A = od.asarray(laplacian(150, 150))
    od.linalg.factor(2 * A)
    before, factors = runtime().live_bytes, od.linalg.factor(A)
    assert runtime().live_bytes - before < 8 * 1.4 * 7.75 * 150**2 * np.log2(150) and factors.method == "cholesky"


def test_factors_too_large_for_memory_give_their_size(monkeypatch):
    monkeypatch.setattr(multifrontal.os, "sysconf", {"SC_PHYS_PAGES": 100, "SC_PAGE_SIZE": 4096}.get)
    with pytest.raises(MemoryError, match=r"test_factors\.py:\d+.*10000 x 10000 matrix take \d,\d{3},\d{3} bytes"):
        od.linalg.solve(laplacian(100, 100), np.ones(10_000))


def test_ctrl_c_stops_a_factorisation(rng, set_num_threads):
    def interrupt(*_):
        held.append(runtime().live_bytes - before)
        raise KeyboardInterrupt

    def with_alarm(name, *arguments, run=multifrontal.run, **options):
        if name == "factorisation.factorise":
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        return run(name, *arguments, **options)

    A, held = od.asarray(of_kind(rng, "definite", (33, 32, 32), np.complex128)), []
    od.linalg.factor(2 * A)
    set_num_threads(1)
    before, handler = runtime().live_bytes, signal.signal(signal.SIGALRM, interrupt)
    runtime().take_peak_bytes()
    try:
        with mock.patch.object(multifrontal, "run", with_alarm), pytest.raises(KeyboardInterrupt):
            od.linalg.factor(A)
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert held == [runtime().take_peak_bytes() - before]  # with the workspace, which a finished call would have freed


def test_superlu_runs_blas_on_one_thread_and_puts_the_limit_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}

    during, splu = set(), scipy.sparse.linalg.splu
    monkeypatch.setattr(scipy.sparse.linalg, "splu", lambda matrix: during.update(threads()) or splu(matrix))
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threads()
        od.linalg.solve(sp.csr_array(np.roll(np.eye(3), 1, axis=0)), np.ones(3))
        assert during <= {1} and len(during) == bool(before) and threads() == before


def test_factors_as_a_carry_and_under_a_map():
    A, b = od.asarray(laplacian(5)), np.arange(10.0).reshape(2, 5)
    last = od.fori_loop(0, 3, lambda _, factors: od.linalg.factor(2 * factors.matrix), od.linalg.factor(A))
    assert_allclose(od.vmap(last.solve)(b), np.linalg.solve(8 * dense(A), b.T).T, 1e-13)


def test_on_a_gpu(gpu, rng):
    A, b = of_kind(rng, "general", (3, 3)), normal(rng, 9)
    factors = od.jit(od.linalg.factor, device="cuda")(A)
    x, (_, logarithm) = od.jit(lambda F, b: (F.solve(b), F.slogdet()), device="cuda")(factors, b)
    assert_allclose([*x, logarithm], [*np.linalg.solve(dense(A), b), np.linalg.slogdet(dense(A))[1]], 1e-11)


def test_mistakes():
    factors = od.linalg.factor(laplacian(3))
    for call, error, message in [
        (lambda: od.linalg.factor(np.ones((2, 3))), ValueError, "square"),
        (lambda: od.linalg.slogdet(np.ones(3)), ValueError, "square"),
        (lambda: factors.solve(np.ones(4)), ValueError, "as many rows"),
        (lambda: factors.solve(np.ones(3), "C"), ValueError, "trans is"),
        (lambda: od.jit(lambda A: od.linalg.factor(A).method)(np.eye(2)), TypeError, "run time"),
        (lambda: od.jit(od.linalg.factor)(np.ones((70, 70))), LinAlgError, "singular"),
        (lambda: od.linalg.factor(np.full((70, 70), np.nan)), LinAlgError, "NaN"),
    ]:
        with pytest.raises(error, match=rf"test_factors\.py:\d+.*{message}"):
            call()
