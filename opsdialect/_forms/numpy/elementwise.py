"""The elementwise functions that are no ops."""

import math
from typing import Any

import numpy as np

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import dense, inexact, promoted
from opsdialect._forms.numpy.shapes import broadcast_arrays
from opsdialect._forms.registry import form
from opsdialect._frontend.control import while_loop
from opsdialect._frontend.derivatives import stop_gradient
from opsdialect._frontend.tracing.in_place import store
from opsdialect._functions.catalogue import FUNCTIONS, od
from opsdialect.ir import dtypes

_SINC_SERIES = [(-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(10))]
_EXPONENTS = -1022, 1023  # of the normal powers of two in float64

form("numpy.i0")(FUNCTIONS["scipy.special"]["i0"])


def _real(x: Any) -> Any:
    x = asarray(x)
    if x.dtype.kind == "c":
        raise TypeError(f"expected real numbers, got {x.dtype}")
    return x


@form("numpy.fabs")
def _fabs(x: Any) -> Any:
    x = _real(x)
    return od.abs(x if dtypes.is_inexact(x.dtype) else od.astype(x, np.result_type(x.dtype, np.float16)))


@form("numpy.fmax")
def _fmax(x: Any, y: Any) -> Any:
    x, y = promoted(np.fmax, x, y)
    return od.where(od.isnan(y), x, od.where(od.isnan(x), y, od.maximum(x, y)))


@form("numpy.fmin")
def _fmin(x: Any, y: Any) -> Any:
    x, y = promoted(np.fmin, x, y)
    return od.where(od.isnan(y), x, od.where(od.isnan(x), y, od.minimum(x, y)))


@form("numpy.float_power")
def _float_power(x: Any, y: Any) -> Any:
    return od.pow(*promoted(np.float_power, x, y))


@form("numpy.heaviside")
def _heaviside(x: Any, at_zero: Any) -> Any:
    x, at_zero = promoted(np.heaviside, x, at_zero)
    return od.where(x == 0, at_zero, od.where(od.isnan(x), x, x > 0))


@form("numpy.sinc")
def _sinc(x: Any) -> Any:
    """Near zero it is a series, since the derivatives of the quotient cancel there."""
    x = inexact(x)
    angle = math.pi * x.astype(dtypes.computed_as(x.dtype))
    series: Any = 0.0
    for coefficient in _SINC_SERIES:
        series = series * (angle * angle) + coefficient
    return od.where(abs(angle) < 0.5, series, od.sin(angle) / angle).astype(x.dtype)


@form("numpy.logaddexp2")
def _logaddexp2(x: Any, y: Any) -> Any:
    x, y = promoted(np.logaddexp2, x, y)
    shift = stop_gradient(od.maximum(x, y))
    return od.where(
        od.isfinite(shift), shift + od.logaddexp(*((z - shift) * math.log(2) for z in (x, y))) / math.log(2), shift
    )


@form("numpy.ldexp")
def _ldexp(x: Any, exponent: Any) -> Any:
    """The power itself may be out of range, so it goes in three parts, of which only the last can round."""
    x, exponent = promoted(np.ldexp, x, exponent)
    last = od.clip(exponent, *_EXPONENTS)
    second = od.clip(exponent - last, *_EXPONENTS)
    first = od.clip(exponent - last - second, *_EXPONENTS)
    scaled = x.astype(np.float64)
    for part in (first, second, last):
        scaled = scaled * od.exp2(part.astype(np.float64))
    return scaled.astype(x.dtype)


@form("numpy.frexp")
def _frexp(x: Any) -> tuple[Any, Any]:
    (x,) = promoted(np.frexp, x)
    size = od.where(od.isfinite(x) & (x != 0), abs(x), 0.5).astype(np.float64)
    guess = od.floor(od.log2(size)).astype(np.int32)  # one too large where the logarithm rounds up
    exponent = guess + (_ldexp(size, -guess) >= 1)
    return _ldexp(x, -exponent), exponent


@form("numpy.modf")
def _modf(x: Any) -> tuple[Any, Any]:
    (x,) = promoted(np.modf, x)
    return od.where(od.isinf(x), od.copysign(0.0, x), od.fmod(x, 1)), od.trunc(x)


@form("numpy.spacing")
def _spacing(x: Any) -> Any:
    (x,) = promoted(np.spacing, x)
    away = od.where((x < 0) & (x.dtype != np.float16), -math.inf, math.inf).astype(x.dtype)  # as in NumPy
    return od.nextafter(x, away) - x


@form("numpy.gcd")
def _gcd(x: Any, y: Any) -> Any:
    def step(pair: tuple[Any, ...]) -> tuple[Any, ...]:
        return od.where(pair[1] == 0, *pair), od.fmod(*pair)

    return abs(while_loop(lambda pair: od.any(pair[1]), step, broadcast_arrays(*promoted(np.gcd, x, y)))[0])


@form("numpy.lcm")
def _lcm(x: Any, y: Any) -> Any:
    x, y = promoted(np.lcm, x, y)
    return abs(x) // _gcd(x, y) * abs(y)


@form("numpy.isposinf")
def _isposinf(x: Any) -> Any:
    return od.equal(_real(x), math.inf)


@form("numpy.isneginf")
def _isneginf(x: Any) -> Any:
    return od.equal(_real(x), -math.inf)


@form("numpy.iscomplex")
def _iscomplex(x: Any) -> Any:
    return od.imag(dense(x)) != 0


@form("numpy.isreal")
def _isreal(x: Any) -> Any:
    return od.imag(dense(x)) == 0


@form("numpy.real_if_close", shares_memory=True)
def _real_if_close(a: Any, tol: float = 100) -> Any:
    if (a := asarray(a)).dtype.kind == "c":
        raise TypeError("a dtype cannot depend on the values; write np.real")
    return a


@form("numpy.nan_to_num", shares_memory=True)
def _nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = od.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)
    return result if copy or not getattr(x, "ndim", 0) else store("nan_to_num", x, result)
