"""What comes of LU factors: solves, inverses and determinants."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense import stacks
from opsdialect._algorithms.dense.linear_maps import OnColumns, on_columns
from opsdialect._algorithms.dense.lu import dense_factorisation
from opsdialect._algorithms.dense.stacks import OnStacks, adjoint, by_row, flipped, fold, times, triangle
from opsdialect._algorithms.dense.triangular import divided, divided_on_the_right
from opsdialect._algorithms.direct import checked_factors, solution
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.indexing import getitem
from opsdialect.dialects.ops.rearranging import take_along_axis
from opsdialect.dialects.prim.arithmetic import convert, scale, where
from opsdialect.dialects.prim.array import index_along, reshape, transpose
from opsdialect.dialects.prim.boundary import check, extent_value
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.lapack import expect_matrices, getrf
from opsdialect.dialects.prim.markers import with_derivative
from opsdialect.dialects.prim.scan import scan
from opsdialect.dialects.prim.small_matrices import MOST_ROWS_BY_COFACTORS, is_small, small_determinant, small_lu
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT32, INT64
from opsdialect.ir.graph import Node, Spec, Value, current_graph, tensor
from opsdialect.ir.primitive import Autodiff, Effect, Tangents


class DenseSolve(OnColumns):
    """If it `allows_nan`, a matrix that is not finite gives that, and raises nothing."""

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        da, db = tangents
        change = total([db, None if da is None else -times(adjoint(da) if node.params["adjoint"] else da, node.result)])
        return None if change is None else node.reapply(node.operands[0], change)

    def expand(self, a: Value, b: Value, *, adjoint: bool, allows_nan: bool, where: str) -> Sequence[Value]:
        with current_graph().at(where):
            return [solution(checked_factors(a, allows_nan=allows_nan), b, adjoint)]


class _OfSquare(OnStacks):
    def infer(self, a: Value, **params: Any) -> Spec:
        expect_matrices(a, square=True)
        return a.spec


class Inverse(_OfSquare):
    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        return None if tangents[0] is None else -times(node.result, tangents[0], node.result)

    def expand(self, a: Value, *, raises: bool, **params: Any) -> Sequence[Value]:
        factors = dense_factorisation(a)
        inverse = factors.solve(stacks.identity(a.shape, a.dtype), adjoint=False)
        if not raises:
            return [where(by_row(fold(stacks.diagonal(factors.columns) == 0, "max"), a.shape), math.inf, inverse)]
        with current_graph().at(params["where"]):
            checked_factors(a, allows_nan=True)
        return [inverse]


class Adjugate(_OfSquare):
    """`det(a) * inv(a)`. As Stewart showed, the errors of the two cancel if they come from the same factors."""

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        (a,), (change,) = node.operands, tangents
        assert change is not None
        inverse = _inverse(a, raises=True, where=f"{node.params['where']}: its second derivative")
        trace = fold(scale(change, flipped(inverse)), "sum", 2)
        return scale(by_row(trace, a.shape), node.result) - times(node.result, change, inverse)

    def expand(self, a: Value, *, where: str) -> Sequence[Value]:
        factors = dense_factorisation(a).without_zero_pivots()
        return [
            factors.solve(stacks.identity(a.shape, a.dtype), adjoint=False) * by_row(factors.determinant(), a.shape)
        ]


class Determinant(OnStacks):
    effect = Effect.NONE

    def infer(self, a: Value, *, where: str) -> Spec:
        expect_matrices(a, square=True)
        return tensor(a.dtype, a.shape[:-2])

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        slopes = flipped(_adjugate(*node.operands, **node.params))
        return None if tangents[0] is None else fold(scale(tangents[0], slopes), "sum", 2)

    def expand(self, a: Value, *, where: str) -> Sequence[Value]:
        return [small_determinant(a) if is_small(a) else dense_factorisation(a).determinant()]


class Lu(OnStacks):
    """Both triangles in one matrix, and the row that each step exchanges with, as SciPy gives them."""

    effect = Effect.NONE

    def infer(self, a: Value, *, where: str) -> list[Spec]:
        expect_matrices(a, square=True)
        return [a.spec, tensor(INT32, a.shape[:-1])]

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        (both, pivots), (change,) = node.results, tangents
        assert change is not None
        with current_graph().at(node.params["where"]):
            check(
                stacks.all_of(stacks.diagonal(both) != 0), LinAlgError, "a singular matrix's factors have no derivative"
            )
        inner = divided_on_the_right(divided(both, _rows_in(_order_of(pivots), change), True, unit=True), both, False)
        below, above = triangle(inner, lower=True, strict=True), triangle(inner, lower=False)
        return [below + times(triangle(both, True, strict=True), below) + times(above, triangle(both, False)), None]

    def expand(self, a: Value, *, where: str) -> Sequence[Value]:
        factors = small_lu.apply([a], {"scaled": False}) if is_small(a) else getrf.apply([flipped(a)], {})
        return [flipped(factors[0]), factors[1] - 1]


_solve, _inverse, _adjugate, _determinant, _lu = DenseSolve(), Inverse(), Adjugate(), Determinant(), Lu()


def _order_of(pivots: Value) -> Value:
    """For each row of the factors, the matrix's row."""
    pivots, steps = convert(pivots, dtype=INT64), index_along(pivots.rank - 1, pivots.shape)

    def exchange(step: Value, order: Value, pivot: Value) -> list[Value]:
        is_step, is_pivot = steps == step, steps == by_row(pivot, steps.shape)
        first, second = (by_row(fold(where(chosen, order, 0), "sum"), steps.shape) for chosen in (is_step, is_pivot))
        return [where(is_step, second, where(is_pivot, first, order))]

    return scan(exchange, [steps], [transpose(pivots, (pivots.rank - 1, *range(pivots.rank - 1)))], pivots.shape[-1])[0]


