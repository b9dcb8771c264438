"""Complex products near the largest float, where the pieces of each term cancel and the sum in order is finite."""

import numpy as np
import pytest
import scipy.sparse
from support import assert_equal, whole_numbers

import opsdialect as od

DTYPES = ["complex64", "complex128"]


def cancelling(dtype, rows, terms):
    """With `x`, the terms are 2h i, -2h i, ..., while the products of the real parts add up to `terms` times h."""
    half = 2.0 ** (np.finfo(dtype).maxexp - 2)
    signs = np.resize([1j, -1j], terms)
    return np.tile(half * (1 + signs), (rows, 1)).astype(dtype), (1 + signs).astype(dtype), 2j * half


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("dynamic", [False, True])
def test_products_with_a_vector(rng, dtype, dynamic):
    times = od.jit(lambda A, x: A @ x, dynamic=dynamic)
    for rows, terms in ((3, 5), (37, 65)):
        matrix, x, total = cancelling(dtype, rows, terms)
        matrix[1] = whole_numbers(rng, terms, dtype)
        expected = scipy.sparse.csr_array(matrix) @ x
        assert expected[0] == total
        assert_equal(times(scipy.sparse.csr_array(matrix), x), expected)
        assert_equal(times(matrix, x), expected)


def almost_full(dtype):
    """The first term nearly fills the real part, which the second's first piece alone would then overflow."""
    half = 2.0 ** (np.finfo(dtype).maxexp - 2)
    return np.array([[3 * half, half + half * 1j]] * 5, dtype), np.array([[1] * 9, [1 + 1j] * 9], dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_products_with_a_matrix(dtype):
    a, b = almost_full(dtype)
    A, B = scipy.sparse.csr_array(a), scipy.sparse.csr_array(b)
    expected = A @ b
    assert np.isfinite(expected).all()
    assert_equal(od.matmul(a, b), expected)
    assert_equal(od.matmul(A, b), expected)
    assert_equal(od.matmul(A, B).toarray(), expected)
    for result in od.jit(lambda a, b: (a @ b, a.conj() @ b.conj()))(a, b):
        assert_equal(result.real, expected.real)


@pytest.mark.parametrize("shape", [(3, 5, 9), (2, 700, 2), (1, 3, 40_000), (9000, 2, 3)], ids=str)
def test_an_overflow_in_the_last_result_alone_is_found(shape):
    (a, b), (batch, rows, columns) = almost_full("complex128"), shape
    left, right = np.zeros((batch, rows, 2), complex), np.zeros((batch, 2, columns), complex)
    left[-1, -1], right[-1, :, -1] = a[0], b[:, 0]
    expected = np.zeros(shape, complex)
    expected[-1, -1, -1] = a[0, 0] + 2j * a[0, 1].real
    assert_equal(od.matmul(left, right), expected)


def test_a_sparse_product_on_a_gpu(gpu):
    a, b = almost_full("complex128")
    A = scipy.sparse.csr_array(a)
    assert_equal(od.jit(od.matmul, device="cuda")(A, b), A @ b)


def test_a_nan_stays_in_its_row(rng):
    matrix, x = whole_numbers(rng, (40, 9), "complex128"), whole_numbers(rng, 9, "complex128")
    matrix[7, 2] = np.nan
    A = scipy.sparse.csr_array(matrix)
    assert_equal(od.matmul(A, x), A @ x)
