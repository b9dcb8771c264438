"""The table of results."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.contestants import OURS
from benchmarks.measure import Measurement
from benchmarks.workloads import Case

_NOISE = 2.5  # on a shared machine, one time can be this many times another of the same work


def _fastest(measurements: Sequence[Measurement]) -> Measurement | None:
    return min((m for m in measurements if m.seconds), key=lambda m: m.seconds or 0, default=None)


def _ours_and_best_peer(case: Case, measurements: Sequence[Measurement]) -> list[Measurement | None]:
    entered = [m for m in measurements if m.case == case.name]
    return [_fastest([m for m in entered if (m.contestant == OURS) is is_ours]) for is_ours in (True, False)]


def contends(contestant: str, case: Case, measurements: Sequence[Measurement]) -> bool:
    """Whether a quieter moment could make it the case's fastest peer. opsdialect always contends."""
    own = _fastest([m for m in measurements if (m.case, m.contestant) == (case.name, contestant)])
    _, peer = _ours_and_best_peer(case, measurements)
    return contestant == OURS or bool(own and peer and (own.seconds or 0) <= _NOISE * (peer.seconds or 0))


def ratios(cases: Sequence[Case], measurements: Sequence[Measurement]) -> dict[str, float]:
    """The fastest peer's time over ours, for the cases that have both."""
    found = {}
    for case in cases:
        ours, peer = _ours_and_best_peer(case, measurements)
        if ours and ours.seconds and peer and peer.seconds:
            found[case.name] = peer.seconds / ours.seconds
    return found


def _first_call_ratios(cases: Sequence[Case], measurements: Sequence[Measurement]) -> list[float]:
    """One for each row that both enter, from each one's fastest variant."""
    by_row: dict[str, list[float]] = {}
    for case in cases:
        ours, jax = (
            _fastest([m for m in measurements if (m.case, m.contestant) == (case.name, c)]) for c in (OURS, "jax")
        )
        if ours and ours.first_call_seconds and jax and jax.first_call_seconds:
            by_row.setdefault(case.row, []).append(ours.first_call_seconds / jax.first_call_seconds)
    return [statistics.geometric_mean(found) for found in by_row.values()]


def milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds * 1e3:.{0 if seconds > 0.1 else 2 if seconds > 1e-4 else 4}f}"


def _cell(variants: Sequence[Measurement]) -> str:
    best = _fastest(variants)
    return milliseconds(best.seconds) if best else "failed" if variants else "-"


def markdown(lines: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines)]
    ruled = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in ruled]


def bandwidth_table(cases: Sequence[Case], measurements: Sequence[Measurement], copy_bandwidth: float) -> str:
    """How near each case comes to the time that a copy of its inputs and results would take."""
    lines = [["", "our GB/s", f"share of a copy's {copy_bandwidth / 1e9:.0f} GB/s"]]
    for case in cases:
        ours, _ = _ours_and_best_peer(case, measurements)
        if ours and ours.seconds and ours.least_bytes:
            rate = ours.least_bytes / ours.seconds
            lines.append([case.name, f"{rate / 1e9:.0f}", f"{rate / copy_bandwidth:.0%}"])
    return "\n".join(markdown(lines))


def summary(cases: Sequence[Case], measurements: Sequence[Measurement], peaks: tuple[float, float]) -> str:
    """One line for each row. Several cases count by their geometric mean; a product, by its arithmetic."""
    lines = [["Row", "Ours, ms", "Fastest peer", "Its time, ms", "Its time / ours", "Share of the machine"]]
    for row, pairs in _pairs_by_row(cases, measurements).items():
        ours, peer = (statistics.geometric_mean(m.seconds or 0 for m in side) for side in zip(*pairs))
        size = statistics.geometric_mean(m.least_bytes or 0 for m, _ in pairs)
        share = f"{size / ours / peaks[0]:.0%} of bandwidth"
        if row == "matmul":  # three square float32 matrices
            share = f"{2 * (size / 12) ** 1.5 / ours / peaks[1]:.0%} of arithmetic"
        winner = statistics.mode(m.contestant for _, m in pairs)
        lines.append([row, milliseconds(ours), winner, milliseconds(peer), f"{peer / ours:.2f}", share])
    return "\n".join([*markdown(lines), "", f"copy: {peaks[0] / 1e9:.0f} GB/s; BLAS: {peaks[1] / 1e9:.0f} GFLOP/s"])


def _pairs_by_row(
    cases: Sequence[Case], measurements: Sequence[Measurement]
) -> dict[str, list[tuple[Measurement, Measurement]]]:
    pairs: dict[str, list[tuple[Measurement, Measurement]]] = {}
    for case in cases:
        ours, peer = _ours_and_best_peer(case, measurements)
        if ours and peer:
            pairs.setdefault(case.row, []).append((ours, peer))
    return pairs


def draw(cases: Sequence[Case], measurements: Sequence[Measurement], path: Path) -> None:
    found = ratios(cases, measurements)
    rows = {
        row: statistics.geometric_mean(found[m.case] for m, _ in pairs)
        for row, pairs in _pairs_by_row(cases, measurements).items()
    }
    draw_ratios(rows, path)


def draw_ratios(rows: dict[str, float], path: Path) -> None:
    """A bar for each row."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 1 + 0.28 * len(rows)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(rows), [ratio - 1 for ratio in rows.values()], left=1, color="#3b6ea5")
    axes.bar_label(bars, [f"{ratio:.1f}" for ratio in rows.values()], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(
        xscale="log",
        xlabel="the fastest peer's time / opsdialect's",
        xlim=(min(*rows.values(), 1) / 2, 1.5 * max(*rows.values(), 2)),
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def table(cases: Sequence[Case], contestants: Sequence[str], measurements: Sequence[Measurement]) -> str:
    """Each contestant's best variant, a summary of each row with several cases, and everything that went wrong."""
    found = ratios(cases, measurements)
    lines = [["ms", *contestants, "our first call", "fastest peer", "its time / ours"]]
    for case in cases:
        ours, peer = _ours_and_best_peer(case, measurements)
        times = [_cell([m for m in measurements if (m.case, m.contestant) == (case.name, c)]) for c in contestants]
        first_call = milliseconds(ours.first_call_seconds if ours else None)
        winner = f"{peer.contestant} ({peer.variant})" if peer else "-"
        lines.append([case.name, *times, first_call, winner, f"{found[case.name]:.2f}" if case.name in found else "-"])
    notes = []
    for row in dict.fromkeys(case.row for case in cases if case.detail):
        names = [case.name for case in cases if case.row == row]
        if known := [found[name] for name in names if name in found]:
            mean = statistics.geometric_mean(known)
            notes.append(f"{row}: geometric mean {mean:.2f}, minimum {min(known):.2f} ({len(known)} of {len(names)})")
    if first_calls := _first_call_ratios(cases, measurements):
        notes.append(
            f"our first call / JAX's: geometric mean {statistics.geometric_mean(first_calls):.2f} over the rows"
        )
    notes += [f"{m.case}: {m.contestant} ({m.variant}) failed: {m.problem}" for m in measurements if m.problem]
    return "\n".join([*markdown(lines), "", *notes]).rstrip()
