"""Plans that find structure in a pattern's columns, so that a kernel reads fewer bytes for them.

They change where a column is read from, and never the order of a sum. So a pattern can start with plain plans, which
cost nothing, and get these once it has shown that it will be used again.
"""

import itertools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.patterns.pattern import Indices, Pattern, frozen, ranges

READ_PAST_A_ROW = 3
"""The entries after its row that a kernel may read, and then ignore."""

_PLAIN_USES = 3  # the search takes as long as several products
_LEAST_SHARE = 0.2  # of the entries, for structure to be worth the search


class Provisional(tuple[Any, ...]):
    """A plan that compiled code must ask for again."""


def once_reused(
    pattern: Pattern, key: Hashable, is_in_loop: bool, plain: Callable[[], Any], searched: Callable[[], Any]
) -> tuple[Any, ...]:
    if not is_in_loop and next(pattern.plan(("uses", key), itertools.count)) < _PLAIN_USES:
        return Provisional(plain())
    return tuple(pattern.plan(("searched", key), searched))


def moved_rows(pattern: Pattern, distance: int) -> NDArray[np.bool_]:
    """Which rows have just the columns of the row before, plus `distance`. None do, unless many entries are in such."""
    pointers, columns = pattern.pointers(), pattern.coordinate(len(pattern.shape) - 1)
    lengths, found = np.diff(pointers), np.zeros(len(pointers) - 1, bool)
    rows = 1 + np.flatnonzero((lengths[1:] == lengths[:-1]) & (lengths[1:] > 0))
    rows = rows[columns[pointers[rows]] - columns[pointers[rows - 1]] == distance]
    if not len(rows) or lengths[rows].sum() < _LEAST_SHARE * pattern.nnz:
        return found
    # With one distance between their first entries, two rows are alike if their gaps are.
    gaps = np.diff(columns, prepend=columns[:1])
    gaps[pointers[:-1][lengths > 0]] = 0
    for part in np.array_split(rows, -(-pattern.nnz // (1 << 18))):  # so that the temporaries stay small
        if len(part):
            starts = np.cumsum(counts := lengths[part]) - counts
            entries = ranges(pointers[part], counts)
            found[part] = np.logical_and.reduceat(gaps[entries] == gaps[entries - np.repeat(counts, counts)], starts)
    return found


def columns(pattern: Pattern, *, dtype: np.dtype[Any], is_in_loop: bool) -> tuple[Any, ...]:
    """A list of columns, shifts, and a mask. Entry `e` of row `r` has the column `list[e + shifts[r & mask]]`.

    Rows that repeat the row before, as those of a node in elasticity do, share their part of the list.
    """

    def plain() -> tuple[Indices, Indices, int]:
        return pattern.coordinate_as(len(pattern.shape) - 1, dtype), _NO_SHIFTS, 0

    def searched() -> tuple[Indices, Indices, int]:
        lengths, repeats = np.diff(pattern.pointers()), moved_rows(pattern, 0)
        shifts = -np.cumsum(lengths * repeats)
        if not repeats.any() or -shifts[-1] * dtype.itemsize < 2 * shifts.nbytes:
            return plain()
        kept = plain()[0][np.repeat(~repeats, lengths)]
        return frozen(np.pad(kept, (0, READ_PAST_A_ROW))), frozen(shifts), -1

    return once_reused(pattern, ("columns", dtype), is_in_loop, plain, searched)


_NO_SHIFTS = frozen(np.zeros(1, np.int64))
