"""The compiled forms of `scipy.sparse.csgraph`."""

import operator
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._forms.registry import form
from opsdialect._forms.scipy.sparse_construction import finished, unordered
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect._frontend.tracing.traced import is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.construct import diags
from opsdialect._functions.sparse_entries import cleared, coordinates


def _without_loops(weights: Any) -> Any:
    if is_sparse(weights):
        return cleared(weights, od.equal(*coordinates(weights)), drops=False)
    return od.where(od.eye(weights.shape[0], dtype=bool), weights.dtype.type(0), weights)


@form("scipy.sparse.csgraph.laplacian")
def _laplacian(
    csgraph: Any,
    normed: bool = False,
    return_diag: bool = False,
    use_out_degree: bool = False,
    copy: bool = True,
    dtype: Any = None,
    symmetrized: bool = False,
) -> Any:
    weights = od.asarray(csgraph)
    if weights.ndim != 2 or (not has_traced(weights.shape) and operator.ne(*weights.shape)):
        raise at_users_line(ValueError(f"a graph is a square matrix, not an array of shape {weights.shape}"))
    weights = od.asarray(weights, np.float64) if normed and weights.dtype.kind in "iu" else weights
    dtype = weights.dtype if dtype is None else dtype
    weights = weights + weights.H if symmetrized else weights
    weights = _without_loops(weights)
    diagonal = degrees = od.sum(weights, axis=int(use_out_degree))
    if normed:
        is_isolated = degrees == 0
        degrees = od.sqrt(od.where(is_isolated, 1, degrees))
        weights, diagonal = weights / degrees[:, None] / degrees, od.asarray(~is_isolated, weights.dtype)
    laplacian = od.asarray(diags(diagonal) - weights, dtype)
    if is_sparse(csgraph):
        format = "dia" if storage_of(csgraph).format == "dia" and not normed else "coo"
        laplacian = finished(unordered(laplacian), format, is_matrix(csgraph))
    return (laplacian, od.asarray(degrees, dtype)) if return_diag else laplacian
