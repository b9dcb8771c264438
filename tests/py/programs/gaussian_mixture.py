"""The negative log posterior of a mixture of Gaussians with full covariances."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp

K, D = 2, 2
rng = np.random.default_rng(0)
X = np.vstack([rng.normal(-1.0, 0.6, size=(7, D)), rng.normal(1.5, 0.9, size=(8, D))])
START = np.array([0.3, -0.8, -1.1, 1.2, 1.4, -0.3, 0.1, -0.4, 0.0, -0.2, 0.1])


def unpack(theta):
    logits = np.append(theta[: K - 1], 0.0)
    log_weights = logits - logsumexp(logits)
    means = theta[K - 1 : K - 1 + K * D].reshape((K, D))
    covariances = []
    for entries in np.split(theta[K - 1 + K * D :], K):
        L = np.zeros((D, D))
        L[np.tril_indices(D)] = entries
        np.fill_diagonal(L, np.exp(np.diag(L)))
        covariances.append(L @ L.T)
    return log_weights, means, covariances


def log_prior(log_weights, means, covariances):
    lp = stats.dirichlet.logpdf(np.exp(log_weights), 2.0 * np.ones(K))
    lp += stats.norm(0, 5).logpdf(means).sum()
    for cov in covariances:
        lp += np.sum(stats.gamma.logpdf(np.diag(cov), a=2.0, scale=1.0))
    return lp


def loss(parameters):
    log_weights, means, covariances = unpack(parameters)
    log_p = np.zeros((X.shape[0], K))
    for k in range(K):
        log_p[:, k] = stats.multivariate_normal.logpdf(X, mean=means[k], cov=covariances[k])
    log_p += log_weights
    return -(logsumexp(log_p, axis=1).sum() + log_prior(log_weights, means, covariances))
