"""The elementwise functions of `scipy.special`. Integers become float64."""

from collections.abc import Callable, Sequence

import numpy as np

from opsdialect.dialects.ops.declare import Declaration
from opsdialect.dialects.ops.pointwise import FILLS, KEEPS_ZERO, Sparsity, pointwise
from opsdialect.dialects.ops.promotion import Rule, common
from opsdialect.dialects.prim import elementary, special_calls, special_formulas
from opsdialect.dialects.prim import special as prim
from opsdialect.dialects.prim.arithmetic import convert, rint, scale, where
from opsdialect.dialects.prim.elementary import log, log1p, logaddexp
from opsdialect.dialects.prim.markers import with_derivative
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import Value

NAMESPACE = "scipy.special"


def _inexact(operands: Sequence[Value]) -> list[DType]:
    return [dtype if dtypes.is_inexact(dtype) else dtypes.FLOAT64 for dtype in common(operands)]


def _real(operands: Sequence[Value]) -> list[DType]:
    if any(dtypes.is_complex(operand.dtype) for operand in operands):
        raise TypeError("as in SciPy, it takes boolean, integer or real floating operands")
    return _inexact(operands)


def _special(
    rule: Rule, sparsity: Sparsity = FILLS, stay_real: Sequence[int] = ()
) -> Callable[[Callable[..., Value]], Declaration]:
    return pointwise(rule, sparsity, stay_real=stay_real, namespace=NAMESPACE)


def _is_complex(x: Value) -> bool:
    return dtypes.is_complex(x.dtype)


def _as_complex(x: Value) -> Value:
    return x if _is_complex(x) else convert(x, dtype=dtypes.complex_of(x.dtype))


# Logarithms and entropies


@_special(_real)
def logit(p: Value, /) -> Value:
    """`log(p / (1 - p))`, accurate near 0.5 too."""
    return where(abs(p - 0.5) < 0.25, log1p((2 * p - 1) / (1 - p)), log(p) - log1p(-p))


@_special(_real)
def log_expit(x: Value, /) -> Value:
    """`-log(1 + exp(-x))`."""
    return -logaddexp(-x, 0)


def _times_logarithm(x: Value, y: Value, logarithm: Value) -> Value:
    """Both branches are products, so that the slope in `x` is the logarithm at 0 too."""
    return where((x == 0) & (y == y), scale(x, logarithm), x * logarithm)


@_special(_inexact)
def xlogy(x: Value, y: Value, /) -> Value:
    """`x * log(y)`, but 0 where `x` is 0."""
    return _times_logarithm(x, y, log(y))


@_special(_inexact)
def xlog1py(x: Value, y: Value, /) -> Value:
    """`x * log1p(y)`, but 0 where `x` is 0."""
    return _times_logarithm(x, y, log1p(y))


@_special(_real, KEEPS_ZERO)
def entr(x: Value, /) -> Value:
    """`-x * log(x)`, which is 0 at 0, and -inf below."""
    return where(x < 0, -np.inf, scale(x, -log(x)))


@_special(_real)
def rel_entr(x: Value, y: Value, /) -> Value:
    """`x * log(x / y)`, which is 0 where `x` is 0, and inf where either is negative."""
    ratio, limits = x / y, np.finfo(x.dtype)
    is_in_range = (ratio > float(limits.smallest_normal)) & (ratio < np.inf)
    apart = where(is_in_range, log(ratio), log(x) - log(y))
    logarithm = where((ratio > 0.5) & (ratio < 2), log1p((x - y) / y), apart)
    return where(((x < 0) | (y < 0)) & (x == x) & (y == y), np.inf, _times_logarithm(x, y, logarithm))


# The gamma family


@_special(_inexact)
def gamma(z: Value, /) -> Value:
    """The gamma function."""
    return special_calls.gamma(z) if _is_complex(z) else prim.gamma(z)


@_special(_real)
def gammaln(x: Value, /) -> Value:
    """`log(abs(gamma(x)))`."""
    return prim.gammaln(x)


@_special(_inexact)
def digamma(z: Value, /) -> Value:
    """The slope of the logarithm of the gamma function."""
    return special_calls.digamma(z) if _is_complex(z) else prim.digamma(z)


