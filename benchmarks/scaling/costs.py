"""Measuring one cliff at one size. This runs in a process of its own."""

import os
import resource
import runpy
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import opsdialect as od
from benchmarks.measure import median_time
from benchmarks.memory import peak_resident_bytes
from benchmarks.scaling.cliffs import CLIFFS
from opsdialect.runtime.native.library import runtime

_MOST_BYTES = 4_000_000_000
_SOURCE = "def f(x, rows):\n    return (x[rows] ** 2).sum()\n"  # it can raise, so its code has a line to name


@dataclass(frozen=True)
class Cost:
    seconds: float
    buffer_bytes: int
    """The most that the compiled code's results and temporaries held at once."""
    resident_bytes: int
    """How far the process's peak rose after the inputs were made. It includes the compiler and the plans."""


def _start_up() -> None:
    od.jit(od.grad(lambda x: od.sum(x * x)))(np.ones(100_000))


def cost(name: str, size: int, seconds: float) -> Cost:
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:  # a cliff should raise MemoryError, and not take the machine down
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, hard))
    _start_up()
    cliff = CLIFFS[name]
    call = cliff.build(size)
    runtime().take_peak_bytes()
    resident, start = peak_resident_bytes(), time.perf_counter()
    call()
    first_call = time.perf_counter() - start
    taken = first_call if cliff.compiling else median_time(call, seconds)
    return Cost(taken, runtime().take_peak_bytes(), peak_resident_bytes() - resident)


def comment_hits_the_cache() -> bool:
    """Whether a function is found in the code cache after a comment is added above it."""
    _start_up()
    with tempfile.TemporaryDirectory() as folder:
        script, cache = Path(folder, "script.py"), Path(folder, "cache")
        os.environ["OPSDIALECT_CACHE_DIR"] = str(cache)

        def entries_after(text: str) -> set[Path]:
            script.write_text(text)
            od.jit(runpy.run_path(str(script))["f"])(np.ones(10), np.arange(3))
            return {path for path in cache.rglob("*") if path.is_file()}

        if not (before := entries_after(_SOURCE)):
            raise RuntimeError("nothing was cached")
        return entries_after(f"# a comment\n{_SOURCE}") == before
