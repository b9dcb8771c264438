"""The compiled forms of `scipy.special`'s functions, with SciPy's signatures. Most are ops."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._forms.registry import form, is_declared
from opsdialect._frontend.dispatch import apply_named, function_of
from opsdialect._functions.catalogue import FUNCTIONS, od
from opsdialect.dialects.ops import special
from opsdialect.ir import dtypes

_OF_OPS = FUNCTIONS[special.NAMESPACE]


def _all_if_none(axis: Any, x: Array) -> Any:
    return tuple(range(x.ndim)) if axis is None else axis


@form("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False) -> Any:
    """`log(sum(b * exp(a)))` over `axis`, without overflow. With `return_sign`, that of the modulus, and the sign."""
    a = od.asarray(a)
    if b is None:
        result = od.logsumexp(a, axis, keepdims=keepdims)
        if not return_sign:
            return result
        if dtypes.is_complex(result.dtype):
            return od.real(result), od.exp(od.imag(result) * 1j)
        return result, od.where(od.isnan(result), result, od.astype(result > -math.inf, result.dtype))
    rough = od.logsumexp(od.where(od.not_equal(b, 0), od.real(a), -math.inf), axis, keepdims=True)
    shift = apply_named("stop_gradient", od.where(od.isfinite(rough), rough, 0))
    powers = od.exp(a - shift)
    # A term of weight 0 does not count, whatever its size. Where it is finite, the weight still has its slope.
    terms = od.multiply(b, od.where(od.equal(b, 0) & ~od.isfinite(powers), 0, powers))
    total = od.sum(terms, axis, keepdims=keepdims)
    shift = od.sum(shift, axis, keepdims=keepdims)
    return (od.log(od.abs(total)) + shift, od.sign(total)) if return_sign else od.log(total) + shift


@form("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Any:
    """`exp(x)`, scaled to sum to 1 over `axis`, or over all axes."""
    x = od.asarray(x)
    return apply_named("softmax", x, _all_if_none(axis, x))


@form("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Any:
    """The logarithm of the softmax over `axis`, or over all axes."""
    x = od.asarray(x)
    return od.nn.log_softmax(x, _all_if_none(axis, x))


@form("scipy.special.polygamma")
def polygamma(n: Any, x: Any) -> Any:
    """The `n`th derivative of `digamma`. It has no derivative in `n`."""
    return _OF_OPS["polygamma"](n, x)


def _refuse_exact(name: str, exact: bool) -> None:
    if exact:
        problem = f"scipy.special.{name} cannot be compiled with exact=True, which needs Python's long integers"
        raise at_users_line(TypeError(f"{problem}; leave it out"))


@form("scipy.special.factorial")
def factorial(n: Any, exact: bool = False, extend: str = "zero") -> Any:
    """`gamma(n + 1)` in double precision, but 0 for negative `n` unless `extend` is "complex"."""
    _refuse_exact("factorial", exact)
    n = od.multiply(n, np.float64(1))
    if extend not in ("zero", "complex") or (extend == "zero" and dtypes.is_complex(n.dtype)):
        raise at_users_line(ValueError("scipy.special.factorial takes extend='complex', or 'zero' for real numbers"))
    value = _OF_OPS["gamma"](n + 1)
    return od.where(n < 0, 0, value) if extend == "zero" else od.where(n == -1, math.nan, value)


@form("scipy.special.comb")
def comb(N: Any, k: Any, *, exact: bool = False, repetition: bool = False) -> Any:
    """The number of ways to choose `k` of `N` things, as a float."""
    _refuse_exact("comb", exact)
    return _OF_OPS["comb"](N, k, repetition=bool(repetition))


_UFUNCS: dict[str, Callable[..., Any]] = {
    **_OF_OPS,
    "erf": function_of(special.special_erf, __name__),
    "erfc": function_of(special.special_erfc, __name__),
    "expit": od.nn.sigmoid,
    "psi": _OF_OPS["digamma"],
}
for _name, _function in _UFUNCS.items():
    if not is_declared(f"scipy.special.{_name}"):
        form(f"scipy.special.{_name}")(_function)
