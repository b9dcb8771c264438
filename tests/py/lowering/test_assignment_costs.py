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

STATEMENTS = [
    "y[i] = v",
    "y[i] += v",
    "y[i][i + 1] = v[0]",
    "y[1:-1][i] = v",
    "y[1:-1][::2][i] *= v",
    "y[::-1][i, 2:5] = y[1:][i - 1][3:6] * v[0]",
    "y.T[:, i] = v * y.T[:, i + 1]",
    "y[1:].T[3][i] += v[0]",
    "np.flip(y)[i] = v",
    "np.split(y, [7])[1][i] = v",
    "y[None][0, i] = v",
    "y.reshape(-1)[i] = v[0] * y.reshape(-1)[i + 1]",
    "y[1:].reshape(-1)[i] += v[0]",
    "y.flat[i] = v[0]",
    "y.T.flat[i] += v[0]",
    "y[1:-1][i + ROWS[:2]] = v",
    "y.T[:, i + ROWS[:2]] = v[:, None]",
    "y[i, np.arange(0, 101, 2)] = v[::2]",
    "y[i][v > 0] = 0",
    "np.add.at(y, i + ROWS, v)",
    "np.add.at(y[1:-1], i + ROWS, v)",
    "np.add.at(y[1:].T, (ROWS, i + ROWS), v[:3])",
    "np.add.at(y[1:].reshape(-1), i + ROWS, v[:3])",
    "np.add(v, y[i - 1], out=y[i])",
    "rows = y[1:]; rows[i] = v; rows[i + 1] = rows[i] * v",
]


def in_python(start, stop, step, y):
    y = y.copy()
    for i in range(start, stop):
        y = step(i, y)
    return y


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_step_neither_sweeps_nor_copies_the_array(statement, rng):
    def loss(np, fori_loop, y, weights):
        def step(i, y):
            exec(statement, {"np": np, "ROWS": ROWS, "y": y, "i": i, "v": np.sin(y[i + 1])})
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
