"""GMRES, preconditioned on the right.

Its time goes into reading the basis `V`, so a step reads only the filled rows, and only twice. Gram-Schmidt done twice
would take four passes. But the second round's overlaps follow from the first's, `h`, as `(I - V.H @ V) @ h`, and the
newest column of that small matrix comes from the same pass as `h`.
"""

from collections.abc import Sequence

from opsdialect._algorithms.krylov.columns import System, for_each, in_any, largest, norm, normaliser, ratio
from opsdialect.dialects.ops.contraction import contract
from opsdialect.dialects.prim.arithmetic import abs_, complex_, conj, convert, minimum, where
from opsdialect.dialects.prim.array import full, index_along, reduce, reshape, zeros_like
from opsdialect.dialects.prim.boundary import as_scalar, constant
from opsdialect.dialects.prim.control import loop_while
from opsdialect.dialects.prim.scan import scan
from opsdialect.dialects.prim.windows import pad, slice_, update
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Extent, Size, Value


def _product(x: Value, y: Value, formula: str) -> Value:
    """As `einsum`, for each column of the system."""
    left, right, result = (f"{axes}c"[: len(axes) + x.rank - formula.index(",")] for axes in formula.split(","))
    return contract([(x, left), (y, right)], result)


def _first_rows(x: Value, count: Extent) -> Value:
    return slice_(x, starts=(0,) * x.rank, steps=(1,) * x.rank, shape=(count, *x.shape[1:]))


def _padded(x: Value, count: Extent) -> Value:
    return pad(x, starts=(0,) * x.rank, steps=(1,) * x.rank, shape=(count, *x.shape[1:]))


def _with_row(x: Value, number: Value, row: Value) -> Value:
    shape, starts = (1, *row.shape), (Size(as_scalar(number)), *[0] * row.rank)
    return update(x, reshape(row, shape=shape), starts=starts, steps=(1,) * x.rank, shape=shape)


def _row(x: Value, number: Value | int) -> Value:
    """Of a small array."""
    return reduce(where(index_along(0, x.shape) == number, x, 0), combiner="sum", keep=tuple(range(1, x.rank)))


def _first_column(x: Value) -> Value:
    return reduce(where(index_along(1, x.shape) == 0, x, 0), combiner="sum", keep=(0, *range(2, x.rank)))


def gmres(system: System, r: Value, goal: Value, budget: Value, restart: int) -> Sequence[Value]:
    """`rotations` takes Arnoldi's Hessenberg matrix to a triangle, whose columns are the rows of `triangle`."""
    most, dtype, length = min(r.shape[0] or 1, restart) if isinstance(r.shape[0], int) else restart, r.dtype, norm(r)
    small = (most + 1, most + 1, *r.shape[1:])
    rows, columns, places = index_along(0, small), index_along(1, small), index_along(0, small[1:])

    def unfinished(j: Value, is_active: Value, *rest: Value) -> list[Value]:
        return [in_any(is_active) & (j < minimum(budget, most))]

    def orthogonalise(basis: Value, v: Value, defect: Value, j: Value) -> tuple[Value, Value, Value, Value]:
        """The next direction, times a power of two; that power; its overlaps; and `V.H @ V - I`."""
        w, count = system.multiply(system.precondition(v)), Size(as_scalar(j + 1))
        filled = _first_rows(basis, count)
        first, newest = (_padded(_product(conj(filled), x, "in,n,i"), most + 1) for x in (w, v))
        newest = newest - convert(places == j, dtype=dtype)
        as_column = reshape(newest, shape=(most + 1, 1, *r.shape[1:]))
        defect = where(columns == j, as_column, where(rows == j, conj(newest), defect))
        overlaps, unit = first - _product(defect, first, "ij,j,i"), normaliser(largest(w))
        return (w - _product(filled, _first_rows(overlaps, count), "in,i,n")) * unit, unit, overlaps, defect

    def step(j: Value, is_active: Value, w: Value, inverse: Value, *matrices: Value) -> list[Value]:
        basis, defect, rotations, triangle = matrices
        v = w * where(is_active, inverse, 0)
        basis = _with_row(basis, j, v)
        w, unit, overlaps, defect = orthogonalise(basis, v, defect, j)
        column, below = _product(rotations, overlaps, "ij,j,i"), norm(w) / unit
        diagonal = _row(column, j)
        radius = abs_(complex_(abs_(diagonal), below))
        cosine, sine = ratio(diagonal, radius), ratio(below, radius)
        upper, lower = _row(rotations, j), _row(rotations, j + 1)
        upper, lower = conj(cosine) * upper + sine * lower, cosine * lower - sine * upper
        rotations = where(rows == j, upper, where(rows == j + 1, lower, rotations))
        triangle = where(rows == j, where(places == j, convert(radius, dtype=dtype), column), triangle)
        is_active = length * abs_(_row(lower, 0)) > goal
        return [j + 1, is_active, w, ratio(for_each(r, 1), norm(w)), basis, defect, rotations, triangle]

    identity = convert(rows == columns, dtype=dtype)
    matrices = [full((most, *r.shape), 0, dtype), zeros_like(identity), identity, zeros_like(identity)]
    start = [constant(0, INT64), length > goal, r, ratio(for_each(r, 1), length), *matrices]
    steps, *_, basis, _, rotations, triangle = loop_while(unfinished, step, start)

    def back_substitute(j: Value, remaining: Value, column: Value) -> list[Value]:
        weight = ratio(_row(remaining, j), _row(column, j))
        return [remaining - weight * column, weight]

    _, weights = scan(back_substitute, [length * _first_column(rotations)], [triangle], most + 1, reverse=True)
    count = Size(as_scalar(steps))
    return system.precondition(_product(_first_rows(basis, count), _first_rows(weights, count), "in,i,n")), steps
