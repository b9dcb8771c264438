"""Dense products, reductions and the functions of networks, against NumPy and finite differences."""

import numpy as np
import pytest
from formulas import assert_near, check_derivatives, check_values, name_of
from support import assert_close, assert_equal, normal, whole_numbers

import opsdialect as od


@pytest.mark.parametrize(
    ("left", "right"), [("float32", "float32"), ("complex64", "float64"), ("int8", "int8"), ("bool", "bool")]
)
def test_matmul_takes_batches_and_vectors(rng, left, right):
    shapes = [
        ((5,), (5,)),
        ((19, 5), (5,)),
        ((5,), (2, 5, 19)),
        ((37, 70), (70, 45)),
        ((2, 1, 3, 4), (3, 4, 1)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
    ]
    pairs = [(whole_numbers(rng, a, left), whole_numbers(rng, b, right)) for a, b in shapes]
    for (x, y), result in zip(pairs, od.jit(lambda pairs: [a @ b for a, b in pairs])(pairs)):
        assert_equal(result, x @ y, (x.shape, y.shape))


def test_matmul_of_matrices_larger_than_a_tile(rng):
    x, y = normal(rng, (301, 523)), normal(rng, (523, 259))
    plain, transposed, gram = od.jit(lambda x, y: (x @ y, y.T @ x.T, x.T @ x))(x, np.asfortranarray(y))
    assert_near(plain, x @ y)
    assert_near(transposed, (x @ y).T)
    assert_near(gram, x.T @ x)


FORMULAS = [
    lambda z, m: z @ m,
    lambda x, z: x[0, 0] @ z.mT.conj(),
    lambda z: z.transpose(2, 0, 1).reshape(-1, 4).mean(axis=0),
    lambda x: x.max(axis=(0, 2), keepdims=True),
    lambda xp, x, m: xp.maximum(x, m[:, 0]),
    lambda xp, z, x: xp.vdot(z, x * z[0]),
    lambda xp, z: xp.linalg.norm(z, axis=1),
    lambda xp, x: xp.nn.relu(x) + xp.nn.leaky_relu(x[0], 0.2),
    lambda xp, x: xp.nn.softmax(x, axis=1),
    lambda xp, x: xp.nn.log_softmax(x),
]


def operands(rng, real=np.float64):
    z = normal(rng, (3, 4, 5), np.result_type(real, 1j))
    return {"x": normal(rng, (3, 4, 5), real), "z": z, "m": normal(rng, (5, 2), real)}


@pytest.mark.parametrize("formula", FORMULAS, ids=name_of)
def test_derivatives(rng, formula):
    check_derivatives(rng, formula, operands(rng))


def test_single_precision(rng):
    check_values(FORMULAS, operands(rng, np.float32))


def test_the_orders_of_norm(rng):
    z = normal(rng, (4, 5), complex)
    options = [(order, 1) for order in (0, 1, 3, np.inf, -np.inf)] + [(order, None) for order in ("fro", 1, -np.inf)]
    for option, result in zip(options, od.jit(lambda z: [od.linalg.norm(z, *o) for o in options])(z)):
        assert_near(result, np.linalg.norm(z, *option), str(option))


def test_the_square_of_a_norm_is_smooth_at_zero():
    assert_equal(od.hvp(lambda x: od.linalg.norm(x) ** 2, [np.zeros(2)], [np.ones(2)])[0], [2.0, 2.0])


def test_ties_share_the_gradient():
    x = np.array([3.0, 1, 3, 3])
    of_max, of_maximum = od.jit(lambda x: (od.grad(od.max)(x), od.grad(lambda x: od.maximum(x, 1).sum())(x)))(x)
    assert_close(of_max, [1 / 3, 0, 1 / 3, 1 / 3])
    assert_equal(of_maximum, [1, 0.5, 1, 1])


def test_max_passes_nan_on():
    x = np.where(np.eye(67, 67, 1), np.nan, -np.arange(67.0))
    assert_equal(od.max(x, axis=1), x.max(axis=1))


def test_softmax_of_extreme_scores():
    x = np.array([1000.0, 1000, -np.inf, 0])
    plain, logarithm = od.jit(lambda x: (od.nn.softmax(x), od.nn.log_softmax(x)))(x)
    assert_equal(plain, [0.5, 0.5, 0, 0])
    assert_close(logarithm, x - 1000 - np.log(2))


def test_softmax_keeps_the_digits_of_a_dominant_element():
    x, tiny = np.array([0.0, -40.0]), np.exp(-40.0)
    np.testing.assert_allclose(od.nn.log_softmax(x), [-tiny, -40], rtol=1e-15)
    np.testing.assert_allclose(od.grad(lambda x: od.nn.softmax(x)[0])(x), [tiny, -tiny], rtol=1e-15)
    np.testing.assert_allclose(od.grad(lambda x: od.nn.log_softmax(x)[0])(x), [tiny, -tiny], rtol=1e-15)


@pytest.mark.parametrize(("rows", "columns", "dtype"), [(1003, 701, np.float64), (20_001, 150, np.float32)])
def test_a_vector_times_a_large_matrix(rows, columns, dtype, rng):
    v, matrix = rng.random(rows).astype(dtype), rng.random((rows, columns)).astype(dtype)
    exact = v.astype(np.longdouble) @ matrix
    for dynamic in (False, True):
        found = od.jit(lambda v, matrix: v @ matrix, dynamic=dynamic)(v, matrix)
        np.testing.assert_allclose(found, exact, rtol=16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dynamic", [False, True])
def test_threads_cut_a_large_products_rows_and_change_no_bit(dynamic, rng, set_num_threads):
    a, b, product = rng.random((331, 2100)), rng.random((2100, 170)), od.jit(od.matmul, dynamic=dynamic)
    set_num_threads(1)
    first = product(a, b)
    np.testing.assert_allclose(first, a @ b, rtol=1e-13)
    for count in (5, 64):
        set_num_threads(count)
        np.testing.assert_array_equal(product(a, b), first)
