"""Open a band gap in a photonic crystal, by differentiating the eigenmodes of its cell.

Light whose electric field lies along the crystal's rods obeys `-laplacian(E) == frequency**2 * permittivity * E`. Each
wave vector gives one such problem on the square cell. A gap is a range of frequencies that none of them has.
"""

import argparse
from itertools import pairwise

from matplotlib.figure import Figure
from tqdm import trange

import opsdialect as od
import opsdialect.numpy as np
from opsdialect.scipy import ndimage, sparse
from opsdialect.scipy.sparse.linalg import eigsh

AIR, SILICON = 1.0, 12.0
BANDS_BELOW, BANDS = 4, 7
SHARPNESS, MOST_MOVE, ITERATIONS = 100, 0.08, 60
CORNERS = {"Γ": (0, 0), "X": (0.5, 0), "M": (0.5, 0.5), "Y": (0, 0.5)}
"""Of the Brillouin zone, in turns for each cell."""


def stiffness(side, wave_vector):
    """The negative Laplacian, for a field whose phase turns by the wave vector from one cell to the next."""

    def along(turns):
        forward = sparse.eye_array(side, k=1) + np.exp(2j * np.pi * turns) * sparse.eye_array(side, k=1 - side)
        return (2 * sparse.eye_array(side) - forward - forward.conj().T) * side**2

    return sparse.kronsum(*map(along, wave_vector), "csr")


@od.jit
def frequencies(design, K):
    """The lowest, in light's speed over the cell's side. The first is 0 at Γ, where `K` is singular."""
    permittivity = sparse.diags_array(AIR + (SILICON - AIR) * design.ravel())
    squares = eigsh(K, BANDS, permittivity, sigma=0, tol=1e-5, return_eigenvectors=False)
    return np.sqrt(np.maximum(squares, 1e-9)) / (2 * np.pi)


def relative_gap(lower, upper):
    return 2 * (upper - lower) / (upper + lower)


def gap_between(bands):
    return relative_gap(bands[:, BANDS_BELOW - 1].max(), bands[:, BANDS_BELOW].min())


def optimise(side, iterations=ITERATIONS):
    """The design, and the gap at the corners before each iteration."""
    matrices = [stiffness(side, corner) for corner in CORNERS.values()]

    def smooth_gap(design):
        """Bands cross, so the edges of the gap are soft extremes over all the bands on their sides."""
        bands = np.stack([frequencies(design, K) for K in matrices])
        lower, upper = (
            od.logsumexp(SHARPNESS * bands[:, :BANDS_BELOW]),
            -od.logsumexp(-SHARPNESS * bands[:, BANDS_BELOW:]),
        )
        return relative_gap(lower, upper), gap_between(bands)

    step, history = od.jit(od.grad(smooth_gap, has_aux=True)), []
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(side, side)), side / 12, mode="wrap")
    design, momentum = 0.3 + 0.25 * noise / abs(noise).max(), 0
    for done in (progress := trange(iterations, unit="iteration")):
        gradient, gap = step(design)
        momentum = 0.5 * momentum + gradient / np.sqrt(np.mean(gradient**2))
        design = np.clip(design + MOST_MOVE * (1 - done / iterations) * np.tanh(momentum), 0, 1)
        history.append(gap)
        progress.set_postfix_str(f"gap {gap:.1%}", refresh=False)
    return design, history


def band_diagram(design, points=8):
    """The frequencies on a path round the corners, and then across to M."""
    stops = np.array([CORNERS[name] for name in "ΓXMYΓM"])
    path = np.concatenate([*(np.linspace(*pair, points, endpoint=False) for pair in pairwise(stops)), stops[-1:]])
    return np.stack([frequencies(design, stiffness(len(design), wave_vector)) for wave_vector in path])


def draw(design, bands, history):
    figure = Figure((13, 4.2), layout="constrained")
    crystal, diagram, convergence = figure.subplots(1, 3)
    crystal.imshow(np.tile(design, (3, 3)), "Greys", vmin=0, vmax=1, origin="lower", extent=(0, 3, 0, 3))
    crystal.set(title="Silicon in air, 3 x 3 cells")
    diagram.plot(np.linspace(0, 5, len(bands)), bands, "C0")
    diagram.axhspan(bands[:, BANDS_BELOW - 1].max(), bands[:, BANDS_BELOW].min(), color="gold", alpha=0.5)
    diagram.set(title=f"Bands, with a gap of {gap_between(bands):.0%}", ylabel="frequency", xlim=(0, 5), ylim=0)
    diagram.set_xticks(range(6), "ΓXMYΓM")
    convergence.plot(100 * np.array(history))
    convergence.set(title="The gap, in % of its middle frequency", xlabel="iteration")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="crystal.png", help="where to save it (default: %(default)s)")
    picture, (design, history) = parser.parse_args().picture, optimise(side=48)
    bands = band_diagram(design)
    print(f"gap: {history[0]:.1%} before, {gap_between(bands):.1%} after")
    draw(design, bands, history).savefig(picture)
    print(f"saved {picture}")


if __name__ == "__main__":
    main()
