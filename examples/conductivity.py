"""Recover the hidden conductivity of a plate from a few thermometers, by differentiating a nonlinear heat equation.

The plate is heated in several ways. It conducts better where it is hot, and it radiates. Only the residual is written:
`root` finds its sparse Jacobian, and the gradient passes through the root.
"""

import argparse

import scipy.optimize
from matplotlib.figure import Figure
from tqdm import tqdm

import opsdialect as od
import opsdialect.numpy as np
from opsdialect.scipy.optimize import root

NOISE, SMOOTHING, ITERATIONS = 0.002, 0.02, 30


class Plate:
    """A unit square of cells, whose border is kept at zero. Every fourth cell each way has a thermometer."""

    def __init__(self, side):
        x, y = np.meshgrid(*[(np.arange(side) + 0.5) / side] * 2, indexing="ij")

        def spot(a, b, radius):
            return np.exp(-((x - a) ** 2 + (y - b) ** 2) / radius**2)

        self.truth = 1.2 * spot(0.35, 0.62, 0.16) - spot(0.68, 0.35, 0.14)
        self.heaters = np.stack([150 * spot(a, b, 0.15) for a in (0.2, 0.8) for b in (0.2, 0.8)])
        self.measured = od.jit(self.readings)(self.truth)
        self.measured += np.random.default_rng(0).normal(0, NOISE, self.measured.shape)

    def residual(self, u, log_conductivity, heat):
        u = np.pad(u, 1)
        k = np.exp(np.pad(log_conductivity, 1, mode="edge")) * (1 + u**2)
        down, across = (k[1:] + k[:-1]) / 2 * np.diff(u, axis=0), (k[:, 1:] + k[:, :-1]) / 2 * np.diff(u, axis=1)
        inflow = np.diff(down, axis=0)[:, 1:-1] + np.diff(across, axis=1)[1:-1]
        return inflow * len(heat) ** 2 + heat - 5 * u[1:-1, 1:-1] ** 4

    def readings(self, log_conductivity):
        def temperature(heat):
            return root(self.residual, np.zeros_like(heat), args=(log_conductivity, heat), method="krylov").x

        return od.vmap(temperature)(self.heaters)[:, 2::4, 2::4]

    def misfit(self, log_conductivity):
        roughness = sum(np.sum(np.diff(log_conductivity, axis=axis) ** 2) for axis in (0, 1))
        return np.sum((self.readings(log_conductivity) - self.measured) ** 2) + SMOOTHING**2 * roughness


def recover(plate, iterations=ITERATIONS):
    """The logarithm of the conductivity, and the misfit at each evaluation."""
    step, history = od.jit(od.value_and_grad(lambda flat: plate.misfit(flat.reshape(plate.truth.shape)))), []

    def evaluate(flat):
        misfit, gradient = step(flat)
        history.append(misfit)
        progress.set_postfix_str(f"misfit {misfit:.2g}", refresh=False)
        return misfit, gradient

    with tqdm(total=iterations, unit="iteration") as progress:
        start, options = np.zeros(plate.truth.size), {"maxiter": iterations, "gtol": 0}
        found = scipy.optimize.minimize(
            evaluate, start, jac=True, method="L-BFGS-B", options=options, callback=lambda _: progress.update()
        )
    return found.x.reshape(plate.truth.shape), history


def draw(plate, found, history):
    figure = Figure((12, 3.8), layout="constrained")
    *maps, convergence = figure.subplots(1, 3)
    for axes, field, title in zip(maps, (plate.truth, found), ("True", "Recovered")):
        image = axes.imshow(field.T, "RdBu_r", vmin=-1.2, vmax=1.2, origin="lower")
        axes.set(title=f"{title} logarithm of the conductivity")
    maps[0].plot(*np.meshgrid(*[np.arange(len(found))[2::4]] * 2), "k.", markersize=2)
    figure.colorbar(image, ax=maps)
    convergence.plot(history)
    convergence.set(title=f"Misfit to {plate.measured.size} readings", xlabel="evaluation", yscale="log")
    return figure


def main(picture):
    plate = Plate(side=48)
    found, history = recover(plate)
    draw(plate, found, history).savefig(picture)
    error = np.linalg.norm(found - plate.truth) / np.linalg.norm(plate.truth)
    print(f"relative error: {error:.1%}", f"saved {picture}", sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="conductivity.png", help="where to save it (%(default)s)")
    main(parser.parse_args().picture)
