"""One contestant on one problem, such as "jacobian:ours" on "mesh_100000". It runs as a script, and prints JSON.

A contestant is built for a size. It gives a function of the unknowns, and one that makes SciPy's matrix of its result.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.nonlinear.problems import Mesh, brusselator, brusselator_on_arrays
from benchmarks.solves.timing import median_time, peak_bytes, timed

Built = tuple[Callable[[Any], Any], Callable[[Any], Any]]


def ours(kind: str, problem: Mesh | int) -> Built:
    import opsdialect as od

    if isinstance(problem, int):
        derivative = od.sparse.jacobian(brusselator_on_arrays(od, problem))
    elif kind == "hessian":
        derivative = od.sparse.hessian(lambda u: problem.energy(od, u))
    else:
        derivative = od.sparse.jacobian(lambda u: problem.residual(od, u))
    return od.jit(derivative), lambda matrix: matrix.to_scipy()


def by_hand(kind: str, mesh: Mesh) -> Built:
    B = mesh.differences()
    transposed = B.T.tocsr()

    def derivative(u: Any) -> Any:
        slopes = (1 + (B @ u) ** 2) ** -1.5 if kind == "hessian" else 1 - np.tanh(B @ u) ** 2
        scaled = sp.csr_array((B.data * np.repeat(mesh.weights * slopes, 2), B.indices, B.indptr), B.shape)
        return transposed @ scaled + sp.diags_array(3 * u * u, format="csr")

    return derivative, lambda matrix: matrix


def casadi(kind: str, side: int) -> Built:
    """On scalar expressions, and through a buffer, so that no array is converted."""
    import casadi

    def roll(w: Any, shift: int, axis: int) -> Any:
        order = np.roll(np.arange(side), shift).tolist()
        return w[order, :] if axis else w[:, order]  # its matrices lie by columns

    y = casadi.SX.sym("y", 2 * side**2)
    rates = brusselator(*(casadi.reshape(part, side, side) for part in casadi.vertsplit(y, side**2)), side, roll)
    function = casadi.Function("jacobian", [y], [casadi.jacobian(casadi.vertcat(*map(casadi.vec, rates)), y)])
    (buffer, run), pattern = function.buffer(), function.sparsity_out(0)
    buffer.set_res(0, memoryview(values := np.zeros(pattern.nnz())))

    def derivative(unknowns: Any) -> Any:
        buffer.set_arg(0, memoryview(unknowns))
        run()
        return values

    return derivative, lambda values: sp.csc_array((values, pattern.row(), pattern.colind()))


def asdex(kind: str, side: int) -> Built:
    import asdex
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(asdex.jacobian(brusselator_on_arrays(jax.numpy, side), np.zeros(2 * side**2)))
    return lambda y: jax.block_until_ready(compiled(y)), lambda J: sp.coo_array(
        (J.data, tuple(np.asarray(J.indices).T))
    )


def _problem(family: str, unknowns: int) -> tuple[Mesh | int, int]:
    side = round((unknowns / 2) ** 0.5)
    return (Mesh.of(unknowns), unknowns) if family == "mesh" else (side, 2 * side**2)


def measure(kind: str, build: Callable[[str, Any], Built], family: str, unknowns: int) -> dict[str, Any]:
    random, (small, count) = np.random.default_rng(0), _problem(family, 200)
    build(kind, small)[0](np.ones(count))  # the imports, and what serves every function
    problem, count = _problem(family, unknowns)
    point, probe, before = random.random(count), random.standard_normal(count), peak_bytes()
    building, (call, to_scipy) = timed(lambda given: build(kind, given), problem)
    first, result = timed(call, point)
    used, matrix = peak_bytes() - before, to_scipy(result)
    digest = [matrix.nnz, float(np.linalg.norm(matrix @ probe)), float(point @ (matrix @ probe))]
    return {"seconds": median_time(call, lambda: point), "first": building + first, "bytes": used, "digest": digest}


if __name__ == "__main__":
    (kind, name), (family, unknowns) = sys.argv[1].split(":"), Path(sys.argv[2]).name.split("_")
    print(json.dumps(measure(kind, globals()[name], family, int(unknowns))))
