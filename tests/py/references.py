"""One row of independent references for each elementwise op."""

from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp
import numpy as np
from scipy import special


class Reference(NamedTuple):
    numpy: Callable
    """Gives the dtype and the special values, and for an exact op the values too."""
    exact: Callable | None = None
    """For an op that rounds more than once: the function in mpmath, real or complex."""
    slopes: tuple[Callable, ...] = ()
    """The derivatives of `exact`, one for each operand."""
    takes_complex: bool = True


def real_only(*fields):
    return Reference(*fields, takes_complex=False)


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def bell(x):
    return 2 / mp.sqrt(mp.pi) * mp.exp(-x * x)


def logaddexp(x, y):
    return max(x, y) + mp.log1p(mp.exp(-abs(x - y)))


def exp2(x):
    with mp.extraprec(max(0, mp.mag(mp.im(x)))):  # the angle is needed modulo 2 pi
        return mp.power(2, x)


def acos(z):
    """Kahan's formula, since mpmath 1.3, which PyTorch's dependencies bring, loses a tiny imaginary part."""
    if not isinstance(z, mp.mpc):
        return mp.acos(z)
    below, above = mp.sqrt(1 - z), mp.sqrt(1 + z)
    return mp.mpc(2 * mp.atan2(below.real, above.real), mp.asinh((above.conjugate() * below).imag))


def acosh(z):
    return acos(z) * (1j if z.imag > 0 else -1j) if isinstance(z, mp.mpc) and z.imag else mp.acosh(z)


