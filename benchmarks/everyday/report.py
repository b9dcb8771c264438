"""The table of results."""

import statistics
from collections.abc import Sequence

from benchmarks.contestants import OURS
from benchmarks.everyday.adapters import MODULES, PEERS
from benchmarks.measure import Measurement
from benchmarks.report import markdown, milliseconds


def ratios(measurements: Sequence[Measurement]) -> dict[str, float]:
    """The fastest peer's time over ours, for the rows that have both."""
    found = {}
    for ours in measurements:
        peers = [m.seconds for m in measurements if m.case == ours.case and m.contestant in PEERS and m.seconds]
        if ours.contestant == OURS and ours.seconds and peers:
            found[ours.case] = min(peers) / ours.seconds
    return found


def first_call_ratios(measurements: Sequence[Measurement]) -> dict[str, float]:
    """Ours over JAX's."""
    ours, jax = (
        {m.case: m.first_call_seconds for m in measurements if m.contestant == contestant and m.first_call_seconds}
        for contestant in (OURS, "jax")
    )
    return {name: ours[name] / jax[name] for name in ours if name in jax}


def time_cell(measurement: Measurement | None) -> str:
    if measurement and measurement.problem:
        return "failed" if measurement.contestant in (OURS, *PEERS) else "n/a"
    return milliseconds(measurement.seconds if measurement else None)


def _summary(title: str, found: dict[str, float], rows: int, higher_is_better: bool) -> list[str]:
    if not found:
        return []
    worst = sorted(found, key=found.__getitem__)[0 if higher_is_better else -1]
    mean = f"geometric mean {statistics.geometric_mean(found.values()):.2f} over {len(found)} of {rows} rows"
    return [f"{title}: {mean}; the worst is {worst}, {found[worst]:.2f}"]


def table(names: Sequence[str], measurements: Sequence[Measurement]) -> str:
    entered = {(m.case, m.contestant): m for m in measurements}
    contestants = [name for name in MODULES if any(m.contestant == name for m in measurements)]
    found = ratios(measurements)
    lines = [["ms", *contestants, "fastest peer / ours", "our first call", "JAX's first call"]]
    for name in names:
        times = [time_cell(entered.get((name, contestant))) for contestant in contestants]
        compilers = [entered.get((name, contestant)) for contestant in (OURS, "jax")]
        first_calls = [milliseconds(m.first_call_seconds if m else None) for m in compilers]
        lines.append([name, *times, f"{found[name]:.2f}" if name in found else "-", *first_calls])
    notes = [
        *_summary("fastest peer / ours", found, len(names), higher_is_better=True),
        *_summary("our first call / JAX's", first_call_ratios(measurements), len(names), higher_is_better=False),
        *(f"{m.case}: {m.contestant}: {m.problem}" for m in measurements if m.problem),
    ]
    return "\n".join([*markdown(lines), "", *notes]).rstrip()
