"""The reaction-diffusion system in examples/, at a small size. It takes the sparse way through the stiff method."""

import runpy

import numpy as np
import scipy.integrate
from numpy.testing import assert_allclose
from support import ROOT

example = runpy.run_path(str(ROOT / "examples" / "reaction_diffusion.py"))


def test_the_misfit_and_its_gradient_are_scipys_and_the_fit_lowers_it(tmp_path):
    plate, times, start = example["Plate"](side=5), example["TIMES"], np.log(example["GUESS"])
    laplacian, direction = plate.laplacian.to_scipy(), np.array([1, -2, 0.5, 1])

    def slope(t, y, rates):
        uptake = rates[0] * y[:25] * (plate.enzyme - y[25:]) - rates[1] * y[25:]
        return np.concatenate([rates[3] * (laplacian @ y[:25]) - uptake, uptake - rates[2] * y[25:]])

    def by_scipy(rates):
        problem = slope, (0, times[-1]), plate.start, "LSODA", times
        bound = scipy.integrate.solve_ivp(*problem, args=(rates,), rtol=1e-9, atol=1e-11).y[25:]
        return np.log(np.mean(((bound - plate.seen) / example["NOISE"]) ** 2))

    above, below = (by_scipy(np.exp(start + h * direction)) for h in (1e-3, -1e-3))
    value, gradient = plate.misfit_and_gradient(start)
    assert_allclose([value, gradient @ direction], [(above + below) / 2, (above - below) / 2e-3], 1e-3)
    rates, history = example["fit"](plate, most_solves=2)
    assert plate.misfit_and_gradient(np.log(rates))[0] < value - 0.5
    example["draw"](plate, rates, history).savefig(tmp_path / "rates.png", dpi=20)