REFERENCES = {
    "abs": Reference(np.abs),
    "acos": Reference(np.acos, acos, (lambda x: -1 / (mp.sqrt(1 - x) * mp.sqrt(1 + x)),)),
    "acosh": Reference(np.acosh, acosh, (lambda x: 1 / (mp.sqrt(x - 1) * mp.sqrt(x + 1)),)),
    "add": Reference(np.add),
    "angle": Reference(np.angle),
    "asin": Reference(np.asin, mp.asin, (lambda x: 1 / (mp.sqrt(1 - x) * mp.sqrt(1 + x)),)),
    "asinh": Reference(np.asinh, mp.asinh, (lambda x: 1 / mp.sqrt(1 + x * x),)),
    "atan": Reference(np.atan, mp.atan, (lambda x: 1 / (1 + x * x),)),
    "atan2": real_only(np.atan2, mp.atan2, (lambda y, x: x / (x * x + y * y), lambda y, x: -y / (x * x + y * y))),
    "atanh": Reference(np.atanh, mp.atanh, (lambda x: 1 / ((1 - x) * (1 + x)),)),
    "bitwise_and": Reference(np.bitwise_and),
    "bitwise_invert": Reference(np.bitwise_invert),
    "bitwise_left_shift": Reference(np.bitwise_left_shift),
    "bitwise_or": Reference(np.bitwise_or),
    "bitwise_right_shift": Reference(np.bitwise_right_shift),
    "bitwise_xor": Reference(np.bitwise_xor),
    "cbrt": real_only(np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)), (lambda x: 1 / (3 * mp.cbrt(x * x)),)),
    "ceil": Reference(np.ceil),
    "clip": Reference(np.clip),
    "conj": Reference(np.conj),
    "copysign": Reference(np.copysign),
    "cos": Reference(np.cos, mp.cos, (lambda x: -mp.sin(x),)),
    "cosh": Reference(np.cosh, mp.cosh, (mp.sinh,)),
    "deg2rad": real_only(np.deg2rad, mp.radians, (lambda x: mp.pi / 180,)),
    "divide": Reference(np.divide),
    "elu": real_only(lambda x: np.where(x > 0, x, np.expm1(x)), lambda x: x if x > 0 else mp.expm1(x)),
    "equal": Reference(np.equal),
    "erf": real_only(special.erf, mp.erf, (bell,)),
    "erfc": real_only(special.erfc, mp.erfc, (lambda x: -bell(x),)),
    "exp": Reference(np.exp, mp.exp, (mp.exp,)),
    "exp2": Reference(np.exp2, exp2, (lambda x: exp2(x) * mp.ln2,)),
    "expm1": Reference(np.expm1, mp.expm1, (mp.exp,)),
    "floor": Reference(np.floor),
    "floor_divide": Reference(np.floor_divide),
    "fmod": Reference(np.fmod),
    "gelu": real_only(lambda x: x * special.ndtr(x), lambda x: x * mp.ncdf(x)),
    "greater": Reference(np.greater),
    "greater_equal": Reference(np.greater_equal),
    "hypot": real_only(np.hypot, mp.hypot, (lambda x, y: x / mp.hypot(x, y), lambda x, y: y / mp.hypot(x, y))),
    "imag": Reference(np.imag),
    "isfinite": Reference(np.isfinite),
    "isinf": Reference(np.isinf),
    "isnan": Reference(np.isnan),
    "leaky_relu": Reference(lambda x: np.maximum(x, 0.01 * x)),
    "less": Reference(np.less),
    "less_equal": Reference(np.less_equal),
    "log": Reference(np.log, mp.log, (lambda x: 1 / x,)),
    "log10": Reference(np.log10, lambda x: mp.log(x) / mp.ln10, (lambda x: 1 / (x * mp.ln10),)),
    "log1p": Reference(np.log1p, mp.log1p, (lambda x: 1 / (1 + x),)),
    "log2": Reference(np.log2, lambda x: mp.log(x) / mp.ln2, (lambda x: 1 / (x * mp.ln2),)),
    "logaddexp": real_only(np.logaddexp, logaddexp, (lambda x, y: sigmoid(x - y), lambda x, y: sigmoid(y - x))),
    "logical_and": Reference(np.logical_and),
    "logical_not": Reference(np.logical_not),
    "logical_or": Reference(np.logical_or),
    "logical_xor": Reference(np.logical_xor),
    "maximum": Reference(np.maximum),
    "minimum": Reference(np.minimum),
    "multiply": Reference(np.multiply),
    "nan_to_num": Reference(np.nan_to_num),
    "negative": Reference(np.negative),
    "nextafter": Reference(np.nextafter),
    "not_equal": Reference(np.not_equal),
    "positive": Reference(np.positive),
    "pow": Reference(np.pow, mp.power, (lambda x, y: y * x**y / x, lambda x, y: x**y * mp.log(x))),
    "rad2deg": real_only(np.rad2deg, mp.degrees, (lambda x: 180 / mp.pi,)),
    "real": Reference(np.real),
    "reciprocal": Reference(np.reciprocal, lambda x: 1 / x, (lambda x: -1 / (x * x),)),
    "relu": Reference(lambda x: np.maximum(x, 0)),
    "relu6": Reference(lambda x: np.clip(x, 0, 6)),
    "remainder": Reference(np.remainder),
    "rint": Reference(np.rint),
    "round": Reference(np.round),
    "rsqrt": Reference(lambda x: 1 / np.sqrt(x), lambda x: 1 / mp.sqrt(x), (lambda x: -1 / (2 * x * mp.sqrt(x)),)),
    "sigmoid": real_only(special.expit, sigmoid),
    "sign": Reference(np.sign),
    "signbit": Reference(np.signbit),
    "silu": real_only(lambda x: x * special.expit(x), lambda x: x * sigmoid(x)),
    "sin": Reference(np.sin, mp.sin, (mp.cos,)),
    "sinh": Reference(np.sinh, mp.sinh, (mp.cosh,)),
    "softplus": real_only(lambda x: np.logaddexp(x, 0), lambda x: logaddexp(x, 0)),
    "sqrt": Reference(np.sqrt, mp.sqrt, (lambda x: 1 / (2 * mp.sqrt(x)),)),
    "square": Reference(np.square),
    "subtract": Reference(np.subtract),
    "tan": Reference(np.tan, mp.tan, (lambda x: mp.sec(x) ** 2,)),
    "tanh": Reference(np.tanh, mp.tanh, (lambda x: mp.sech(x) ** 2,)),
    "trunc": Reference(np.trunc),
    "where": Reference(np.where),
}

# `special_references.py` has these in mpmath.
_SPECIAL = """beta betainc betaln comb digamma entr erfcx erfinv gamma gammainc gammaln hankel1 hankel2 i0 i0e i1 i1e
iv j0 j1 jv kv log_expit log_ndtr logit ndtr ndtri polygamma rel_entr wofz xlog1py xlogy yv"""
SPECIAL_REFERENCES = {name: Reference(getattr(special, name)) for name in _SPECIAL.split()}
SPECIAL_REFERENCES |= {"special_erf": Reference(special.erf), "special_erfc": Reference(special.erfc)}
