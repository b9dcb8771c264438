"""Seeded inputs, and comparisons that also look at dtypes, shapes and patterns."""

import importlib
import os
import sys
from pathlib import Path

import numpy as np
import scipy.sparse

import opsdialect as od
from opsdialect.runtime.native.library import runtime

ROOT = Path(__file__).parents[2]
IS_THOROUGH = bool(os.environ.get("OPSDIALECT_TEST_ALL"))
"""Whether to run every case, and not only the sample that fits the time of CI."""
HAS_OLD_SCIPY = np.lib.NumpyVersion(scipy.__version__) < "1.17.0"
"""Where SciPy has changed a result at the edge of a function's domain, we give that of 1.17."""
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
INEXACT = [np.dtype(name) for name in ("float32", "float64", "complex64", "complex128")]
DTYPES = [np.dtype(bool), *INTEGERS, np.dtype("float16"), *INEXACT]
FORMATS = ["csr", "coo"]


def from_benchmarks(name):
    if str(ROOT) not in sys.path[:1]:
        sys.path.insert(0, str(ROOT))  # ours are not installed, and other packages install a `benchmarks`
    return importlib.import_module(f"benchmarks.{name}")


def repeated(values, dtype=None):
    """Enough copies that both a loop's vector body and its tail see each value."""
    return np.tile(np.asarray(values, dtype), 67)


def normal(rng, shape, dtype=np.float64):
    values = rng.normal(size=shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.normal(size=shape)
    return np.asarray(values, dtype)


def whole_numbers(rng, shape, dtype):
    """Small enough that their sums are exact in any order."""
    kind = np.dtype(dtype).kind
    values = rng.integers(0 if kind in "bu" else -3, 2 if kind == "b" else 4, shape)
    if kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values, dtype)


def random_sparse(rng, shape, dtype=np.float64, format="csr", density=0.3, draw=normal):
    """A canonical SciPy array. Values that happen to be zero are stored."""
    coordinates = np.nonzero(rng.random(shape) < density)
    matrix = scipy.sparse.coo_array((draw(rng, len(coordinates[0]), dtype), coordinates), shape=shape)
    return matrix.asformat(format)


def dense(x):
    """Without running any compiled code."""
    if isinstance(x, od.SparseArray):
        result = np.zeros(x.shape, x.dtype)
        result[tuple(x.pattern.coordinates())] = x.values
        return result
    return x.toarray() if scipy.sparse.issparse(x) else np.asarray(x)


def assert_identical(actual, expected, label=""):
    """The same dtype, shape and bits, NaN's payload and sign aside."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    for part in (np.real, np.imag) if expected.dtype.kind == "c" else (np.asarray,):
        np.testing.assert_array_equal(part(actual), part(expected), str(label), strict=True)
        if expected.dtype.kind in "fc":
            zeros = part(expected) == 0
            np.testing.assert_array_equal(np.signbit(part(actual))[zeros], np.signbit(part(expected))[zeros], label)


def assert_equal(actual, expected, label=""):
    """The same dtype, shape and values, but zeros may have either sign."""
    np.testing.assert_array_equal(actual, expected, str(label), strict=True)


def assert_close(actual, expected, label="", eps=8):
    """The same dtype and shape, and each element within so many machine epsilons of its modulus."""
    expected = np.asarray(expected)
    tolerance = eps * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    np.testing.assert_allclose(actual, expected, tolerance, err_msg=str(label), strict=True)


def values_on(array, matrix):
    """The values of a sparse result, which must have the format and the entries of a canonical SciPy matrix."""
    assert isinstance(array, od.SparseArray)
    assert (array.format, array.shape) == (matrix.format, matrix.shape)
    np.testing.assert_array_equal(array.pattern.coordinates(), matrix.tocoo().coords)
    return array.values


def value_and_slope(function, x):
    """An elementwise function, and its pullback of ones."""

    def both(x):
        value, pullback = od.vjp(function, x)
        return value, pullback(np.ones(value.shape, value.dtype))[0]

    return od.jit(both)(x)


def peak_buffer_bytes(function, *arguments):
    """The most that a warm call's results and temporaries hold at once."""
    function(*arguments)
    before = runtime().live_bytes
    runtime().take_peak_bytes()
    function(*arguments)
    return runtime().take_peak_bytes() - before


def steps_of(function, *arguments):
    """The lines of the account that lie inside a loop."""
    lines, inside = [], False
    for line in od.jit(function).lower(*arguments).explain().splitlines():
        inside = (line.startswith(" ") and inside) or line == "scan:"
        lines += [line] * inside
    assert lines
    return "\n".join(lines)
