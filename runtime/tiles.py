"""The plan that shares a pattern's rows among tasks, by their entries."""

import numpy as np

from opsdialect.runtime.pattern import Indices, Pattern, frozen

CAPACITY = 4096
"""The most entries in a tile."""
_LONGEST_WHOLE_ROW = CAPACITY // 2

FIRST_ROW, END_ROW, FIRST_ENTRY, END_ENTRY, END_OWN_ROW, SHIFT, PIECES = range(FIELDS := 7)
"""The columns of the table. The last three matter for the pieces of a long row: only its first piece owns the
row and counts the pieces, and a piece's spare row lies `SHIFT` rows after the row itself."""

ROWS_IN_STEP = 4
"""So many rows of one length can share a loop over their entries."""
_FEWEST_EVEN_ROWS = 4 * ROWS_IN_STEP  # a shorter run saves less than entering its loop costs


def tiles(pattern: Pattern, *, size: int, longest: int = _LONGEST_WHOLE_ROW) -> tuple[Indices, int, Indices]:
    """The table of tiles, how many of them (the first ones) are whole rows, and the row pointers."""
    limits = min(size, CAPACITY - _LONGEST_WHOLE_ROW), min(longest, _LONGEST_WHOLE_ROW)
    return pattern.plan(("tiles", *limits), lambda: _cut(pattern.pointers(), *limits))


def runs(pattern: Pattern, **limits: int) -> tuple[Indices, Indices]:
    """Each tile's rows as pairs of runs: an even one, whose rows are equally long, and then an uneven one.

    Gives each tile's first pair, and for each pair its first, middle and end row. Any run may be empty.
    """
    return pattern.plan(("runs", *limits.items()), lambda: _split_into_runs(*tiles(pattern, **limits)))


def _split_into_runs(table: Indices, whole: int, pointers: Indices) -> tuple[Indices, Indices]:
    firsts, ends, rows = table[:whole, FIRST_ROW], table[:whole, END_ROW], len(pointers) - 1
    breaks = np.ones(rows + 1, bool)
    breaks[1:-1] = np.diff(pointers, 2) != 0
    breaks[table[:, FIRST_ROW]] = True
    starts = np.flatnonzero(breaks)
    sizes = np.diff(starts) // ROWS_IN_STEP * ROWS_IN_STEP
    even = np.zeros(rows, np.int64)
    even[starts[:-1]] = np.where(sizes >= _FEWEST_EVEN_ROWS, sizes, 0)

    first = np.union1d(firsts, np.flatnonzero(even))
    end = np.minimum(np.append(first[1:], rows)[: len(first)], ends[np.searchsorted(firsts, first, "right") - 1])
    pairs = np.stack([first, first + even[first], end], axis=1)
    pieces = table[whole:, [FIRST_ROW, FIRST_ROW, END_ROW]]
    places = np.concatenate([np.searchsorted(first, firsts), len(first) + np.arange(len(pieces) + 1)])
    return frozen(places.astype(np.int64)), frozen(np.concatenate([pairs, pieces]).copy(order="C"))


def _cut(pointers: Indices, size: int, longest: int) -> tuple[Indices, int, Indices]:
    rows = len(pointers) - 1
    lengths = np.diff(pointers)
    long_rows = np.flatnonzero(lengths > longest)

    effort = pointers + np.arange(rows + 1)  # a row costs about what an entry does
    even = np.searchsorted(effort, np.arange(0, effort[-1], size))
    cuts = np.unique(np.concatenate([even, long_rows, long_rows + 1, [0, rows]]))
    is_whole = ~np.isin(cuts[:-1], long_rows)
    first, end = cuts[:-1][is_whole], cuts[1:][is_whole]
    whole = np.zeros((len(first), FIELDS), np.int64)
    whole[:, :SHIFT] = np.stack([first, end, pointers[first], pointers[end], end], axis=1)

    counts = -(-lengths[long_rows] // size)
    row = np.repeat(long_rows, counts)
    number = np.arange(len(row)) - np.repeat(np.cumsum(counts) - counts, counts)
    start, is_first = pointers[row] + number * size, number == 0
    stop = np.minimum(start + size, pointers[row + 1])
    shift = rows + np.arange(len(row)) - row
    pieces = np.stack([row, row + 1, start, stop, row + is_first, shift, np.repeat(counts, counts) * is_first], axis=1)
    return frozen(np.concatenate([whole, pieces])), len(whole), pointers
