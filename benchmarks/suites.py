"""Run every suite, one after another. Each leaves its tables and a chart of its ratios in a folder."""

import argparse
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import draw_ratios

_RATIO = re.compile(r"(its time|peer|fastest|SciPy) / ours|over ours")


def _commands(options: argparse.Namespace) -> dict[str, list[str]]:
    rounds, data = ["--rounds", str(options.rounds)], options.data
    matrices = ["--matrices", str(data)] if data else []
    return {
        "kernels": ["benchmarks", *rounds, *(["--cora", str(data / "cora.npz")] if data else [])],
        **({"matrices": ["benchmarks", *rounds, *matrices]} if data else {}),
        "bounds": ["benchmarks.bounds"],
        "solves": ["benchmarks.solves", *rounds, *matrices],
        **{x: [f"benchmarks.{x}", *rounds] for x in ("everyday", "library", "iterative", "modes", "nonlinear")},
        **{x: [f"benchmarks.{x}"] for x in ("odes", "scaling")},
    }


def _tables(text: str) -> Iterator[list[list[str]]]:
    for is_table, lines in itertools.groupby(text.splitlines(), lambda line: line.startswith("|")):
        if is_table:
            yield [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def ratios_in(text: str) -> dict[str, float]:
    """From the first table that has some: each row's lowest ratio of a peer's time to ours."""
    for titles, _, *rows in _tables(text):
        for column in (n for n, title in enumerate(titles) if _RATIO.search(title)):
            found: dict[str, float] = {}
            for row in rows:
                if re.fullmatch(r"[\d.]+", row[column]) and "ours" not in row:
                    found[row[0]] = min(float(row[column]), found.get(row[0], float("inf")))
            return found
    return {}


def main() -> int:
    """The status is 1 if a suite failed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suites", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="SUITE", help="all by default")
    parser.add_argument("--data", type=Path, metavar="DIR", help="a folder with cora.npz and Matrix Market files")
    parser.add_argument("--rounds", type=int, default=1, help="take turns this often, and keep each one's best times")
    options = parser.parse_args()
    commands, has_failed = _commands(options), False
    if unknown := set(options.names) - commands.keys():
        parser.error(f"unknown suite {min(unknown)!r}; choose from {', '.join(commands)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names or commands:
        done = subprocess.run([sys.executable, "-m", *commands[name]], stdout=subprocess.PIPE, text=True, check=False)
        (options.folder / f"{name}.md").write_text(done.stdout)
        print(f"## {name}{' (failed)' * bool(done.returncode)}", done.stdout, sep="\n\n", flush=True)
        if ratios := ratios_in(done.stdout):
            draw_ratios(ratios, options.folder / f"{name}.png")
        has_failed |= bool(done.returncode)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
