"""Norms, deviations and solves of numbers whose squares leave the range. Scaling by a power of two is exact."""

import mpmath as mp
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import INEXACT, assert_close, assert_equal, dense

import opsdialect as od

NUMBERS = np.array([[3.0, -4, 0, 1], [0, 2, 5, -1], [1, 0, -2, 6]])


def scales(dtype):
    limits = np.finfo(dtype)
    return [2.0**e for e in np.linspace(limits.minexp + 2, limits.maxexp - 5, 41).round()]


def numbers(dtype):
    return NUMBERS * (1 + 0.5j * np.sign(NUMBERS[::-1])) if np.dtype(dtype).kind == "c" else NUMBERS


def assert_scales(function, store, dtype, value, slope):
    """For a function that is homogeneous of degree 1."""
    both, eps = od.jit(lambda x: (function(x), od.grad(lambda x: function(x).sum())(x))), np.finfo(dtype).eps
    for size in scales(dtype):
        found, gradient = both(store((numbers(dtype) * size).astype(dtype)))
        assert_allclose(np.float64(found) / size, value, 8 * eps)
        assert_allclose(dense(gradient), slope if store is np.asarray else slope * (NUMBERS != 0), 0, 8 * eps)


def test_three_four_five():
    both = od.jit(od.value_and_grad(od.linalg.norm))
    for size in (1e25, 1e-25, 6e37, 2.0**-149):
        value, slope = both(np.float32([3 * size, 4 * size]))
        assert_close(value, np.float32(5 * size))
        assert_close(slope, np.float32([0.6, 0.8]))
    for x, expected in [([np.inf, 1], np.inf), ([np.nan, 1e30], np.nan), ([0, 0], 0), ([3e38, 3e38], np.inf)]:
        assert_equal(both(np.float32(x))[0], np.float32(expected))
    assert_close(both(np.float32([3e38, 3e38]))[1], np.float32([0.5**0.5] * 2))


NORMS = [*zip(INEXACT, [2, None, 2, "fro"], [0, None, 1, None]), (np.float32, 3, 1), (np.complex128, 40, 0)]


@pytest.mark.parametrize(
    ("store", "dtype", "ord", "axis"),
    [(np.asarray, np.float16, None, 0), *((s, *case) for s in (np.asarray, scipy.sparse.csr_array) for case in NORMS)],
)
def test_norms_and_their_gradients(store, dtype, ord, axis):
    x, power = numbers(dtype), ord if isinstance(ord, int) else 2
    length = np.linalg.norm(x, ord, axis, keepdims=True)
    with mp.workdps(30):  # a high power of a rounded modulus is less exact than the result must be
        powers = np.vectorize(lambda z: abs(mp.mpc(z)) ** power, otypes=[object])(x)
        slope = np.sign(x) * ((powers / powers.sum(axis, keepdims=True)) ** (1 - mp.mpf(1) / power)).astype(float)
    assert_scales(lambda x: od.linalg.norm(x, ord, axis, True), store, dtype, length, slope)


def test_a_negative_order():
    both = od.jit(od.value_and_grad(lambda x: od.linalg.norm(x, -2)))
    for size in (1e-30, 1, 1e30):
        value, slope = both(np.float32([3 * size, -4 * size]))
        assert_allclose([value / size, *slope], [2.4, 0.8**3, -(0.6**3)], 1e-6)
    assert_equal(both(np.float32([0, 2]))[1], np.float32([0, 0]))


@pytest.mark.parametrize("size", [1e-25, 1e-15, 1, 1e15, 1e25])
def test_the_scale_of_a_cotangent_and_the_hessian(size):
    x, unit = np.float32([3 * size, 4 * size]), np.array([0.6, 0.8])
    for weight in (1e-30, 1e30):
        assert_allclose(od.vjp(od.linalg.norm, x)[1](np.float32(weight))[0], weight * unit, 1e-6)
    assert_allclose(od.hessian(od.linalg.norm)(x), (np.eye(2) - np.outer(unit, unit)) / (5 * size), 1e-5)


