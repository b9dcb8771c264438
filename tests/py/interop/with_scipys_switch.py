"""test_array_api.py runs this with SCIPY_ARRAY_API=1, which SciPy reads when it is imported."""

import numpy as np
import pytest
from scipy import cluster, fft, integrate, optimize, special, stats

import opsdialect as od
import opsdialect.scipy.special
import opsdialect.scipy.stats

x, weights = np.array([[1.0, 2, 4], [3, 5, 9]]) / 4, np.array([1.0, 2, 3])


def of_the_standard(x):
    statistics = stats.zscore, stats.gmean, stats.skew, stats.variation, cluster.vq.whiten, special.softmax
    others = special.logsumexp, integrate.trapezoid, optimize.rosen, fft.rfft, fft.fftshift
    return [*(f(x) for f in (*statistics, *others)), stats.moment(x, 3)]


def mixed(x):
    ours = od.scipy.stats.zmap(x[0], weights), od.scipy.special.erf(x), od.scipy.stats.norm.logpdf(x)
    return [*ours, special.xlogy(weights, x), special.erf(x) + special.expit(x), stats.skew(od.numpy.arange(3) ** 2)]


def everything(x):
    return of_the_standard(x) + mixed(x)


for actual, expected in zip(od.jit(everything)(x), everything(x), strict=True):
    np.testing.assert_allclose(actual, expected, 1e-12, 1e-14, strict=True)
np.testing.assert_allclose(od.grad(special.logsumexp)(x), special.softmax(x))
np.testing.assert_allclose(special.erf(od.sparse.diags(weights)).values, special.erf(weights))
for refused in (lambda x: special.gammaincc(x, x), lambda x: od.scipy.stats.shapiro(x)):
    with pytest.raises(TypeError, match=r"switch.py:\d+: .*(gammaincc|shapiro).* cannot be compiled") as caught:
        od.jit(refused)(x)
    assert str(caught.value).count("cannot be compiled") == 1
