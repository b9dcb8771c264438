"""Fit the math library's polynomials, split its constants, and write them to `coefficients.py`.

Run it after changing a table below. It prints each polynomial's worst error in eps, before any rounding in use.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import mpmath as mp

TARGET = Path(__file__).parent.parent / "opsdialect/lowering/math/coefficients.py"
PRECISIONS = {"float32": 24, "float64": 53}


class Fit(NamedTuple):
    """`whole(x) = head(x) + x**power * P(variable)`, for the least error relative to `whole`."""

    formula: str
    whole: Callable[[mp.mpf], mp.mpf]
    head: Callable[[mp.mpf], mp.mpf]
    power: int
    reach: float
    terms: tuple[int, int]
    """For float32 and float64."""
    symmetric: bool = True
    """Whether the function is even or odd, so that the variable is `x * x`."""


def twice_atanh(x: mp.mpf) -> mp.mpf:
    return 2 * mp.atanh(x)


def flattened_erfc(q: mp.mpf) -> mp.mpf:
    x = 3.75 * (1 + q) / (1 - q)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


FITS = {
    "EXPM1": Fit("expm1(x) = x + x**2 P(x)", mp.expm1, lambda x: x, 2, 0.3467, (5, 11), symmetric=False),
    "SIN": Fit("sin(x) = x + x**3 P(x**2)", mp.sin, lambda x: x, 3, 0.792, (3, 6)),
    "COS": Fit("cos(x) = 1 + x**2 P(x**2)", mp.cos, lambda x: 1, 2, 0.792, (4, 7)),
    "LOG": Fit("2 atanh(x) = 2 x + x**3 P(x**2)", twice_atanh, lambda x: 2 * x, 3, 0.1716, (3, 7)),
    "LOG_EXTENDED": Fit(
        "2 atanh(x) = 2 x + 2/3 x**3 + x**5 P(x**2)", twice_atanh, lambda x: 2 * x + 2 * x**3 / 3, 5, 0.1716, (3, 8)
    ),
    "ATAN": Fit("atan(x) = x + x**3 P(x**2)", mp.atan, lambda x: x, 3, 1.0, (9, 20)),
    "ASIN": Fit("asin(x) = x + x**3 P(x**2)", mp.asin, lambda x: x, 3, 0.5, (5, 12)),
    "SINH": Fit("sinh(x) = x + x**3 P(x**2)", mp.sinh, lambda x: x, 3, 0.3467, (3, 5)),
    "COSH": Fit("cosh(x) = 1 + x**2 P(x**2)", mp.cosh, lambda x: 1, 2, 0.3467, (3, 6)),
    "ROUGH_CBRT": Fit(
        "cbrt(1 + x) = 1 + x P(x), to half the digits,",
        lambda x: mp.cbrt(1 + x),
        lambda x: 1,
        1,
        0.4143,
        (5, 11),
        symmetric=False,
    ),
    "ERF": Fit("erf(x) = x + x P(x**2)", mp.erf, lambda x: x, 1, 0.5, (5, 10)),
    "ERFC": Fit(
        "(1 + 2 t) exp(t**2) erfc(t) = 1.25 + P(x), where x = (t - 3.75) / (t + 3.75),",
        flattened_erfc,
        lambda x: 1.25,
        0,
        0.765,
        (11, 22),
        symmetric=False,
    ),
}

CONSTANTS = {
    "LN2": ("log(2)", lambda: mp.log(2), 2),
    "LOG2_E": ("1 / log(2)", lambda: 1 / mp.log(2), 2),
    "LOG10_E": ("1 / log(10)", lambda: 1 / mp.log(10), 2),
    "LOG10_2": ("log10(2)", lambda: mp.log10(2), 2),
    "HALF_PI": ("pi / 2", lambda: mp.pi / 2, 3),
    "TWO_THIRDS": ("2 / 3", lambda: mp.mpf(2) / 3, 2),
}

QUARTER_TURN_EXPONENTS = range(-64, 961, 32)


def rounded(value: mp.mpf, precision: int) -> float:
    with mp.workprec(precision):
        return float(+value)


def split(value: mp.mpf, precision: int, count: int) -> list[float]:
    parts: list[float] = []
    for _ in range(count):
        parts.append(rounded(value - mp.fsum(parts), precision))
    return parts


def equations(fit: Fit, terms: int, count: int) -> Iterator[tuple[list[mp.mpf], mp.mpf]]:
    """At Chebyshev's nodes: what each coefficient contributes, and what they should add up to."""
    for node in range(count):
        x = fit.reach * mp.cospi(mp.mpf(2 * node + 1) / (4 * count if fit.symmetric else 2 * count))
        variable, whole = x * x if fit.symmetric else x, fit.whole(x)
        yield [x**fit.power * variable**n / whole for n in range(terms)], (whole - fit.head(x)) / whole


