"""Sums of very many equal terms, whose rounding errors all lean one way, against double precision."""

import numpy as np
import pytest
import scipy.sparse
from support import assert_equal, whole_numbers

import opsdialect as od

LONG = 3_000_000
ULPS = 32
ULPS_OF_A_PRODUCT = 256  # those of matrices, and sparse ones, take 1,024 or 2,048 terms in a row


def terms(*shape, dtype=np.float32):
    x = np.full(shape, 300.7, dtype)
    x[..., ::2] = 0.1
    return x


def ones(*shape):
    return np.ones(shape, np.float32)


def dense(x):
    return x.toarray() if hasattr(x, "toarray") else x


def assert_within(ulps, result, expected):
    np.testing.assert_allclose(dense(result).astype(expected.dtype), dense(expected), rtol=ulps * 2.0**-23)


def check(f, *arguments, ulps=ULPS, **options):
    expected = f(*(x.astype(np.promote_types(x.dtype, np.float64)) for x in arguments))
    assert_within(ulps, od.jit(f, **options)(*arguments), expected)


static_and_dynamic = pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])


@static_and_dynamic
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((LONG, 2), 0), ((40_000, 150), 0), ((2, 20_000, 150), 1), ((3, LONG), 1), ((4, 3000, 2, 100), (1, 3))],
    ids=str,
)
def test_means_along_any_axes(shape, axis, dynamic):
    check(lambda x: x.mean(axis), terms(*shape), dynamic=dynamic)


def test_other_dtypes():
    check(lambda x: x.sum(0), terms(LONG, 2) * np.complex64(1 + 2j))
    halves = terms(LONG, 2, dtype=np.float16)
    assert_equal(od.mean(halves, axis=0), halves[0])
    doubles = terms(LONG, 2, dtype=np.float64)
    np.testing.assert_allclose(od.jit(lambda x: x.mean(0), dynamic=True)(doubles), doubles[0], rtol=1024 * 2.0**-52)


def test_the_gradient_of_a_bias():
    x = terms(LONG, 2)
    assert_within(ULPS, od.grad(lambda b: od.sum((x + b) * x))(ones(2)), x[0].astype(np.float64) * LONG)


@static_and_dynamic
def test_sums_beside_other_results_and_read_in_their_own_launch(dynamic):
    x = terms(8, 5000, 130)
    results = od.jit(lambda x: (x.sum(1) * 2, x.max(1), x.sum((0, 1)), x.sum(), x * 2), dynamic=dynamic)(x)
    x = x.astype(np.float64)
    for result, expected in zip(results, (x.sum(1) * 2, x.max(1), x.sum((0, 1)), x.sum(), x * 2)):
        assert_within(ULPS, result, expected)


@static_and_dynamic
def test_dense_products(dynamic):
    check(lambda v, x: v @ x, ones(LONG), terms(LONG, 2), dynamic=dynamic)
    check(lambda a, b: a @ b, ones(32, 200_000), terms(200_000, 32), ulps=ULPS_OF_A_PRODUCT, dynamic=dynamic)


@pytest.mark.parametrize(
    "f",
    [lambda A, x: A.sum(0), lambda A, x: A.T @ x[:, 0], lambda A, x: A.T @ x, lambda A, x: A.T @ A],
    ids=["sum", "vector", "matrix", "sparse"],
)
def test_long_sparse_columns(f):
    check(f, scipy.sparse.csr_array(terms(1_000_000, 2)), ones(1_000_000, 3), ulps=ULPS_OF_A_PRODUCT)


def test_long_sparse_rows_and_the_gradient_of_their_product():
    A = scipy.sparse.csr_array(terms(1_000_000, 2).T)
    check(lambda A, x: A @ x, A, ones(1_000_000), ulps=ULPS_OF_A_PRODUCT)
    gradient = od.grad(lambda S: od.sum(S @ A))(scipy.sparse.csr_array(ones(1, 2)))
    assert_within(ULPS_OF_A_PRODUCT, gradient, A.astype(np.float64).sum(1)[None])


@pytest.mark.parametrize("period", [1, 2, 128])
def test_scatters_with_many_repeats(period):
    x, places = terms(LONG), np.arange(LONG) % period * 1000
    result = od.jit(lambda x, places: od.at(od.zeros(400_000, np.float32))[places].add(x))(x, places)
    assert_within(ULPS, result, np.bincount(places, x, 400_000))


@pytest.mark.parametrize(("shape", "axis"), [((LONG,), 0), ((100_000, 19), 0)])
def test_running_sums(shape, axis):
    check(lambda x: np.cumsum(x, axis), terms(*shape), ulps=1)


def test_every_term_counts_once_at_the_ends_of_blocks(rng):
    f = od.jit(lambda x: (x.sum(0), x.sum(1), x.sum(2), x.sum((0, 2))), dynamic=True)
    scatter = od.jit(lambda x, places: od.at(od.zeros(5000, np.float32))[places].add(x), dynamic=True)
    for n in (0, 1, 127, 128, 129, 256, 257, 2049, 128**2 + 1, 128**2 + 129):
        for shape in ((n, 2, 3), (2, n, 17), (3, 2, n)):
            x = whole_numbers(rng, shape, np.float32)
            for result, axis in zip(f(x), (0, 1, 2, (0, 2))):
                assert_equal(result, x.sum(axis), (shape, axis))
        x, places = whole_numbers(rng, n, np.float32), rng.integers(0, 7, n)
        assert_equal(scatter(x, places), np.bincount(places, x, 5000).astype(np.float32), n)


@pytest.mark.parametrize("width", [4, 200])
def test_infinities_and_nans_pass_through_blocks(width):
    x = ones(2, 1000, width)
    x[:, 3, :3], x[:, 700, 2] = [np.inf, np.nan, np.inf], -np.inf
    assert_equal(od.sum(x, axis=1), np.tile(np.float32([np.inf, np.nan, np.nan, *[1000] * (width - 3)]), (2, 1)))


def test_the_number_of_threads_changes_no_bit(rng, set_num_threads):
    x, places = rng.random((40, 600, 150), np.float32), rng.integers(0, 5, 40 * 600 * 150)
    f = od.jit(lambda x: (x.sum(1) * 2, x.sum((0, 1)), x.sum(), od.at(x[0, 0])[places].add(x.reshape(-1))))
    set_num_threads(1)
    alone = f(x)
    set_num_threads(3)
    for result, expected in zip(f(x), alone):
        assert_equal(result, expected)


@static_and_dynamic
def test_on_a_gpu(gpu, dynamic):
    options = {"device": "cuda", "dynamic": dynamic}
    check(lambda x: x.sum(1), terms(2, 20_000, 64), **options)
    check(lambda x: x.sum(1), terms(2, 1_000_000), **options)
    check(lambda a, b: a @ b, ones(16, 20_000), terms(20_000, 16), ulps=ULPS_OF_A_PRODUCT, **options)
