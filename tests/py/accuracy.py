"""Hard arguments for real functions, and comparisons with their exact values."""

import mpmath as mp
import numpy as np

FLOATS = [np.float32, np.float64]
ULPS_OF_A_VALUE, EPS_OF_A_SLOPE = 2, 8


def any_bits(rng, dtype, count):
    return rng.integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8).view(dtype)


def neighbours(centres, dtype):
    centres = np.array(centres, dtype)
    return np.concatenate([centres + steps * np.spacing(centres) for steps in (-300, -2, -1, 0, 1, 2, 300)])


def special_values(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, 0.5, 1, 2, 2.5, 3, limits.max, np.inf, np.nan]
    return np.array([sign * size for size in sizes for sign in (1.0, -1.0)], dtype)


def all_pairs(values):
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    return np.resize(x, x.size | 1), np.resize(y, y.size | 1)


def assert_same_bits(actual, expected, *operands):
    assert actual.dtype == expected.dtype
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected)) | np.isnan(actual) & np.isnan(expected)
    assert same.all(), [array[~same][:5] for array in (*operands, actual, expected)]


def assert_accurate(actual, exact, operands, *, ulps=0, eps=0):
    """Within `ulps` units in the last place, or `eps` relative to the result plus one subnormal step."""
    limits = np.finfo(actual.dtype)
    step, largest, epsilon = map(mp.mpf, map(float, (limits.smallest_subnormal, limits.max, limits.eps)))
    assert actual.size
    for got, *point in zip(actual.tolist(), *(operand.tolist() for operand in operands)):
        true = exact(*map(mp.mpf, point))
        if np.isinf(got):
            assert true * np.sign(got) > largest * (1 - (ulps + eps) * epsilon), (point, got, true)
        else:
            last_place = max(mp.ldexp(epsilon, mp.frexp(true)[1] - 1), step) if true else step
            allowed = ulps * last_place if ulps else eps * epsilon * abs(true) + step
            assert abs(got - true) <= allowed, (point, got, true)
