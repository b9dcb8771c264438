"""Gradients through Fourier transforms and convolutions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.library.row import Call, Row, gradients_by_jax, gradients_by_opsdialect, gradients_by_torch

STEPS = 10
IMAGE_SIDE = 512


# Split steps


def _wave(side: int) -> list[np.ndarray]:
    """A potential, a wave packet, one step of free motion in Fourier space, and weights for the final density."""
    rng, x, k = np.random.default_rng(0), np.linspace(-4, 4, side), np.fft.fftfreq(side)
    packet = np.exp(-(x[:, None] ** 2) - x**2 + 3j * x)
    return [rng.normal(size=(side, side)), packet, np.exp(-9j * (k[:, None] ** 2 + k**2)), rng.random((side, side))]


def _final_density(xp: Any, potential: Any, wave: Any, drift: Any, weights: Any) -> Any:
    kick = xp.exp(-0.1j * potential)
    for _ in range(STEPS):
        wave = xp.fft.ifft2(drift * xp.fft.fft2(kick * wave))
    return (weights * (wave.real**2 + wave.imag**2)).sum()


def _steps_by_opsdialect(*inputs: np.ndarray) -> Call:
    return gradients_by_opsdialect(partial(_final_density, np), 1, inputs)


def _steps_by_jax(*inputs: np.ndarray) -> Call:
    import jax.numpy as jnp

    return gradients_by_jax(partial(_final_density, jnp), 1, inputs)


def _steps_by_torch(*inputs: np.ndarray) -> Call:
    import torch

    return gradients_by_torch(partial(_final_density, torch), 1, inputs)


# Convolutions, differentiated in both operands. The peers go by spectra and, for the small kernel, directly too.


def _image_and_kernel(side: int) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.normal(size=(IMAGE_SIDE, IMAGE_SIDE)), rng.normal(size=(side, side)) / side]


def _energy(convolve: Callable[..., Any]) -> Callable[..., Any]:
    return lambda image, kernel: (convolve(image, kernel, "same") ** 2).sum()


def _convolution_by_opsdialect(*inputs: np.ndarray) -> Call:
    from opsdialect.scipy import signal

    return gradients_by_opsdialect(_energy(signal.convolve), 2, inputs)


def _by_spectra(xp: Any, image: Any, kernel: Any, mode: str) -> Any:
    """With a period that is quick to transform, which JAX's `fftconvolve` does not choose."""
    from scipy.fft import next_fast_len

    margin = len(kernel) // 2
    shape = (next_fast_len(IMAGE_SIDE + margin, real=True),) * 2
    periodic = xp.fft.irfft2(xp.fft.rfft2(image, shape) * xp.fft.rfft2(kernel, shape), shape)
    return periodic[margin : margin + IMAGE_SIDE, margin : margin + IMAGE_SIDE]


def _convolution_by_jax(*inputs: np.ndarray) -> Call:
    import jax.numpy as jnp

    return gradients_by_jax(_energy(partial(_by_spectra, jnp)), 2, inputs)


def _convolution_by_torch(*inputs: np.ndarray) -> Call:
    import torch

    return gradients_by_torch(_energy(partial(_by_spectra, torch)), 2, inputs)


def _direct_by_jax(*inputs: np.ndarray) -> Call:
    from jax.scipy import signal

    return gradients_by_jax(_energy(signal.convolve2d), 2, inputs)


def _direct_by_torch(*inputs: np.ndarray) -> Call:
    from torch.nn.functional import conv2d

    def convolve(image: Any, kernel: Any, mode: str) -> Any:
        return conv2d(image[None, None], kernel.flip(0, 1)[None, None], padding=mode)

    return gradients_by_torch(_energy(convolve), 2, inputs)


_STEPS = {"opsdialect": _steps_by_opsdialect, "jax": _steps_by_jax, "torch": _steps_by_torch}
_CONVOLUTIONS = {"opsdialect": _convolution_by_opsdialect, "jax": _convolution_by_jax, "torch": _convolution_by_torch}
_DIRECT = {"jax:direct": _direct_by_jax, "torch:direct": _direct_by_torch}

ROWS: list[Row] = [
    *(Row(f"Gradient of ten split steps, {n} x {n}", 1.2, partial(_wave, n), _STEPS) for n in (128, 512)),
    *(
        Row(f"Gradient of a {n} x {n} convolution on 512 x 512", target, partial(_image_and_kernel, n), calls)
        for n, target, calls in ((7, 3.0, _CONVOLUTIONS | _DIRECT), (63, 1.0, _CONVOLUTIONS))
    ),
]
