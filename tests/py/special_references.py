"""The special functions that are computed here, in mpmath and with their derivatives, and where to try them."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import mpmath as mp
import numpy as np

BITS = 100


class Special(NamedTuple):
    derivatives: Callable
    """Of one operand: the value and three derivatives. Of two: the value alone."""
    ranges: list
    """`(low, high)` draws uniformly, and `(low, high, sign, centre)` draws `centre + sign * 2**uniform`."""
    seams: tuple = ()
    """Where the routine changes its method."""


def psi(order, x):
    """mpmath would walk up from a negative argument, step by step."""
    if x > -20:
        return mp.psi(order, x)
    periodic = mp.diff(lambda t: mp.pi * mp.cot(mp.pi * t), x - mp.nint(x), order)
    return (-1) ** order * mp.psi(order, 1 - x) - periodic


def polygamma(order, x):
    return [psi(order + n, x) for n in range(4)]


def gammaln(x):
    return [mp.log(abs(mp.gamma(x))), *(psi(n, x) for n in range(3))]


def gamma(x):
    value, (a, b, c) = mp.gamma(x), (psi(n, x) for n in range(3))
    return [value, value * a, value * (a * a + b), value * (a**3 + 3 * a * b + c)]


def erfcx(x, count=4):
    with mp.extraprec(2 * count * max(mp.mag(x), 4)):
        found = [mp.exp(x * x) * mp.erfc(x)]
        found.append(2 * x * found[0] - 2 / mp.sqrt(mp.pi))
        for n in range(1, count - 1):
            found.append(2 * x * found[-1] + 2 * n * found[-2])
    return found


def ndtr(x):
    return [mp.ncdf(x), mp.npdf(x), -x * mp.npdf(x), (x * x - 1) * mp.npdf(x)]


def log_ndtr(x):
    with mp.extraprec(8 * max(mp.mag(x), 0)):
        slope = mp.npdf(x) / mp.ncdf(x)
        second = -slope * (x + slope)
        value = mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))
        return [value, slope, second, -second * (x + slope) - slope * (1 + second)]


def ndtri(p):
    tail = min(p, 1 - p)
    y = -mp.sqrt(-2 * mp.log(2 * tail))
    for _ in range(8):  # Newton's method on the logarithm
        y -= mp.log(mp.ncdf(y) / tail) * mp.ncdf(y) / mp.npdf(y)
    y, slope = y if p < 0.5 else -y, 1 / mp.npdf(y)
    return [y, slope, y * slope**2, (1 + 2 * y * y) * slope**3]


def erfinv(x):
    return [y / mp.sqrt(2) / 2**n for n, y in enumerate(ndtri((1 + x) / 2))]


def bessel(function, sign, order, x, count=4):
    """A derivative is half the order below, plus or minus half the order above."""
    row = [function(abs(n), x) * (sign**n if n < 0 else 1) for n in range(order - count + 1, order + count)]
    found = []
    while row:
        found.append(row[len(row) // 2])
        row = [(below + sign * above) / 2 for below, above in zip(row, row[2:])]
    return found


def scaled_bessel(order, x, count=4):
    with mp.extraprec(count * max(mp.mag(x), 4)):
        plain, rate = bessel(mp.besseli, 1, order, x, count), -mp.sign(x)
        terms = ([math.comb(n, k) * plain[k] * rate ** (n - k) for k in range(n + 1)] for n in range(count))
        return [mp.exp(-abs(x)) * mp.fsum(each) for each in terms]


def logit(p):
    return [mp.log(p / (1 - p)), 1 / p + 1 / (1 - p), (1 - p) ** -2 - p**-2, 2 / p**3 + 2 / (1 - p) ** 3]


def log_expit(x):
    low, high = 1 / (1 + mp.exp(x)), 1 / (1 + mp.exp(-x))
    return [-mp.log1p(mp.exp(-x)), low, -low * high, low * high * (high - low)]


_GAMMA = [(0, 3), (0, 12), (-9, 0), (-170, 170), (-30, 0, 1, 0)], (-7.5001, -0.5, 0.5, 1.5, 2.5, 6.5, 7.5)
_BESSEL = [(0, 5), (3, 14), (-30, 30), (-20, 9, 1, 0), (-3, 9, -1, 0)], (2, 3, 4, 12, 14, 23, 25)
_NORMAL = [(-4, 4), (-12, 12), (-38, 38), (-20, 0, 1, 0)]
_SHARES = [(0, 1), (-20, 0, 1, 0), (-120, 0, 1, 0), (-22, -1, -1, 1), (-22, -2, 1, 0.5)]

OF_ONE = {
    "gamma": Special(gamma, *_GAMMA),
    "gammaln": Special(gammaln, [*_GAMMA[0], (0, 100, 1, 0)], _GAMMA[1]),
    "digamma": Special(partial(polygamma, 0), [*_GAMMA[0], (0, 30, 1, 0)], _GAMMA[1]),
    "erfcx": Special(erfcx, [(-3, 3), (-26, 20), (-20, 30, 1, 0)], (1,)),
    "erfinv": Special(erfinv, [(-1, 1), (-22, 0, -1, 1), (-22, 0, 1, -1), (-30, 0, 1, 0)]),
    "ndtr": Special(ndtr, _NORMAL),
    "log_ndtr": Special(log_ndtr, [*_NORMAL, (0, 30, -1, 0)], (-1.5,)),
    "ndtri": Special(ndtri, [*_SHARES, (-1020, -120, 1, 0)]),
    **{f"j{n}": Special(partial(bessel, mp.besselj, -1, n), *_BESSEL) for n in (0, 1)},
    **{f"i{n}": Special(partial(bessel, mp.besseli, 1, n), *_BESSEL) for n in (0, 1)},
    **{f"i{n}e": Special(partial(scaled_bessel, n), *_BESSEL) for n in (0, 1)},
    "logit": Special(logit, _SHARES),
    "log_expit": Special(log_expit, _NORMAL),
    "entr": Special(lambda x: [-x * mp.log(x), -mp.log(x) - 1, -1 / x, x**-2], [(0, 2), (-60, 60, 1, 0)]),
}

_SIZES = [(0, 3), (0, 20), (-20, 20, 1, 0)]
OF_TWO = {
    "beta": Special(mp.beta, [*_SIZES, (-12, 0)]),
    "betaln": Special(lambda a, b: mp.log(abs(mp.beta(a, b))), _SIZES),
    "xlogy": Special(lambda x, y: x * mp.log(y), _SIZES),
    "xlog1py": Special(lambda x, y: x * mp.log1p(y), _SIZES),
    "rel_entr": Special(lambda x, y: x * mp.log(x / y), _SIZES),
}


def points_of(row, dtype, count, seed=0):
    """`count` from each range, and each seam with its neighbour below."""
    rng, seams = np.random.default_rng(seed), np.array(row.seams, dtype)
    drawn = [(rng.uniform(low, high, count), rest) for low, high, *rest in row.ranges]
    x = np.concatenate([rest[1] + rest[0] * 2**x if rest else x for x, rest in drawn]).astype(dtype)
    return np.concatenate([x[x != 0], seams, np.nextafter(seams, dtype(-np.inf))])


def _error(got, true, allowance, dtype):
    """In eps of `|f| + |x f'|`. A result that overflows or is subnormal does not count."""
    limits = np.finfo(dtype)
    if not float(limits.smallest_normal) < abs(true) < float(limits.max):
        return 0.0
    return float(abs(got - true) / (abs(true) + allowance)) / float(limits.eps) if math.isfinite(got) else math.inf


def errors_of_one(derivatives, x, results):
    """For each of the value and its derivatives, the error at each point."""
    with mp.workprec(BITS):
        exact = [(point, derivatives(mp.mpf(point))) for point in x.tolist()]
        return np.array(
            [
                [_error(got, true[n], abs(p * true[n + 1]), x.dtype) for got, (p, true) in zip(y.tolist(), exact)]
                for n, y in enumerate(results)
            ]
        )


def errors_of_two(function, x, y, results):
    """The same for the value and its two slopes, where each operand adds its share to the allowance."""
    errors = []
    with mp.workprec(3 * BITS):
        step = mp.ldexp(1, -BITS // 2)
        for a, b, *got in zip(*(array.tolist() for array in (x, y, *results))):
            grid = {(i, j): function(a + a * i * step, b + b * j * step) for i in range(3) for j in range(3 - i)}

            def scaled(m, n, grid=grid):
                """A derivative, times those powers of the operands."""
                corners = itertools.product(range(m + 1), range(n + 1))
                terms = ((-1) ** (m + n - i - j) * math.comb(m, i) * math.comb(n, j) * grid[i, j] for i, j in corners)
                return mp.fsum(terms) / step ** (m + n)

            errors.append([])
            for value, (m, n), unit in zip(got, [(0, 0), (1, 0), (0, 1)], [1, a, b]):
                allowance = (abs(scaled(m + 1, n)) + abs(scaled(m, n + 1))) / abs(unit)
                errors[-1].append(_error(value, scaled(m, n) / unit, allowance, x.dtype))
    return np.array(errors).T
