"""The plan that puts rows with common columns next to each other, so that what they gather is still in the cache.

It is only an order of visits. Every array stays as it is, and so does the order of each row's sum.
"""

from typing import Any

import numpy as np

from opsdialect.runtime.patterns.pattern import Indices, Pattern, frozen, index_dtype, ranges
from opsdialect.runtime.patterns.structure import once_reused
from opsdialect.runtime.patterns.tiles import LONGEST_WHOLE_ROW

_WINDOW, _WINDOWS = 8192, 8  # the entries whose gathered rows a cache is taken to keep, and how many such are sampled
_MISSES_OF_A_JUMP = 2  # to a row's own entries, operands and results
_MOST_MISSES_LEFT = 0.7
_MOST_LINKS = 256  # a longer row joins parts that are far apart, and SciPy sorts its neighbours in quadratic time
_AS_STORED = (frozen(np.empty(0, np.int64)),)


def visits(pattern: Pattern, *, is_in_loop: bool) -> tuple[Any, ...]:
    """The row to take in place of each, or nothing if their own order is about as good. Rows in pieces stay."""
    return once_reused(pattern, "visits", is_in_loop, lambda: _AS_STORED, lambda: _searched(pattern))


def _searched(pattern: Pattern) -> tuple[Indices]:
    rows = np.arange(pattern.shape[0])
    if pattern.shape != (len(rows), len(rows)) or pattern.nnz < _WINDOW * _WINDOWS:
        return _AS_STORED
    allowed = _MOST_MISSES_LEFT * _misses(pattern, rows) - _MISSES_OF_A_JUMP * len(rows) / pattern.nnz
    if allowed <= len(rows) / pattern.nnz:  # no order saves the first use of a column
        return _AS_STORED
    order, is_whole = _breadth_first(pattern), np.diff(pattern.pointers()) <= LONGEST_WHOLE_ROW
    rows[is_whole] = order[is_whole[order]]
    return (frozen(rows),) if _misses(pattern, rows) < allowed else _AS_STORED


def _misses(pattern: Pattern, rows: Indices) -> float:
    """The share of the entries whose column is new within a window, if the rows go in this order."""
    pointers = pattern.pointers()
    lengths = np.minimum(np.diff(pointers), _WINDOW)[rows]
    ends, new, seen = np.cumsum(lengths), 0, 0
    for start in np.linspace(0, max(ends[-1] - _WINDOW, 0), _WINDOWS):
        first, last = np.searchsorted(ends, [start, start + _WINDOW], "right")
        columns = pattern.coordinate(1)[ranges(pointers[rows[first : last + 1]], lengths[first : last + 1])]
        new, seen = new + len(np.unique(columns)), seen + len(columns)
    return new / seen


def _breadth_first(pattern: Pattern) -> Indices:
    import scipy.sparse.csgraph  # it is slow to import

    lengths, columns = np.diff(pattern.pointers()), pattern.coordinate(1)
    if (is_hub := lengths > _MOST_LINKS).any():
        lengths, columns = lengths * ~is_hub, columns[np.repeat(~is_hub, lengths)]
    pointers = np.append(0, np.cumsum(lengths)).astype(index_dtype(max(pattern.nnz, len(lengths))))
    graph = scipy.sparse.csr_array(
        (np.ones(len(columns), bool), columns.astype(pointers.dtype), pointers), (len(lengths), len(lengths))
    )
    order: Indices = scipy.sparse.csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
    return order
