"""Two-dimensional turbulence in a periodic box, by a dealiased pseudospectral method."""

import numpy as np
from scipy.fft import fftfreq, irfft2, rfft2, rfftfreq

N = 8
DT = 0.05
GRID = np.linspace(0, 2 * np.pi, N, endpoint=False)
X, Y = np.meshgrid(GRID, GRID, indexing="ij")
KX = fftfreq(N, 1 / N).reshape(-1, 1)
KY = rfftfreq(N, 1 / N).reshape(1, -1)
K2 = KX**2 + KY**2
ALIASED = (np.abs(KX) > N / 3) | (np.abs(KY) > N / 3)
START = np.array([0.02, 1.0, 0.6, 0.4])


def streamfunction(w_hat):
    k2 = K2.copy()
    k2[0, 0] = 1.0
    psi_hat = w_hat / k2
    psi_hat[0, 0] = 0
    return psi_hat


def advection(w_hat):
    psi_hat = streamfunction(w_hat)
    u, v = irfft2(1j * KY * psi_hat), irfft2(-1j * KX * psi_hat)
    result = -rfft2(u * irfft2(1j * KX * w_hat) + v * irfft2(1j * KY * w_hat))
    result[ALIASED] = 0
    return result


def energy_spectrum(w_hat):
    density = 0.5 * np.real(np.conj(streamfunction(w_hat)) * w_hat) / N**4
    density[:, 1:-1] *= 2
    shells = np.rint(np.sqrt(K2)).astype(int)
    return np.bincount(shells.ravel(), weights=density.ravel())


def loss(parameters):
    nu, a, b, phase = parameters
    w_hat = rfft2(a * np.sin(X) * np.cos(Y) + b * np.cos(2 * X + phase) + 0.3 * np.sin(X + 2 * Y))
    decay = np.exp(-nu * K2 * DT)
    previous = None
    for _ in range(3):
        current = advection(w_hat)
        if previous is None:
            w_hat += DT * current
        else:
            w_hat += DT * (1.5 * current - 0.5 * decay * previous)
        w_hat *= decay
        previous = current
    spectrum = energy_spectrum(w_hat)
    return np.arange(spectrum.size) @ spectrum / spectrum.sum() + irfft2(w_hat).max()
