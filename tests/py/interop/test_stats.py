"""`scipy.stats`'s densities and `scipy.integrate`'s sums, against SciPy's own."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.stats
from numpy.linalg import LinAlgError

import opsdialect as od
from opsdialect.scipy import integrate, stats

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
inf, nan = np.inf, np.nan
POINTS = [-inf, -30, -1, 0, 1e-9, 0.3, 1, 2, 2.5, 40, inf, nan]
POSITIVE = [-1, 0, 0.5, 1, 3.5, 1e3, nan]
SHAPES = {
    **{name: [] for name in ("norm", "expon", "laplace")},
    "t": [[*POSITIVE, 1e12, inf]],
    "gamma": [POSITIVE],
    "beta": [POSITIVE[:-2], POSITIVE],
    "poisson": [POSITIVE],
    "bernoulli": [[-0.1, 0, 1e-20, 0.3, 1, 1.1, nan]],
}
DISCRETE = ("poisson", "bernoulli")
COV = np.array([[2.0, 0.3, 0.1], [0.3, 1.0, -0.2], [0.1, -0.2, 0.5]])


def methods_of(name):
    tails = ["cdf", "logcdf", "sf", "logsf"] if name == "norm" else []
    return [
        getattr(getattr(stats, name), m) for m in (["logpmf", "pmf"] if name in DISCRETE else ["logpdf", "pdf", *tails])
    ]


def assert_as_in_scipy(function, *arguments, rtol=1e-11, **options):
    for n, (actual, expected) in enumerate(
        zip(od.jit(function, **options)(*arguments), function(*arguments), strict=True)
    ):
        np.testing.assert_allclose(actual, expected, rtol, 1e-300, err_msg=str(n), strict=True)


def assert_gradient_matches(function, point, rng):
    def loss(point):
        return sum(np.sum(y) for y in function(*point))

    for position, slope in enumerate(od.jit(od.grad(loss))(point)):
        step = 1e-6 * rng.normal(size=np.shape(slope))
        ends = [loss([x + sign * step if n == position else x for n, x in enumerate(point)]) for sign in (1, -1)]
        np.testing.assert_allclose(2 * np.sum(slope * step), ends[0] - ends[1], 1e-6, err_msg=str(position))


def test_densities_inside_and_outside_their_supports_and_for_invalid_parameters():
    grids = {
        name: list(
            np.array(list(itertools.product(POINTS, *shapes, [0, -1], *[[1, 2, 0, -1]] * (name not in DISCRETE)))).T
        )
        for name, shapes in SHAPES.items()
    }
    assert_as_in_scipy(lambda grids: [f(*grid) for name, grid in grids.items() for f in methods_of(name)], grids)


def test_gradients_in_every_argument(rng):
    def densities(x, a, b, loc, scale):
        counts, shapes = np.array([0, 1, 1]), {"t": [a], "gamma": [a], "beta": [a, b]}
        return [
            *(
                f(x, *shapes.get(name, []), loc, scale)
                for name in SHAPES
                if name not in DISCRETE
                for f in methods_of(name)[::2]
            ),
            *(f(counts, x) for name in DISCRETE for f in methods_of(name)),
        ]

    assert_gradient_matches(densities, [np.array([0.2, 0.5, 0.9]), 2.5, 1.5, 0.1, 1.3], rng)


def test_slopes_at_the_edges():
    def f(outside, invalid, p, mu, zero):
        masses = stats.bernoulli.pmf(1, p) + stats.poisson.pmf(1, mu) + stats.poisson.logpmf(0, zero)
        return stats.gamma.pdf(outside, 0.5) + stats.norm.logpdf(1, scale=invalid) + masses

    np.testing.assert_equal(od.grad(f, range(5))(-1.0, -1.0, 0.0, 0.0, 0.0), (0, nan, 1, 1, -1))


def test_keywords_dtypes_and_distributions_frozen_in_a_trace():
    def f(x, k):
        fixed = stats.norm(1, scale=2)
        return [
            *(stats.gamma.logpdf(x, a=2, scale=[[1], [3]]), stats.poisson.pmf(k=k, mu=x), stats.t(3, x).pdf(x=k)),
            *(fixed.logcdf(x), fixed.ppf(0.25) + k, stats.multivariate_normal(x, COV, seed=0).logpdf(k)),
        ]

    assert_as_in_scipy(f, np.array([0.5, 1, 2], np.float32), np.array([0, 1, 4], np.uint8))


def test_a_distribution_frozen_outside_is_scipys_own_and_takes_traced_values():
    priors = {"now": stats.gamma(2, scale=3), "cloud": stats.multivariate_normal([0, 1, 2], COV)}
    f, x = od.jit(lambda x: [prior.logpdf(x) for prior in priors.values()]), np.array([0.5, 1, 2])
    for shape in (2, 2, 5):
        priors["now"] = stats.gamma(shape, scale=3) if shape != priors["now"].args[0] else priors["now"]
        np.testing.assert_allclose(f(x)[0], scipy.stats.gamma.logpdf(x, shape, scale=3))
    assert type(priors["now"]) is type(scipy.stats.gamma(2))
    stored = pickle.dumps(priors["cloud"])
    assert b"opsdialect" not in stored and np.isclose(pickle.loads(stored).logpdf(x), f(x)[1])


def multivariate(x, mean, cov, alpha):
    normal, shares = stats.multivariate_normal, x[:, :2].T ** 2 / 50
    return [
        *(normal.logpdf(x, mean, cov), normal.pdf(x[0], mean, cov[0] ** 2), normal.logpdf(x[None], mean, cov[0, 0])),
        *(normal.logpdf(x[0], 1, cov[0, 0]), normal.logpdf(x[:1], cov=cov), normal.logpdf(x, mean, cov, True)),
        *(stats.dirichlet.logpdf(shares, alpha), stats.dirichlet(alpha).pdf(shares[:, 0])),
    ]


def test_distributions_of_vectors(rng):
    point = [rng.normal(size=(4, 3)), rng.normal(size=3), COV + np.triu(COV, 1), np.array([0.5, 2, 3])]
    assert_as_in_scipy(multivariate, *point)

    def normal_and_dirichlet(x, mean, cov, alpha):
        return stats.multivariate_normal.logpdf(x, mean, cov), stats.dirichlet.logpdf(x[0, :2] ** 2 / 50, alpha)

    assert_gradient_matches(normal_and_dirichlet, point, rng)


def test_singular_covariances_and_run_time_extents():
    def f(x, flat, variances):
        normal = stats.multivariate_normal
        return (
            normal.logpdf(x, cov=flat, allow_singular=True),
            normal.logpdf(x, 0 * x[0], variances, True),
        )

    x = np.array([[1.0, 2], [1, 0], [0, 0]])
    assert_as_in_scipy(f, x, np.array([[1.0, 2], [2, 4]]), np.array([3.0, 0]), dynamic=True)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: stats.multivariate_normal.logpdf(x, x, -x), LinAlgError, "positive"),
        (lambda x: stats.multivariate_normal.logpdf(x, x, COV), ValueError, "fits the mean"),
        (lambda x: stats.dirichlet.logpdf(x, x), ValueError, "simplex"),
        (lambda x: stats.norm.pdf(x * 1j), TypeError, "real"),
        (lambda x: stats.gamma.pdf(x), TypeError, "missing.*'a'"),
        (lambda x: stats.poisson.pmf(x, 1, scale=2), TypeError, "scale"),
        (lambda x: stats.norm.ppf(x), TypeError, r"stats\.norm\.ppf.* cannot be compiled"),
        (lambda x: stats.norm(x).ppf(0.5), TypeError, "compiles only cdf"),
        (lambda x: scipy.stats.norm(0, 1).logpdf(x), TypeError, "opsdialect.scipy"),
        (lambda x: integrate.simpson(x, x[:1]), ValueError, "equally long"),
        (lambda x: integrate.cumulative_trapezoid(x, initial=1), ValueError, "initial"),
    ],
)
def test_mistakes(function, error, message):
    with pytest.raises(error, match=rf"test_stats.py:\d+: .*{message}"):
        od.jit(function)(np.ones(2))


def integrals(y, x, dx):
    rules = integrate.trapezoid, integrate.simpson, integrate.cumulative_trapezoid
    return [
        *(result for rule in rules for result in (rule(y, dx=dx), rule(y, x[0]), rule(y.T, x.T, axis=0))),
        integrate.cumulative_trapezoid(y.T, x[0], axis=0, initial=0),
    ]


def test_integrals_of_any_number_of_samples(rng):
    compiled = od.jit(integrals, dynamic=True)
    for count in range(1, 8):
        point = rng.normal(size=(2, count)), np.sort(rng.integers(0, 9, (2, count))) / 4, 0.3
        for actual, expected in zip(compiled(*point), integrals(*point)):
            np.testing.assert_allclose(actual, expected, 1e-12, 1e-14, strict=True)


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex64"])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_the_dtypes_of_integrals(dtype, count):
    y, x = np.ones((2, count), dtype), np.ones((2, count), np.float32)
    found = []
    od.jit(lambda *point: found.extend((z.dtype, z.shape) for z in integrals(*point))).lower(y, x, 0.5)
    assert found == [(z.dtype, z.shape) for z in integrals(y, x, 0.5)]


def test_gradients_of_integrals(rng):
    point = [rng.normal(size=(2, 6)), np.cumsum(1 + rng.random((2, 6)), 1), 0.3]

    def some(y, x, dx):
        return integrals(y, x, dx)[2:5]

    assert_as_in_scipy(some, *point)
    assert_gradient_matches(some, point, rng)
