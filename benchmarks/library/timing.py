"""Checking and timing one call of one row. This runs in the contestant's own process."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.library import linear_algebra, special, transforms
from benchmarks.measure import Measurement, checked_times, disagreement

ROWS = {row.name: row for module in (linear_algebra, transforms, special) for row in module.ROWS}


def measure(
    name: str, key: str, reference: list[np.ndarray] | None, seconds: float
) -> tuple[Measurement, list[np.ndarray] | None]:
    """Also the reference for the calls that follow: if there is none yet, this call's results."""
    contestant, _, variant = key.partition(":")
    if contestant == "jax":
        importlib.import_module("benchmarks.everyday.adapters.jax_jitted")  # which configures it, with float64

    def check(results: Sequence[Any]) -> str | None:
        nonlocal reference
        arrays = [np.asarray(result) for result in results]
        problem = disagreement(arrays, reference or arrays, 64)
        reference = reference or (None if problem else arrays)
        return problem

    row = ROWS[name]
    times = checked_times(row.calls[key](*row.inputs()), check, seconds)
    return Measurement(name, contestant, variant, *times), reference
