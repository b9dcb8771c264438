"""Transient flow to a well in a confined aquifer, by implicit finite differences."""

import numpy as np
from scipy.sparse import identity, lil_matrix
from scipy.sparse.linalg import factorized

ROWS, COLS = 4, 4
DX = 50.0
DT = 2.0
WELL = (2, 1)
OBSERVED = {(1, 1): 9.2, (2, 2): 9.0, (3, 0): 9.4}
START = np.array([3.0, 2.2, -4.5, 25.0])


def harmonic_mean(a, b):
    return 2 * a * b / (a + b)


def conductance_matrix(T):
    A = lil_matrix((ROWS * COLS, ROWS * COLS))
    for i, j in np.ndindex(ROWS, COLS):
        k = i * COLS + j
        for di, dj in [(-1, 0), (1, 0), (0, -1), (0, 1)]:
            ii, jj = i + di, j + dj
            if 0 <= ii < ROWS and 0 <= jj < COLS:
                c = harmonic_mean(T[i, j], T[ii, jj]) / DX**2
                A[k, ii * COLS + jj] = -c
                A[k, k] += c
    return A.tocsr()


def loss(parameters):
    T = np.empty((ROWS, COLS))
    T[:, : COLS // 2] = np.exp(parameters[0])
    T[:, COLS // 2 :] = np.exp(parameters[1])
    storage = np.exp(parameters[2])

    M = (storage / DT * identity(ROWS * COLS) + conductance_matrix(T)).tolil()
    river = np.arange(COLS)
    for k in river:
        M[k, :] = 0.0
        M[k, k] = 1.0
    solve = factorized(M.tocsc())

    pumping = np.zeros((ROWS, COLS))
    pumping[WELL] = parameters[3] / DX**2
    head = np.full((ROWS, COLS), 10.0)
    for _ in range(4):
        b = (storage / DT * head - pumping).flatten()
        b[river] = 10.0
        head[:] = solve(b).reshape(head.shape)
    return sum((head[cell] - value) ** 2 for cell, value in OBSERVED.items())
