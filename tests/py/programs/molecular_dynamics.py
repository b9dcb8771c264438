"""Velocity Verlet for a short Lennard-Jones polymer in a periodic box."""

import itertools

import numpy as np

BOX = 3.6
DT = 0.01
CUTOFF = 1.7
rng = np.random.default_rng(3)
LATTICE = 1.15 * np.array(list(itertools.product(range(2), range(3), range(1))), dtype=float)
POSITIONS = LATTICE + 0.04 * rng.standard_normal(LATTICE.shape)
VELOCITIES = rng.standard_normal(LATTICE.shape)
BONDS = np.array([(0, 1), (1, 2), (2, 5), (5, 4), (4, 3)])
MASSES = np.array([1.0, 2.0, 1.0, 1.0, 2.0, 1.0])
START = np.array([1.0, 1.0, 30.0, 0.8])


def minimum_image(d):
    d -= BOX * np.round(d / BOX)
    return d


def forces(x, epsilon, sigma, stiffness):
    d = minimum_image(x[:, None, :] - x[None, :, :])
    r2 = np.sum(d * d, axis=-1)
    np.fill_diagonal(r2, np.inf)
    s6 = (sigma**2 / r2) ** 3
    s6[r2 > CUTOFF**2] = 0.0
    f = np.einsum("ij,ijk->ik", 24 * epsilon * (2 * s6**2 - s6) / r2, d)
    energy = np.triu(4 * epsilon * (s6**2 - s6), k=1).sum()

    i, j = BONDS.T
    length = np.linalg.norm(d[i, j], axis=1, keepdims=True)
    pull = -stiffness * (length - 1.1) * d[i, j] / length
    np.add.at(f, i, pull)
    np.subtract.at(f, j, pull)
    return f, energy + 0.5 * stiffness * ((length - 1.1) ** 2).sum()


def loss(parameters):
    epsilon, sigma, stiffness, temperature = parameters
    x = POSITIONS.copy()
    v = VELOCITIES.copy()
    v -= np.average(v, axis=0, weights=MASSES)
    v *= np.sqrt(temperature / np.mean(MASSES[:, None] * v**2))
    f, _ = forces(x, epsilon, sigma, stiffness)
    trajectory = np.zeros((4, *x.shape))
    for step in range(4):
        v += 0.5 * DT * f / MASSES[:, None]
        x += DT * v
        f, potential = forces(x, epsilon, sigma, stiffness)
        v += 0.5 * DT * f / MASSES[:, None]
        trajectory[step] = x
    gyration = np.sqrt(trajectory.var(axis=1).sum(axis=-1))
    return potential + 10 * gyration.mean()
