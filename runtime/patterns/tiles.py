"""The plan that shares a pattern's rows among tasks, by their entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.patterns.pattern import Indices, Pattern, frozen, ranges
from opsdialect.runtime.patterns.structure import READ_PAST_A_ROW, moved_rows, once_reused

CAPACITY = 4096
"""The most entries in a tile."""
LONGEST_WHOLE_ROW = CAPACITY // 2

FIRST_ROW, END_ROW, FIRST_ENTRY, END_ENTRY, END_OWN_ROW, SHIFT, PIECES = range(FIELDS := 7)
"""The columns of the table. The last three matter for the pieces of a long row: only its first piece owns the
row and counts the pieces, and a piece's spare row lies `SHIFT` rows after the row itself."""

ROWS_IN_STEP = 4
"""So many rows of one length can share a loop over their entries."""
ROWS_IN_BAND_STEP = 2 * ROWS_IN_STEP
ENTRIES_IN_STEP = READ_PAST_A_ROW + 1
"""A row by itself takes so many of its entries at once."""
RUNS_IN_GROUP = 4
_FEWEST_EVEN_ROWS = 4 * ROWS_IN_STEP  # a shorter run saves less than entering its loop costs


def tiles(pattern: Pattern, *, size: int, enough: int = 0, smallest: int = 1) -> tuple[Indices, int, Indices]:
    """The table of tiles of about `size` entries, how many of them (the first ones) are whole rows, and the pointers.

    A GPU wants `enough` tiles, for which they shrink down to `smallest`. There a row may fall to a few threads, so one
    that is longer than a tile would keep its block waiting, and is cut.
    """
    if enough:
        size = min(size, max((pattern.nnz + pattern.shape[0]) // enough, smallest))
    limits = min(size, CAPACITY - LONGEST_WHOLE_ROW), min(size if enough else CAPACITY, LONGEST_WHOLE_ROW)
    return pattern.plan(("tiles", *limits), lambda: _cut(pattern.pointers(), *limits))


def runs(pattern: Pattern, *, is_in_loop: bool, **limits: int) -> tuple[Any, ...]:
    """Each tile's rows as groups of four runs, any of which may be empty. Gives each tile's first group, and the
    five bounds of each group.

    The first two runs have equally long rows, a multiple of `ROWS_IN_STEP`. The first is a band: each of its rows has
    the columns of the row before, plus one. In the third, whole steps of `ENTRIES_IN_STEP` may pass the end of a row,
    but not that of the tile. The fourth has the rest.
    """
    key = "runs", *limits.items()

    def plain() -> tuple[Indices, Indices]:
        return pattern.plan(key, lambda: _split_into_runs(*tiles(pattern, **limits)))

    def searched() -> tuple[Indices, Indices]:
        follows = moved_rows(pattern, 1)
        return _with_bands(*plain(), follows) if follows.any() else plain()

    return once_reused(pattern, key, is_in_loop, plain, searched)


def _with_bands(places: Indices, groups: Indices, follows: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    """Each band within the equally long rows begins a group. No row changes the order of its sum by that."""
    counts = (groups[:, 2] - groups[:, 0]) // ROWS_IN_STEP
    owners = np.repeat(np.arange(len(groups)), counts)
    numbers = ranges(np.zeros_like(counts), counts)
    steps = groups[owners, 0] + numbers * ROWS_IN_STEP
    is_banded = np.all([follows[steps + n] for n in range(1, ROWS_IN_STEP)], axis=0)
    continues = is_banded & np.roll(is_banded, 1) & follows[steps] & (numbers > 0)
    starts = np.flatnonzero(~continues)
    sizes = np.diff(starts, append=len(steps)) * ROWS_IN_STEP
    is_band = is_banded[starts] & (sizes >= _FEWEST_EVEN_ROWS)
    starts, sizes = starts[is_band], sizes[is_band] // ROWS_IN_BAND_STEP * ROWS_IN_BAND_STEP

    is_first = numbers[starts] == 0
    widened, later = groups.copy(), groups[owners[starts[~is_first]]]
    widened[owners[starts[is_first]], 1] += sizes[is_first]
    later[:, 0] = steps[starts[~is_first]]
    later[:, 1] = later[:, 0] + sizes[~is_first]
    parents = np.concatenate([np.arange(len(groups)), owners[starts[~is_first]]])
    order = np.argsort(parents, kind="stable")
    result, parents = np.concatenate([widened, later])[order], parents[order]
    is_followed = np.flatnonzero(parents[1:] == parents[:-1])
    result[is_followed, 2:] = result[is_followed + 1, :1]
    return frozen(np.searchsorted(parents, places).astype(np.int64)), frozen(result)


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
    tile = np.searchsorted(firsts, first, "right") - 1
    end = np.minimum(np.append(first[1:], rows)[: len(first)], ends[tile])
    roomy = np.searchsorted(pointers, table[tile, END_ENTRY] - ENTRIES_IN_STEP + 1, "right") - 1
    groups = np.stack([first, first, first + even[first], np.clip(roomy, first + even[first], end), end], axis=1)
    pieces = table[whole:, [*[FIRST_ROW] * RUNS_IN_GROUP, END_ROW]]
    pieces[:, -2] += (table[whole:, END_ENTRY] - table[whole:, FIRST_ENTRY]) % ENTRIES_IN_STEP == 0
    places = np.concatenate([np.searchsorted(first, firsts), len(first) + np.arange(len(pieces) + 1)])
    return frozen(places.astype(np.int64)), frozen(np.concatenate([groups, pieces]).copy(order="C"))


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
    number = ranges(np.zeros_like(counts), counts)
    start, is_first = pointers[row] + number * size, number == 0
    stop = np.minimum(start + size, pointers[row + 1])
    shift = rows + np.arange(len(row)) - row
    pieces = np.stack([row, row + 1, start, stop, row + is_first, shift, np.repeat(counts, counts) * is_first], axis=1)
    return frozen(np.concatenate([whole, pieces])), len(whole), pointers
