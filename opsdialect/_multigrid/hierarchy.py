"""The levels of one matrix. Their coarsening is kept with its pattern, for as long as it suits the values."""

from typing import Any

from numpy.typing import NDArray

from opsdialect._multigrid.coarsening import Coarsening, coarsen, parts_of, run
from opsdialect.runtime.patterns.pattern import Pattern

_DOUBTS_ALWAYS_ALLOWED, _ROWS_FOR_ONE_MORE = 8, 5000
"""An entry that contradicts the coarsening may cost the iteration a step, and a new coarsening costs a solve or two."""


class Hierarchy:
    def __init__(self, values: NDArray[Any], pattern: Pattern) -> None:
        kept = pattern.plan("multigrid", dict[str, Coarsening])
        if coarsening := kept.get("latest"):
            numbers, _, doubts = coarsening.set_up(values)
            if doubts > _DOUBTS_ALWAYS_ALLOWED + pattern.shape[0] // _ROWS_FOR_ONE_MORE:
                del numbers, _
                coarsening = None
                kept.clear()
        if coarsening is None:
            coarsening = kept["latest"] = coarsen(values, pattern)
            numbers = coarsening.set_up(values)[0]
        self._tables = coarsening.levels, coarsening.sweeps, numbers

    def cycle(self, b: NDArray[Any]) -> NDArray[Any]:
        """Roughly the solution for `b`."""
        x: NDArray[Any] = run("cycle.cycle", *self._tables, parts_of(b), dtype=b.dtype)[0]
        return x.view(b.dtype)[: len(b)]
