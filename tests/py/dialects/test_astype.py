"""Conversions between all dtypes."""

import numpy as np
import pytest
from support import DTYPES, INTEGERS, assert_equal, assert_identical, repeated

import opsdialect as od

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def any_bits(rng, dtype):
    if dtype.kind == "b":
        return rng.random(1003) < 0.5
    return np.concatenate([np.zeros(1, dtype), np.frombuffer(rng.bytes(1002 * dtype.itemsize), dtype)])


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_every_conversion_matches_numpy(rng, source):
    """NumPy leaves a float that an integer type cannot hold undefined, so those conversions get small values."""
    x, small = any_bits(rng, source), rng.uniform(0, 127, 1003).astype(source)

    def all_results(x, small):
        return [(small if source.kind in "fc" and target.kind in "iu" else x).astype(target) for target in DTYPES]

    for target, result, expected in zip(DTYPES, od.jit(all_results)(x, small), all_results(x, small)):
        assert_identical(result, expected, f"to {target}")


def test_floats_saturate_and_nan_becomes_zero():
    x = repeated([np.nan, np.inf, -np.inf, 1e30, -1e30, -0.9], np.float32)
    results = od.jit(lambda x: [x.astype(dtype) for dtype in INTEGERS])(x)
    for dtype, result in zip(INTEGERS, results):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        assert_equal(result, repeated([0, high, low, high, low, 0], dtype))


def test_float64_is_rounded_once_to_float16():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = (halves + np.append(halves[1:], 65536)) / 2
    x = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    assert_identical(od.astype(x, np.float16), x.astype(np.float16))


def test_a_round_trip_through_a_narrow_dtype_is_kept():
    x = repeated([0.1, 300.7, -1e-50])

    def all_results(x):
        return [x.astype(narrow).astype(np.float64) for narrow in (np.float32, np.float16, np.int32, bool)]

    for result, expected in zip(od.jit(all_results)(x), all_results(x)):
        assert_identical(result, expected)


def test_gradients_come_back_in_the_dtype_of_the_argument():
    def loss(x, z):
        return od.sum((x.astype(np.complex128) * z).imag + x.astype(np.int32))

    dx, dz = od.grad(loss, (0, 1))(repeated([2], np.float32), repeated([3 + 5j], np.complex64))
    assert_equal(dx, repeated([5], np.float32))
    assert_equal(dz, repeated([2j], np.complex64))
