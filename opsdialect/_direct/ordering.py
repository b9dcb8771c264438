"""Orders of elimination that keep the fill low. Libraries find them."""

import importlib.util
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct.routines import run
from opsdialect._direct.tables import Graph
from opsdialect.runtime.libraries.superlu import minimum_degree
from opsdialect.runtime.patterns.pattern import Indices

_PRODUCTS_THAT_PAY_FOR_DISSECTION = 1000
"""For each entry. Dissection takes several times as long as minimum degree, and gains most on meshes in 3-D."""

_MOST_FOLLOWERS = 64


class Elimination(NamedTuple):
    """An order in which each subtree of the elimination tree is a range."""

    order: Indices
    parents: Indices
    counts: Indices
    """The entries below the diagonal in each column of the factor."""

    @property
    def products(self) -> float:
        return float(np.square(self.counts, dtype=np.float64).sum()) / 2


def elimination(graph: Graph[Indices], order: Indices) -> Elimination:
    order, parents, descendants = run("symbolic.elimination_tree", graph, order.astype(np.int32))
    return Elimination(order, parents, *run("symbolic.column_counts", graph, order, parents, descendants))


def best_elimination(graph: Graph[Indices], is_weak: NDArray[np.bool] | None) -> Elimination:
    """A row that `is_weak` has a zero on the diagonal."""
    import scipy.sparse

    size, degrees = len(graph.diagonal), np.diff(graph.pointers)
    matrix = scipy.sparse.csr_array(
        (np.ones(len(graph.columns), np.float32), graph.columns, graph.pointers.astype(np.int32))
    )
    is_dense = degrees > max(10 * size**0.5, 16)  # such rows go last anyway, and take minimum degree quadratic time
    sparse = np.flatnonzero(~is_dense)
    inner = matrix[sparse][:, sparse] if is_dense.any() else matrix

    def by(method: Callable[[Any], Indices]) -> Elimination:
        order = np.concatenate([sparse[method(inner)] if len(sparse) else sparse, np.flatnonzero(is_dense)])
        return elimination(graph, order if is_weak is None else _with_weak_rows_delayed(graph, order, is_weak))

    found = by(minimum_degree)
    if found.products > _PRODUCTS_THAT_PAY_FOR_DISSECTION * matrix.nnz and importlib.util.find_spec("pymetis"):
        return min(found, by(_nested_dissection), key=lambda candidate: candidate.products)
    return found


def _nested_dissection(matrix: Any) -> Indices:
    import pymetis
    import scipy.sparse

    edges, dtype = matrix - scipy.sparse.eye_array(matrix.shape[0], dtype=matrix.dtype), pymetis.zero_copy_dtype()
    adjacency = pymetis.CSRAdjacency(edges.indptr.astype(dtype), edges.indices.astype(dtype))
    return np.asarray(pymetis.nested_dissection(adjacency)[0])


def _with_weak_rows_delayed(graph: Graph[Indices], order: Indices, is_weak: NDArray[np.bool]) -> Indices:
    """Each follows its other neighbours, which fill its diagonal. A saddle point then has no zero pivot.

    The rows that follow one neighbour become a dense block. So a neighbour of very many counts only for want of others.
    """
    ranks, starts = np.argsort(order), graph.pointers[:-1]
    is_hub = np.add.reduceat(is_weak[graph.columns], starts, dtype=np.int64) > _MOST_FOLLOWERS
    few, any_ = (
        np.maximum.reduceat(np.where(x, -1, ranks)[graph.columns], starts) for x in (is_weak | is_hub, is_weak)
    )
    latest = np.where(few < 0, any_, few)
    return np.lexsort((ranks, is_weak, np.where(is_weak, np.maximum(latest, ranks), ranks)))
