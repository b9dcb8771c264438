"""The symmetric pattern on which a matrix is factorised."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct.tables import Graph
from opsdialect.runtime.patterns.pattern import Indices, Pattern

MOST_ENTRIES = 2**31 - 1


class Symmetrised(NamedTuple):
    graph: Graph[Indices]
    places: Indices | None
    """Where the pattern's entries lie in the graph, unless the two are the same."""
    symmetry: float
    """The share of the entries off the diagonal that have a mirror."""
    lacks_diagonal: bool

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        if self.places is None:
            return values
        spread = np.zeros(len(self.graph.columns), values.dtype)
        spread[self.places] = values
        return spread


def _matrix(pointers: Indices, columns: Indices, values: NDArray[Any]) -> Any:
    import scipy.sparse

    return scipy.sparse.csr_array((values, columns, pointers.astype(np.int32)), (len(pointers) - 1,) * 2)


def symmetrised(pattern: Pattern) -> Symmetrised:
    """Of a square pattern with at most a third of `MOST_ENTRIES` entries and rows."""
    size, own = pattern.shape[0], _matrix(pattern.pointers(), pattern.coordinate(1), np.ones(pattern.nnz, np.int8))
    whole = own + 2 * own.T + _matrix(np.arange(size + 1), np.arange(size, dtype=np.int32), np.full(size, 4, np.int8))
    whole.sort_indices()
    origins, is_same = whole.data, whole.nnz == pattern.nnz
    pointers = pattern.pointers() if is_same else whole.indptr.astype(np.int64)
    columns = pattern.coordinate(1) if is_same else whole.indices.astype(np.int32)
    mirrors = _matrix(pointers, columns, np.arange(len(columns), dtype=np.int32)).tocsc().data
    diagonal = np.flatnonzero(origins >= 4).astype(np.int32)
    on_diagonal, mirrored = np.count_nonzero(origins[diagonal] > 4), np.count_nonzero(origins == 3)
    return Symmetrised(
        Graph(pointers, columns, mirrors, diagonal),
        None if is_same else np.flatnonzero(origins & 1),
        (mirrored + 1) / (pattern.nnz - on_diagonal + 1),
        bool(on_diagonal < size),
    )


def places_in(graph: Graph[Indices], rows: Indices, columns: Indices) -> Indices:
    """Where these entries lie among the graph's."""
    numbers = _matrix(graph.pointers, graph.columns, np.arange(1, len(graph.columns) + 1, dtype=np.int32))
    places: Indices = np.asarray(numbers[rows, columns]) - 1 if len(rows) else np.zeros(0, np.int32)
    if (places < 0).any():
        raise ValueError("the inverse is known only at the matrix's entries, at their mirrors and on the diagonal")
    return places
