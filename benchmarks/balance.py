"""What uneven rows cost, against an even matrix of the same shape and number of entries.

Run it as `python -m benchmarks.balance`.
"""

import argparse
import timeit
from functools import partial
from typing import Any

import numpy as np

import opsdialect as od
from benchmarks.sparse_formulas import attention, spmm

ENTRIES_PER_ROW, DENSE_COLUMNS = 16, 16


def row_lengths(rows: int) -> dict[str, Any]:
    lengths = {name: np.full(rows, ENTRIES_PER_ROW) for name in ("even", "one long row", "empty rows")}
    lengths["one long row"] //= 2
    lengths["one long row"][rows // 3] += lengths["one long row"].sum()
    lengths["empty rows"][: rows // 2] = 0
    lengths["empty rows"][rows - rows // 2 :] *= 2
    return lengths


def matrix(rng: np.random.Generator, lengths: Any, columns: int) -> Any:
    indices = np.concatenate([rng.choice(columns, length, replace=False) for length in lengths])
    pointers = np.concatenate([[0], np.cumsum(lengths)])
    return od.sparse.csr(rng.standard_normal(len(indices), np.float32), indices, pointers, (len(lengths), columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=30, help="each time is the least of this many calls")
    options = parser.parse_args()
    if min(options.rows, options.rounds) < 1:
        parser.error("the rows and rounds must be positive")

    rng, rows = np.random.default_rng(0), options.rows
    columns = rows * ENTRIES_PER_ROW  # wide enough for a row to hold half of the entries
    matrices = {name: matrix(rng, lengths, columns) for name, lengths in row_lengths(rows).items()}
    q, k, v = (rng.standard_normal((count, DENSE_COLUMNS), np.float32) for count in (rows, columns, columns))
    cases = {"spmv": (spmm, [v[:, 0].copy()]), "spmm": (spmm, [v]), "attention": (attention, [q, k, v])}

    print(f"{rows:,} x {columns:,}, {matrices['even'].nnz:,} entries, float32")
    print(f"{'':<10} {'even, ms':>13}", *(f"{name:>13}" for name in list(matrices)[1:]))
    for name, (formula, operands) in cases.items():
        compiled = od.jit(formula)
        calls = [partial(compiled, A, *operands) for A in matrices.values()]
        # The matrices take turns, so that a busy moment slows them alike. The first round compiles and plans.
        times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(options.rounds + 1)]
        even, *uneven = np.min(times[1:], axis=0)
        print(f"{name:<10} {even * 1e3:13.3f}", *(f"{seconds / even:12.2f}x" for seconds in uneven))


if __name__ == "__main__":
    main()
