"""A lid-driven cavity on a staggered grid, by Chorin's projection method."""

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as spla

N = 5
H = 1.0 / N
DT = 0.02
START = np.array([0.05, 1.0, 0.4])


def pressure_matrix(n):
    main = -2.0 * np.ones(n)
    main[0] = main[-1] = -1.0
    D = sp.diags([np.ones(n - 1), main, np.ones(n - 1)], [-1, 0, 1]) / H**2
    L = (sp.kron(sp.eye(n), D) + sp.kron(D, sp.eye(n))).tolil()
    L[0, :] = 0
    L[0, 0] = 1
    return L.tocsc()


def apply_walls(u, v, lid):
    u[:, 0] = -u[:, 1]
    u[:, -1] = 2 * lid - u[:, -2]
    v[0, :] = -v[1, :]
    v[-1, :] = -v[-2, :]


def laplacian(f):
    return (f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2] - 4 * f[1:-1, 1:-1]) / H**2


def step(u, v, solver, nu, lid, force):
    apply_walls(u, v, lid)
    uc = 0.5 * (u[1:, 1:-1] + u[:-1, 1:-1])
    vc = 0.5 * (v[1:-1, 1:] + v[1:-1, :-1])
    uv = 0.25 * (u[:, 1:] + u[:, :-1]) * (v[1:, :] + v[:-1, :])
    du = nu * laplacian(u) - np.diff(uc**2, axis=0) / H - np.diff(uv[1:-1], axis=1) / H
    dv = nu * laplacian(v) - np.diff(vc**2, axis=1) / H - np.diff(uv[:, 1:-1], axis=0) / H
    u[1:-1, 1:-1] += DT * du
    v[1:-1, 1:-1] += DT * (dv + force)

    divergence = (np.diff(u[:, 1:-1], axis=0) + np.diff(v[1:-1, :], axis=1)) / H
    rhs = divergence.ravel() / DT
    rhs[0] = 0.0
    p = solver.solve(rhs).reshape(N, N)
    p -= p.mean()
    u[1:-1, 1:-1] -= DT * (p[1:, :] - p[:-1, :]) / H
    v[1:-1, 1:-1] -= DT * (p[:, 1:] - p[:, :-1]) / H
    return p


def loss(parameters):
    nu, lid, buoyancy = parameters
    u = np.zeros((N + 1, N + 2))
    v = np.zeros((N + 2, N + 1))
    x = (np.arange(N) + 0.5) * H
    force = buoyancy * np.sin(2 * np.pi * x)[:, np.newaxis]
    solver = spla.splu(pressure_matrix(N))
    for _ in range(3):
        p = step(u, v, solver, nu, lid, force)
    energy = 0.5 * H**2 * (np.sum(u[:, 1:-1] ** 2) + np.sum(v[1:-1] ** 2))
    return 100 * energy + np.linalg.norm(p)
