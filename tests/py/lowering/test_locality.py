"""Kernels that gather from main memory visit the rows in a better order, and launches keep large arrays apart."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import assert_identical, normal

import opsdialect as od
from opsdialect.runtime.patterns import locality

SIDE, USES = 150, 5
ROW_BYTES = 2304  # so that the whole array is beyond any machine's cache


def shuffled_grid(rng):
    """A five-point stencil, with a row that is cut into pieces, one that is merely long, and empty ones."""
    line = scipy.sparse.diags_array([1.0] * 3, offsets=(-1, 0, 1), shape=(SIDE, SIDE))
    order = rng.permutation(SIDE**2)
    matrix = scipy.sparse.kron(line, line, format="csr")[order][:, order].tolil()
    matrix[7, :5000], matrix[900, 100:700], matrix[[0, 33, -1]] = 1, 1, 0
    return matrix.tocsr()


def visits(matrix):
    return locality.visits(od.asarray(matrix).pattern, is_in_loop=True)[0]


def test_only_a_pattern_with_hidden_neighbours_gets_an_order(rng):
    matrix = shuffled_grid(rng)
    order = visits(matrix)
    assert_identical(np.sort(order), np.arange(SIDE**2))
    assert order[7] == 7
    assert len(np.unique(matrix[order[9000:10_000]].indices)) < len(np.unique(matrix[9000:10_000].indices)) / 3
    at_random = scipy.sparse.random_array((20_000, 20_000), density=0.0005, rng=rng, format="csr")
    for other in (matrix[order], at_random, matrix[:, 1:]):
        assert not len(visits(other))


def fused(A, x):
    scores = A * (x @ x.T)
    y = (scores * scores.sum(axis=1)[:, None]) @ x
    return y, scores.values, abs(y).sum()


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_the_order_changes_no_bit(dtype, rng, set_num_threads, monkeypatch):
    found, search = [], locality._searched
    monkeypatch.setattr(locality, "_searched", lambda pattern: found.append(search(pattern)) or found[-1])
    matrix = shuffled_grid(np.random.default_rng(np.dtype(dtype).num)).astype(dtype)  # equal indices share their plans
    matrix.data = normal(rng, matrix.nnz, dtype)
    x = np.tile(normal(rng, (SIDE**2, 4), dtype), ROW_BYTES // 4 // matrix.dtype.itemsize)
    A, compiled, repeats = od.asarray(matrix), od.jit(fused), x.shape[1] // 4
    first = compiled(A, x)
    assert not found

    rows, columns = matrix.tocoo().coords
    matrix.data = matrix.data * repeats * (x[rows, :4] * x[columns, :4]).sum(axis=1)
    y = matrix.sum(axis=1)[:, None] * (matrix @ x[:, :4])
    for own, wanted in zip((first[0][:, -4:], *first[1:]), (y, matrix.data, repeats * abs(y).sum())):
        assert_allclose(own, wanted, rtol=0, atol=1e-13 * np.max(abs(wanted)))
    for use in range(1, USES):
        set_num_threads(1 + use % 3)
        last = compiled(A, x)
    assert len(found[0][0]) and all(map(np.array_equal, first, last))


def test_a_complex_sum_that_overflows_leaves_its_neighbours_bits(rng):
    A = od.asarray(scipy.sparse.block_diag([normal(rng, (30, 30), complex), [[1]]], format="csr"))
    for x in (normal(rng, 31, complex), normal(rng, (31, 8), complex)):
        before, x[-1] = A @ x, np.inf
        assert_identical((A @ x)[:-1], before[:-1])


@pytest.mark.parametrize(("rows", "launches"), [(1000, 1), (50_000, 2)])
def test_large_arrays_are_gathered_in_launches_of_their_own(rows, launches):
    A, x = scipy.sparse.eye_array(rows, format="csr", dtype=np.float32), np.ones((rows, 32), np.float32)
    lowered = od.jit(lambda A, x, y: (A @ x, A @ y)).lower(A, x, x)
    assert lowered.explain().count("one pass") == launches
