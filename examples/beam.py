"""Find the stiffest cantilever that a given amount of material can make, by differentiating a finite-element solve.

Each square element has a density between 0 and 1. Its stiffness goes with the cube of that, so grey does not pay.
"""

import argparse
import itertools

import numpy as np
import scipy.optimize
import scipy.sparse
from matplotlib.figure import Figure
from tqdm import trange

import opsdialect as od

VOLUME, POISSON, VOID = 0.4, 0.3, 1e-9
MOST_MOVE, ITERATIONS = 0.2, 150
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def element_stiffness():
    """Of a bilinear unit square in plane stress, by Gauss's rule of 2 x 2 points."""
    material = np.array([[1, POISSON, 0], [POISSON, 1, 0], [0, 0, (1 - POISSON) / 2]]) / (1 - POISSON**2)
    stiffness, signs = np.zeros((8, 8)), 2 * CORNERS - 1
    for point in itertools.product(0.5 + np.array([-0.5, 0.5]) / np.sqrt(3), repeat=2):
        along_x, along_y = (signs * np.where(CORNERS, point, 1 - np.array(point))[:, ::-1]).T
        strain = np.zeros((3, 4, 2))
        strain[0, :, 0], strain[1, :, 1], strain[2, :, 0], strain[2, :, 1] = along_x, along_y, along_y, along_x
        stiffness += strain.reshape(3, 8).T @ material @ strain.reshape(3, 8) / 4
    return stiffness


def smoothing(count, radius):
    offsets = np.arange(1 - radius, radius)
    weights = scipy.sparse.diags_array(1.0 * radius - abs(offsets), offsets=offsets, shape=(count, count))
    return scipy.sparse.diags_array(1 / weights.sum(axis=1)) @ weights


class Beam:
    """Clamped at the left, and pulled down at the middle of the right."""

    def __init__(self, height):
        self.shape = 3 * height, height
        nodes = np.arange((3 * height + 1) * (height + 1)).reshape(-1, height + 1) - (height + 1)
        corners = np.stack([nodes[x : x + 3 * height, y : y + height].ravel() for x, y in CORNERS], axis=1)
        unknowns = (2 * corners[:, :, None] + np.arange(2)).reshape(-1, 8)  # the clamped ones are negative
        self.elements, i, j = np.nonzero((unknowns[:, :, None] >= 0) & (unknowns[:, None, :] >= 0))
        self.coordinates = unknowns[self.elements, i], unknowns[self.elements, j]
        self.entries = element_stiffness()[i, j]
        self.load = np.zeros(unknowns.max() + 1)
        self.load[2 * nodes[-1, height // 2] + 1] = -1
        self.smooth = od.asarray(scipy.sparse.kron(*(smoothing(n, 2 + height // 40) for n in self.shape), "csr"))

    def compliance(self, design):
        """The work that the load does."""
        moduli = VOID + (self.smooth @ design) ** 3
        stiffness = od.sparse.coo(moduli[self.elements] * self.entries, self.coordinates, self.load.shape * 2)
        return od.linalg.solve(stiffness, self.load) @ self.load


def improved(design, gradient):
    """Material moves to where it helps most, by the optimality criterion, and its amount stays the same."""

    def at(log_price):
        wanted = design * np.sqrt(np.maximum(-gradient, 0) / np.exp(log_price))
        return np.clip(wanted, np.maximum(design - MOST_MOVE, 0), np.minimum(design + MOST_MOVE, 1))

    return at(scipy.optimize.brentq(lambda log_price: at(log_price).mean() - VOLUME, -50, 50))


def optimise(beam, iterations=ITERATIONS):
    """The design, and the compliance before each iteration."""
    step, design, history = od.jit(od.value_and_grad(beam.compliance)), np.full(np.prod(beam.shape), VOLUME), []
    for _ in (progress := trange(iterations, unit="iteration")):
        compliance, gradient = step(design)
        design = improved(design, gradient)
        history.append(compliance)
        progress.set_postfix_str(f"compliance {compliance:.1f}", refresh=False)
    return design, history


def draw(beam, design, history):
    figure = Figure((10, 6), layout="constrained")
    shape, convergence = figure.subplots(2, height_ratios=(2, 1))
    shape.imshow((beam.smooth @ design).reshape(beam.shape).T, "Greys", vmin=0, vmax=1, origin="lower")
    shape.set(title=f"A cantilever of {len(beam.load):,} unknowns, with {VOLUME:.0%} of the material")
    convergence.semilogy(history)
    convergence.set(title=f"Compliance, from {history[0]:.0f} to {history[-1]:.0f}", xlabel="iteration")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="beam.png", help="where to save it (default: %(default)s)")
    picture, beam = parser.parse_args().picture, Beam(height=100)
    design, history = optimise(beam)
    print(f"compliance: {history[0]:.1f} before, {history[-1]:.1f} after")
    draw(beam, design, history).savefig(picture)
    print(f"saved {picture}")


if __name__ == "__main__":
    main()
