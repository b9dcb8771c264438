"""Keeping the two orders of a sparse matrix's `data` apart.

A traced matrix has its entries row by row, but a known one has them as SciPy does: by columns, by diagonals, or as they
were given. It goes on doing so when traced values are written into its `data`, of which it then becomes a view.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.tracing.stand_in import StandIn, View
from opsdialect._frontend.tracing.trace import active_trace, current_trace
from opsdialect._frontend.tracing.traced import Traced
from opsdialect.dialects.ops import construction, indexing, structure

PARTS = ("col", "coords", "data", "indices", "indptr", "row")


class Parts(NamedTuple):
    """A matrix as SciPy holds it."""

    data: Traced
    indexed: Any
    """SciPy's own matrix, for its indices."""


def note_order(shape: Sequence[Any], is_scipys: bool) -> None:
    """The parts of a matrix are being read, and SciPy's order of them is not by rows."""
    trace = current_trace()
    if trace and trace.orders_read.setdefault(frozenset(shape), is_scipys) != is_scipys:
        problem = "a traced sparse array has its data row by row, but a known one of this shape has SciPy's order"
        raise at_users_line(ValueError(f"{problem}, and both are read; first call .tocsr() and .sort_indices()"))


def is_changeable(x: object) -> bool:
    return isinstance(x, StandIn) and x._memory.trace is current_trace() and not x._memory.is_borrowed


def share_memory(matrix: Traced, other: Any) -> None:
    """SciPy's matrix would keep the memory of `other`, so neither may be used once the other has changed."""
    if is_changeable(other) and other.dtype == matrix.dtype:
        matrix._memory, matrix._changes_seen = other._memory, other._memory.changes


def make_view_of(data: Traced, matrix: Traced, indexed: Any) -> None:
    """Have `matrix` stand for SciPy's `indexed` with other `data`, and follow the changes of that."""
    numbered = indexed.copy()
    numbered.data = np.arange(1, indexed.data.size + 1).reshape(indexed.data.shape)
    listed = numbered.tocoo()
    places = np.unravel_index(listed.data - 1, indexed.data.shape)

    def read() -> Any:
        trace = active_trace()
        values = trace.apply(indexing.getitem, [data, *places], {"key": ", ".join("?" * len(places))})
        built = trace.apply(construction.coo, [values, *listed.coords], {"shape": indexed.shape})
        return built if indexed.format == "coo" or indexed.ndim == 1 else trace.apply(structure.to_csr, [built])

    matrix._ssa, matrix._view, matrix._parts = read()._ssa, View(data, read, None), Parts(data, numbered)
    matrix._memory, matrix._changes_seen = data._memory, data._memory.changes
