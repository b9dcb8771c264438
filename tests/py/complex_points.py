"""Complex arguments that are hard for some function, and mpmath's values there."""

import mpmath as mp
import numpy as np


def hard_points(dtype, count, seed=0):
    """`count` points of each kind that is hard for some function."""
    rng, limits = np.random.default_rng(seed), np.finfo(dtype)
    lowest, digits = limits.minexp - limits.nmant, limits.nmant

    def signed(low, high):
        return rng.choice([-1, 1], count) * 2 ** rng.uniform(low, high, count)

    def around(centres, low, high):
        return rng.choice(centres, count) + signed(low, high) * np.exp(1j * rng.uniform(0, np.pi, count))

    def join(real, imag):
        return np.stack(np.broadcast_arrays(real, imag), -1).astype(float).view(complex).ravel()

    zeros, circle = rng.choice([0.0, -0.0], count), np.exp(1j * signed(-digits, 2))
    largest_exponent = np.log(limits.max)
    one_way = [
        join(signed(-3, 8), zeros),
        join(signed(lowest, limits.maxexp), zeros),
        join(rng.choice([-1, 1], count), signed(lowest, 0)),
        around([-1, 1], -digits, 0),
        around(np.arange(-8, 9) * np.pi / 2, -digits, 0),
        join(signed(0, 7), rng.normal(size=count)),
        join(rng.uniform(-1.1, 1.1, count) * largest_exponent, signed(-3, 8)),
        join(rng.normal(size=count), signed(0, limits.maxexp)),
    ]
    both_ways = [
        0.5 * join(*rng.normal(size=(2, count))),
        around([0], -4, 4),
        around([0], lowest, limits.maxexp),
        around([0], lowest, limits.minexp + 2),
        join(signed(limits.maxexp - 2, limits.maxexp), signed(limits.maxexp - 2, limits.maxexp)),
        join(signed(lowest, limits.maxexp), signed(lowest, limits.maxexp)),
        circle,
        circle - 1,
    ]
    with np.errstate(over="ignore"):
        z = np.concatenate([*both_ways, *one_way, *(join(z.imag, z.real) for z in one_way)]).astype(dtype)
    return z[np.isfinite(z) & ~np.isin(z, [0, 1, -1, 1j, -1j])]


def exactly(z):
    """mpmath has no signed zero, so a zero part becomes a step to its side of any cut."""
    return mp.mpc(*(float(part) or mp.ldexp(float(np.copysign(1, part)), -5000) for part in (z.real, z.imag)))


def true_value(reference, *point):
    """With enough bits that 1 + z keeps all those of a tiny z. More would make the exponential of a huge z slow."""
    tiniest = min(np.frexp(max(abs(z.real), abs(z.imag)))[1] for z in point)
    with mp.workprec(192 + max(0, -int(tiniest))):
        return mp.mpc(reference(*map(exactly, point)))
