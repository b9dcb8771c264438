"""Time opsdialect beside the peers that are installed, each in its own process."""

import argparse
import dataclasses
import importlib.util
import json
import multiprocessing
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from benchmarks import report
from benchmarks.contestants import CONTESTANTS, OURS
from benchmarks.measure import Measurement, copy_bandwidth, cpu_peaks, describe, measure, set_environment
from benchmarks.workloads import CASES, ROWS, Case, Settings, matrix_cases

_GPU_SCALE = 10.0


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("-c", "--contestants", default=",".join(CONTESTANTS), help="default: %(default)s")
    parser.add_argument("--scale", type=float, help="multiplies the size of the work; default: 1, or 10 on a GPU")
    parser.add_argument("--device", choices=["cpu", "cuda"], default=Settings.device, help="default: %(default)s")
    parser.add_argument("--width", type=int, help="the number of dense columns, in the rows that have some")
    parser.add_argument("--seconds", type=float, default=Settings.seconds, help="how long to time each variant for")
    parser.add_argument(
        "--rounds", type=int, default=1, help="time the contenders in turn this often, and keep each one's best median"
    )
    parser.add_argument("--cora", metavar="NPZ", help="the Cora graph, for gcn_cora")
    parser.add_argument(
        "--matrices", type=Path, metavar="DIR", help="run SpMV and SpMM on the .mtx files there instead"
    )
    parser.add_argument("--cache", default="", metavar="DIR", help="the code cache; by default first calls compile")
    parser.add_argument("--chart", type=Path, metavar="PNG", help="also draw the ratios there, with matplotlib")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every measurement there")
    options = parser.parse_args()
    options.contestants = list(dict.fromkeys(options.contestants.split(",")))
    for given, known in ((options.rows, ROWS), (options.contestants, CONTESTANTS)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"unknown name {unknown[0]!r}; choose from {', '.join(known)}")
    options.contestants = [name for name in options.contestants if options.device in CONTESTANTS[name].devices]
    if options.scale is None:
        options.scale = _GPU_SCALE if options.device == "cuda" else Settings.scale
    if not options.scale > 0 or options.rounds < 1 or (options.width is not None and options.width < 1):
        parser.error("--scale, --rounds and --width must be positive")
    if options.cora and not Path(options.cora).is_file():
        parser.error(f"{options.cora} is not a file")
    return options


def _run(contestant: str, cases: Sequence[Case], settings: Settings) -> Iterator[Measurement]:
    """All the cases in one new process, or in another after a crash."""
    pending = list(cases)
    while pending:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            while pending:
                case = pending.pop(0)
                name = case.name
                print(f"{contestant}: {name}", file=sys.stderr)
                try:
                    yield from process.submit(measure, contestant, case, settings).result()
                except Exception as error:
                    yield Measurement(name, contestant, "set-up", problem=describe(error))
                    if isinstance(error, BrokenProcessPool):
                        break


def main() -> int:
    """The status is 1 if opsdialect failed a case."""
    options = _options()
    settings = Settings(options.scale, options.width, options.cora, options.seconds, options.device)
    set_environment(options.cache)

    cases = [case for case in CASES if case.row in (options.rows or ROWS)]
    contestants = [name for name in options.contestants if importlib.util.find_spec(CONTESTANTS[name].package)]
    skipped = [f"{name}: not installed" for name in options.contestants if name not in contestants]
    if options.matrices:
        cases = matrix_cases(options.matrices)
    if settings.cora is None and any(case.row == "gcn_cora" for case in cases):
        cases = [case for case in cases if case.row != "gcn_cora"]
        skipped.append("gcn_cora: it needs --cora")

    try:
        bandwidth = copy_bandwidth(settings) if settings.device == "cuda" else None
    except RuntimeError as error:
        sys.exit(f"error: {error}")
    measurements = [measurement for name in contestants for measurement in _run(name, cases, settings)]
    for _ in range(options.rounds - 1):
        for name in contestants:
            measurements += _run(name, [case for case in cases if report.contends(name, case, measurements)], settings)
    print(report.table(cases, contestants, measurements), *(f"skipped {note}" for note in skipped), sep="\n")
    if bandwidth:
        print("", report.bandwidth_table(cases, measurements, bandwidth), sep="\n")
    elif report.ratios(cases, measurements):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            copying, multiplying = zip(*process.map(cpu_peaks, [settings] * options.rounds))
        print("", report.summary(cases, measurements, (max(copying), max(multiplying))), sep="\n")
    if options.chart:
        report.draw(cases, measurements, options.chart)
    if options.json:
        document = {
            "settings": dataclasses.asdict(settings),
            "measurements": [dataclasses.asdict(measurement) for measurement in measurements],
            "ratios": report.ratios(cases, measurements),
            "copy_bandwidth": bandwidth,
            "skipped": skipped,
        }
        options.json.write_text(json.dumps(document, indent=2) + "\n")
    return int(any(measurement.problem for measurement in measurements if measurement.contestant == OURS))


if __name__ == "__main__":
    sys.exit(main())
