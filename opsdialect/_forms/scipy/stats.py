"""The densities of `scipy.stats`'s distributions of one variable. As in SciPy, they are in double precision.

A density is 0 outside the support, and NaN for invalid parameters. Its slopes are then 0 and NaN.
"""

import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opsdialect._arrays.blame import blaming_the_user
from opsdialect._forms.numpy.operands import dense
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import FUNCTIONS, od
from opsdialect.dialects.ops.special import NAMESPACE
from opsdialect.ir import dtypes

_Formula = Callable[..., Any]
_NAMES = ("betaln", "gammaln", "log_ndtr", "ndtr", "xlog1py", "xlogy")
betaln, gammaln, log_ndtr, ndtr, xlog1py, xlogy = (FUNCTIONS[NAMESPACE][name] for name in _NAMES)
LOG_TWO_PI = math.log(2 * math.pi)


def real(x: Any) -> Any:
    if dtypes.is_complex((x := dense(x)).dtype):
        raise TypeError("expected real numbers")
    return x.astype(np.float64)


class _Family(NamedTuple):
    """The distributions with `loc=0` and `scale=1`. The formulas take the variable and then the shape parameters."""

    logarithm: _Formula
    lowest: float = -math.inf
    highest: float = math.inf
    is_discrete: bool = False
    is_valid: Callable[[Any], Any] = lambda parameter: parameter > 0
    density: _Formula | None = None
    """Where the exponential of the logarithm would lose the slope at a density of 0."""

    def supports(self, x: Any) -> Any:
        is_inside = (x >= self.lowest) & (x <= self.highest)
        return is_inside & (od.floor(x) == x) if self.is_discrete else is_inside


def _normal(x: Any) -> Any:
    return -0.5 * (x * x + LOG_TWO_PI)


def _student(x: Any, df: Any) -> Any:
    finite = -betaln(df / 2, 0.5) - od.log(df) / 2 - (df + 1) / 2 * od.log1p(x * x / df)
    return od.where(df == math.inf, _normal(x), finite)


def _poisson(k: Any, mu: Any) -> Any:
    return xlogy(k, mu) - gammaln(k + 1) - mu


def _poisson_mass(k: Any, mu: Any) -> Any:
    return od.where(mu == 0, mu**k * od.exp(-mu - gammaln(k + 1)), od.exp(_poisson(k, mu)))


_FAMILIES = {
    "norm": _Family(_normal),
    "t": _Family(_student),
    "laplace": _Family(lambda x: -abs(x) - math.log(2)),
    "expon": _Family(lambda x: -x, lowest=0),
    "gamma": _Family(lambda x, a: xlogy(a - 1, x) - x - gammaln(a), lowest=0),
    "beta": _Family(lambda x, a, b: xlog1py(b - 1, -x) + xlogy(a - 1, x) - betaln(a, b), lowest=0, highest=1),
    "poisson": _Family(_poisson, lowest=0, is_discrete=True, is_valid=lambda mu: mu >= 0, density=_poisson_mass),
    "bernoulli": _Family(
        lambda k, p: od.where(k == 1, od.log(p), od.log1p(-p)),
        lowest=0,
        highest=1,
        is_discrete=True,
        is_valid=lambda p: (p >= 0) & (p <= 1),
        density=lambda k, p: od.where(k == 1, p, 1 - p),
    ),
}


def _signature_of(family: _Family) -> inspect.Signature:
    parameter = functools.partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    scale = [] if family.is_discrete else [parameter("scale", default=1)]
    own = map(parameter, inspect.signature(family.logarithm).parameters)
    return inspect.Signature([*own, parameter("loc", default=0), *scale])


def _declare(name: str, method: str, formula: _Formula) -> None:
    """`formula(family, scale, x, *shapes)` is the method's value at a standardised `x`, if the parameters are valid."""
    family = _FAMILIES[name]
    signature = _signature_of(family)

    @form(f"scipy.stats.{name}.{method}")
    @blaming_the_user(f"scipy.stats.{name}.{method}")
    def compiled(*args: Any, **kwds: Any) -> Any:
        (bound := signature.bind(*args, **kwds)).apply_defaults()
        x, *shapes, loc, scale = map(real, (*bound.args, 1) if family.is_discrete else bound.args)
        x = (x - loc) / scale
        is_valid = functools.reduce(operator.and_, map(family.is_valid, shapes), (scale > 0) & ~od.isnan(x))
        return formula(family, scale, x, *shapes) * od.where(is_valid, 1.0, math.nan)


def _log_density(family: _Family, scale: Any, x: Any, *shapes: Any) -> Any:
    return od.where(family.supports(x), family.logarithm(x, *shapes) - od.log(scale), -math.inf)


def _density(family: _Family, scale: Any, x: Any, *shapes: Any) -> Any:
    standard = family.density(x, *shapes) if family.density else od.exp(family.logarithm(x, *shapes))
    return od.where(family.supports(x), standard / scale, 0)


for _name, _family in _FAMILIES.items():
    _declare(_name, "logpmf" if _family.is_discrete else "logpdf", _log_density)
    _declare(_name, "pmf" if _family.is_discrete else "pdf", _density)
_declare("norm", "cdf", lambda family, scale, x: ndtr(x))
_declare("norm", "logcdf", lambda family, scale, x: log_ndtr(x))
_declare("norm", "sf", lambda family, scale, x: ndtr(-x))
_declare("norm", "logsf", lambda family, scale, x: log_ndtr(-x))
