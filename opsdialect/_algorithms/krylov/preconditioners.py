"""The preconditioners that are made from a stored matrix."""

from collections.abc import Callable

from numpy.linalg import LinAlgError

from opsdialect._algorithms.krylov.columns import Operator, on_columns
from opsdialect.dialects.ops.einsum import diagonal
from opsdialect.dialects.ops.layouts import is_sparse
from opsdialect.dialects.prim.arithmetic import abs_, convert, where
from opsdialect.dialects.prim.array import broadcast, reduce, reshape
from opsdialect.dialects.prim.boundary import check
from opsdialect.dialects.prim.factors import multigrid, multigrid_cycle
from opsdialect.dialects.prim.indexing import scatter
from opsdialect.dialects.prim.patterns import coordinates, pattern_of, values_of
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Value


def _diagonal(matrix: Value, name: str) -> Value:
    if is_sparse(matrix):  # as a sum along the rows, it needs no plan
        rows, columns = coordinates(pattern_of(matrix))
        terms = where(convert(rows, dtype=INT64) == convert(columns, dtype=INT64), values_of(matrix), 0)
        elements = scatter(terms, rows, combiner="sum", shape=matrix.shape[:1])
    else:
        elements = diagonal(matrix)
    has_no_zero = reduce(elements != 0, combiner="min", keep=())
    check(has_no_zero, LinAlgError, f'M="{name}" needs a matrix with no zero on its diagonal')
    return elements


def _jacobi(matrix: Value, is_hermitian: bool) -> Operator:
    """The moduli make it definite, as MINRES needs even for an indefinite matrix."""
    elements = _diagonal(matrix, "jacobi")
    inverse = 1 / (abs_(elements) if is_hermitian else elements)
    return lambda r: r * broadcast(reshape(inverse, shape=r.shape[:1]), axes=(0,), shape=r.shape)


def _multigrid(matrix: Value, is_hermitian: bool) -> Operator:
    _diagonal(matrix, "amg")
    levels = multigrid(values_of(matrix), pattern_of(matrix))
    return on_columns(lambda r: [multigrid_cycle(levels, r)])


PRECONDITIONERS: dict[str, Callable[[Value, bool], Operator]] = {"jacobi": _jacobi, "amg": _multigrid}
