"""Time the six lowest modes of a mesh with their gradient, beside SciPy's eigsh. Each contestant has its own process.

The work is the value and the gradient of `sum(log(w))` for the eigenvalues of `K + diag(d)`, with a new `d` each time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg
import scipy.spatial

from benchmarks.measure import set_environment
from benchmarks.report import markdown, milliseconds
from benchmarks.solves.contestants import SPLU_OPTIONS, Call
from benchmarks.solves.problems import mesh
from benchmarks.solves.timing import median_time

MODES, _SHIFT = 6, 1e-6


def drum(nodes: int) -> tuple[Any, Any]:
    """The stiffness and the mass of linear elements on a clamped ellipse. The nodes are in no particular order."""
    places = np.random.default_rng(0).permutation(total := nodes + round(3.5 * nodes**0.5))
    radii, angles = np.sqrt((places + 0.5) / total), places * np.pi * (3 - 5**0.5)
    points = np.stack([1.3 * radii * np.cos(angles), radii * np.sin(angles)], axis=1)
    triangles = scipy.spatial.Delaunay(points).simplices
    edges = points[np.roll(triangles, 1, axis=1)] - points[np.roll(triangles, -1, axis=1)]
    areas = abs(np.linalg.det(edges[:, :2]))[:, None, None] / 2
    at, inside = (np.repeat(triangles, 3, axis=1).ravel(), np.tile(triangles, 3).ravel()), places < nodes
    elements = edges @ edges.transpose(0, 2, 1) / (4 * areas), areas * (1 + np.eye(3)) / 12
    stiffness, mass = (sp.csr_array((x.ravel(), at))[inside][:, inside].sorted_indices() for x in elements)
    return stiffness, mass


PROBLEMS = {
    "drum": lambda nodes: (drum(nodes)[0], None),
    "drum_with_mass": drum,
    "truss": lambda nodes: (sp.csr_array(mesh(2 * nodes)).sorted_indices(), None),
}


def ours(K: Any, M: Any) -> Call:
    import opsdialect as od

    stiffness, mass = od.asarray(K), None if M is None else od.asarray(M)

    def loss(d: Any) -> Any:
        return od.sum(od.log(od.linalg.eigsh(stiffness + od.sparse.diags(d), MODES, mass, sigma=0)[0]))

    return od.jit(od.value_and_grad(loss))


def by_scipy(K: Any, M: Any) -> Call:
    columns = K.tocsc()

    def call(d: Any) -> Any:
        A = columns + sp.diags_array(d, format="csc")
        inverse = scipy.sparse.linalg.LinearOperator(
            A.shape, scipy.sparse.linalg.splu(A, **SPLU_OPTIONS).solve, dtype=float
        )
        w, V = scipy.sparse.linalg.eigsh(A, MODES, M, sigma=0, OPinv=inverse)
        return np.log(w).sum(), V**2 @ (1 / w)

    return call


def measure(contestant: str, problem: str, nodes: int) -> dict[str, Any]:
    (K, M), random = PROBLEMS[problem](nodes), np.random.default_rng(0)
    call, sizes = {"ours": ours, "scipy": by_scipy}[contestant](K, M), K.diagonal()

    def shifts() -> Any:
        return _SHIFT * sizes * random.random(len(sizes))

    value, gradient = call(shifts())
    digest = [float(value), float(np.linalg.norm(gradient)), float(gradient @ random.random(len(sizes)))]
    return {"seconds": median_time(call, shifts), "digest": digest}


def _in_a_process(contestant: str, problem: str, nodes: int) -> Any:
    command = [sys.executable, "-m", "benchmarks.modes", problem, "--nodes", str(nodes), "--contestant", contestant]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.modes", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(PROBLEMS)}; all by default")
    parser.add_argument("--nodes", type=int, default=30_000)
    parser.add_argument("--rounds", type=int, default=2, help="take turns this often, and keep each one's best time")
    parser.add_argument("--contestant", help=argparse.SUPPRESS)
    options, table = parser.parse_args(), [["ms", "ours", "SciPy", "SciPy / ours"]]
    if options.contestant:
        return print(json.dumps(measure(options.contestant, options.names[0], options.nodes)))
    with tempfile.TemporaryDirectory() as folder:
        set_environment(cache=folder)
        for name in options.names or PROBLEMS:
            rounds = [[_in_a_process(x, name, options.nodes) for x in ("ours", "scipy")] for _ in range(options.rounds)]
            if not np.allclose(*(digests := [x["digest"] for x in rounds[0]]), 1e-6, 0):
                sys.exit(f"error: the gradients for {name} differ: {digests}")
            own, peer = (min(x["seconds"] for x in times) for times in zip(*rounds))
            table.append([name, milliseconds(own), milliseconds(peer), f"{peer / own:.2f}"])
    print(*markdown(table), sep="\n")


if __name__ == "__main__":
    main()