def solve(fit: Fit, terms: int, precision: int) -> list[float]:
    """Least squares, which on these nodes is close to minimax. Each coefficient makes up for the rounded ones."""
    system = list(equations(fit, terms, 4 * terms))
    found: list[float] = []
    for done in range(terms):
        free = mp.matrix([row[done:] for row, _ in system])
        rest = mp.matrix([goal - mp.fdot(row[:done], found) for row, goal in system])
        found.append(rounded(mp.lu_solve(free.T * free, free.T * rest)[0], precision))
    return found


def worst_error(fit: Fit, coefficients: list[float]) -> mp.mpf:
    return max(abs(mp.fdot(row, coefficients) - goal) for row, goal in equations(fit, len(coefficients), 500))


def quarter_turns(exponent: int, unit: mp.mpf = 1) -> list[float]:
    with mp.workprec(1400):
        turns = mp.ldexp(2 * unit / mp.pi, exponent)
        turns -= 4 * mp.nint(turns / 4)
        first = mp.ldexp(mp.nint(mp.ldexp(turns, 50)), -50)
        return [float(first), *split(turns - first, 53, 3)]


def rows(numbers: list[float], indent: int) -> Iterator[str]:
    for start in range(0, len(numbers), 4):
        yield " " * indent + " ".join(f"{number!r}," for number in numbers[start : start + 4])


def by_dtype(name: str, meaning: str, values: Iterable[list[float]]) -> Iterator[str]:
    yield from ("", f"# {meaning}", f"{name} = {{")
    for dtype, numbers in zip(PRECISIONS, values):
        yield from (f'    "{dtype}": (', *rows(numbers, 8), "    ),")
    yield "}"


def lines() -> Iterator[str]:
    yield '"""Polynomials, lowest power first, and constants as sums. Written by tools/fit_coefficients.py."""'
    yield from ("", "# fmt: off")
    for name, fit in FITS.items():
        polynomials = [solve(fit, terms, precision) for terms, precision in zip(fit.terms, PRECISIONS.values())]
        errors = [worst_error(fit, p) * 2 ** (precision - 1) for p, precision in zip(polynomials, PRECISIONS.values())]
        print(name, *(mp.nstr(error, 2) for error in errors))
        yield from by_dtype(name, f"{fit.formula} for |x| <= {fit.reach}", polynomials)
    for name, (meaning, value, count) in CONSTANTS.items():
        yield from by_dtype(name, meaning, (split(value(), precision, count) for precision in PRECISIONS.values()))
    yield from ("", "# For each exponent e, 2**e / (pi / 2) modulo 4 in four parts. The first is a multiple of 2**-50.")
    yield from (f"QUARTER_TURN_EXPONENTS = {QUARTER_TURN_EXPONENTS}", "QUARTER_TURNS = (")
    yield from rows([part for exponent in QUARTER_TURN_EXPONENTS for part in quarter_turns(exponent)], 4)
    yield from (")", "", "# The same for 2**e log(2).", "LN2_QUARTER_TURNS = (")
    yield from rows([part for exponent in QUARTER_TURN_EXPONENTS for part in quarter_turns(exponent, mp.ln2)], 4)
    yield ")"


if __name__ == "__main__":
    mp.mp.prec = 400
    TARGET.write_text("\n".join(lines()) + "\n")
