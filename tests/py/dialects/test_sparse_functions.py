"""The functions that keep a pattern, on each format and on dense arrays. Their accuracy is tested with the math."""

import numpy as np
import pytest
from support import FORMATS, INEXACT, assert_close, assert_equal, normal, random_sparse, values_on

import opsdialect as od

SLOPES = {
    "sin": np.cos,
    "asin": lambda z: 1 / np.sqrt(1 - z * z),
    "asinh": lambda z: 1 / np.sqrt(1 + z * z),
    "atan": lambda z: 1 / (1 + z * z),
    "expm1": np.exp,
    "log1p": lambda z: 1 / (1 + z),
    "square": lambda z: 2 * z,
    "tanh": lambda z: 1 / np.cosh(z) ** 2,
    "abs": lambda z: np.conj(np.sign(z)),
}


def away_from_zero_and_poles(rng, count, dtype):
    directions = np.sign(normal(rng, count, dtype))
    return (directions * rng.uniform(0.3, 0.8, count)).astype(dtype)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", INEXACT, ids=str)
def test_values_and_gradients_lie_on_the_pattern(rng, format, dtype):
    matrix = random_sparse(rng, (23, 19), dtype, format, draw=away_from_zero_and_poles)
    matrix.data[5] = 0  # an explicit zero stays, and receives gradient
    A, g = od.asarray(matrix), normal(rng, matrix.nnz, dtype)

    def value_and_pullback(name, A, g):
        value, pullback = od.vjp(getattr(od, name), A)
        return value, pullback(A.with_values(g.real if name == "abs" else g))[0]

    results = od.jit(lambda A, g: {name: value_and_pullback(name, A, g) for name in SLOPES})(A, g)
    z = matrix.data.astype(np.promote_types(dtype, np.float64))
    for name, (value, gradient) in results.items():
        function, cotangent = getattr(np, name), g.real if name == "abs" else g
        assert value.pattern is gradient.pattern is A.pattern
        assert_close(values_on(value, matrix), function(z).astype(function(matrix.data).dtype), name)
        assert_close(values_on(gradient, matrix), (cotangent * np.conj(SLOPES[name](z))).astype(dtype), name, eps=16)


@pytest.mark.parametrize("shape", [(4, 5), (0, 5), (4, 0)])
def test_an_array_without_entries(rng, shape):
    matrix = random_sparse(rng, shape, density=0)
    value, gradient = od.value_and_grad(lambda A: od.sum(od.square(A)))(matrix)
    assert_equal(value, np.float64(0))
    assert_equal(values_on(gradient, matrix), np.zeros(0))


def test_map_acts_on_the_stored_entries(rng):
    matrix = random_sparse(rng, (7, 9))
    A = od.asarray(matrix)
    assert_close(values_on(A.map(od.cos), matrix), np.cos(matrix.data))
    assert_close(values_on(od.grad(lambda A: A.map(od.exp).sum())(A), matrix), np.exp(matrix.data))


def test_the_parts_of_a_complex_array(rng):
    matrix = random_sparse(rng, (7, 9), np.complex64, "coo")
    results = od.jit(lambda A: (A.real, A.imag, A.conj(), A.astype(np.complex128)))(matrix)
    z = matrix.data
    for result, expected in zip(results, (z.real, z.imag, z.conj(), z.astype(np.complex128))):
        assert_equal(values_on(result, matrix), expected)


def test_a_cotangent_is_matched_by_coordinates(rng):
    matrix, other = random_sparse(rng, (9, 9)), random_sparse(rng, (9, 9), format="coo", density=0.5)
    _, pullback = od.vjp(lambda A: A * 2, matrix)
    expected = 2 * other.toarray()[matrix.tocoo().coords]
    assert_equal(values_on(pullback(other)[0], matrix), expected)
    assert_equal(values_on(pullback(other.toarray())[0], matrix), expected)
