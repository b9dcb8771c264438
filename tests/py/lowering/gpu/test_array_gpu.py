"""Scans, sorts and random numbers as a GPU runs them."""

import numpy as np
import pytest
from support import assert_equal, assert_identical, whole_numbers

import opsdialect as od

pytestmark = pytest.mark.usefixtures("gpu")


def test_scans_and_sorts(rng):
    def function(xp, x):
        scans = xp.cumsum(x, axis=0), xp.cumsum(x, axis=1), xp.cumprod(xp.sign(x + 0.5), axis=1)
        return *scans, xp.argsort(x, stable=True), xp.sort(x, axis=None), xp.argmax(x, axis=1)

    x = whole_numbers(rng, (37, 301), np.float32)
    for actual, expected in zip(od.jit(lambda x: function(od, x), device="cuda")(x), function(np, x), strict=True):
        assert_equal(actual, expected)


def test_the_gradient_of_a_product():
    gradient = od.jit(od.grad(lambda x: od.prod(x, axis=1).sum()), device="cuda")(np.array([[2.0, 0, 3], [2, 5, 3]]))
    assert_equal(gradient, np.array([[0.0, 6, 0], [15, 6, 10]]))


def test_random_numbers_have_the_bits_of_the_cpu():
    def draw(key):
        return od.random.uniform(key, (9, 35)), od.random.normal(key, 301), od.random.normal(key, 301, np.float32)

    for actual, expected in zip(od.jit(draw, device="cuda")(11), od.jit(draw)(11), strict=True):
        assert_identical(actual, expected)
