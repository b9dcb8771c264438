"""Derivatives of high order at points where the value alone would let a routine stop early."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import opsdialect as od

MATRIX = np.array([[1.0, 2], [0, 3]])


def forward(f):
    return lambda t: od.jvp(f, (t,), (1.0,))[1]


def repeat(derivative, order, f):
    for _ in range(order):
        f = derivative(f)
    return f


@pytest.mark.parametrize(("derivative", "order"), [(od.grad, 3), (forward, 3), (forward, 5)])
@pytest.mark.sampled(3)
def test_expm_multiply_at_small_norms(derivative, order):
    slope = od.jit(repeat(derivative, order, lambda t: od.linalg.expm_multiply(t * MATRIX, np.ones(2))[0]))
    for t in (0.0, 1e-12, 1e-4, 0.5):
        assert_allclose(slope(t), 3.0**order * np.exp(3 * t), 1e-14)


@pytest.mark.thorough
def test_expm_multiply_of_a_nilpotent_matrix_in_a_loop():
    shift, v = scipy.sparse.csr_array(np.eye(5, k=1)), np.eye(5)[4]

    def corner(t):  # (2 * t) ** 4 / 24
        return od.fori_loop(0, 2, lambda _, x: od.linalg.expm_multiply(od.multiply(t, shift), x), v)[0]

    assert_allclose(od.jit(repeat(forward, 4, corner))(0.0), 16, 1e-14)


def test_a_value_and_its_gradient_share_one_series():
    def first(t):
        return od.linalg.expm_multiply(t * MATRIX, np.ones(2))[0]

    both, alone = (od.jit(f(first)).lower(1.0).mlir("prim") for f in (od.value_and_grad, od.grad))
    assert both.count("prim.scan") == alone.count("prim.scan")


@pytest.mark.parametrize("method", ["lu", "cg"])
def test_a_solve_at_a_zero_right_hand_side(method):
    def first(t):  # t / (2 + t)
        return od.linalg.solve(np.diag([2.0, 3]) + t * np.eye(2), t * np.ones(2), method=method)[0]

    assert_allclose(od.jit(repeat(forward, 3, first))(0.0), 12 / 2**4, 1e-10)


def test_powers_at_the_exponents_that_have_shortcuts():
    mixed = od.jit(od.grad(od.grad(lambda x, y: x**y), 1))
    for y in (0.0, 1.0, 2.0, 0.5, -1.0):
        assert_allclose(mixed(3.0, y), 3 ** (y - 1) * (1 + y * np.log(3)), 1e-14)
