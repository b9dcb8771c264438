"""The import time, and how costs grow with threads, entries, program size and a bare SciPy argument."""

import importlib.util
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import opsdialect as od
from benchmarks.contestants import ours
from benchmarks.measure import median_time
from benchmarks.workloads import CASES, Settings
from opsdialect.runtime.native.library import runtime

_SECONDS = 0.5
_TOO_MANY_THREADS = 32


def _inputs(name: str) -> Any:
    return next(case for case in CASES if case.name == name).inputs(Settings())


def _once(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def imports() -> None:
    for package in filter(importlib.util.find_spec, ("opsdialect", "jax")):
        run = partial(subprocess.run, [sys.executable, "-c", f"import {package}"], check=True)
        print(f"python -c 'import {package}': {min(_once(run) for _ in range(7)) * 1e3:.0f} ms")


def threads() -> None:
    for name in ("abs_chain", "complex_unary asin complex128", "matmul"):
        case = next(case for case in CASES if case.name == name)
        _, call = next(getattr(ours, case.workload)(*_inputs(name)))
        times = []
        for count in (1, _TOO_MANY_THREADS, 2):
            od.set_num_threads(count)
            times.append(median_time(call, _SECONDS))
        one, many, two = times
        print(f"{name}: two threads are {one / two:.2f} times one, and {_TOO_MANY_THREADS} are {one / many:.2f}")


def bare_scipy() -> None:
    for name in ("spmv_f64", "spmv_c128"):
        matrix, x = _inputs(name)
        product = od.jit(lambda A, x: A @ x)
        gradient = od.jit(od.grad(lambda A, x: od.sum(abs(A @ x) ** 2), (0, 1)))
        (spmv, bare), (held, bare_gradient) = (
            [median_time(partial(function, A, x), _SECONDS) for A in (od.asarray(matrix), matrix)]
            for function in (product, gradient)
        )
        added = f"{(bare - spmv) / spmv:.2f} SpMVs, and to a gradient {(bare_gradient - held) / spmv:.2f}"
        print(f"{name}: a bare SciPy argument adds {added}")


def entries() -> None:
    for case in (case for case in CASES if case.name in ("fused_complex", "spmv_f64", "spmm", "sddmm", "attention")):
        costs = []
        for scale in (1, 10):
            _, call = next(getattr(ours, case.workload)(*case.inputs(Settings(scale))))
            runtime().take_peak_bytes()
            costs.append(np.array([median_time(call, _SECONDS), runtime().take_peak_bytes()]))
        seconds, memory = costs[1] / costs[0]
        print(f"{case.name}: ten times the entries take {seconds:.1f} times as long and {memory:.1f} times the memory")


def _chain(ops: int, x: Any) -> Any:
    """Five ops a step, with a reduction in every tenth."""
    for step in range(ops // 5):
        x = x * 0.5 + (od.sum(x) if step % 10 == 0 else abs(x)) / (step + 3) - 1
    return od.sum(x)


def program_size() -> None:
    x = np.ones(1000, np.float32)
    for ops in (500, 1500, 5000):
        seconds = _once(partial(od.jit(od.grad(partial(_chain, ops))), x))
        print(f"first call of the gradient of {ops} ops: {seconds:.2f} s, {seconds / ops * 1e3:.2f} ms an op")


PARTS = {part.__name__: part for part in (imports, threads, bare_scipy, entries, program_size)}
