"""The marginal likelihood and held-out error of Gaussian process regression."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.spatial.distance import cdist

rng = np.random.RandomState(1)
X_TRAIN = rng.uniform(-2, 2, (10, 2))
Y_TRAIN = np.sin(X_TRAIN[:, 0]) * np.cos(X_TRAIN[:, 1]) + 0.05 * rng.randn(10)
X_TEST = rng.uniform(-2, 2, (4, 2))
Y_TEST = np.sin(X_TEST[:, 0]) * np.cos(X_TEST[:, 1])
START = np.log([1.2, 0.8, 1.0, 0.2])


class GaussianProcess:
    def __init__(self, lengthscales, amplitude, noise):
        self.lengthscales = np.asarray(lengthscales, dtype=float)
        self.amplitude = amplitude
        self.noise = noise

    def kernel(self, A, B):
        d2 = cdist(A / self.lengthscales, B / self.lengthscales, metric="sqeuclidean")
        return self.amplitude**2 * np.exp(-0.5 * d2)

    def fit(self, X, y):
        K = self.kernel(X, X)
        K[np.diag_indices_from(K)] += self.noise**2 + 1e-8
        self.X = X
        self.L = cholesky(K, lower=True)
        self.alpha = cho_solve((self.L, True), y)
        return -0.5 * np.dot(y, self.alpha) - np.log(np.diagonal(self.L)).sum() - 0.5 * len(y) * np.log(2 * np.pi)

    def predict(self, X):
        Ks = self.kernel(X, self.X)
        V = solve_triangular(self.L, Ks.T, lower=True, check_finite=False)
        variance = np.full(len(X), self.amplitude**2)
        variance -= np.einsum("ij,ij->j", V, V)
        variance[variance < 0] = 0.0
        return Ks @ self.alpha, np.sqrt(variance)


def loss(parameters):
    *lengthscales, amplitude, noise = np.exp(parameters)
    gp = GaussianProcess(lengthscales, amplitude, noise)
    evidence = gp.fit(X_TRAIN, Y_TRAIN)
    mean, std = gp.predict(X_TEST)
    return -evidence + np.mean(((Y_TEST - mean) / std) ** 2 / 2 + np.log(std))
