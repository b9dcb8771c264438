"""The special functions that SciPy computes, on the host. Each has a formula for its slope in its last operand."""

import math
from collections.abc import Callable, Sequence

from opsdialect.dialects.prim import special
from opsdialect.dialects.prim.arithmetic import complex_, imag, real, rint, scale, square, where
from opsdialect.dialects.prim.array import broadcast_shapes, broadcast_to
from opsdialect.dialects.prim.elementary import exp, expm1, log, log1p, pow_
from opsdialect.dialects.prim.series import STIRLING_FROM, stirling_series
from opsdialect.dialects.prim.special_formulas import betaln, horner
from opsdialect.ir import dtypes
from opsdialect.ir.families import HostCall
from opsdialect.ir.graph import Node, Spec, Value, expect, expect_tensor, may_equal
from opsdialect.ir.primitive import Autodiff, Tangents, all_members_at_once

_ROOT_PI = math.sqrt(math.pi)
_FAR = 8  # from this modulus on, 18 terms of the asymptotic series of `wofz` are enough
_FAR_TERMS = [float(math.prod(range(1, 2 * k + 2, 2))) / 2**k for k in range(18)]


class SciPyFunction(HostCall):
    """`scipy.special`'s function of that name, element by element. Real parameters come before its argument."""

    batch = all_members_at_once

    def __init__(
        self, name: str, slope: Callable[..., Value], parameters: Sequence[str] = (), kinds: str = "c"
    ) -> None:
        """`slope(result, *operands)` is the derivative in the argument, whose dtype is of one of the `kinds`."""
        super().__init__(f"scipy_{name}")
        self._slope, self._parameters, self._kinds = slope, parameters, kinds

    def of(self, *operands: Value) -> Value:
        """A call whose operands broadcast."""
        shape = broadcast_shapes(*(operand.shape for operand in operands))
        return self(*(broadcast_to(operand, shape) for operand in operands))

    def infer(self, *operands: Value) -> Spec:
        expect(len(operands) == len(self._parameters) + 1, f"{len(self._parameters) + 1} operands")
        expect_tensor(*operands)
        *parameters, x = operands
        is_taken = dtypes.kind(x.dtype) in self._kinds and dtypes.computed_as(x.dtype) == x.dtype
        expect(is_taken, "a complex argument" if self._kinds == "c" else "an argument of single or double precision")
        for name, parameter in zip(self._parameters, parameters):
            expect(parameter.dtype == dtypes.real_part(x.dtype), f"a real {name}, as precise as the argument")
            expect(may_equal(parameter.shape, x.shape), "operands of one shape")
        return x.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        for name, tangent in zip(self._parameters, tangents):
            if tangent is not None:
                function = self.name.replace("scipy_", "scipy.special.")
                raise TypeError(f"{function} has no derivative in its {name}; hold that fixed with od.stop_gradient")
        return None if tangents[-1] is None else scale(tangents[-1], self._slope(node.result, *node.operands))


# The gamma family


def _trigamma(z: Value) -> Value:
    """SciPy has none for complex numbers. This is the recurrence and Stirling's series, after a reflection."""
    is_reflected, steps = real(z) < 0, math.ceil(STIRLING_FROM) + 1
    w = where(is_reflected, 1 - z, z)
    r = 1 / (w + steps)
    terms = [(2 * k + 1) * (2 * k + 2) * term for k, term in enumerate(stirling_series(z.dtype))]
    total = r * (1 + r * (0.5 + r * horner(square(r), terms)))
    for k in reversed(range(steps)):
        total += square(1 / (w + k))
    turn = complex_(real(z) - rint(real(z)), imag(z)) * (2j * math.pi)
    turn = where(imag(z) < 0, -turn, turn)  # so that its exponential cannot overflow
    return where(is_reflected, -4 * math.pi**2 * exp(turn) / square(expm1(turn)) - total, total)


def _with_power(x: Value, logarithm: Value, exponent: Value) -> tuple[Value, Value]:
    """`x ** exponent` as a factor and a term of an exponent. Only the first has its derivatives where `x` is 0."""
    return where(x == 0, pow_(x, exponent), 1), where(x == 0, 0, exponent * logarithm)


def _gamma_density(y: Value, a: Value, x: Value) -> Value:
    factor, term = _with_power(x, log(x), a - 1)
    return where(x == math.inf, 0, factor * exp(term - x - special.gammaln(a)))


def _beta_density(y: Value, a: Value, b: Value, x: Value) -> Value:
    (left, left_term), (right, right_term) = _with_power(x, log(x), a - 1), _with_power(1 - x, log1p(-x), b - 1)
    return left * right * exp(left_term + right_term - betaln(a, b))


gamma = SciPyFunction("gamma", lambda y, z: y * digamma(z))
digamma: SciPyFunction = SciPyFunction("digamma", lambda y, z: _trigamma(z))
polygamma: SciPyFunction = SciPyFunction("polygamma", lambda y, n, x: polygamma(n + 1, x), ["order n"], "f")
gammainc = SciPyFunction("gammainc", _gamma_density, ["parameter a"], "f")
betainc = SciPyFunction("betainc", _beta_density, ["parameter a", "parameter b"], "f")


# The error and normal families


def _wofz_slope(w: Value, z: Value) -> Value:
    """Far out the short formula cancels, and the asymptotic series takes over."""
    r = square(1 / z)
    far = r * horner(r, _FAR_TERMS) * (-1j / _ROOT_PI) - where(imag(z) < 0, 4 * z * exp(-square(z)), 0)
    return where(abs(z) < _FAR, 2j / _ROOT_PI - 2 * z * w, far)


def _log_ndtr_slope(y: Value, z: Value) -> Value:
    left = math.sqrt(2 / math.pi) / erfcx(z * -math.sqrt(0.5))
    return where(real(z) < 0, left, exp(square(z) * -0.5 - y) / math.sqrt(2 * math.pi))


erf = SciPyFunction("erf", lambda y, z: exp(-square(z)) * (2 / _ROOT_PI))
erfc = SciPyFunction("erfc", lambda y, z: exp(-square(z)) * (-2 / _ROOT_PI))
wofz = SciPyFunction("wofz", _wofz_slope)
erfcx = SciPyFunction("erfcx", lambda y, z: _wofz_slope(y, z * 1j) * 1j)
ndtr = SciPyFunction("ndtr", lambda y, z: exp(square(z) * -0.5) / math.sqrt(2 * math.pi))
log_ndtr = SciPyFunction("log_ndtr", _log_ndtr_slope)


# Bessel functions of any order


def _bessel(name: str, below: float, above: float, kinds: str = "fc") -> SciPyFunction:
    """Its slope weighs the two neighbouring orders, which needs no division by the argument."""

    def slope(y: Value, v: Value, z: Value) -> Value:
        return bessel(v - 1, z) * below + bessel(v + 1, z) * above

    bessel: SciPyFunction = SciPyFunction(name, slope, ["order v"], kinds)
    return bessel


jv, yv, iv, kv = _bessel("jv", 0.5, -0.5), _bessel("yv", 0.5, -0.5), _bessel("iv", 0.5, 0.5), _bessel("kv", -0.5, -0.5)
hankel1, hankel2 = _bessel("hankel1", 0.5, -0.5, "c"), _bessel("hankel2", 0.5, -0.5, "c")
