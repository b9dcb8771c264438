"""What the table cannot say of NumPy's forms: errors, derivatives at special points, and costs."""

import pkgutil

import numpy
import pytest
import scipy.sparse
from support import peak_buffer_bytes

import opsdialect as od
import opsdialect.numpy as np
from opsdialect._forms.registry import forms_of

VECTOR = numpy.array([0.0, 1.0, 2.0])


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: np.median(x, axis=1), ValueError, "median: axis 1 is out of bounds"),
        (lambda x: np.quantile(x, 0.5, method="best"), ValueError, "not a valid method"),
        (lambda x: np.quantile(x, 0.5, weights=x), TypeError, "weights="),
        (lambda x: np.histogram(x, "auto"), TypeError, "give their number"),
        (lambda x: np.ravel(np.outer(x, x), "K"), TypeError, "does not know the strides"),
        (lambda x: np.zeros_like(x, device="cuda"), TypeError, "device="),
        (lambda x: np.sort(x, order="C"), TypeError, "order="),
        (lambda x: np.add(x, x, casting="no"), TypeError, "casting="),
        (lambda x: np.sin(x, dtype=int), TypeError, "sin"),
        (lambda x: np.max(x, where=x > 0), ValueError, "needs initial="),
        (lambda x: np.real_if_close(x * 1j), TypeError, "write np.real"),
        (lambda x: np.negative.at(x, [0]), TypeError, "two operands"),
        (lambda x: np.median(od.sparse.diags(x)), TypeError, "expected a dense array"),
        (lambda x: np.float64(x[0]), TypeError, r"x.astype\(np.float64\)"),
        (lambda x: x[0].item(), TypeError, r"leave out .item\(\)"),
        (lambda x: x.tolist(), TypeError, r"list\(x\)"),
        (lambda x: np.lib.stride_tricks.sliding_window_view(x, 2).fill(0), ValueError, "read-only"),
        (lambda x: od.vmap(np.unique)(np.outer(x, x)), TypeError, "must not depend on the values"),
        (lambda x: np.quantile(x, x), ValueError, "q must lie from 0 to 1"),
        (lambda x: np.bincount(x.astype(int) - 1), ValueError, "an element is negative"),
        (lambda x: np.digitize(x, abs(x - 1)), ValueError, "monotonically"),
        (lambda x: np.nanargmax(x * np.nan), ValueError, "are NaN"),
        (lambda x: np.choose(x.astype(int), [1, 2]), ValueError, "out of bounds"),
        (lambda x: np.polymul(x, x), ValueError, "first coefficient"),
    ],
)
def test_an_error_has_the_users_line(function, error, message):
    with pytest.raises(error, match=rf"test_numpy_rules.py:\d+: .*{message}"):
        od.jit(function)(VECTOR)


def test_numpys_own_functions_reach_the_same_forms():
    for name in forms_of("numpy"):
        holder, _, last = name.rpartition(".")
        function = getattr(pkgutil.resolve_name(holder), last, None)
        if isinstance(function, type(numpy.sum)):
            assert f"{function.__module__}.{function.__name__}" in forms_of("numpy"), name


def test_a_known_array_and_its_views_take_traced_values():
    def function(x):
        grid = np.zeros((3, 3))
        turned, windows = np.rot90(grid), np.lib.stride_tricks.sliding_window_view(grid[0], 2)
        np.fill_diagonal(turned, x + 1)
        np.hsplit(grid, 3)[0].put([0], x[1])
        return grid, windows

    for result, wanted in zip(od.jit(function)(VECTOR), function(VECTOR)):
        numpy.testing.assert_array_equal(result, wanted, strict=True)


def test_known_indices_give_known_extents():
    def function(x):
        results = np.bincount([0, 4, 4], x), np.repeat(x, [2, 0, 2]), np.delete(x, [0]), np.compress([1, 0, 1], x)
        assert [len(result) for result in results] == [5, 4, 2, 2]

    od.jit(function).lower(VECTOR)


def test_derivatives_at_special_points():
    def slopes(x):
        return (
            od.grad(od.grad(np.sinc))(x[0]),
            od.grad(lambda x: np.sum(np.interp(x, [0, 1, 2], [0, 1, 4])))(x),
            od.grad(np.nanstd)(np.append(x[:2], np.nan)),
            od.grad(lambda x: np.sum(np.piecewise(x - 1, [x > 1], [np.log, 0])))(x),
        )

    for result, wanted in zip(od.jit(slopes)(VECTOR), [-(numpy.pi**2) / 3, [1, 3, 0], [-0.5, 0.5, 0], [0, 0, 1]]):
        numpy.testing.assert_allclose(result, wanted, rtol=1e-14)


def test_the_ends_of_the_range_of_exponents():
    x = numpy.array([5e-324, 1.7e308, numpy.nextafter(8.0, 0), 8.0, 1.5])
    exponents = numpy.array([2090, -2090, -1076, 1020, -1074])

    def function(x, exponents):
        return *np.frexp(x), np.ldexp(x, exponents)

    for result, wanted in zip(od.jit(function)(x, exponents), function(x, exponents)):
        numpy.testing.assert_array_equal(result, wanted, strict=True)


def test_searches_and_windows_take_linear_memory(rng):
    def function(x, grid):
        windows = np.lib.stride_tricks.sliding_window_view(x, 500)
        return np.interp(x, grid, x), windows.max(axis=-1)

    x, grid, compiled = rng.normal(size=3000), numpy.sort(rng.normal(size=3000)), od.jit(function)
    assert peak_buffer_bytes(compiled, x, grid) < 20 * x.nbytes
    for result, wanted in zip(compiled(x, grid), function(x, grid)):
        numpy.testing.assert_allclose(result, wanted, atol=1e-13)


def test_nonzero_of_a_sparse_array():
    A = scipy.sparse.csr_array(numpy.diag(VECTOR))
    for result in od.jit(lambda A: (np.nonzero(A), A.nonzero()))(A):
        numpy.testing.assert_array_equal(result, A.nonzero())
