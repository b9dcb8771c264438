"""The peak resident memory of sparse formulas, their derivatives and a long loop, each in a process of its own.

Run it as `python -m benchmarks.memory`. The figures include Python, the compiler, the operands and the results.
"""

import argparse
import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

import opsdialect as od
from benchmarks.sparse_formulas import DENSE_OPERANDS

ORDERS = ("value", "gradient", "hvp")


def peak_bytes(formula: Callable[..., Any], order: str, size: int, entries: int, columns: int, dtype: str) -> int:
    """Derivatives are of the sum of the squared result, for the matrix and every dense operand."""
    rng = np.random.default_rng(0)

    def dense_operands() -> list[Any]:
        return [rng.standard_normal((size, columns), dtype) for _ in range(DENSE_OPERANDS[formula])]

    def loss(*operands: Any) -> Any:
        return od.sum(formula(*operands) ** 2)

    coordinates = np.divmod(rng.choice(size * size, entries, replace=False), size)
    A = od.sparse.coo(rng.standard_normal(entries, dtype), coordinates, (size, size)).to_csr()
    operands = (A, *dense_operands())
    if order == "value":
        od.jit(formula)(*operands)
    elif order == "gradient":
        od.jit(od.grad(loss, argnums=tuple(range(len(operands)))))(*operands)
    else:
        od.hvp(loss, operands, (A.with_values(rng.standard_normal(entries, dtype)), *dense_operands()))
    return peak_resident_bytes()


def peak_bytes_of_evolution(size: int = 100_000, steps: int = 100) -> int:
    """A gradient through `steps**2` steps, as two nested scans. Keeping every state would take 16 GB.

    Each step turns the state's phases, so the gradient has a closed form, against which it is checked.
    """
    rng = np.random.default_rng(0)
    start = (rng.normal(size=size) + 1j * rng.normal(size=size)) / np.sqrt(2 * size)
    energies, durations = rng.normal(size=size), rng.uniform(0, 2 / steps**2, (steps, steps))

    def loss(durations: Any) -> Any:
        def step(state: Any, duration: Any) -> Any:
            return state * od.exp(-1j * duration * energies), None

        stretch = od.checkpoint(lambda state, durations: od.scan(step, state, durations))
        return od.real(od.scan(stretch, start, durations)[0] @ start.conj())

    expected = -np.sum(abs(start) ** 2 * energies * np.sin(durations.sum() * energies))
    np.testing.assert_allclose(od.jit(od.grad(loss))(durations), expected, rtol=1e-9)
    return peak_resident_bytes()


def peak_resident_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000, help="rows and columns of the matrix")
    parser.add_argument("--entries", type=int, default=5_000_000)
    parser.add_argument("--columns", type=int, default=16, help="of each dense operand")
    parser.add_argument("--dtype", choices=("float32", "float64"), default="float64")
    options = parser.parse_args()
    if min(options.size, options.columns) < 1 or not 0 <= options.entries <= options.size**2:
        parser.error("the extents must be positive, and the entries must fit in the matrix")

    print(
        f"{options.size:,} x {options.size:,}, {options.entries:,} entries, {options.columns} columns, {options.dtype}"
    )
    print(f"{'peak, GB':<10}", *(f"{order:>9}" for order in ORDERS))
    for formula in DENSE_OPERANDS:
        print(f"{formula.__name__:<10}", end="")
        for order in ORDERS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                peak = process.submit(peak_bytes, formula, order, **vars(options)).result()
            print(f" {peak / 1e9:9.2f}", end="", flush=True)
        print()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        peak = process.submit(peak_bytes_of_evolution).result()
    print(f"\ngradient through 10,000 steps on 100,000 complex128 elements, with checkpoint: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
