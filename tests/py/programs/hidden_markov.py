"""The forward-backward algorithm for a hidden Markov model of spike counts."""

import numpy as np
from scipy.special import softmax
from scipy.stats import poisson

STATES = 3
COUNTS = np.array([0, 2, 7, 5, 1, 3])
START = np.array([1.0, 0.1, -0.3, 0.2, 0.8, 0.0, -0.5, 0.3, 1.2, -0.2, 0.9, 1.8])


def unpack(theta):
    A = softmax(theta[: STATES**2].reshape(STATES, STATES), axis=1)
    rates = np.exp(theta[STATES**2 :])
    return A, rates


def stationary(A):
    M = A.T - np.eye(STATES)
    M[-1] = 1.0
    b = np.zeros(STATES)
    b[-1] = 1.0
    return np.linalg.solve(M, b)


def forward(pi, A, B):
    T = B.shape[0]
    alpha = np.empty((T, STATES))
    scale = np.empty(T)
    alpha[0] = pi * B[0]
    scale[0] = alpha[0].sum()
    alpha[0] /= scale[0]
    for t in range(1, T):
        for j in range(STATES):
            alpha[t, j] = alpha[t - 1].dot(A[:, j]) * B[t, j]
        scale[t] = np.sum(alpha[t])
        alpha[t] /= scale[t]
    return alpha, scale


def backward(A, B, scale):
    beta = np.ones_like(B)
    for t in reversed(range(len(B) - 1)):
        beta[t] = A @ (B[t + 1] * beta[t + 1]) / scale[t + 1]
    return beta


def loss(parameters):
    A, rates = unpack(parameters)
    B = poisson.pmf(COUNTS[:, None], rates[None, :])
    alpha, scale = forward(stationary(A), A, B)
    gamma = alpha * backward(A, B, scale)
    gamma /= gamma.sum(axis=1, keepdims=True)
    entropy = -np.sum(gamma * np.log(gamma + 1e-12))
    return -np.log(scale).sum() + 0.1 * entropy
