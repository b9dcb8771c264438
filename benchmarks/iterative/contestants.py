"""Each gives a function of `d`: the value and the gradient of `sum(abs(solve(A + diag(d), b)) ** 2)`.

As a script, this times one of them on a saved matrix, and prints JSON.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg
import threadpoolctl

from benchmarks.solves.timing import measure_gradient

Call = Callable[[Any], Any]
_RTOL = 1e-10


def _ours(A: Any, b: Any, **options: str) -> Call:
    import opsdialect as od

    held, solve = od.asarray(A), partial(od.linalg.solve, rtol=_RTOL, **options)
    return od.jit(od.value_and_grad(lambda d: od.sum(abs(solve(held + od.sparse.diags(d), b)) ** 2)))


def _by_hand(A: Any, b: Any, solver_for: Callable[[Any], Call]) -> Call:
    """`A` equals its transpose, so one solver serves the adjoint too."""

    def call(d: Any) -> Any:
        solve = solver_for(A + sp.diags_array(d, format="csr"))
        x = solve(b)
        return np.vdot(x, x).real, -(solve(2 * x.conj()) * x).real

    return call


def _scipy(A: Any, b: Any, threads: int | None) -> Call:
    threadpoolctl.threadpool_limits(threads)
    return _by_hand(A, b, lambda matrix: lambda b: scipy.sparse.linalg.gmres(matrix, b, rtol=_RTOL, restart=30)[0])


def _pyamg(A: Any, b: Any, method: str) -> Call:
    import pyamg

    threadpoolctl.threadpool_limits(1)  # its own loops have one thread, and those of BLAS only get in their way
    return _by_hand(A, b, lambda matrix: partial(getattr(pyamg, method)(matrix).solve, tol=_RTOL, accel="cg"))


CONTESTANTS: dict[str, dict[str, Callable[[Any, Any], Call]]] = {
    "gmres": {
        "ours": partial(_ours, method="gmres"),
        "SciPy": partial(_scipy, threads=None),
        "SciPy on one thread": partial(_scipy, threads=1),
    },
    "multigrid": {
        "ours": partial(_ours, method="cg", M="amg"),
        "PyAMG's Ruge-Stuben": partial(_pyamg, method="ruge_stuben_solver"),
        "PyAMG's aggregation": partial(_pyamg, method="smoothed_aggregation_solver"),
    },
}

if __name__ == "__main__":
    kind, _, name = sys.argv[1].partition(":")
    print(json.dumps(measure_gradient(CONTESTANTS[kind][name], sp.load_npz(sys.argv[2]), name == "ours")))
