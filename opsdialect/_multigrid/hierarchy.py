"""The levels of one matrix. Their coarsening is kept with its pattern, for as long as it suits the values."""

from typing import Any

from numpy.typing import NDArray

from opsdialect._multigrid.coarsening import Coarsening, coarsen, parts_of, run
from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.patterns.pattern import Pattern

_DOUBTS_ALWAYS_ALLOWED, _ROWS_FOR_ONE_MORE = 8, 5000
"""An entry that contradicts the coarsening may cost the iteration a step, and a new coarsening costs a solve or two."""
_ENTRIES_WORTH_ROOM = 1 << 21


def _tables(coarsening: Coarsening | None, values: NDArray[Any]) -> tuple[Any, ...] | None:
    """What a cycle reads, unless the coarsening is stale."""
    if coarsening is None:
        return None
    numbers, _, doubts = coarsening.set_up(values)
    is_fresh = doubts <= _DOUBTS_ALWAYS_ALLOWED + coarsening.levels.starts[1] // _ROWS_FOR_ONE_MORE
    return (coarsening.levels, coarsening.sweeps, numbers) if is_fresh else None


def _make_room(pattern: Pattern) -> None:
    """NumPy and the pool cannot reuse what the other has freed."""
    if pattern.nnz > _ENTRIES_WORTH_ROOM:
        runtime().give_back_memory()


class Hierarchy:
    def __init__(self, values: NDArray[Any], pattern: Pattern) -> None:
        kept = pattern.plan("multigrid", dict[str, Coarsening])
        if (tables := _tables(kept.get("latest"), values)) is None:
            kept.clear()
            _make_room(pattern)
            coarsening = kept["latest"] = coarsen(values, pattern)
            _make_room(pattern)
            tables = coarsening.levels, coarsening.sweeps, coarsening.set_up(values)[0]
        self._tables = tables

    def cycle(self, b: NDArray[Any]) -> NDArray[Any]:
        """Roughly the solution for `b`."""
        x: NDArray[Any] = run("cycle.cycle", *self._tables, parts_of(b), dtype=b.dtype)[0]
        return x.view(b.dtype)[: len(b)]
