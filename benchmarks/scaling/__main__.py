"""Show how opsdialect's costs grow. Each cliff runs at one and ten times its size, in a process with a time limit."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import astuple

from benchmarks.measure import set_environment
from benchmarks.report import markdown, milliseconds
from benchmarks.scaling import costs
from benchmarks.scaling.cliffs import CLIFFS
from benchmarks.scaling.overheads import PARTS
from benchmarks.worker import CallFailed, Worker

_CODE_CACHE = "code_cache"
_ALL_CLIFFS = "cliffs"


def _options() -> argparse.Namespace:
    known = [_ALL_CLIFFS, *CLIFFS, _CODE_CACHE, *PARTS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the sizes of the cliffs")
    parser.add_argument("--seconds", type=float, default=0.5, help="how long to time each size of a cliff for")
    parser.add_argument("--limit", type=float, default=60.0, help="seconds for one size of a cliff; default: 60")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"unknown name {unknown[0]!r}; choose from {', '.join(known)}")
    if not (options.scale > 0 and options.limit > 0):
        parser.error("--scale and --limit must be positive")
    options.names = options.names or known
    if _ALL_CLIFFS in options.names:
        options.names += [*CLIFFS, _CODE_CACHE]
    return options


def _cells(found: Sequence[costs.Cost]) -> Iterator[str]:
    """The time and the two memories at each size that ran, and their growth."""
    missing = ["failed"] * (2 - len(found))
    for position, values in enumerate(zip(*map(astuple, found)) if found else [()] * 3):
        shown = [f"{value / 1e6:.2f}" if position else milliseconds(value) for value in values]
        growth = f" (x {values[1] / values[0]:.1f})" if not missing and values[0] else ""
        yield " -> ".join([*shown, *missing]) + growth


def _cliffs(names: Sequence[str], options: argparse.Namespace) -> str:
    lines, problems = [["", "size", "time of", "ms", "peak of buffers, MB", "rise of resident peak, MB"]], []
    for name in names:
        cliff, found = CLIFFS[name], []
        small = max(1, round(cliff.size * options.scale))
        for size in (small, 10 * small):
            print(f"{name}: {size:,} {cliff.unit}", file=sys.stderr)
            try:
                with Worker(options.limit) as worker:
                    found.append(worker.call(costs.cost, name, size, options.seconds))
            except CallFailed as error:
                problems.append(f"{name}, {size:,} {cliff.unit}: {error}")
                break
        sizes = f"{small:,} -> {10 * small:,} {cliff.unit}"
        lines.append([name, sizes, "compiling" if cliff.compiling else "a call", *_cells(found)])
    return "\n".join([*markdown(lines), "", *problems]).rstrip()


def _code_cache(limit: float) -> str:
    try:
        with Worker(limit) as worker:
            return "hit" if worker.call(costs.comment_hits_the_cache) else "miss"
    except CallFailed as error:
        return f"failed: {error}"


def main() -> None:
    options = _options()
    set_environment()
    if cliffs := [name for name in CLIFFS if name in options.names]:
        print(_cliffs(cliffs, options))
    if _CODE_CACHE in options.names:
        print(f"the code cache, after a comment is added above a function: {_code_cache(options.limit)}")
    for name, part in PARTS.items():
        if name in options.names:
            part()


if __name__ == "__main__":
    main()