@_special(_real)
def polygamma(n: Value, x: Value, /) -> Value:
    """The `n`th derivative of `digamma`. It has no derivative in `n`."""
    if n.known is None or n.known not in range(prim.HIGHEST_ORDER // 2 + 1):  # half are left for derivatives
        return special_calls.polygamma.of(n, x)
    return prim.polygamma(x, order=int(n.known)) if n.known else prim.digamma(x)


@_special(_real)
def beta(a: Value, b: Value, /) -> Value:
    """`gamma(a) * gamma(b) / gamma(a + b)`, without overflow on the way."""
    return special_formulas.beta(a, b)


@_special(_real)
def betaln(a: Value, b: Value, /) -> Value:
    """`log(abs(beta(a, b)))`, accurate for large arguments too."""
    return special_formulas.betaln(a, b)


@_special(_real)
def comb(n: Value, k: Value, /, repetition: bool = False) -> Value:
    """The binomial coefficient, but 0 unless `0 <= k <= n`. With `repetition`, that of `n + k - 1` and `k`."""
    dtype, n, k = n.dtype, convert(n, dtype=dtypes.FLOAT64), convert(k, dtype=dtypes.FLOAT64)
    top = n + k - 1 if repetition else n
    value = 1 / ((top + 1) * special_formulas.beta(top - k + 1, k + 1))
    value = with_derivative(where((top == rint(top)) & (k == rint(k)), rint(value), value), value)
    value = where(top == np.inf, where(k == 0, 1, top), value)
    if repetition:
        return convert(where((k == 0) & (n == 0), 1, where(top - k == -1, 0, value)), dtype=dtype)
    return convert(where((k >= 0) & (k <= n), value, 0), dtype=dtype)


@_special(_real)
def gammainc(a: Value, x: Value, /) -> Value:
    """The regularised lower incomplete gamma function. It has no derivative in `a`."""
    return special_calls.gammainc.of(a, x)


@_special(_real)
def betainc(a: Value, b: Value, x: Value, /) -> Value:
    """The regularised incomplete beta function. It has no derivative in `a` or `b`."""
    return special_calls.betainc.of(a, b, x)


# The error and normal families


@pointwise(_inexact, KEEPS_ZERO, namespace=None)
def special_erf(z: Value, /) -> Value:
    """`scipy.special.erf`, which unlike `erf` takes complex numbers."""
    return special_calls.erf(z) if _is_complex(z) else elementary.erf(z)


@pointwise(_inexact, namespace=None)
def special_erfc(z: Value, /) -> Value:
    """`scipy.special.erfc`, which unlike `erfc` takes complex numbers."""
    return special_calls.erfc(z) if _is_complex(z) else elementary.erfc(z)


special_erf.title, special_erfc.title = (lambda attributes: "erf"), (lambda attributes: "erfc")


@_special(_inexact)
def erfcx(z: Value, /) -> Value:
    """`exp(z**2) * erfc(z)`."""
    return special_calls.erfcx(z) if _is_complex(z) else prim.erfcx(z, order=0)


@_special(_real, KEEPS_ZERO)
def erfinv(y: Value, /) -> Value:
    """The inverse of `erf`."""
    return prim.erfinv(y)


@_special(_inexact)
def wofz(z: Value, /) -> Value:
    """Faddeeva's function, `exp(-z**2) * erfc(-1j * z)`."""
    return special_calls.wofz(_as_complex(z))


@_special(_inexact)
def ndtr(z: Value, /) -> Value:
    """The standard normal distribution function."""
    return special_calls.ndtr(z) if _is_complex(z) else prim.ndtr(z)


@_special(_inexact)
def log_ndtr(z: Value, /) -> Value:
    """`log(ndtr(z))`, accurate in both tails."""
    return special_calls.log_ndtr(z) if _is_complex(z) else prim.log_ndtr(z)


@_special(_real)
def ndtri(p: Value, /) -> Value:
    """The inverse of `ndtr`."""
    return prim.ndtri(p)


# Bessel functions


@_special(_real)
def j0(x: Value, /) -> Value:
    """The Bessel function of the first kind and order 0."""
    return prim.bessel_j(x, order=0)


@_special(_real, KEEPS_ZERO)
def j1(x: Value, /) -> Value:
    """The Bessel function of the first kind and order 1."""
    return prim.bessel_j(x, order=1)


@_special(_real)
def i0(x: Value, /) -> Value:
    """The modified Bessel function of the first kind and order 0."""
    return prim.bessel_i(x, order=0)


@_special(_real, KEEPS_ZERO)
def i1(x: Value, /) -> Value:
    """The modified Bessel function of the first kind and order 1."""
    return prim.bessel_i(x, order=1)


@_special(_real)
def i0e(x: Value, /) -> Value:
    """`exp(-abs(x)) * i0(x)`. Its slope at 0 is 0."""
    return prim.i0e(x)


@_special(_real, KEEPS_ZERO)
def i1e(x: Value, /) -> Value:
    """`exp(-abs(x)) * i1(x)`."""
    return prim.i1e(x)


@_special(_inexact, stay_real=(0,))
def jv(v: Value, z: Value, /) -> Value:
    """The Bessel function of the first kind. It has no derivative in the real order `v`."""
    return special_calls.jv.of(v, z)


@_special(_inexact, stay_real=(0,))
def yv(v: Value, z: Value, /) -> Value:
    """The Bessel function of the second kind. It has no derivative in the real order `v`."""
    return special_calls.yv.of(v, z)


@_special(_inexact, stay_real=(0,))
def iv(v: Value, z: Value, /) -> Value:
    """The modified Bessel function of the first kind. It has no derivative in the real order `v`."""
    return special_calls.iv.of(v, z)


@_special(_inexact, stay_real=(0,))
def kv(v: Value, z: Value, /) -> Value:
    """The modified Bessel function of the second kind. It has no derivative in the real order `v`."""
    return special_calls.kv.of(v, z)


@_special(_inexact, stay_real=(0,))
def hankel1(v: Value, z: Value, /) -> Value:
    """`jv(v, z) + 1j * yv(v, z)`. It has no derivative in the real order `v`."""
    return special_calls.hankel1.of(v, _as_complex(z))


@_special(_inexact, stay_real=(0,))
def hankel2(v: Value, z: Value, /) -> Value:
    """`jv(v, z) - 1j * yv(v, z)`. It has no derivative in the real order `v`."""
    return special_calls.hankel2.of(v, _as_complex(z))
