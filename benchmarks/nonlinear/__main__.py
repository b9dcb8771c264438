"""Time sparse Jacobians and Hessians, and the search for their patterns, each contestant in its own process.

CasADi and asdex take part if they can be imported.
"""

import argparse
import importlib.util
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import set_environment
from benchmarks.report import markdown, milliseconds
from benchmarks.solves.processes import Times, expect_same_gradients, take_turns

_LIBRARIES = [name for name in ("casadi", "asdex") if importlib.util.find_spec(name)]
_RACES = {
    "jacobian:brusselator_80000": _LIBRARIES,
    "jacobian:mesh_100000": ["by_hand"],
    "hessian:mesh_100000": ["by_hand"],
}
_SCALING = [f"jacobian:{family}_{size}" for family in ("brusselator", "mesh") for size in (100_000, 1_000_000)]


def _times(row: str, peers: list[str], rounds: int) -> Times:
    kind, problem = row.split(":")
    pythons = {f"{kind}:{name}": sys.executable for name in ("ours", *peers)}
    times = take_turns("benchmarks.nonlinear.contestants", Path(problem), pythons, rounds)
    if f"{kind}:ours" not in times:
        sys.exit(f"error: {row} could not be measured")
    return {contestant.partition(":")[2]: found for contestant, found in times.items()}


def _race(row: str, rounds: int) -> list[list[str]]:
    times = _times(row, _RACES[row], rounds)
    for theirs in times.values():
        expect_same_gradients(times["ours"], theirs)
    return [
        [
            row,
            name,
            milliseconds(own["seconds"]),
            f"{own['seconds'] / times['ours']['seconds']:.2f}",
            f"{own['first']:.2f}",
        ]
        for name, own in times.items()
    ]


def _scaling(row: str, rounds: int) -> list[str]:
    own = _times(row, [], rounds)["ours"]
    entries, sizes = own["digest"][0], (own["first"] * 1e9, own["bytes"])
    return [
        row,
        f"{entries:,}",
        f"{own['first']:.2f}",
        *(f"{x / entries:.0f}" for x in sizes),
        milliseconds(own["seconds"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.nonlinear", description=__doc__)
    parser.add_argument("--only", choices=("peers", "scaling"), help="one of the two tables")
    parser.add_argument("--rounds", type=int, default=1, help="take turns this often, and keep each one's best times")
    options = parser.parse_args()
    if options.only != "scaling":
        set_environment(cache="")  # so that a build compiles the function
        rows = [line for row in _RACES for line in _race(row, options.rounds)]
        print(*markdown([["matrix", "by", "ms a call", "over ours", "s to build and call"], *rows]), "", sep="\n")
    if options.only != "peers":
        with tempfile.TemporaryDirectory() as folder:
            set_environment(cache=str(Path(folder, "cache")))
            rows = [_scaling(row, options.rounds) for row in _SCALING]
        titles = ["code cached", "entries", "s for the first call", "ns an entry", "bytes an entry", "ms a later call"]
        print(*markdown([titles, *rows]), sep="\n")


if __name__ == "__main__":
    main()
