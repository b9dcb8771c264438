"""Steady heat conduction on the unit square with linear triangles."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

NX, NY = 3, 2
START = np.array([0.2, -0.4, 0.3, 1.5, 0.7])


def make_mesh(nx, ny):
    x, y = np.meshgrid(np.linspace(0, 1, nx + 1), np.linspace(0, 1, ny + 1))
    nodes = np.column_stack([x.ravel(), y.ravel()])
    triangles = []
    for j in range(ny):
        for i in range(nx):
            n = j * (nx + 1) + i
            triangles.append([n, n + 1, n + nx + 2])
            triangles.append([n, n + nx + 2, n + nx + 1])
    return nodes, np.array(triangles)


NODES, TRIANGLES = make_mesh(NX, NY)


def element_stiffness(corners, conductivity):
    (x1, y1), (x2, y2), (x3, y3) = corners
    area = 0.5 * abs((x2 - x1) * (y3 - y1) - (x3 - x1) * (y2 - y1))
    B = np.array([[y2 - y3, y3 - y1, y1 - y2], [x3 - x2, x1 - x3, x2 - x1]]) / (2 * area)
    return conductivity * area * B.T @ B, area


def assemble(coefficients, source):
    n = len(NODES)
    rows = np.zeros(9 * len(TRIANGLES), dtype=int)
    cols = np.zeros_like(rows)
    values = np.zeros(9 * len(TRIANGLES))
    F = np.zeros(n)
    for e, triangle in enumerate(TRIANGLES):
        cx, cy = NODES[triangle].mean(axis=0)
        k = np.exp(coefficients @ np.array([1.0, cx, cy]))
        Ke, area = element_stiffness(NODES[triangle], k)
        rows[9 * e : 9 * e + 9] = np.repeat(triangle, 3)
        cols[9 * e : 9 * e + 9] = np.tile(triangle, 3)
        values[9 * e : 9 * e + 9] = Ke.flatten()
        F[triangle] += source * area / 3
    return sparse.coo_matrix((values, (rows, cols)), shape=(n, n)).tocsr(), F


def loss(parameters):
    K, F = assemble(parameters[:3], parameters[3])
    left = np.where(np.isclose(NODES[:, 0], 0.0))[0]
    right = np.where(np.isclose(NODES[:, 0], 1.0))[0]
    fixed = np.union1d(left, right)
    free = np.setdiff1d(np.arange(len(NODES)), fixed)

    u = np.zeros(len(NODES))
    u[right] = parameters[4] * (1 + NODES[right, 1])
    F -= K @ u
    u[free] = spsolve(K[free, :][:, free], F[free])
    return 0.5 * u @ (K @ u) + np.mean((u - NODES[:, 0]) ** 2)
