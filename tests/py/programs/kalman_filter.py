"""Tracking a damped target in the plane: a Kalman filter and an RTS smoother."""

import numpy as np
from scipy import linalg

DT = 0.5
MEASUREMENTS = np.array([[0.1, 0.0], [0.6, 0.3], [np.nan, np.nan], [1.4, 1.1], [1.7, 1.6]])
H = np.array([[1, 0, 0, 0], [0, 0, 1, 0]])
START = np.array([0.3, -1.0, -1.5, -1.2])


def discretize(damping, q):
    """Van Loan's method."""
    A = np.array([[0, 1], [0, -damping]])
    M = np.zeros((4, 4))
    M[:2, :2] = -A
    M[1, 3] = q
    M[2:, 2:] = A.T
    G = linalg.expm(M * DT)
    F = G[2:, 2:].T
    Q = F @ G[:2, 2:]
    return linalg.block_diag(F, F), np.kron(np.eye(2), Q)


def loss(parameters):
    F, Q = discretize(parameters[0], np.exp(parameters[1]))
    R = np.diag(np.exp(2 * parameters[2:]))
    n = len(MEASUREMENTS)
    xs, Ps = np.zeros((n, 4)), np.zeros((n, 4, 4))
    x, P = np.zeros(4), np.eye(4)
    nll = 0.0
    for k, z in enumerate(MEASUREMENTS):
        x = F @ x
        P = F @ P @ F.T + Q
        if not np.isnan(z).any():
            y = z - H @ x
            S = H @ P @ H.T + R
            K = P @ H.T @ np.linalg.inv(S)
            x += K @ y
            P -= K @ S @ K.T
            nll += 0.5 * (y @ np.linalg.solve(S, y) + np.linalg.slogdet(2 * np.pi * S)[1])
        xs[k], Ps[k] = x, P

    for k in range(n - 2, -1, -1):
        predicted = F @ Ps[k] @ F.T + Q
        C = linalg.solve(predicted, F @ Ps[k], assume_a="pos").T
        xs[k] += C @ (xs[k + 1] - F @ xs[k])
        Ps[k] += C @ (Ps[k + 1] - predicted) @ C.T
    return nll + np.trace(Ps[0]) + np.hypot(xs[0, 1], xs[0, 3])
