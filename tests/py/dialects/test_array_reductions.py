"""Products, statistics, scans and sorting, against NumPy and SciPy."""

import itertools

import numpy as np
import pytest
import scipy.special
from array_cases import check_derivatives, check_values, from_text
from support import FORMATS, assert_close, assert_equal, assert_identical, normal, random_sparse, whole_numbers

import opsdialect as od


def logsumexp(xp, x, **options):
    if xp is od:
        return od.logsumexp(x, **options)
    return scipy.special.logsumexp(x if x.dtype.kind in "fc" else x.astype(float), **options)


def argsort(xp, x, axis=-1):
    return xp.argsort(x, axis=axis, stable=True)


SMOOTH = {
    "prod": lambda xp, x: xp.prod(x, axis=0),
    "prod of rows": lambda xp, x: x.prod(-1, keepdims=True),
    "var": lambda xp, x: xp.var(x, axis=-1, ddof=1),
    "std": lambda xp, x: x.std(),
    "cumprod": lambda xp, x: xp.cumprod(x, axis=0),
}
LOGSUMEXP = {"logsumexp": lambda xp, x: logsumexp(xp, x, axis=1)}
TRUTHS = {
    "any": lambda xp, x: xp.any(x, axis=0),
    "all": lambda xp, x: x.all(axis=-1, keepdims=True),
    "prod of all": lambda xp, x: xp.prod(x),
}
PLACES = {
    "argmax": lambda xp, x: xp.argmax(x, axis=0),
    "argmin": lambda xp, x: x.argmin(-1, keepdims=True),
    "argmax of all": lambda xp, x: xp.argmax(x),
}
DENSE = {
    "cumsum": lambda xp, x: xp.cumsum(x, axis=1),
    "cumsum of all": lambda xp, x: x.cumsum(),
    "sort": lambda xp, x: xp.sort(x, axis=0),
}
EVERYTHING = SMOOTH | TRUTHS | PLACES | DENSE | {"argsort": argsort}


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "complex128"])
def test_values_and_dtypes(dtype, rng):
    check_values(EVERYTHING | (LOGSUMEXP if dtype != "complex128" else {}), whole_numbers(rng, (3, 2, 2), dtype))


def test_run_time_extents(rng):
    cases = EVERYTHING | LOGSUMEXP
    check_values(cases, normal(rng, (3, 5, 19)), dynamic=True)
    check_values(SMOOTH | TRUTHS | PLACES, od.asarray(random_sparse(rng, (4, 3), density=0.8)), dynamic=True)


@pytest.mark.parametrize(("shape", "dynamic"), [((0, 3), False), ((3, 0), True), ((1, 1), False)])
def test_empty_and_unit_extents(shape, dynamic):
    check_values(SMOOTH | TRUTHS | DENSE | {"argsort": argsort}, np.full(shape, 2.0), dynamic=dynamic)


@pytest.mark.parametrize(("format", "dtype"), list(zip(FORMATS, ["float64", "complex64"])))
def test_absent_entries_count_as_zeros(format, dtype, rng):
    A = od.asarray(random_sparse(rng, (4, 9), dtype, format, density=0.75, draw=whole_numbers))
    cases = SMOOTH | TRUTHS | PLACES | (LOGSUMEXP if dtype == "float64" else {})
    assert check_values(cases, A)["cumprod"].nnz == A.nnz


def test_folding_a_whole_sparse_array_follows_its_entries():
    n = 300_000
    place, product, rolled = od.jit(lambda A: (A.argmax(), A.prod(), od.roll(A, 1)))(od.sparse.eye(n, k=1 - n))
    assert (place, product) == ((n - 1) * n, 0)
    np.testing.assert_array_equal(rolled.pattern.coordinates(), [[n - 1], [1]])


def test_sparse_extremes_meet_the_first_absent_entry():
    values = [-1, -2, 0, -1, 0, np.nan, 5, -3, -1, -2]
    A = od.sparse.csr(values, [0, 1, 0, 0, 2, 1, 2, 0, 1, 2], [0, 2, 3, 5, 5, 7, 10], (6, 3))
    check_values({"max": lambda xp, x: x.argmax(1), "min": lambda xp, x: x.argmin(1)}, A)


@pytest.mark.parametrize("name", ["prod", "cumprod", "var", "std", "logsumexp", "cumsum", "sort"])
def test_derivatives(name, rng):
    x = normal(rng, (4, 3), complex)
    if "prod" in name:
        x[1, 0] = x[2, 1] = x[3, 1] = 0
    check_derivatives({name: (EVERYTHING | LOGSUMEXP)[name]}, x, rng)


def test_sparse_derivatives(rng):
    A = od.asarray(random_sparse(rng, (4, 3), density=0.8))
    check_derivatives({name: SMOOTH[name] for name in ("prod of rows", "var")} | LOGSUMEXP, A, rng)


def test_third_derivative_of_a_product_at_zeros():
    x, (u, v) = np.array([0.0, 2, 0, 3, 0]), np.eye(5)[[0, 2]]
    third = od.grad(lambda x: od.vdot(od.grad(lambda y: od.vdot(od.grad(od.prod)(y), u))(x), v))(x)
    assert_equal(third, np.array([0.0, 0, 0, 0, 6]))


def test_a_product_keeps_ieee_values_and_has_no_false_nan():
    x = np.array([[0, np.inf, 2], [-0.0, 3, 2]])
    products, gradient = od.jit(lambda x: (od.cumprod(x, 1), od.grad(lambda y: od.cumprod(y, 1)[0, 0])(x)))(x)
    with np.errstate(invalid="ignore"):
        assert_identical(products, np.cumprod(x, 1))
    assert_equal(gradient, np.array([[1.0, 0, 0], [0, 0, 0]]))


def test_sorting_is_stable_at_every_length(rng):
    both = from_text(lambda x: (od.sort(x), od.argsort(x), od.argsort(x, descending=True)), np.ones((1, 1)))
    pool = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, *rng.normal(size=30)])
    for length in (0, 2, 3, 127, 128, 129, 256, 257, 1000, 70001):
        x = rng.choice(pool, (3, length))
        values, order, falling = both(x)
        assert_identical(values, np.sort(x, stable=True))
        assert_equal(order, np.argsort(x, stable=True))
        assert_equal(falling, np.argsort(-x, stable=True))


def test_complex_nan_is_ordered_as_in_numpy(rng):
    z = rng.permutation([complex(*pair) for pair in itertools.product([1, -1, np.nan, 0], repeat=2)] * 2)
    check_values({"argsort": argsort, "argmax": PLACES["argmax"], "argmin": PLACES["argmin"]}, z)


def test_logsumexp_at_the_edges():
    x = np.array([[0, -40], [1000, 1000], [-np.inf, -np.inf], [np.inf, 1], [np.nan, 1], [-np.inf, -900]])
    assert_close(od.logsumexp(x, axis=1), np.array([np.exp(-40), 1000 + np.log(2), -np.inf, np.inf, np.nan, -900]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda A: od.cumsum(A), TypeError, "to_dense"),
        (lambda A: od.sort(A), TypeError, "to_dense"),
        (lambda A: od.prod(A, axis=2), ValueError, "takes axes from -2 to 1"),
        (lambda A: od.var(A, ddof=1, correction=1), ValueError, "give one"),
        (lambda A: od.argmax(np.zeros((0, 2))), ValueError, "empty axis"),
        (lambda A: od.sort(np.zeros(2), kind="bubble"), ValueError, "kind is one of"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(od.sparse.coo([1.0], [[0], [1]], (2, 2)))
