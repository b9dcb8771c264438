"""The hologram in examples/, at a small size."""

import runpy

import numpy as np
import pytest
from support import ROOT

import opsdialect as od

example = runpy.run_path(str(ROOT / "examples/hologram.py"))
BENCH = example["Bench"](side=32)


def test_the_gradient_is_that_of_the_plain_numpy_program(rng):
    phase, direction = rng.normal(size=(2, 32, 32))
    value, gradient = od.jit(od.value_and_grad(BENCH.error))(phase)
    slope = (BENCH.error(phase + 1e-5 * direction) - BENCH.error(phase - 1e-5 * direction)) / 2e-5
    assert value == pytest.approx(BENCH.error(phase), 1e-13)
    assert np.vdot(gradient, direction) == pytest.approx(slope, 1e-6)


def test_the_pictures_appear(tmp_path):
    phase, history = example["optimise"](BENCH, iterations=40)
    assert BENCH.error(phase) == pytest.approx(history[-1]) and history[-1] < history[0] / 3
    example["draw"](BENCH, phase, history).savefig(tmp_path / "hologram.png")
    assert (tmp_path / "hologram.png").stat().st_size > 10_000
