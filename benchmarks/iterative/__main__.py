"""Time iterative solves with their gradients, each contestant in its own process."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.iterative.contestants import CONTESTANTS
from benchmarks.measure import set_environment
from benchmarks.report import markdown, milliseconds
from benchmarks.solves.problems import laplacian
from benchmarks.solves.processes import expect_same_gradients, take_turns


def _damped_waves(side: int) -> Any:
    """With 16 points to a wavelength."""
    return laplacian(side, side, side) - (2 * np.pi / 16) ** 2 * (1 + 0.5j) * sp.eye_array(side**3)


_PROBLEMS: dict[str, Callable[[], Any]] = {
    "gmres_30^3": lambda: _damped_waves(30),
    "multigrid_500^2": lambda: laplacian(500, 500),
    "multigrid_64^3": lambda: laplacian(64, 64, 64),
}
_SIDES = {f"large_{side}^3": side for side in (32, 64, 128)}


def _row(name: str, path: Path, rounds: int) -> list[str]:
    sp.save_npz(path, sp.csr_array(_PROBLEMS[name]()).sorted_indices(), False)
    kind = name.partition("_")[0]
    pythons = {f"{kind}:{contestant}": sys.executable for contestant in CONTESTANTS[kind]}
    times = take_turns("benchmarks.iterative.contestants", path, pythons, rounds)
    if times.keys() != pythons.keys():
        sys.exit(f"error: {name} could not be measured")
    ours = times.pop(f"{kind}:ours")
    for theirs in times.values():
        expect_same_gradients(ours, theirs)
    seconds, peer = min((theirs["seconds"], contestant.partition(":")[2]) for contestant, theirs in times.items())
    ratios = (f"{seconds / ours[key]:.2f}" for key in ("seconds", "first"))
    return [name, milliseconds(ours["seconds"]), f"{milliseconds(seconds)} {peer}", *ratios]


def _large_row(name: str) -> list[str]:
    command = [sys.executable, "-m", "benchmarks.iterative.large", str(_SIDES[name])]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    seconds = (f"{found[key]:.2f}" for key in ("first", "again", "cpu"))
    return [name, f"{_SIDES[name] ** 3:,}", str(found["steps"]), *seconds, f"{found['bytes'] / 1e6:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.iterative", description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], metavar="NAME", help="what the rows' names begin with")
    parser.add_argument("--rounds", type=int, default=1, help="take turns this often, and keep each one's best times")
    options = parser.parse_args()
    problems, cubes = ([name for name in rows if name.startswith(tuple(options.names))] for rows in (_PROBLEMS, _SIDES))
    with tempfile.TemporaryDirectory() as folder:
        set_environment(cache=str(Path(folder, "cache")))
        rows = [_row(name, Path(folder, f"{name}.npz"), options.rounds) for name in problems]
    if rows:
        print(*markdown([["ms", "ours", "fastest peer", "peer / ours", "peer / our first call"], *rows]), "", sep="\n")
    if cubes:
        set_environment()
        titles = [
            "s",
            "unknowns",
            "steps",
            "first call, compiling too",
            "next call",
            "processor time in all",
            "peak MB",
        ]
        print(*markdown([titles, *map(_large_row, cubes)]), sep="\n")


if __name__ == "__main__":
    main()
