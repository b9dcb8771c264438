"""Fit the rates of an enzyme to noisy pictures, by differentiating a stiff reaction-diffusion system.

A drop of substrate spreads over a plate with spots of enzyme. It binds to them within milliseconds, and is used up over
seconds. Only the bound enzyme can be seen. No Jacobian is written here: it is found from `slope`.
"""

import argparse

import numpy as np
import scipy.optimize
import scipy.sparse
from matplotlib.figure import Figure
from tqdm import tqdm

import opsdialect as od
from opsdialect.scipy.integrate import solve_ivp

NAMES = "binding", "release", "turnover", "diffusion"
TRUTH, GUESS = np.array([900, 300, 0.4, 0.02]), np.array([200, 20, 2, 0.003])
TIMES, NOISE = np.array([0.001, 0.3, 1.5, 6]), 0.005


class Plate:
    def __init__(self, side):
        x, y = np.meshgrid(*[(np.arange(side) + 0.5) / side] * 2)
        differences = side * scipy.sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(side - 1, side))
        self.side, self.laplacian = side, od.asarray(-scipy.sparse.kronsum(*[differences.T @ differences] * 2, "csr"))
        self.enzyme = (np.sin(3 * np.pi * x) * np.sin(3 * np.pi * y)).ravel() ** 2
        drop = 5 * np.exp(-((x - 0.3) ** 2 + (y - 0.35) ** 2) / 0.04)
        self.start = np.concatenate([drop.ravel(), np.zeros(side**2)])
        noise = NOISE * np.random.default_rng(0).normal(size=(side**2, len(TIMES)))
        self.compiled_pictures, self.misfit_and_gradient = od.jit(self.pictures), od.jit(od.value_and_grad(self.misfit))
        self.seen = self.compiled_pictures(TRUTH) + noise

    def slope(self, t, state, rates):
        (free, bound), (binding, release, turnover, diffusion) = state.reshape(2, -1), rates
        uptake = binding * free * (self.enzyme - bound) - release * bound
        return od.concat([diffusion * (self.laplacian @ free) - uptake, uptake - turnover * bound])

    def pictures(self, rates):
        solution = solve_ivp(self.slope, (0, TIMES[-1]), self.start, "BDF", TIMES, args=(rates,), rtol=1e-5, atol=1e-7)
        return solution.y[self.side**2 :]

    def misfit(self, logarithms):
        """The logarithm of the mean square error, in units of the noise. So it is about 0 at best."""
        return od.log(od.mean(((self.pictures(od.exp(logarithms)) - self.seen) / NOISE) ** 2))


def fit(plate, most_solves=60):
    """The rates, and those of each solve."""
    history = []
    with tqdm(total=most_solves, unit="solve") as progress:

        def objective(logarithms):
            misfit, gradient = plate.misfit_and_gradient(logarithms)
            history.append(np.exp(logarithms))
            progress.set_postfix_str(f"error {np.exp(misfit / 2):.2f} times the noise", refresh=False)
            progress.update()
            return misfit, gradient

        start, options = np.log(GUESS), {"maxfun": most_solves, "ftol": 1e-5}
        bounds = scipy.optimize.Bounds(start - 4, start + 4)
        found = scipy.optimize.minimize(objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
        progress.total = progress.n
    return np.exp(found.x), np.array(history)


def draw(plate, rates, history):
    figure = Figure((10, 8), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=(2, 1))
    rows = {"seen": plate.seen, "fitted": plate.compiled_pictures(rates)}
    for panels, (name, pictures) in zip(above.subplots(2, len(TIMES)), rows.items()):
        for panel, time, picture in zip(panels, TIMES, pictures.T):
            panel.imshow(picture.reshape(plate.side, -1), "magma", vmin=0, vmax=picture.max(), origin="lower")
            panel.set(title=f"{name} at {time:g} s", xticks=[], yticks=[])
    convergence = below.subplots()
    convergence.semilogy(history / TRUTH, label=NAMES)
    convergence.set(title=f"Rates over the true ones, for {len(plate.start):,} unknowns", xlabel="solve")
    convergence.axhline(1, color="grey", linestyle=":")
    convergence.legend()
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=32, help="of the grid (default: %(default)s)")
    parser.add_argument("picture", nargs="?", default="rates.png", help="where to save it (default: %(default)s)")
    options = parser.parse_args()
    rates, history = fit(plate := Plate(options.side))
    for name, rate, truth in zip(NAMES, rates, TRUTH):
        print(f"{name}: {rate:.4g}, and truly {truth:g}")
    draw(plate, rates, history).savefig(options.picture)
    print(f"saved {options.picture}")


if __name__ == "__main__":
    main()
