"""Fit a Gaussian Markov random field to noisy samples by its exact likelihood, and map the field with its uncertainty.

The field u solves (1 - ranges**2 * second derivatives) u = white noise, so its precision matrix is sparse. The
likelihood takes two sparse log-determinants and a solve, and the uncertainty is the diagonal of an inverse.
"""

import argparse

import numpy as np
import scipy.optimize
import scipy.sparse
from matplotlib.figure import Figure
from tqdm import tqdm

import opsdialect as od

TRUTH = {"range along x": 9.0, "range along y": 4.0, "deviation": 1.0, "noise": 0.2}


class Survey:
    """A field that is drawn on a square grid, and seen at a fifth of its points, but for a round gap."""

    def __init__(self, side):
        step = scipy.sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(side - 1, side))
        bend, same = step.T @ step, scipy.sparse.eye_array(side)
        self.bends = [od.asarray(scipy.sparse.kron(*pair, "csr")) for pair in ((same, bend), (bend, same))]
        random, truth = np.random.default_rng(0), np.array(list(TRUTH.values()))
        self.side, self.field = side, od.linalg.solve(self.whitening(truth), random.normal(size=side**2))
        in_gap = np.hypot(*(np.indices((side, side)) - 0.6 * side)).ravel() < side / 6
        self.is_seen = 1.0 * ((random.random(side**2) < 0.2) & ~in_gap)
        self.samples = self.is_seen * (self.field + truth[3] * random.normal(size=side**2))

    def whitening(self, parameters):
        """It turns the field into white noise."""
        x, y, deviation, _ = parameters
        operator = od.sparse.eye(self.bends[0].shape[0]) + x**2 * self.bends[0] + y**2 * self.bends[1]
        return operator / (deviation * od.sqrt(4 * np.pi * x * y))

    def posterior(self, parameters):
        """The factors of the field's precision given the samples, and its mean."""
        whitening, variance = self.whitening(parameters), parameters[3] ** 2
        factors = od.linalg.factor(whitening @ whitening + od.sparse.diags(self.is_seen / variance))
        return factors, factors.solve(self.samples / variance)

    def surprise(self, logarithms):
        """Minus the log-likelihood, for each sample."""
        parameters = od.exp(logarithms)
        (factors, mean), variance, count = self.posterior(parameters), parameters[3] ** 2, self.is_seen.sum()
        volume = factors.slogdet().logabsdet - 2 * od.linalg.slogdet(self.whitening(parameters)).logabsdet
        misfit = self.samples @ (self.samples - mean) / variance
        return ((volume + misfit) / count + od.log(2 * np.pi * variance)) / 2


def fit(survey):
    step = od.jit(od.value_and_grad(survey.surprise))
    with tqdm(unit="iteration", total=40) as progress:
        result = scipy.optimize.minimize(
            step,
            np.log([2, 2, 0.5, 0.5]),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-4, 4)] * 4,
            callback=lambda _: progress.update() and None,
            options={"maxiter": progress.total},
        )
        progress.total = progress.n
    return np.exp(result.x)


def draw(survey, parameters):
    factors, mean = survey.posterior(parameters)
    figure, signed = Figure((16, 4), layout="constrained"), ("RdBu_r", -3, 3)
    panels = [
        ("The true field", survey.field, signed),
        ("The samples", np.where(survey.is_seen, survey.samples, np.nan), signed),
        ("The fitted mean", mean, signed),
        ("Its standard deviation", np.sqrt(factors.inverse_entries().diagonal()), ("viridis", None, None)),
    ]
    for axes, (title, values, (colours, low, high)) in zip(figure.subplots(1, 4), panels):
        image = axes.imshow(values.reshape(survey.side, -1), colours, vmin=low, vmax=high, origin="lower")
        figure.colorbar(image, shrink=0.8)
        axes.set(title=title)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "picture", nargs="?", default="random_field.png", help="where to save it (default: %(default)s)"
    )
    picture, survey = parser.parse_args().picture, Survey(side=256)
    parameters = fit(survey)
    for (name, true), found in zip(TRUTH.items(), parameters):
        print(f"{name}: {found:.3f}, and in truth {true}")
    draw(survey, parameters).savefig(picture)
    print(f"saved {picture}")


if __name__ == "__main__":
    main()
