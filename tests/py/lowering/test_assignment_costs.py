"""An assignment in a compiled loop costs what it writes, through views too, forwards and in reverse mode."""

import re
from functools import partial

import numpy
import pytest
from support import normal, peak_buffer_bytes, steps_of

import opsdialect as od
import opsdialect.numpy as onp

SHAPE = (2500, 101)
ROWS = numpy.array([3, 40, 3])


def slices(np, y, i, v):
    y[i] = v
    y[i + 2] += v
    y[i][i + 1] = v[0]
    y[1:-1][::2][i] *= v
    np.add(v, y[i - 1], out=y[i])
    rows = np.flip(y)[1:]
    rows[i] = v
    rows[i + 1, 2:5] = rows[i][3:6] * v[0]


def transposes_and_reshapes(np, y, i, v):
    y.T[:, i] = v * y.T[:, i + 1]
    y[1:].T[3][i] += v[0]
    y.reshape(-1)[i] = v[0] * y.reshape(-1)[i + 1]
    y[1:].reshape(-1)[i] += v[0]
    y.flat[i + 7] = v[1]
    y.T.flat[i] += v[0]


def lists(np, y, i, v):
    y[1:-1].T[:, i + ROWS[:2]] = v[:, None]
    y[i, np.arange(0, 101, 2)] = v[::2]
    y[i][v > 0] = 0


def sums(np, y, i, v):
    np.add.at(y, i + ROWS, v)
    np.add.at(y[1:].T, (ROWS, i + ROWS), v[:3])
    np.add.at(y[1:].reshape(-1), i + ROWS, v[:3])


def in_python(start, stop, step, y):
    y = y.copy()
    for i in range(start, stop):
        y = step(i, y)
    return y


@pytest.mark.parametrize("assign", [slices, transposes_and_reshapes, lists, sums])
def test_a_step_neither_sweeps_nor_copies_the_array(assign, rng):
    def loss(np, fori_loop, y, weights):
        def step(i, y):
            assign(np, y, i, y[i + 1] / (1 + y[i + 1] ** 2))
            return y

        return np.sum(weights * fori_loop(1, 6, step, y) ** 2)

    ours, theirs = od.value_and_grad(partial(loss, onp, od.fori_loop)), partial(loss, numpy, in_python)
    y, weights, change = normal(rng, (3, *SHAPE))
    value, gradient = (compiled := od.jit(ours))(y, weights)
    assert value == pytest.approx(theirs(y, weights), abs=1e-9)
    slope = (theirs(y + 1e-5 * change, weights) - theirs(y - 1e-5 * change, weights)) / 2e-5
    assert numpy.sum(gradient * change) == pytest.approx(slope, abs=1e-5)
    assert peak_buffer_bytes(compiled, y, weights) < 1.3 * y.nbytes
    steps = steps_of(ours, y, weights)
    assert max(map(int, re.findall(r"\d+", steps))) < 1000, steps


def test_nor_does_one_through_the_parts_of_complex_numbers():
    def step(i, z):
        z.real[i] = z.imag[i - 1] ** 2
        z.T.imag[1:][2, i] += 1
        return z

    z = numpy.arange(400.0 * 3).reshape(-1, 4) * (1 + 2j)
    numpy.testing.assert_array_equal(od.fori_loop(1, 4, step, z), in_python(1, 4, step, z))
    assert "300" not in steps_of(od.grad(lambda z: abs(od.fori_loop(1, 4, step, z)).sum()), z)


def test_an_unrolled_loop_costs_the_same_for_each_assignment():
    def loss(x):
        y = onp.zeros((len(x), len(x)))
        for k in range(len(x)):
            y[k][k // 2] += y.T[k // 2, k - 1] * x[k]
        return (y * y).sum()

    short, long = (od.jit(od.grad(loss)).lower(numpy.ones(n)) for n in (10, 20))
    assert long.mlir("kernel").count("\n") < 2.2 * short.mlir("kernel").count("\n")
    assert long.explain().count("over 20") == short.explain().count("over 10") < 5
