"""`sum` over any axes. The terms are whole numbers, so every order of addition gives NumPy's result exactly."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from support import DTYPES, FORMATS, assert_equal, normal, random_sparse, values_on, whole_numbers

import opsdialect as od


def subsets_of_axes(rank):
    return [axes for count in range(rank + 1) for axes in itertools.combinations(range(rank), count)]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((), "float64"),
        ((100_003,), "float32"),
        ((1, 1), "int32"),
        ((3, 0, 2), "float32"),
        ((7, 1, 33), "complex64"),
        ((5, 17, 3), "int8"),
        ((70_001, 3), "float64"),
        ((2, 70_001), "complex128"),
        ((613, 1031), "float32"),
        ((37, 41, 67), "float64"),
        ((2, 3, 4, 5), "float32"),
    ],
    ids=str,
)
def test_dense_sums_over_every_subset_of_axes(rng, shape, dtype):
    x, subsets = whole_numbers(rng, shape, dtype), subsets_of_axes(len(shape))
    results = od.jit(lambda x: [x.sum(axes) for axes in subsets])(x)
    for axes, result in zip(subsets, results):
        assert_equal(result, x.sum(axes), axes)


def test_dtypes_follow_numpy(rng):
    arrays = [whole_numbers(rng, 301, dtype) for dtype in DTYPES]
    for x, result in zip(arrays, od.jit(lambda xs: list(map(od.sum, xs)))(arrays)):
        assert_equal(result, x.sum(), x.dtype)


def test_keywords(rng):
    x = rng.integers(0, 256, (5, 67), np.uint8)

    def all_results(x):
        kept = [x.sum(keepdims=True), x.sum(-1, keepdims=True), x.sum((-1, 0))]
        return kept + [x.sum(0, dtype) for dtype in (np.uint8, np.float32, bool)]

    for result, expected in zip(od.jit(all_results)(x), all_results(x)):
        assert_equal(result, expected)


def test_long_sums_do_not_stall():
    """Adding one at a time stops at 2**24 in float32, and at 2**11 in float16."""
    ones = np.ones(5000, np.float32)
    assert_equal(od.jit(lambda x, y: od.sum(x * y))(ones.reshape(-1, 1), ones), np.float32(25e6))
    assert_equal(od.sum(np.ones(5000, np.float16)), np.float16(5000))


@pytest.mark.parametrize("shape", [(5, 3), (301, 517), (3, 40_001), (40_001, 2)])
def test_sums_feed_other_sums(rng, shape):
    x = whole_numbers(rng, shape, np.float64)

    def all_results(x):
        rows, columns = x.sum(1, keepdims=True), x.sum(0)
        return x - rows, (x * rows).sum(0), (x * columns).sum(1), (rows * rows).sum(), x * x.sum()

    for result, expected in zip(od.jit(all_results)(x), all_results(x)):
        assert_equal(result, expected)


def test_a_stored_view_is_ready_before_it_is_read(rng):
    """The transposed terms are a view that is worth storing, though what it views is not stored."""
    matrix, y, z = random_sparse(rng, (16, 1), density=1, draw=whole_numbers), np.full(1, 2.0), np.ones((16, 1))

    def loss(A, y, z):
        product, shifted = (y * z) @ A.T, y + z
        return sum((r * r).sum() for r in (product.sum(0), product + shifted.sum(0, keepdims=True), shifted))

    def along(t):
        return loss(matrix.toarray() * t, y * t, z * t)

    change = od.jvp(loss, (matrix, y, z), (matrix, y, z))[1]
    assert change == pytest.approx(along(1 + 1e-20j).imag * 1e20)


def uneven_rows(rng, dtype):
    """Empty rows, short rows, and rows around and well above the length at which they are split."""
    lengths = [0, 0, 1, 2047, 2048, 2049, 0, 9001, *rng.integers(0, 40, 3000), 5000, 0]
    columns = np.concatenate([np.sort(rng.choice(9001, length, replace=False)) for length in lengths])
    parts = (whole_numbers(rng, len(columns), dtype), columns, np.cumsum([0, *lengths]))
    return scipy.sparse.csr_array(parts, shape=(len(lengths), 9001))


@pytest.mark.parametrize(("format", "dtype"), [("csr", "float32"), ("coo", "complex128"), ("csr", "int64")])
def test_sparse_sums_with_long_and_empty_rows(rng, format, dtype):
    matrix = uneven_rows(rng, dtype)
    sums = od.jit(lambda A: [A.sum(), A.sum(0), A.sum(1), (A * A.sum(1, keepdims=True)).sum(1)])
    for A in (matrix.asformat(format), matrix.T.asformat(format)):
        for result, expected in zip(sums(A), [A.sum(), A.sum(0), A.sum(1), A.sum(1) ** 2]):
            assert_equal(result, expected)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (0, 4), (4, 0)])
def test_sparse_sums_of_degenerate_shapes(rng, shape):
    matrix, subsets = random_sparse(rng, shape, density=0.8, draw=whole_numbers), subsets_of_axes(2)
    results = od.jit(lambda A: [A.sum(axes, keepdims=True) for axes in subsets])(matrix)
    for axes, result in zip(subsets, results):
        assert_equal(result, matrix.toarray().sum(axes, keepdims=True), axes)


@pytest.mark.parametrize("format", FORMATS)
def test_the_gradient_of_a_sparse_sum_spreads_over_the_entries(rng, format):
    matrix = uneven_rows(rng, np.float64).asformat(format)
    u, v = normal(rng, matrix.shape[0]), normal(rng, matrix.shape[1])
    gradient = od.grad(lambda A: od.sum(A.sum(1) * u) + od.sum(A.sum(0) * v))(matrix)
    rows, columns = matrix.tocoo().coords
    assert_equal(values_on(gradient, matrix), u[rows] + v[columns])
