"""Fit the polynomials of the special functions, and write them to `special_coefficients.py`.

Run it after changing the table below. It prints each polynomial's number of terms, and its worst error in eps.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import mpmath as mp
from fit_coefficients import PRECISIONS, TARGET, Fit, by_dtype, equations, solve

NODES = 56


def curve(formula: str, function: Callable[[mp.mpf], mp.mpf], reach: float = 1, slack: float = 1) -> Fit:
    """`P = function`, with as many terms as its Chebyshev series needs for `slack` half eps."""
    angles = [mp.pi * (node + 0.5) / NODES for node in range(NODES)]
    values = [function(reach * mp.cos(angle)) for angle in angles]
    sizes = [abs(mp.fdot(values, [mp.cos(n * angle) for angle in angles])) * 2 / NODES for n in range(NODES)]
    allowed = [slack * min(map(abs, values)) / 2**precision for precision in PRECISIONS.values()]
    single, double = (next(n for n in range(NODES) if sum(sizes[n:]) < limit) for limit in allowed)
    return Fit(formula, function, lambda x: 0, 0, reach, (single, double), symmetric=False)


def erfcx(t: mp.mpf) -> mp.mpf:
    return mp.exp(t * t) * mp.erfc(t)


def flattened_erfcx(x: mp.mpf) -> mp.mpf:
    t = 3.75 * (1 + x) / (1 - x)
    return ((0.5 + t) * erfcx(t) - 0.5) * 2 / (1 + x)


def flattened_erfcx_slope(x: mp.mpf) -> mp.mpf:
    t = 3.75 * (1 + x) / (1 - x)
    return (2 * t * erfcx(t) - 2 / mp.sqrt(mp.pi)) * (0.5 + t) ** 2


def erfinv_ratio(w: mp.mpf) -> mp.mpf:
    """`erfinv(t) / t`, where `w = -log(1 - t**2)`."""
    t = mp.sqrt(-mp.expm1(-w))
    goal, y = -w - mp.log1p(t), mp.sqrt(w)
    for _ in range(7):  # Newton's method on log(erfc(y)), which keeps the digits of 1 - t
        scaled = erfcx(y)
        y += (mp.log(scaled) - y * y - goal) * scaled * mp.sqrt(mp.pi) / 2
    return y / t


def near_j(order: int, x: mp.mpf) -> mp.mpf:
    t = mp.sqrt(x + 8)
    return (mp.besselj(order, t) / t**order / (1 - (t / first_zero(order)) ** 2) - 0.5**order) / t**2


@cache
def first_zero(order: int) -> mp.mpf:
    return mp.besseljzero(order, 1)


@cache
def envelope(order: int, x: mp.mpf) -> mp.mpc:
    """Hankel's function without its wave and its decay, at `t = 8 / (1 + x)`."""
    t = 8 / (1 + x)
    return mp.hankel1(order, t) * mp.sqrt(t / 2) * mp.expj((2 * order + 1) * mp.pi / 4 - t)


def far_i(order: int, x: mp.mpf) -> mp.mpf:
    t = 24 / (1 + x)
    return mp.besseli(order, t) * mp.exp(-t) * mp.sqrt(t)


def bessel_fits(n: int) -> dict[str, Fit]:
    first = ("1", "t / 2")[n]
    wave = f"j{n}(t) = sqrt(2 / t) (A cos(u) - B sin(u) / t), u = t - {2 * n + 1} pi / 4, t = 8 / (1 + x)"
    return {
        f"J{n}_NEAR": curve(
            f"j{n}(t) = ({first} + t**{n + 2} P(x)) (1 - (t / first zero)**2), where x = t**2 - 8,",
            partial(near_j, n),
            8,
            0.5,
        ),
        f"J{n}_IN_PHASE": curve(f"A = P(x) in {wave},", lambda x: envelope(n, x).real),
        f"J{n}_ACROSS": curve("B = P(x) in the same", lambda x: envelope(n, x).imag * 8 / (1 + x), slack=10),
        f"I{n}_NEAR": Fit(
            f"i{n}(x) = {first.replace('t', 'x')} + x**{n + 2} P(x**2)",
            partial(mp.besseli, n),
            lambda x: (x / 2) ** n,
            n + 2,
            12,
            (11, 18),
        ),
        f"I{n}_FAR": curve(f"sqrt(t) i{n}e(t) = P(x), where t = 24 / (1 + x),", partial(far_i, n)),
    }


def fits() -> dict[str, Fit]:
    return {
        "GAMMALN": curve("gammaln(2 + x) = x P(x)", lambda x: mp.loggamma(2 + x) / x, 0.5, 0.5),
        "DIGAMMA": curve(
            "digamma(2 + x) = digamma(2) + x P(x)", lambda x: (mp.psi(0, 2 + x) - mp.psi(0, 2)) / x, 0.5, 4
        ),
        "SINPI": Fit("sin(pi x) / pi = x + x**3 P(x**2)", lambda x: mp.sinpi(x) / mp.pi, lambda x: x, 3, 0.5, (4, 8)),
        "ERFCX": curve(
            "(0.5 + t) erfcx(t) = 0.5 + y P(x), where y = t / (t + 3.75) and x = 2 y - 1,", flattened_erfcx, slack=8
        ),
        "ERFCX_SLOPE": curve("(0.5 + t)**2 erfcx'(t) = P(x), for the same x,", flattened_erfcx_slope, slack=2),
        "ERFINV_NEAR": curve(
            "erfinv(t) = t P(x), where w = -log(1 - t**2) and x = w - 3.125,", lambda x: erfinv_ratio(x + 3.125), 3.125
        ),
        "ERFINV_FAR": curve(
            "erfinv(t) = t sqrt(w) P(x), where x = w**-0.25 - 0.40625,",
            lambda x: erfinv_ratio((x + 0.40625) ** -4) * (x + 0.40625) ** 2,
            0.227,
        ),
        **bessel_fits(0),
        **bessel_fits(1),
    }


def lines() -> Iterator[str]:
    yield '"""The special functions\' polynomials, lowest power first. Written by tools/fit_special_functions.py."""'
    yield from ("", "# fmt: off")
    for name, fit in fits().items():
        polynomials = [solve(fit, terms, precision) for terms, precision in zip(fit.terms, PRECISIONS.values())]
        system = list(equations(fit, max(fit.terms), NODES))
        errors = [max(abs(mp.fdot(row, p) - goal) for row, goal in system) for p in polynomials]
        print(name, fit.terms, *(mp.nstr(e * 2 ** (bits - 1), 2) for e, bits in zip(errors, PRECISIONS.values())))
        yield from by_dtype(name, f"{fit.formula} for |x| <= {fit.reach}", polynomials)
    yield from ("", "# The reciprocal squares of the first zeros of j0 and j1")
    yield f"J_ZEROS = {tuple(float(first_zero(order) ** -2) for order in (0, 1))}"


if __name__ == "__main__":
    mp.mp.prec = 300
    TARGET.with_name("special_coefficients.py").write_text("\n".join(lines()) + "\n")
