"""Special functions with their slopes, on a million float64 elements."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from benchmarks.library.row import Call, Row, jitted_by_jax

ELEMENTS = 1_000_000
RANGES = {"gammaln": (0.1, 20), "digamma": (0.1, 20), "ndtr": (-8, 8), "log_ndtr": (-30, 8), "j0": (0, 30)}


def points(name: str) -> Sequence[np.ndarray]:
    """In no order, so that every vector meets every method of a routine."""
    return [np.random.default_rng(0).uniform(*RANGES[name], ELEMENTS)]


def with_opsdialect(name: str, x: np.ndarray) -> Call:
    import opsdialect as od
    from opsdialect.scipy import special

    compiled = od.jit(lambda x: od.jvp(getattr(special, name), (x,), (od.ones_like(x),)))
    return lambda: compiled(x)


def with_jax(name: str, x: np.ndarray) -> Call:
    import jax
    from jax.scipy import special

    options = {"series_order": 5} if name == "log_ndtr" else {}  # the default is too coarse for the check
    function = partial(getattr(special, name), **options)
    return jitted_by_jax(lambda x: jax.jvp(function, (x,), (jax.numpy.ones_like(x),)), [x])


def with_scipy(name: str, x: np.ndarray) -> Call:
    """Its slopes are written by hand."""
    from scipy import special

    peak = 1 / np.sqrt(2 * np.pi)
    slopes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "gammaln": lambda value: special.digamma(x),
        "digamma": lambda value: special.zeta(2, x),  # which `polygamma` calls, after more work
        "ndtr": lambda value: peak * np.exp(-0.5 * x * x),
        "log_ndtr": lambda value: peak * np.exp(-0.5 * x * x - value),
        "j0": lambda value: -special.j1(x),
    }

    def call() -> Sequence[np.ndarray]:
        value = getattr(special, name)(x)
        return value, slopes[name](value)

    return call


def row(name: str) -> Row:
    contestants = {"opsdialect": with_opsdialect, "scipy": with_scipy, "jax": with_jax}
    if name == "j0":  # JAX has none
        del contestants["jax"]
    calls: dict[str, Callable[..., Call]] = {key: partial(make, name) for key, make in contestants.items()}
    return Row(f"{name} with its slope, 1M elements", 3, partial(points, name), calls)


ROWS: list[Row] = [row(name) for name in RANGES]