def _rows_in(order: Value, x: Value) -> Value:
    moved: Value = take_along_axis(x, reshape(order, shape=(*order.shape, 1)), axis=-2)
    return reshape(moved, shape=x.shape)


def dense_solve(a: Value, b: Value, adjoint: bool = False, allows_nan: bool = False) -> Value:
    return on_columns(a, b, lambda a, b: _solve.here(a, b, adjoint=adjoint, allows_nan=allows_nan)[0])


@op("linalg")
def inv(a: Value, /) -> Value:
    """The inverse of a dense square matrix. It raises `LinAlgError` if that is singular to working precision."""
    return stacks.as_given(a.dtype, *_inverse.here(stacks.matrices(a, square=True), raises=True))[0]


@op(None)
def inverse_or_infinite(a: Value, /) -> Value:
    """The inverse for a condition number: it never raises, and is infinite where the determinant is zero."""
    x = stacks.matrices(a, square=True)
    return stacks.as_given(a.dtype, *_inverse.here(x, raises=False))[0]


def _by_cofactors(a: Value, rows: Sequence[int]) -> Value:
    """The determinant of some rows, and of as many of the last columns."""
    column = a.shape[-1] - len(rows)
    terms = [getitem(a, key=f"..., {row}, {column}") for row in rows]
    for n in range(len(rows)) if len(rows) > 1 else ():
        terms[n] = (-terms[n] if n % 2 else terms[n]) * _by_cofactors(a, [*rows[:n], *rows[n + 1 :]])
    return total(terms)  # type: ignore[return-value]


@op("linalg")
def det(a: Value, /) -> Value:
    """The determinant of a dense square matrix. Its gradient is right at a singular one too."""
    x = stacks.matrices(a, square=True)
    if isinstance(size := x.shape[-1], int) and 0 < size <= MOST_ROWS_BY_COFACTORS:  # so are all its derivatives
        return stacks.as_given(a.dtype, with_derivative(*_determinant.here(x), _by_cofactors(x, range(size))))[0]
    return stacks.as_given(a.dtype, *_determinant.here(x))[0]


@op(None)
def lu_factor(a: Value, /) -> tuple[Value, ...]:
    """The LU factors of a square matrix in one array, and for each step, the row that it exchanges with."""
    return stacks.as_given(a.dtype, *_lu.here(stacks.matrices(a, square=True)))


@op(None)
def row_order(pivots: Value, /) -> Value:
    """For each row of LU factors, the matrix's row, from the pivots that `lu_factor` gave."""
    if not dtypes.is_integer(pivots.dtype) or not pivots.rank:
        raise TypeError("the pivots are a vector of integers")
    own = convert(pivots, dtype=INT64)
    check(stacks.all_of((own >= 0) & (own < extent_value(own.shape[-1]))), ValueError, "a pivot is out of range")
    return _order_of(own)
