"""A scatter along a pattern runs in the launch that computes its terms, with the same bits for any threads."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import assert_identical, dense, normal, peak_buffer_bytes

import opsdialect as od


def uneven(rng, dtype):
    """It has terms enough for four private arrays, rows that are cut into pieces, and empty rows."""
    parts = [scipy.sparse.random_array((rows, 3000), density=share, rng=rng) for rows, share in ((700, 0.01), (3, 0.9))]
    matrix = scipy.sparse.vstack([*parts, scipy.sparse.csr_array((5000, 3000)), *parts], format="csr").astype(dtype)
    matrix.data = normal(rng, matrix.nnz, dtype)
    return matrix


def after_row_sums(A, y):
    return (y * A.sum(axis=1)) @ A, abs(A).max(axis=0)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_values_and_bits(dtype, rng, set_num_threads):
    matrix, compiled = uneven(rng, dtype), od.jit(after_row_sums)
    y = normal(rng, matrix.shape[0], dtype)
    assert "over entries: accumulate" in compiled.lower(matrix, y).explain()
    set_num_threads(1)
    first = list(map(dense, compiled(matrix, y)))
    for found, expected in zip(first, map(dense, after_row_sums(matrix.astype(np.result_type(dtype, float)), y))):
        assert_allclose(found, expected, rtol=0, atol=20 * np.finfo(dtype).eps * abs(expected).max())
    for count in (3, 4, 9):
        set_num_threads(count)
        for pair in zip(map(dense, compiled(matrix, y)), first):
            assert_identical(*pair)


@pytest.mark.parametrize("shape", [(0, 40), (40, 30), (1, 5000)])
def test_few_or_no_entries(shape, rng):
    for matrix in (scipy.sparse.csr_array(shape), scipy.sparse.csr_array(normal(rng, shape))):
        y = normal(rng, shape[0])
        assert_allclose(od.jit(od.matmul)(y, matrix), y @ matrix, atol=1e-13)


def test_a_long_column_is_summed_accurately_and_its_terms_are_not_stored(set_num_threads):
    set_num_threads(2)
    rows = 2_000_000
    A = od.sparse.coo(np.full(rows, 0.1, np.float32), (np.arange(rows), np.arange(rows) % 2), (rows, 20))
    y, compiled = np.ones(rows, np.float32), od.jit(od.matmul)
    assert_allclose(compiled(y, A)[:2], float(np.float32(0.1)) * rows / 2, rtol=32 * 2.0**-23)
    assert peak_buffer_bytes(compiled, y, A) < y.nbytes / 4
