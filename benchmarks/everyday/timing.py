"""What runs in a contestant's own process. Programs travel there by name."""

import functools

import numpy as np

from benchmarks.everyday import adapters, checks
from benchmarks.everyday.program import Array, Namespace, Program
from benchmarks.everyday.programs import PROGRAMS
from benchmarks.measure import Measurement, checked_times


def _doubled_sum(xp: Namespace, x: Array) -> Array:
    return xp.sum(2 * x)


@functools.cache
def _start_up(contestant: str) -> None:
    """Import the library and start its compiler and runtime, so that no row's first call pays for that."""
    adapter = adapters.load(contestant)
    program = Program("start-up", _doubled_sum, (), tuple, "float64", (0,) if adapter.GRADIENTS else ())
    adapter.prepare(program, [np.ones(100_000)], [])()


def reference(name: str, scale: float) -> list[checks.Digest]:
    return checks.reference(PROGRAMS[name], scale)


def measure(
    contestant: str, name: str, expected: list[checks.Digest], scale: float, seconds: float
) -> list[Measurement]:
    """One measurement, or none if the contestant does not enter this row."""
    program, adapter = PROGRAMS[name], adapters.load(contestant)
    if program.variables and not adapter.GRADIENTS:
        return []
    _start_up(contestant)
    call = adapter.prepare(program, *program.inputs(scale))
    times = checked_times(call, lambda results: checks.problem(program, results, expected), seconds)
    return [Measurement(name, contestant, "", *times)]
