"""`remainder` for any quotient, and both of its gradients."""

import numpy as np
import pytest
from support import assert_equal, assert_identical, normal, random_sparse, repeated, values_on, whole_numbers

import opsdialect as od


@pytest.mark.parametrize(
    ("dtype", "x", "y", "expected"),
    [("float32", 3e9, 7, 4), ("float64", 1e300, 3e-20, 5.262631853429807e-21), ("float64", -6, 3, 0.0)],
)
def test_known_values(dtype, x, y, expected):
    assert_identical(od.remainder(repeated([x], dtype), y), repeated([expected], dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_random_bits_and_near_multiples_match_numpy(rng, dtype):
    x, y = np.frombuffer(rng.bytes(2 * 5003 * np.dtype(dtype).itemsize), dtype).reshape(2, -1)
    steps = normal(rng, 5003, dtype)
    multiples = steps * rng.integers(-1000, 1000, 5003).astype(dtype)
    x, y = np.concatenate([x, multiples]), np.concatenate([y, steps])
    remainder, quotient = od.jit(lambda x, y: (x % y, x // y))(x, y)
    with np.errstate(all="ignore"):
        assert_identical(remainder, x % y)
        assert_identical(quotient, x // y)


def test_the_gradient_uses_the_exact_quotient():
    assert_equal(od.grad(lambda y: od.sum(1.0 % y))(repeated([0.1])), repeated([-9.0]))


@pytest.mark.parametrize(
    "shapes", [((67,), (67,)), ((300, 37), (37,)), ((5, 1), (1, 19)), ((), (3, 4)), ((2, 1, 3), ()), ((0, 3), (3,))]
)
def test_gradients_are_summed_over_the_broadcast_axes(rng, shapes):
    x, y = normal(rng, shapes[0], np.float32) * 5, np.asarray(rng.choice([-1.7, 0.3, 2.1], shapes[1]), np.float32)
    g = whole_numbers(rng, np.broadcast_shapes(*shapes), np.float32)

    def summed_to(terms, shape):
        axes = tuple(axis for axis in range(-g.ndim, 0) if -axis > len(shape) or shape[axis] == 1)
        return np.reshape(np.sum(terms, axes), shape)

    def step(x, y, g):
        value, pullback = od.vjp(od.remainder, x, y)
        return value, *pullback(g)

    value, dx, dy = od.jit(step)(x, y, g)
    assert_identical(value, x % y)
    assert_equal(dx, summed_to(g, shapes[0]))
    assert_equal(dy, summed_to(-g * (x // y), shapes[1]))


def test_gradients_for_a_sparse_array_and_a_python_scalar(rng):
    matrix = random_sparse(rng, (20, 30)) * 10
    dA, dy = od.grad(lambda A, y: od.sum(A % y), (0, 1))(matrix, 0.75)
    assert_equal(values_on(dA, matrix), np.ones(matrix.nnz))
    assert_equal(dy, -np.sum(matrix.data // 0.75))
