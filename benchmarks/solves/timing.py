"""One contestant on one saved matrix. It runs as a script, in whatever Python has the contestant, and prints JSON."""

import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg

from benchmarks.solves import contestants

_SECONDS, _FEWEST_SAMPLES, _LONG_CALL = 1.0, 3, 4.0
_SHIFT = 1e-6
"""Of the diagonal. Each call has new values, so nothing can be found again."""


def peak_bytes() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def timed(call: Callable[[Any], Any], argument: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(argument)
    return time.perf_counter() - start, result


def median_time(call: Callable[[Any], Any], draw: Callable[[], Any]) -> float:
    samples, end = list[float](), time.perf_counter() + _SECONDS
    while (len(samples) < _FEWEST_SAMPLES and sum(samples) < _LONG_CALL) or time.perf_counter() < end:
        samples.append(timed(call, draw())[0])
    return statistics.median(samples)


def _inputs(A: Any) -> tuple[Any, Callable[[], Any]]:
    """A right-hand side, and what draws new shifts."""
    random, sizes = np.random.default_rng(0), abs(A.diagonal())
    return random.standard_normal(A.shape[0]).astype(A.dtype), lambda: _SHIFT * sizes * random.random(len(sizes))


def measure_gradient(build: Callable[[Any, Any], Any], A: Any, is_ours: bool) -> dict[str, Any]:
    b, shifts = _inputs(A)
    build(sp.eye_array(9, dtype=A.dtype, format="csr"), b[:9])(np.ones(9))  # the imports
    call, before = build(A, b), peak_bytes()
    first, (value, gradient) = timed(call, shifts())
    seconds = first if first > _LONG_CALL and not is_ours else median_time(call, shifts)
    digest = [float(value), float(np.linalg.norm(gradient)), float(gradient @ b.real)]
    return {"seconds": seconds, "first": first, "bytes": peak_bytes() - before, "digest": digest}


def measure(name: str, A: Any) -> dict[str, Any]:
    (b, shifts), build = _inputs(A), getattr(contestants, name)
    if name.startswith("gradient"):
        return measure_gradient(build, A, name == "gradient_ours")

    def shifted() -> Any:
        matrix = A.copy()
        matrix.setdiag(A.diagonal() + shifts())
        return matrix

    prepare, call = build(A)
    result = call(prepare(matrix := shifted()))
    if name.startswith("factorise"):
        x = result(b.copy())
        if not abs(matrix @ x - b).max() < 1e-10 * scipy.sparse.linalg.norm(matrix, np.inf) * abs(x).max():
            raise ArithmeticError("the solution is wrong")
    elif not np.isclose(np.vdot(result[1].values, matrix.data), len(b), rtol=1e-6):
        raise ArithmeticError("the trace of inv(A) @ A is wrong")
    del result
    return {"seconds": median_time(call, itertools.cycle([prepare(shifted()) for _ in range(3)]).__next__)}


if __name__ == "__main__":
    try:
        print(json.dumps(measure(sys.argv[1], sp.load_npz(sys.argv[2]))))
    except contestants.Unsuited:
        print("{}")
