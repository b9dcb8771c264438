"""Find a hologram that turns a laser beam into a different picture at each of two distances.

The hologram only delays the light's phase. The light travels by the angular spectrum method: each plane wave of its
Fourier transform gains its own phase. The gradient comes back through those transforms. Lengths are in millimetres.
"""

import argparse

import numpy as np
import scipy.optimize
from matplotlib.figure import Figure
from tqdm import tqdm

import opsdialect as od

WAVELENGTH, PITCH = 633e-6, 8e-3
BEAM_RADIUS = 0.45  # as a share of the hologram's width
ITERATIONS = 80


def pictures(x, y):
    """Rings, and a star with five points, on coordinates from -1 to 1."""
    radius, angle = np.hypot(x, y), np.arctan2(x, y)
    rings = np.cos(5 * np.pi * radius).clip(0) * (radius < 0.9)
    from_point = abs((angle + np.pi / 5) % (2 * np.pi / 5) - np.pi / 5)
    star = np.clip(40 * (0.28 - radius * np.sin(from_point + np.pi / 10)), 0, 1)
    return np.stack([rings, star])


class Bench:
    """A hologram of `side` by `side` pixels, and two screens behind it."""

    def __init__(self, side):
        self.side = side
        x, y = np.meshgrid(*[np.linspace(-1, 1, side)] * 2)
        beam = np.exp(-(x**2 + y**2) / (2 * BEAM_RADIUS) ** 2)
        self.beam = beam / np.linalg.norm(beam)
        targets = pictures(x, y)
        self.targets = targets / np.linalg.norm(targets, axis=(1, 2), keepdims=True)

        # At the far screen, a pixel's light has spread by half the width. A border keeps it from wrapping around.
        self.distances = side * PITCH**2 / WAVELENGTH * np.array([0.6, 1.0])
        frequencies = np.fft.fftfreq(side + side // 2, PITCH)
        along_axis = np.sqrt(WAVELENGTH**-2 - frequencies**2 - frequencies[:, None] ** 2) - 1 / WAVELENGTH
        self.transfer = np.exp(2j * np.pi * self.distances[:, None, None] * along_axis)

    def amplitudes(self, phase):
        """On each screen. This is plain NumPy, and also runs without being compiled."""
        spectrum = np.fft.fft2(self.beam * np.exp(1j * phase), self.transfer.shape[1:], (0, 1))
        return abs(np.fft.ifft2(spectrum * self.transfer)[:, : self.side, : self.side])

    def error(self, phase):
        return np.sum((self.amplitudes(phase) - self.targets) ** 2)


def optimise(bench, iterations=ITERATIONS):
    """The best phase, and the error after each iteration."""
    phase = np.zeros((bench.side, bench.side))
    error_and_gradient = od.jit(od.value_and_grad(lambda x: bench.error(x.reshape(phase.shape))))
    history = [error_and_gradient(phase.ravel())[0]]
    with tqdm(total=iterations, unit="iteration") as progress:

        def report(intermediate_result):
            history.append(intermediate_result.fun)
            progress.set_postfix_str(f"error {history[-1]:.3f}", refresh=False)
            progress.update()

        options = {"maxiter": iterations, "gtol": 0}
        result = scipy.optimize.minimize(
            error_and_gradient, phase.ravel(), jac=True, method="L-BFGS-B", callback=report, options=options
        )
    return result.x.reshape(phase.shape), history


def draw(bench, phase, history):
    figure = Figure((15, 4), layout="constrained")
    hologram, *screens, convergence = figure.subplots(1, 4)
    placed = {"origin": "lower", "extent": np.array([-1, 1, -1, 1]) * bench.side * PITCH / 2}
    image = hologram.imshow(phase % (2 * np.pi), "twilight", vmin=0, vmax=2 * np.pi, interpolation="none", **placed)
    figure.colorbar(image, shrink=0.8)
    hologram.set(title="The hologram's phase", xlabel="x (mm)", ylabel="y (mm)")
    for axes, distance, amplitude in zip(screens, bench.distances, bench.amplitudes(phase)):
        axes.imshow(amplitude**2, "inferno", vmin=0, vmax=np.quantile(amplitude**2, 0.995), **placed)
        axes.set(title=f"The intensity after {distance:.0f} mm", xlabel="x (mm)")
    convergence.semilogy(history)
    convergence.set(title=f"The error, from {history[0]:.2f} to {history[-1]:.2f}", xlabel="iteration")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="hologram.png", help="where to save it (default: %(default)s)")
    picture, bench = parser.parse_args().picture, Bench(side=256)

    phase, history = optimise(bench)
    print(f"error: {history[0]:.3f} before, {history[-1]:.3f} after")
    draw(bench, phase, history).savefig(picture)
    print(f"saved {picture}")


if __name__ == "__main__":
    main()
