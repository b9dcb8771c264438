"""An antireflection coating by the transfer-matrix method."""

import numpy as np
from scipy.integrate import trapezoid

WAVELENGTHS = np.linspace(450, 650, 4)
INDICES = [1.0, 1.38, 2.1 + 0.01j, 1.63, 1.52]
START = np.array([0.95, 1.25, 0.8, 0.3])


def interface(polarization, n1, n2, cos1, cos2):
    if polarization == "s":
        r = (n1 * cos1 - n2 * cos2) / (n1 * cos1 + n2 * cos2)
        t = 2 * n1 * cos1 / (n1 * cos1 + n2 * cos2)
    else:
        r = (n2 * cos1 - n1 * cos2) / (n2 * cos1 + n1 * cos2)
        t = 2 * n1 * cos1 / (n2 * cos1 + n1 * cos2)
    return np.array([[1, r], [r, 1]], dtype=complex) / t


def reflectance(polarization, thicknesses, angle):
    n = np.array(INDICES)
    cos = np.sqrt(1 - (n[0] * np.sin(angle) / n) ** 2)
    M = np.tile(interface(polarization, n[0], n[1], cos[0], cos[1]), (len(WAVELENGTHS), 1, 1))
    for i, d in enumerate(thicknesses, start=1):
        delta = 2 * np.pi * n[i] * cos[i] * d / WAVELENGTHS
        P = np.zeros((len(WAVELENGTHS), 2, 2), dtype=complex)
        P[:, 0, 0] = np.exp(-1j * delta)
        P[:, 1, 1] = np.exp(1j * delta)
        M = M @ P @ interface(polarization, n[i], n[i + 1], cos[i], cos[i + 1])
    return np.abs(M[..., 1, 0] / M[..., 0, 0]) ** 2


def loss(parameters):
    thicknesses = 100 * parameters[:-1]
    R = np.zeros_like(WAVELENGTHS)
    for polarization in "sp":
        R += 0.5 * reflectance(polarization, thicknesses, parameters[-1])
    return 100 * trapezoid(R, WAVELENGTHS) / np.ptp(WAVELENGTHS)
