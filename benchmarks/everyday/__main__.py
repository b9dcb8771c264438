"""Time everyday programs in opsdialect, NumPy and JAX, each in its own process."""

import argparse
import dataclasses
import importlib.util
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.contestants import OURS
from benchmarks.everyday import report, timing
from benchmarks.everyday.adapters import MODULES, PEERS
from benchmarks.everyday.checks import Digest
from benchmarks.everyday.programs import FAMILIES, PROGRAMS
from benchmarks.measure import Measurement, best_of_rounds, set_environment
from benchmarks.worker import CallFailed, Worker
from benchmarks.workloads import Settings

References = dict[str, list[Digest]]


def _options() -> argparse.Namespace:
    listing = " ".join(f"{name}: {', '.join(row.name for row in rows)}." for name, rows in FAMILIES.items())
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everyday", description=__doc__, epilog=listing)
    parser.add_argument("names", nargs="*", metavar="NAME", help="rows or families, as listed below; all by default")
    parser.add_argument(
        "-c", "--contestants", default=",".join((OURS, *PEERS)), help=f"of {', '.join(MODULES)}; default: %(default)s"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of the work")
    parser.add_argument("--seconds", type=float, default=Settings.seconds, help="how long to time each row for")
    parser.add_argument("--rounds", type=int, default=1, help="take turns this often, and keep each one's best times")
    parser.add_argument("--limit", type=float, default=120.0, help="seconds for one contestant's row; default: 120")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every measurement and reference there")
    parser.add_argument(
        "--peers-from", type=Path, metavar="FILE", help="reuse the others' times and the references that --json wrote"
    )
    options = parser.parse_args()
    options.contestants = list(dict.fromkeys(options.contestants.split(",")))
    for given, known in ((options.names, [*FAMILIES, *PROGRAMS]), (options.contestants, MODULES)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"unknown name {unknown[0]!r}; choose from {', '.join(known)}")
    if not (options.scale > 0 and options.limit > 0 and options.rounds > 0):
        parser.error("--scale, --limit and --rounds must be positive")
    if options.peers_from and not options.peers_from.is_file():
        parser.error(f"{options.peers_from} is not a file")
    return options


def _chosen(names: Sequence[str]) -> list[str]:
    return [row.name for family, rows in FAMILIES.items() for row in rows if not names or {family, row.name} & {*names}]


def _stored(path: Path | None, names: Sequence[str], scale: float) -> tuple[References, list[Measurement]]:
    if path is None:
        return {}, []
    document = json.loads(path.read_text())
    if document["scale"] != scale:
        sys.exit(f"error: {path} was written with --scale {document['scale']}")
    references = {name: digests for name, digests in document["references"].items() if name in names}
    measurements = [Measurement(**fields) for fields in document["measurements"]]
    return references, [m for m in measurements if m.case in references and m.contestant != OURS]


def _references(names: Sequence[str], options: argparse.Namespace) -> tuple[References, list[str]]:
    """Those that can be had, and why the others cannot."""
    found, problems = {}, []
    with Worker(options.limit) as worker:
        for name in names:
            print(f"reference: {name}", file=sys.stderr)
            try:
                found[name] = worker.call(timing.reference, name, options.scale)
            except CallFailed as error:
                problems.append(f"{name}: it has no reference: {error}")
    return found, problems


def _run(contestant: str, references: References, options: argparse.Namespace) -> Iterator[Measurement]:
    with Worker(options.limit) as worker:
        for name, expected in references.items():
            try:
                measurements = worker.call(timing.measure, contestant, name, expected, options.scale, options.seconds)
            except CallFailed as error:
                measurements = [Measurement(name, contestant, problem=str(error))]
            for measurement in measurements:
                print(f"{contestant}: {name}: {measurement.problem or report.time_cell(measurement)}", file=sys.stderr)
                yield measurement


def main() -> int:
    """The status is 1 if opsdialect failed a row, or a row could not be checked."""
    options = _options()
    set_environment()
    names = _chosen(options.names)
    references, measurements = _stored(options.peers_from, names, options.scale)
    computed, skipped = _references([name for name in names if name not in references], options)
    references |= computed
    installed = [name for name in options.contestants if importlib.util.find_spec(name.partition(".")[0])]
    skipped += [f"{name}: not installed" for name in options.contestants if name not in installed]
    done = {(m.case, m.contestant) for m in measurements}
    for contestant in installed * options.rounds:
        due = {name: digests for name, digests in references.items() if (name, contestant) not in done}
        measurements += _run(contestant, due, options)
    measurements = best_of_rounds(measurements)
    print(report.table(names, measurements), *(f"skipped {note}" for note in skipped), sep="\n")
    if options.json:
        document = {
            "scale": options.scale,
            "ratios": report.ratios(measurements),
            "first_call_ratios": report.first_call_ratios(measurements),
            "measurements": [dataclasses.asdict(measurement) for measurement in measurements],
            "skipped": skipped,
            "references": references,
        }
        options.json.write_text(json.dumps(document, indent=2) + "\n")
    return int(len(references) < len(names) or any(m.problem for m in measurements if m.contestant == OURS))


if __name__ == "__main__":
    sys.exit(main())
