"""`od.random`, against the published answers of Threefry and the distributions that it should have."""

import numpy as np
import pytest
import scipy.stats
from array_cases import from_text
from support import assert_equal

import opsdialect as od


def threefry(key, counter):
    """Threefry-2x32-20, on Python integers that hold the first word in their high half."""
    keys = [key >> 32, key % 2**32, (key >> 32) ^ (key % 2**32) ^ 0x1BD11BDA]
    x, y = (counter >> 32) + keys[0], (counter + keys[1]) % 2**32
    for done in range(1, 21):
        x, turn = (x + y) % 2**32, (13, 15, 26, 6, 17, 29, 16, 24)[(done - 1) % 8]
        y = ((y << turn | y >> (32 - turn)) ^ x) % 2**32
        if done % 4 == 0:
            x, y = (x + keys[done // 4 % 3]) % 2**32, (y + keys[(done // 4 + 1) % 3] + done // 4) % 2**32
    return x << 32 | y


def test_the_reference_gives_the_published_answers():
    assert threefry(0, 0) == 0x6B200159_99BA4EFE
    assert threefry(2**64 - 1, 2**64 - 1) == 0x1CB996FC_BB002BE7
    assert threefry(0x13198A2E_03707344, 0x243F6A88_85A308D3) == 0xC4923A9C_483DF7A0


def test_the_numbers_are_those_of_the_reference():
    def draw(key):
        uniform = [od.random.uniform(key, (3, 23), dtype) for dtype in (np.float64, np.float32, np.float16)]
        return uniform, od.random.bernoulli(key, 0.3, (3, 23)), od.random.split(key, 3)

    compiled = od.jit(draw)
    for key in (0, 12345, -1):
        uniform, coins, keys = compiled(key)
        bits = np.array([threefry(key % 2**64, place) for place in range(69)], np.uint64).reshape(3, 23)
        for numbers, digits, dtype in zip(uniform, (53, 24, 11), (np.float64, np.float32, np.float16)):
            assert_equal(numbers, ((bits >> (64 - digits)) / 2**digits).astype(dtype))
        assert_equal(coins, uniform[0] < 0.3)
        assert_equal(keys, np.array([threefry(key % 2**64, 2**63 + place) for place in range(3)], np.uint64))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_normal_numbers_are_normal(dtype):
    numbers = od.random.normal(7, 100_000, dtype)
    assert numbers.dtype == dtype
    reals = numbers.view(float) * np.sqrt(2) if dtype == np.complex128 else numbers
    assert scipy.stats.kstest(reals, "norm").pvalue > 0.001
    assert abs(np.corrcoef(reals[1:], reals[:-1])[0, 1]) < 0.015


def test_run_time_extents_give_the_same_numbers():
    def draw(x):
        key = od.random.split(1)[1]
        return od.random.uniform(key, x.shape), od.random.normal(key, x.shape), od.random.bernoulli(key, x)

    x = np.full((3, 5), 0.5)
    for dynamic, static in zip(from_text(draw, x)(x), od.jit(draw)(x), strict=True):
        assert_equal(dynamic, static)


def test_bounds_scale_and_receive_gradient():
    fraction = (threefry(4, 0) >> 11) / 2**53
    value, slopes = od.value_and_grad(lambda a, b: od.random.uniform(4, minval=a, maxval=b), argnums=(0, 1))(2.0, 6.0)
    assert (value, *slopes) == (2 + 4 * fraction, 1 - fraction, fraction)


def test_certain_and_empty_draws():
    p = np.tile([0.0, 1.0], 500)
    assert_equal(od.random.bernoulli(3, p), p == 1)
    assert od.random.normal(3, (2, 0)).shape == (2, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: od.random.uniform(0.5), "a key is one integer"),
        (lambda: od.random.normal(np.arange(2)), "a key is one integer"),
        (lambda: od.random.uniform(0, 2, int), "real floating type"),
    ],
)
def test_errors(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize(("dtype", "low", "high"), [("f4", 1000, 1001), ("f2", 100, 101), ("f8", 2.0**50, 2.0**50 + 1)])
def test_the_upper_bound_is_never_reached(dtype, low, high):
    numbers = od.random.uniform(3, (200_000,), np.dtype(dtype), low, high)
    assert (numbers.min(), numbers.max()) == (low, np.nextafter(np.dtype(dtype).type(high), 0))
