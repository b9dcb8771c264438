"""Checking and timing one contestant on one case. This runs in the contestant's own process."""

import importlib
import os
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import device
from benchmarks.contestants import CONTESTANTS, by_hand
from benchmarks.workloads import Case, Inputs, Settings

_BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_TOLERANCES = {32: 1e-3, 64: 1e-9}
_FEWEST_SAMPLES = 3
_SHORTEST_SAMPLE = 1e-4
_COPIED_BYTES = 1 << 29  # far more than any cache
_SQUARE_SIDE = 3000


@dataclass(frozen=True)
class Measurement:
    case: str
    contestant: str
    variant: str = ""
    seconds: float | None = None
    first_call_seconds: float | None = None
    problem: str | None = None
    """Why there is no time."""
    least_bytes: int | None = None
    """The size of the inputs and results, each of which must cross the memory's bus once in each pass."""


def best_of_rounds(measurements: Sequence[Measurement]) -> list[Measurement]:
    """The shortest times of each contestant on each case. A problem in any round stands."""
    rounds: dict[tuple[str, str], list[Measurement]] = {}
    for measurement in measurements:
        rounds.setdefault((measurement.case, measurement.contestant), []).append(measurement)
    return [
        next((m for m in own if m.problem), None)
        or replace(
            min(own, key=lambda m: m.seconds or 0), first_call_seconds=min(m.first_call_seconds or 0 for m in own)
        )
        for own in rounds.values()
    ]


def set_environment(cache: str = "") -> None:
    """For the contestants' processes: BLAS picks its own kernels, and with no `cache` first calls compile."""
    for name in _BLAS_OVERRIDES:
        os.environ.pop(name, None)
    os.environ["OPSDIALECT_CACHE_DIR"] = cache


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


def _reference(workload: str, inputs: Inputs) -> Sequence[Any]:
    doubles = [x if isinstance(x, str) else x.astype(np.promote_types(x.dtype, np.float64)) for x in inputs]
    _, call = next(getattr(by_hand, workload)(*doubles))
    return [np.asarray(result) for result in call()]


def disagreement(results: Sequence[Any], reference: Sequence[Any], bits: int) -> str | None:
    """What is wrong, if anything. Each element's error is relative to its own size plus its array's mean size."""
    if len(results) != len(reference):
        return f"there are {len(results)} results, not {len(reference)}"
    for position, (actual, expected) in enumerate(zip(results, reference)):
        if actual.shape != expected.shape or np.finfo(actual.dtype).bits != bits:
            return f"result {position} is {actual.dtype}{list(actual.shape)}, not {bits}-bit {list(expected.shape)}"
        error = np.max(abs(actual - expected) / (abs(expected) + abs(expected).mean() + np.finfo(float).tiny))
        if not error <= _TOLERANCES[bits]:
            return f"result {position} is off by {error:.1e}"
    return None


def _samples(call: Callable[[], Any], repeats: int, seconds: float, fewest: int) -> list[float]:
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while len(samples) < fewest or time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        samples.append((time.perf_counter() - start) / repeats)
    return samples


def median_time(call: Callable[[], Any], seconds: float) -> float:
    """After a warm-up. Short calls are timed in batches, so that reading the clock does not count."""
    estimate = min(_samples(call, 1, seconds / 2, 1))
    return statistics.median(_samples(call, max(1, int(_SHORTEST_SAMPLE / estimate)), seconds, _FEWEST_SAMPLES))


def checked_times(
    call: Callable[[], Any], check: Callable[[Any], str | None], seconds: float
) -> tuple[float | None, float | None, str | None]:
    """The median time, the first call's time, and what is wrong. A wrong result is not timed."""
    first_call = None
    try:
        start = time.perf_counter()
        results = call()
        first_call = time.perf_counter() - start
        problem = check(results)
        del results
        return None if problem else median_time(call, seconds), first_call, problem
    except Exception as error:
        return None, first_call, describe(error)


def _waiting(call: Callable[[], Any], synchronize: Callable[[], None]) -> Callable[[], Any]:
    def call_and_wait() -> Any:
        results = call()
        synchronize()
        return results

    return call_and_wait


def _bytes(x: Any) -> int:
    arrays = () if isinstance(x, str) else (x,) if isinstance(x, np.ndarray) else (x.data, x.indices, x.indptr)
    return sum(array.nbytes for array in arrays)


def copy_bandwidth(settings: Settings) -> float:
    """The bytes a second that the driver's own copy reads and writes on the GPU."""
    ours = importlib.import_module("benchmarks.contestants.ours")
    source = ours.od.asarray(np.zeros(_COPIED_BYTES, np.uint8), device="cuda")
    return 2 * _COPIED_BYTES / median_time(_waiting(source.copy, ours.synchronize), settings.seconds)


def cpu_peaks(settings: Settings) -> tuple[float, float]:
    """The bytes a second of a copy that is larger than the cache, and the float32 operations a second of a BLAS."""
    ours = importlib.import_module("benchmarks.contestants.ours")
    source, square = np.ones(_COPIED_BYTES // 4, np.float32), np.ones((_SQUARE_SIDE, _SQUARE_SIDE), np.float32)
    copying = median_time(partial(ours.od.jit(lambda x: x), source), settings.seconds)
    multiplying = median_time(partial(np.matmul, square, square.copy()), settings.seconds)
    return 2 * source.nbytes / copying, 2 * _SQUARE_SIDE**3 / multiplying


def measure(contestant: str, case: Case, settings: Settings) -> list[Measurement]:
    """One measurement for each variant, and none if the contestant does not enter this case."""
    device.name = settings.device
    module = importlib.import_module(f"benchmarks.contestants.{CONTESTANTS[contestant].module}")
    if not hasattr(module, case.workload):
        return []
    inputs = case.inputs(settings)
    reference, bits = _reference(case.workload, inputs), np.finfo(inputs[-1].dtype).bits
    least_bytes = sum(map(_bytes, inputs)) + sum(x.size * x.itemsize * bits // 64 for x in reference)
    least_bytes *= case.passes

    def check(results: Sequence[Any]) -> str | None:
        return disagreement([module.to_numpy(result) for result in results], reference, bits)

    measurements = []
    for variant, variant_call in getattr(module, case.workload)(*inputs):
        call = variant_call if settings.device == "cpu" else _waiting(variant_call, module.synchronize)
        seconds, first_call, problem = checked_times(call, check, settings.seconds)
        measurements.append(Measurement(case.name, contestant, variant, seconds, first_call, problem, least_bytes))
    return measurements
