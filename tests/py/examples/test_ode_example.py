"""The reaction-diffusion system in examples/, at a small size. It takes the sparse way through the stiff method."""

import runpy

import numpy as np
import scipy.integrate
from numpy.testing import assert_allclose
from support import ROOT

example = runpy.run_path(str(ROOT / "examples" / "reaction_diffusion.py"))


def test_the_fit_finds_the_rates(tmp_path):
    plate, truth, times = example["Plate"](side=5), example["TRUTH"], example["TIMES"]
    laplacian = plate.laplacian.to_scipy()

    def slope(t, y):
        uptake = truth[0] * y[:25] * (plate.enzyme - y[25:]) - truth[1] * y[25:]
        return np.concatenate([truth[3] * (laplacian @ y[:25]) - uptake, uptake - truth[2] * y[25:]])

    exact = scipy.integrate.solve_ivp(slope, (0, times[-1]), plate.start, "LSODA", times, rtol=1e-9, atol=1e-11).y[25:]
    assert_allclose(plate.compiled_pictures(truth), exact, 0, 1e-4)
    rates, history = example["fit"](plate)
    assert_allclose(rates, truth, 0.15)
    example["draw"](plate, rates, history).savefig(tmp_path / "rates.png", dpi=20)
