"""The gradient through 3-D Poisson for its conductivities, which vary a hundredfold from cell to cell.

As a script, this takes the cube's side, and prints JSON.
"""

import json
import sys
import time
from typing import Any

import numpy as np

import opsdialect as od
from benchmarks.solves.timing import peak_bytes, timed
from opsdialect._functions.solve import solve_with


def _matrix(conductivity: Any) -> Any:
    """Finite volumes, with a face as good as the harmonic mean of its cells, and zero beyond the walls."""
    side, middle, diagonals, offsets = len(conductivity), 0, [], []
    for axis, stride in enumerate((side**2, side, 1)):
        cells = od.pad(conductivity.swapaxes(0, axis), ((1, 1), (0, 0), (0, 0)), mode="edge")
        faces = 2 / (1 / cells[1:] + 1 / cells[:-1])
        middle += (faces[1:] + faces[:-1]).swapaxes(0, axis).ravel()
        inner = od.pad(faces[1:-1], ((0, 1), (0, 0), (0, 0))).swapaxes(0, axis).ravel()
        diagonals, offsets = [*diagonals, *[-inner[:-stride]] * 2], [*offsets, -stride, stride]
    return od.sparse.diags([middle, *diagonals], [0, *offsets])


def _heat(conductivity: Any) -> tuple[Any, Any]:
    """This is `od.linalg.solve(A, b, method="cg", M="amg")`, asked for its steps too."""
    x, steps = solve_with(_matrix(conductivity), od.ones(conductivity.size), "amg", {}, method="cg", reports=True)
    return od.mean(x**2), steps


def measure(side: int) -> dict[str, Any]:
    conductivity = 100 ** np.random.default_rng(0).random((side,) * 3)
    step = od.jit(od.value_and_grad(_heat, has_aux=True))
    first, ((value, steps), gradient) = timed(step, conductivity)
    if not np.isclose(np.vdot(gradient, conductivity), -2 * value, 1e-7, 0):  # the loss is homogeneous of degree -2
        raise ArithmeticError("the gradient is wrong")
    again, _ = timed(step, conductivity * (1 + conductivity[::-1] / 1000))
    return {"steps": int(steps), "first": first, "again": again, "bytes": peak_bytes(), "cpu": time.process_time()}


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]))))
