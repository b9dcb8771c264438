"""One contestant on one problem. It runs as a script, and saves its result and its times."""

import importlib
import sys
import time

import numpy as np

from benchmarks.solves.timing import median_time


def measure(problem: str, size: int, contestant: str, path: str) -> None:
    module = importlib.import_module(f"benchmarks.odes.{problem}")
    call, argument, start = getattr(module, contestant)(size), module.argument(size), time.perf_counter()
    result, first = call(argument), time.perf_counter() - start
    np.savez(path, result=result, first=first, seconds=median_time(call, lambda: argument))


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2]), *sys.argv[3:])
