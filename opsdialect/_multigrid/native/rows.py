"""Loops over the rows of a level, and over the entries of a row."""

from collections.abc import Iterator
from typing import NamedTuple

from opsdialect._multigrid.tables import Levels, Rows
from opsdialect.lowering.builder.scalar import Scalar
from opsdialect.lowering.builder.statements import Array, Integer, in_parallel, span

_CYCLES_AN_ENTRY = 4


class Chunk(NamedTuple):
    number: Scalar
    start: Scalar
    stop: Scalar

    def rows(self) -> Iterator[Scalar]:
        return span(self.start, self.stop)


def chunks_of(
    levels: Levels[Array], level: Integer, pattern: Rows[Array], count: Scalar | None = None
) -> Iterator[Chunk]:
    """For the host: a parallel loop over a level's chunks, or over `count` parts. The `pattern` tells the work."""
    first, last, count = (
        levels.starts[level],
        levels.starts[level + 1],
        levels.chunks[level] if count is None else count,
    )
    work = (pattern.pointers[last] - pattern.pointers[first] + last - first) * _CYCLES_AN_ENTRY
    for number, _ in in_parallel(count, work):
        yield Chunk(number, first + (last - first) * number // count, first + (last - first) * (number + 1) // count)


def entries_of(pattern: Rows[Array], row: Scalar) -> Iterator[tuple[Scalar, Scalar]]:
    """Each with its column."""
    for entry in span(pattern.pointers[row], pattern.pointers[row + 1]):
        yield entry, pattern.columns[entry]
