"""Time initial value problems, each contestant in its own process. Diffrax is timed if it can be imported."""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import set_environment
from benchmarks.report import markdown, milliseconds

_PROBLEMS = {"allen_cahn": ("scipy", (60, 200)), "lindblad": ("diffrax", (3, 4, 5))}
"""Each one's peer, and its sizes: the side of the grid, or the number of spins."""
_MOST_DIFFERENCE = 1e-3


def _measure(problem: str, size: int, contestant: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "found.npz")
        command = [sys.executable, "-m", "benchmarks.odes.timing", problem, str(size), contestant, str(path)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"error: {problem} {size}: {contestant} failed: {done.stderr.strip().splitlines()[-1:]}")
        return dict(np.load(path))


def _row(problem: str, size: int, peer: str) -> list[str]:
    name, ours = f"{problem} {size}", _measure(problem, size, "ours")
    if not importlib.util.find_spec(peer):
        return [name, "-", milliseconds(float(ours["seconds"])), "-", "-", f"{ours['first']:.1f}", "-", "-"]
    theirs = _measure(problem, size, "peer")
    difference = abs(ours["result"] - theirs["result"]).max() / abs(theirs["result"]).max()
    if not difference < _MOST_DIFFERENCE:
        sys.exit(f"error: {name}: the results differ by {difference:.1e}")
    times, firsts = ([float(x[key]) for x in (ours, theirs)] for key in ("seconds", "first"))
    ratio = f"{times[1] / times[0]:.2f}"
    return [name, peer, *map(milliseconds, times), ratio, *(f"{x:.1f}" for x in firsts), f"{difference:.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.odes", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="what the rows' names begin with; all by default")
    names = tuple(parser.parse_args().names) or ("",)
    set_environment()
    table = [["ms", "peer", "ours", "peer's", "peer / ours", "our first call, s", "peer's, s", "difference"]]
    for problem, (peer, sizes) in _PROBLEMS.items():
        for size in (size for size in sizes if f"{problem} {size}".startswith(names)):
            table.append(_row(problem, size, peer))
            print(*table[-1], file=sys.stderr)
    print(*markdown(table), sep="\n")


if __name__ == "__main__":
    main()
