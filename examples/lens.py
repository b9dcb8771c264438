"""Design a flat lens that gathers a plane wave at one point, by differentiating a sparse complex solve.

The field u obeys the Helmholtz equation, (laplacian + k**2 * permittivity) u = source. Lengths are in wavelengths.
"""

import argparse
import functools

import numpy as np
import scipy.optimize
import scipy.sparse
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from tqdm import tqdm

import opsdialect as od

WAVENUMBER = 2 * np.pi
WIDTH, HEIGHT, ABSORBER = 10, 8, 1
SOURCE_X, FOCUS_X = 1.25, 7
SLAB_X, SLAB_Y = (2.5, 4), (1.5, 6.5)
AIR, GLASS = 1.0, 2.25
ITERATIONS = 30
FREQUENCIES = np.linspace(0.7, 1.3, 121)  # relative to that of the design


def second_derivative(length, resolution):
    """Along one axis. Near its ends the coordinate turns complex, so that waves leave without an echo."""

    def stretched_spacing(x):
        depth = np.maximum(ABSORBER - np.minimum(x, length - x), 0) / ABSORBER
        return (1 + 3j * depth**2) / resolution

    nodes = np.arange(length * resolution + 1) / resolution
    edges = (np.arange(len(nodes) + 1) - 0.5) / resolution
    difference = scipy.sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=(len(edges), len(nodes)))
    at_nodes, at_edges = (scipy.sparse.diags_array(1 / stretched_spacing(x)) for x in (nodes, edges))
    return -at_nodes @ difference.T @ at_edges @ difference


class Lens:
    """The problem on a grid with `resolution` nodes to a wavelength. A design is the permittivity in the slab."""

    def __init__(self, resolution):
        along_x, along_y = second_derivative(WIDTH, resolution), second_derivative(HEIGHT, resolution)
        self.laplacian = od.asarray(scipy.sparse.kronsum(along_x, along_y, format="csr"))
        self.source = np.zeros((along_y.shape[0], along_x.shape[0]))
        self.source[:, round(SOURCE_X * resolution)] = 2 * WAVENUMBER * resolution  # a wave of amplitude near 1
        self.focus = round(HEIGHT / 2 * resolution), round(FOCUS_X * resolution)
        slab = [(round(start * resolution), round(end * resolution) + 1) for start, end in (SLAB_Y, SLAB_X)]
        self.margins = tuple((start, size - end) for (start, end), size in zip(slab, self.source.shape))
        self.design_shape = tuple(end - start for start, end in slab)

    def field(self, design, frequency=1.0):
        permittivity = AIR + od.pad(design - AIR, self.margins)
        helmholtz = self.laplacian + od.sparse.diags((frequency * WAVENUMBER) ** 2 * permittivity.reshape(-1))
        return od.linalg.solve(helmholtz, frequency * self.source.ravel()).reshape(self.source.shape)

    def intensity_at_focus(self, design, frequency=1.0):
        return abs(self.field(design, frequency)[self.focus]) ** 2


def optimise(lens, design):
    """The best design, and the intensity at the focus after each iteration."""
    loss_and_gradient = od.jit(od.value_and_grad(lambda x: -lens.intensity_at_focus(x.reshape(design.shape))))
    history = [-loss_and_gradient(design.ravel())[0]]
    with tqdm(total=ITERATIONS, unit="iteration") as progress:

        def report(intermediate_result):
            history.append(-intermediate_result.fun)
            progress.set_postfix_str(f"intensity {history[-1]:.2f}", refresh=False)
            progress.update()

        result = scipy.optimize.minimize(
            loss_and_gradient,
            design.ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(AIR, GLASS),
            callback=report,
            options={"maxiter": ITERATIONS},
        )
    return result.x.reshape(design.shape), history


def intensities(resolution, design, frequencies):
    """One task's share. Its pattern is analysed once, for all its frequencies."""
    at = functools.partial(od.jit(Lens(resolution).intensity_at_focus), design)
    return [at(frequency) for frequency in frequencies]


def sweep(resolution, design, frequencies):
    """The intensity at the focus for each frequency, from two of Dask's workers on this machine."""
    from distributed import Client, LocalCluster, as_completed

    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        client.run(od.set_num_threads, 1)  # the workers share the cores
        tasks = [client.submit(intensities, resolution, design, part) for part in np.array_split(frequencies, 6)]
        for _ in tqdm(as_completed(tasks), total=len(tasks), unit="task"):
            pass
        return np.concatenate(client.gather(tasks))


def draw(lens, design, history, spectrum=None):
    figure = Figure((14, 7.2), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(2, 1))
    slab, waves, brightness = top.subplots(1, 3, width_ratios=(1, 4, 4))
    convergence, *beside = bottom.subplots(1, 1 if spectrum is None else 2, squeeze=False)[0]
    field = lens.field(design)
    x, y = np.linspace(0, WIDTH, field.shape[1]), np.linspace(0, HEIGHT, field.shape[0])
    for axes, title, values, style, outline in (
        (waves, "The field's real part", field.real, {"cmap": "RdBu_r", "norm": CenteredNorm()}, "black"),
        (brightness, "The intensity", abs(field) ** 2, {"cmap": "inferno", "vmin": 0}, "white"),
    ):
        top.colorbar(axes.pcolormesh(x, y, values, shading="gouraud", **style), shrink=0.8)
        axes.fill(np.repeat(SLAB_X, 2), [*SLAB_Y, *SLAB_Y[::-1]], fill=False, edgecolor=outline)
        axes.set(xlim=(SOURCE_X, WIDTH - ABSORBER), ylim=(ABSORBER, HEIGHT - ABSORBER), aspect="equal")
        axes.set(title=title, xlabel="x (wavelengths)", ylabel="y (wavelengths)")

    image = slab.imshow(design, "Blues", vmin=AIR, vmax=GLASS, origin="lower", extent=(*SLAB_X, *SLAB_Y))
    slab.set(title="Permittivity", xlabel="x", ylabel="y")
    top.colorbar(image, shrink=0.8, fraction=0.1)

    convergence.plot(history, ".-")
    convergence.set(title=f"Intensity at the focus, from {history[0]:.1f} to {history[-1]:.1f}")
    convergence.set(xlabel="iteration", ylim=(0, None))
    for axes in beside:
        axes.plot(FREQUENCIES, spectrum)
        axes.set(title="Intensity at other frequencies", xlabel="frequency / that of the design", ylim=(0, None))
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="lens.png", help="where to save it (default: %(default)s)")
    parser.add_argument("--sweep", action="store_true", help="then try other frequencies, on Dask's workers")
    options, resolution = parser.parse_args(), 16

    lens = Lens(resolution)
    design, history = optimise(lens, np.full(lens.design_shape, AIR))
    print(f"intensity at the focus: {history[0]:.2f} before, {history[-1]:.2f} after")
    spectrum = sweep(resolution, design, FREQUENCIES) if options.sweep else None
    draw(lens, design, history, spectrum).savefig(options.picture)
    print(f"saved {options.picture}")


if __name__ == "__main__":
    main()
