"""Kernels read a band's or a block's columns from fewer bytes, and give the same bits as before the search."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import assert_identical, dense, normal

import opsdialect as od
from opsdialect.runtime.patterns import locality, structure, tiles

USES = 6


def band(size, offsets=(-40, -1, 0, 1, 40)):
    return scipy.sparse.diags_array([1.0] * len(offsets), offsets=offsets, shape=(size, size), format="csr")


def blocks(rng, nodes=150, side=3):
    edges = scipy.sparse.random_array((nodes, nodes), density=0.1, rng=rng)
    return scipy.sparse.kron(edges, np.ones((side, side)), format="csr")


def damaged(rng, matrix):
    """Some rows keep their length and their first column, and so only look like their neighbours."""
    matrix = matrix.sorted_indices()
    ends = matrix.indptr[1:][np.diff(matrix.indptr) > 1]
    matrix.indices[rng.choice(ends, 12, replace=False) - 1] = matrix.shape[1] - 1
    return matrix


def mixed(rng):
    """With empty rows, even rows that repeat, and two equal rows that are cut into pieces."""
    parts = band(300), scipy.sparse.csr_array((9, 9)), blocks(rng), np.ones((40, 21)), np.ones((2, 2501)), band(77, [0])
    return scipy.sparse.block_diag(parts, format="csr")


PATTERNS = {
    "a damaged band": lambda rng: damaged(rng, band(1501)),
    "damaged blocks": lambda rng: damaged(rng, blocks(rng)),
    "a mixture": mixed,
    "a band too wide for 16 bits": lambda rng: band(70_001, (-66_000, 0, 3)),
    "no entries": lambda rng: scipy.sparse.csr_array((5, 5)),
}


@od.jit(dynamic=True)
def products_of_any_size(A, x, y):
    return products(A, x, y)


def products(A, x, y):
    return A @ x, y @ A, A * x * y[:, None]


@pytest.mark.parametrize("name", PATTERNS)
@pytest.mark.parametrize("dtype", [np.float64, pytest.param(np.complex64, marks=pytest.mark.thorough)])
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_no_use_of_a_pattern_changes_a_bit(name, dtype, is_dynamic, rng, set_num_threads):
    matrix = PATTERNS[name](rng).astype(dtype)
    matrix.data = normal(rng, matrix.nnz, dtype)
    x, y = (normal(rng, size, dtype) for size in matrix.shape[::-1])
    A, compiled = od.asarray(matrix), products_of_any_size if is_dynamic else od.jit(products)
    first, expected = compiled(A, x, y), products(matrix, x, y)
    tolerance = 1000 * np.finfo(dtype).eps
    for found, wanted in zip((*first[:2], first[2].values), (*expected[:2], expected[2].tocsr().data)):
        assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)
    for use in range(USES):
        set_num_threads(1 + use % 3)
        *vectors, scaled = compiled(A, x, y)
        for pair in zip((*vectors, scaled.values), (*first[:2], first[2].values)):
            assert_identical(*pair)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_other_folds_of_a_band_keep_their_bits(dtype, rng):
    def folds(A, x, y):
        return (abs(A * x) * y[:, None]).sum(axis=1), (A * x).real.max(axis=1), (A * x).sum(axis=1)

    matrix = damaged(rng, band(1203)).astype(dtype)
    matrix.data = normal(rng, matrix.nnz, dtype)
    A, x, y, compiled = od.asarray(matrix), normal(rng, 1203, dtype), rng.random(1203, np.float32), od.jit(folds)
    first, *_, last = (compiled(A, x, y) for _ in range(USES))
    for before, after, expected in zip(first, last, folds(dense(matrix), x, y), strict=True):
        assert_allclose(dense(before), expected, atol=100 * np.finfo(dtype).eps)
        assert_identical(dense(after), dense(before))


def test_the_search_waits_for_a_pattern_to_be_used_again(monkeypatch, rng):
    searches, search = [], structure.moved_rows
    monkeypatch.setattr(structure, "moved_rows", lambda *arguments: searches.append(1) or search(*arguments))
    multiply, A, x = od.jit(od.matmul), od.sparse.coo(np.ones(90), np.divmod(np.arange(90), 30), (3, 30)), np.ones(30)
    counts = [(multiply(A, x), len(searches))[1] for _ in range(USES)]
    assert counts[0] == 0 and counts[-1] == 1


def test_a_loop_has_it_searched_at_once(monkeypatch):
    searches, search = [], tiles.moved_rows
    monkeypatch.setattr(tiles, "moved_rows", lambda *arguments: searches.append(1) or search(*arguments))
    A, x = band(203), np.arange(203.0)
    found = od.jit(lambda A, x: od.fori_loop(0, 3, lambda _, x: A @ x, x))(A, x)
    assert_identical(found, np.linalg.matrix_power(dense(A), 3) @ x)
    assert searches == [1]


def test_most_rows_of_a_stencil_are_in_bands():
    pattern = od.asarray(scipy.sparse.kronsum(*[band(200, (-1, 0, 1))] * 2, format="csr")).pattern
    _, groups = tiles.runs(pattern, is_in_loop=True, size=2048)
    assert (groups[:, 1] - groups[:, 0]).sum() > 0.9 * 200**2
    assert_identical(groups[1:, 0], groups[:-1, -1])


def test_the_rows_of_a_block_share_their_columns(rng):
    pattern = od.asarray(blocks(rng)).pattern
    listed, shifts, _ = structure.columns(pattern, dtype=np.dtype(np.uint16), is_in_loop=True)
    assert len(listed) == pattern.nnz // 3 + structure.READ_PAST_A_ROW
    assert listed.nbytes + shifts.nbytes < pattern.coordinate(1).nbytes / 4


@pytest.mark.parametrize("name", PATTERNS)
def test_the_plans_take_less_than_twice_the_matrix(name, rng):
    matrix = PATTERNS[name](rng).astype(np.float32)
    pattern = od.asarray(matrix).pattern
    plans = (
        *tiles.runs(pattern, is_in_loop=True, size=2048),
        *tiles.runs(pattern, is_in_loop=False, size=2048),
        *structure.columns(
            pattern, dtype=np.dtype(np.uint16 if matrix.shape[1] <= 2**16 else np.int32), is_in_loop=True
        ),
        *locality.visits(pattern, is_in_loop=True),
    )
    own = matrix.data.nbytes + pattern.coordinate(1).nbytes + pattern.pointers().nbytes
    assert sum(np.asarray(plan).nbytes for plan in plans) < 2 * own + 100
