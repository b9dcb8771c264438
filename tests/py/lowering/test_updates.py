"""Changing or reading a few elements costs only those, and never changes what somebody can still see."""

import importlib

import numpy as np
import pytest
from support import ROOT, assert_close, assert_equal, normal, peak_buffer_bytes, steps_of

import opsdialect as od

ROWS, WIDTH = 20_000, 8
TABLE_BYTES = ROWS * WIDTH * 8


def descend(table, rows):
    return table - 0.5 * od.grad(lambda table: od.sum(table[rows] ** 2))(table)


def descended(table, rows):
    result = table.copy()
    np.subtract.at(result, rows, table[rows])
    return result


def test_a_loop_that_sets_rows_keeps_one_copy(rng):
    def recurrence(x):
        return od.fori_loop(1, ROWS, lambda i, c: c.at[i].set(0.5 * c[i - 1] + c[i]), x)

    x = normal(rng, (ROWS, WIDTH))
    expected = x.copy()
    for i in range(1, ROWS):
        expected[i] += 0.5 * expected[i - 1]
    assert_equal(od.jit(recurrence)(x), expected)
    assert peak_buffer_bytes(od.jit(recurrence), x) < 1.3 * TABLE_BYTES
    assert str(ROWS) not in steps_of(recurrence, x)


def test_the_gradient_of_a_loop_that_reads_rows_touches_one_row_a_step(rng):
    gradient = od.grad(lambda x: od.fori_loop(0, 100, lambda i, total: total + od.sum(x[3 * i] ** 2), 0.0))
    x = normal(rng, (ROWS, WIDTH))
    assert_equal(od.jit(gradient)(x), 2 * x * np.isin(np.arange(ROWS), 3 * np.arange(100))[:, None])
    assert peak_buffer_bytes(od.jit(gradient), x) < 1.3 * TABLE_BYTES
    assert str(ROWS) not in steps_of(gradient, x)


def test_a_mapped_lookup_has_the_gradient_of_a_plain_one(rng):
    x, rows = normal(rng, (ROWS, WIDTH)), rng.integers(0, ROWS, 200)
    gradient = od.jit(od.grad(lambda x, rows: od.sum(od.vmap(lambda i: x[i] ** 2)(rows))))
    assert_close(gradient(x, rows), 2 * x * np.bincount(rows, minlength=ROWS)[:, None])
    assert peak_buffer_bytes(gradient, x, rows) < 1.5 * TABLE_BYTES


def test_a_donated_table_changes_where_it_lies(rng):
    table, rows = normal(rng, (ROWS, WIDTH)), np.array([5, 9, 5, ROWS - 1])
    step, expected = od.jit(descend, donate_argnums=0), descended(table, rows)
    result = step(table, rows)
    assert np.shares_memory(result, table)
    assert_equal(result, expected)
    assert peak_buffer_bytes(step, result, rows) < TABLE_BYTES / 50


def test_a_table_in_a_loop_is_copied_once(rng):
    def train(table, batches):
        return od.fori_loop(0, 3, lambda i, table: descend(table, batches[i]), table)

    table, batches = normal(rng, (ROWS, WIDTH)), rng.integers(0, 50, (3, 20))
    expected = descended(descended(descended(table, batches[0]), batches[1]), batches[2])
    np.testing.assert_allclose(od.jit(train)(table, batches), expected, 1e-14)
    assert peak_buffer_bytes(od.jit(train), table, batches) < 1.3 * TABLE_BYTES


def test_an_infinite_rate_reaches_the_rows_that_were_not_looked_up():
    step = od.jit(lambda table, rate: table - rate * od.grad(lambda t: od.sum(t[np.array([1])]))(table))
    expected = np.full((1000, 2), np.nan)
    expected[1] = -np.inf
    assert_equal(step(np.ones((1000, 2)), np.inf), expected)


@pytest.mark.parametrize("calls", [1, 4], ids=["first", "warm"])
def test_donated_memory_that_is_not_the_arguments_alone_is_copied(calls):
    captured = np.zeros(100)
    step = od.jit(lambda x, y: (x.at[3].add(1.0), (y + captured)[3]), donate_argnums=0)
    for _ in range(calls - 1):
        step(np.zeros(100), np.zeros(100))
    frozen, twice, overlapping = np.zeros(100), np.zeros(100), np.zeros(101)
    frozen.flags.writeable = False
    for x, y in [(frozen, np.zeros(100)), (twice, twice), (overlapping[1:], overlapping[:-1]), (captured, frozen)]:
        changed, read = step(x, y)
        assert (changed[3], read, x[3]) == (1, 0, 0)


def test_donation_spares_an_array_that_only_tracing_reads():
    start = np.ones(100)
    step, u = od.jit(lambda u: u + 0.5 * start, donate_argnums=0), start
    for _ in range(3):
        u = step(u)
    assert (u[0], start[0]) == (2.5, 1)


def test_donated_carries_may_swap():
    def rotate(x, y, steps):
        return od.fori_loop(0, steps, lambda i, pair: (pair[1].at[i].add(1.0), pair[0]), (x, y))

    compiled = od.jit(rotate, donate_argnums=(0, 1))
    for steps in range(4):
        x, y = np.zeros(50), np.ones(50)
        for i in range(steps):
            x, y = y + (np.arange(50) == i), x
        assert_equal(np.array(compiled(np.zeros(50), np.ones(50), steps)), np.array([x, y]))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.sampled(2)
def test_random_updates(seed, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    assert importlib.import_module("fuzz_updates").case(seed, print) in ("loops", "straight")


@pytest.mark.parametrize("seed", range(12, 16))
def test_random_updates_on_a_gpu(gpu, seed, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    assert importlib.import_module("fuzz_updates").case(seed, print, "cuda") in ("loops", "straight")