@pytest.mark.parametrize(("ord", "third"), [(2, -3 * 3 * 16 / 5**5), (3, 2 * 64 * (64 - 4 * 27) / 91 ** (8 / 3))])
def test_a_third_derivative(ord, third):
    def length(t):
        return od.linalg.norm(od.stack([t, 4.0]), ord)

    assert_allclose(od.grad(od.grad(od.grad(length)))(3.0), third, 1e-13)


def test_squares_stay_smooth_at_zero():
    x, v = np.zeros((2, 2)), np.array([[1.0, -1], [2, -2]])
    for root, factor in [(od.vmap(od.linalg.norm), 2), (lambda x: od.std(x, 1, keepdims=True), 1)]:
        assert_equal(od.hvp(lambda x, root=root: od.sum(root(x) ** 2), (x,), (v,))[0], factor * v)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_norm_reads_its_numbers_once(dtype):
    kernels = od.jit(lambda x: od.linalg.norm(x + 1)).lower(np.ones(100_000, dtype)).mlir("kernel")
    assert sum("kernel.read" in line and "100000" in line for line in kernels.splitlines()) == 1


def test_sampled_distances_never_form_all_pairs():
    size = 5000
    A, x = scipy.sparse.eye_array(size, k=1, format="csr"), np.arange(2.0 * size).reshape(size, 2)
    step = od.jit(od.value_and_grad(lambda x, A: od.sum(A * od.linalg.norm(x[:, None] - x[None], axis=-1))))
    assert f"{size}x{size}x" not in step.lower(x, A).mlir("kernel").replace(f"<{size}x{size}xf64,", "")
    value, slope = step(x, A)
    assert_allclose([value, slope[0, 0], slope[1, 0], slope[-1, 1]], [(size - 1) * 8**0.5, -(0.5**0.5), 0, 0.5**0.5])


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_std_and_its_gradient(store, dtype):
    x = numbers(dtype)
    spread = x.std(1, ddof=1, keepdims=True)
    slope = (x - x.mean(1, keepdims=True)) / spread / 3
    assert_scales(lambda x: od.std(x, 1, ddof=1, keepdims=True), store, dtype, spread, slope)


def test_sums_that_overflow_on_the_way():
    x = np.tile(np.float32([1e19, -1e19]), 50)
    value, slope = od.value_and_grad(od.var)(x)
    assert_allclose([value, *slope], [1e38, *x / 50], 1e-6)
    x = np.float32([3e38, 2e38, 3e38, 2e38])
    assert_allclose(od.std(x), 5e37, 1e-6)
    assert_allclose(od.nn.layer_norm(x), [1, -1, 1, -1], 1e-6)
    assert_allclose(od.logsumexp(x), 3e38, 1e-6)
    assert np.isnan(od.std(np.float32([np.nan, 1e30])))


@pytest.mark.parametrize("layer", [od.nn.layer_norm, od.nn.rms_norm])
def test_normalising_layers(layer):
    x = NUMBERS - NUMBERS.mean(1, keepdims=True)
    run = od.jit(lambda x, eps: layer(x, eps=eps))
    for size in scales(np.float32):
        for eps in (0.0, 1e-5):
            expected = x * size / np.sqrt(np.mean((x * size) ** 2, 1, keepdims=True) + eps)
            assert_allclose(run(np.float32(x * size), eps), expected, 1e-6)


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres"])
def test_iterative_solves(method):
    A, b = np.array([[4.0, 1, 0], [1, 5, -1], [0, -1, 3]]), np.float32([1, 2, 3])
    solve = od.jit(lambda A, M: [od.linalg.solve(A, b, method=method, M=inverse) for inverse in (None, M)])
    for size in (1e-35, 1e-25, 1e25, 1e35):
        for gain in (1, 1 / size):
            found = solve(np.float32(A * size), np.float32(np.diag(gain / np.diag(A))))
            assert_allclose(np.float64(found) * size, [np.linalg.solve(A, b)] * 2, 1e-4)
