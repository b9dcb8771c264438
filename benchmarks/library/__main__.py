"""Time library calls in opsdialect and its peers, each in its own process."""

import argparse
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from benchmarks.contestants import OURS
from benchmarks.library.row import Row
from benchmarks.library.timing import ROWS, measure
from benchmarks.measure import Measurement, set_environment
from benchmarks.report import markdown, milliseconds
from benchmarks.worker import CallFailed, Worker
from benchmarks.workloads import Settings

_PEERS = ("numpy", "scipy", "torch", "jax")  # the first that computes a row gives its reference


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.library", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TEXT", help="parts of the rows' names; all rows by default")
    parser.add_argument("--seconds", type=float, default=Settings.seconds, help="how long to time each call for")
    parser.add_argument("--rounds", type=int, default=1, help="take turns this often, and keep each one's best times")
    parser.add_argument("--limit", type=float, default=120.0, help="seconds for one contestant's row; default: 120")
    options = parser.parse_args()
    if unknown := [text for text in options.names if not any(text.lower() in name.lower() for name in ROWS)]:
        parser.error(f"no row's name has {unknown[0]!r}; the rows are: {'; '.join(ROWS)}")
    if not (options.limit > 0 and options.rounds > 0):
        parser.error("--limit and --rounds must be positive")
    return options


def _run(row: Row, workers: dict[str, Worker], options: argparse.Namespace) -> Iterator[Measurement]:
    reference = None
    turns = [(contestant, key) for contestant in workers for key in row.calls if key.partition(":")[0] == contestant]
    for contestant, key in turns * options.rounds:
        try:
            if contestant == OURS and reference is None:
                raise CallFailed("no peer gave a result to check it against")
            found, reference = workers[contestant].call(measure, row.name, key, reference, options.seconds)
        except CallFailed as error:
            found = Measurement(row.name, contestant, problem=str(error))
        print(f"{row.name}: {key}: {found.problem or milliseconds(found.seconds) + ' ms'}", file=sys.stderr)
        yield found


def _line(row: Row, peers: Sequence[str], measurements: Sequence[Measurement]) -> list[str]:
    """Each contestant counts by its fastest variant and round."""
    own = [m for m in measurements if m.case == row.name]
    times = {c: min((m.seconds for m in own if m.contestant == c and m.seconds), default=None) for c in (OURS, *peers)}
    failed = {m.contestant for m in own if m.problem}
    cells = ["failed" if c in failed and time is None else milliseconds(time) for c, time in times.items()]
    ours, fastest = times.pop(OURS), min(filter(None, times.values()), default=None)
    return [row.name, *cells, f"{fastest / ours:.2f}" if ours and fastest else "-", f"{row.target:g}"]


def main() -> int:
    """The status is 1 if opsdialect failed a row, or a row could not be checked."""
    options = _options()
    set_environment()
    rows = [row for name, row in ROWS.items() if any(text.lower() in name.lower() for text in options.names or [""])]
    peers = [name for name in _PEERS if importlib.util.find_spec(name)]
    with ExitStack() as stack:
        workers = {name: stack.enter_context(Worker(options.limit)) for name in (*peers, OURS)}
        measurements = [measurement for row in rows for measurement in _run(row, workers, options)]
    lines = [["ms", OURS, *peers, "fastest peer / ours", "target"], *(_line(row, peers, measurements) for row in rows)]
    notes = dict.fromkeys(f"{m.case}: {m.contestant} failed: {m.problem}" for m in measurements if m.problem)
    print(*markdown(lines), "", *notes, *(f"skipped {n}: not installed" for n in _PEERS if n not in peers), sep="\n")
    return int(any(m.problem for m in measurements if m.contestant == OURS))


if __name__ == "__main__":
    sys.exit(main())
