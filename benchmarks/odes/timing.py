"""One contestant on one problem, such as "lindblad 4". It runs as a script, and prints JSON."""

import importlib
import json
import sys
from typing import Any

import numpy as np

from benchmarks.solves.timing import median_time, timed

_SAMPLES, _LONG_CALL = 200, 8.0


def measure(contestant: str, problem: str, size: str) -> dict[str, Any]:
    module = importlib.import_module(f"benchmarks.odes.{problem}")
    call, argument = getattr(module, contestant)(int(size)), module.argument(int(size))
    first, result = timed(call, argument)
    seconds = first if contestant == "scipy_bdf" and first > _LONG_CALL else median_time(call, lambda: argument)
    numbers = np.ravel(result)
    return {"seconds": seconds, "digest": np.random.default_rng(0).permutation(numbers)[:_SAMPLES].tolist()}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], *sys.argv[2].split())))
