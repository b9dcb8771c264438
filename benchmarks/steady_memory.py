"""Resident memory over many calls and many discarded compilations: `python -m benchmarks.steady_memory`. Linux only."""

import gc
import mmap
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse

import opsdialect as od


def resident_mebibytes() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20


def watch(title: str, count: int, work: Callable[[int], object]) -> None:
    print(f"{count:,} {title}, MiB after each tenth:", end="")
    for step in range(count):
        work(step)
        if (step + 1) % (count // 10) == 0:
            print(f" {resident_mebibytes():.1f}", end="", flush=True)
    print()


def main() -> None:
    os.environ["OPSDIALECT_CACHE_DIR"] = ""
    x, matrix = np.ones(50), od.asarray(scipy.sparse.random_array((50, 50), density=0.1, rng=0))
    step = od.jit(od.value_and_grad(lambda a, x: od.sum(od.tanh(a @ x)), (0, 1)))
    watch("calls", 100_000, lambda _: step(matrix, x))
    watch("new patterns", 5_000, lambda n: step(scipy.sparse.random_array((50, 50), density=0.1, rng=n), x))
    watch("compilations", 1_000, lambda n: od.jit(lambda x: x * n)(x))


if __name__ == "__main__":
    main()
