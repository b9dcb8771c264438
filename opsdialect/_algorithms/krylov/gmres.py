"""GMRES, preconditioned on the right.

Its time goes into reading the basis, so a step reads only the filled rows. In modified Gram-Schmidt, one pass takes a
row's part away and finds the overlap with the next row. Each row then comes from memory once, and from the cache again.
"""

from collections.abc import Sequence

from opsdialect._algorithms.krylov.columns import (
    System,
    dot,
    for_each,
    in_any,
    largest,
    norm,
    normaliser,
    ratio,
    stored,
)
from opsdialect.dialects.ops.contraction import contract
from opsdialect.dialects.prim.arithmetic import abs_, complex_, conj, convert, maximum, minimum, where
from opsdialect.dialects.prim.array import full, index_along, reshape, transpose, zeros_like
from opsdialect.dialects.prim.boundary import as_scalar, constant, extent_value
from opsdialect.dialects.prim.control import look_ahead, loop_while
from opsdialect.dialects.prim.scan import scan
from opsdialect.dialects.prim.windows import pad, slice_, update
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Extent, Shape, Value, as_extent


def _window(x: Value, first: Extent, count: Extent) -> dict[str, Shape]:
    return {"starts": (first, *[0] * (x.rank - 1)), "steps": (1,) * x.rank, "shape": (count, *x.shape[1:])}


def _extent(number: Value) -> Extent:
    return as_extent(as_scalar(number))


def _row(x: Value, number: Value) -> Value:
    return reshape(slice_(x, **_window(x, _extent(number), 1)), shape=x.shape[1:])


def _with_row(x: Value, number: Value, row: Value) -> Value:
    return update(x, reshape(row, shape=(1, *row.shape)), **_window(x, _extent(number), 1))


def _transposed(x: Value) -> Value:
    return transpose(x, (1, 0, *range(2, x.rank)))


def _combination(rows: Value, weights: Value) -> Value:
    """For each column of the system."""
    columns = ["column"] * (weights.rank - 1)
    return contract([(rows, ["row", "place", *columns]), (weights, ["row", *columns])], ["place", *columns])


def _orthogonalised(w: Value, basis: Value, last: Value) -> tuple[Value, Value]:
    """`w` without its parts along the rows up to the `last`, and those parts, followed by zeros."""

    def take_away(number: Value, w: Value, overlap: Value) -> list[Value]:
        w = w - overlap * _row(basis, number)
        return [w, dot(_row(basis, number + 1), w), overlap]

    w, overlap, earlier = scan(take_away, [w, dot(_row(basis, constant(0, INT64)), w)], [], _extent(last))
    overlaps = pad(earlier, **_window(earlier, 0, basis.shape[0] + 1))
    return w - overlap * _row(basis, last), where(index_along(0, overlaps.shape) == last, overlap, overlaps)


def gmres(system: System, r: Value, goal: Value, budget: Value, restart: int) -> Sequence[Value]:
    """`rotations` takes Arnoldi's Hessenberg matrix to a triangle, whose columns are the rows of `triangle`."""
    most, dtype, length = _extent(maximum(minimum(extent_value(r.shape[0]), restart), 1)), r.dtype, norm(r)
    small = (most + 1, most + 1, *r.shape[1:])
    places, first, limit = index_along(0, small[1:]), constant(0, INT64), minimum(budget, extent_value(most))

    def unfinished(steps: Value, is_active: Value, *rest: Value) -> list[Value]:
        return [in_any(is_active) & (steps < limit)]

    def some_steps(steps: Value, *rest: Value) -> list[Value]:
        """One that is not needed counts for nothing, and fills only rows that are not read."""
        done = as_scalar(steps)
        count = as_extent(minimum(look_ahead(), as_scalar(limit) - done))
        return scan(lambda number, *state: step(done + number, *state), [steps, *rest], [], count)

    def step(j: Value, steps: Value, is_active: Value, w: Value, inverse: Value, *matrices: Value) -> list[Value]:
        (basis, rotations, triangle), steps = matrices, steps + convert(in_any(is_active), dtype=INT64)
        v = stored(w * where(is_active, inverse, 0))
        basis, w = _with_row(basis, j, v), system.multiply(system.precondition(v))
        unit, (w, overlaps) = normaliser(largest(w)), _orthogonalised(w, basis, j)
        w, column = w * unit, _combination(_transposed(rotations), overlaps)
        diagonal, below = _row(column, j), norm(w) / unit
        radius = abs_(complex_(abs_(diagonal), below))
        cosine, sine = ratio(diagonal, radius), ratio(below, radius)
        upper, lower = _row(rotations, j), convert(places == j + 1, dtype=dtype)
        upper, lower = conj(cosine) * upper + sine * lower, cosine * lower - sine * upper
        rotations = _with_row(_with_row(rotations, j, upper), j + 1, lower)
        triangle = _with_row(triangle, j, where(places == j, convert(radius, dtype=dtype), column))
        is_active = length * abs_(_row(lower, first)) > goal
        return [steps, is_active, w, ratio(for_each(r, 1), norm(w)), basis, rotations, triangle]

    identity = convert(index_along(0, small) == index_along(1, small), dtype=dtype)
    matrices = [full((most, *r.shape), 0, dtype), identity, zeros_like(identity)]
    start = [first, length > goal, r, ratio(for_each(r, 1), length), *matrices]
    steps, *_, basis, rotations, triangle = loop_while(unfinished, some_steps, start)

    def back_substitute(j: Value, remaining: Value) -> list[Value]:
        weight = ratio(_row(remaining, j), _row(column := _row(triangle, j), j))
        return [remaining - weight * column, weight]

    target = length * _row(_transposed(rotations), first)
    _, weights = scan(back_substitute, [target], [], _extent(steps), reverse=True)
    return system.precondition(_combination(slice_(basis, **_window(basis, 0, _extent(steps))), weights)), steps
