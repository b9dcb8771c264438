"""Factors of small matrices, written out element by element. Rows are exchanged by selects, so lanes never part."""

import functools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from opsdialect.dialects.prim import small_matrices as prim
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT32, DType
from opsdialect.lowering import math
from opsdialect.lowering.builder.control import for_range, rarely
from opsdialect.lowering.builder.elements import from_parts, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.numbers import Number, inverse_exponent, inverse_power, times_power_of_two
from opsdialect.lowering.builder.scalar import Scalar, constant, fma, index, larger, select, sqrt
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.routines.stack_members import Member, Rows, for_each

_MOST_CANCELLATION = 4

_Solve = Callable[[list[Number]], list[Number]]


def _divided_by(divisor: Number) -> Callable[[Number], Number]:
    """A real division is exact where it can be, so that whole numbers show a singular matrix's zero."""
    if len(divisor.parts) == 1:
        return lambda x: Number(*(part / divisor.parts[0] for part in x.parts))
    dtype = dtypes.complex_of(divisor.parts[0].dtype)
    operands = [from_parts(x.parts, dtype) for x in (divisor.like(1), divisor)]
    reciprocal = Number(*parts_of(math.compute("divide", operands, dtype)))
    return lambda x: x * reciprocal


def _conjugate(x: Number) -> Number:
    return Number(x.parts[0], *(-imag for imag in x.parts[1:]))


def _exchange(rows: Rows, step: int, pivot: Scalar) -> None:
    for other in range(step + 1, len(rows)):
        pairs = [(y.where(pivot == other, x), x.where(pivot == other, y)) for x, y in zip(rows[step], rows[other])]
        rows[step], rows[other] = map(list, zip(*pairs))


def _scaled_rows(rows: Rows, scaled: bool) -> tuple[Rows, list[Scalar]]:
    one = constant(1, rows[0][0].parts[0].dtype)
    scales = [inverse_power(functools.reduce(larger, (x.size for x in row))) if scaled else one for row in rows]
    return [[x * scale for x in row] for row, scale in zip(rows, scales)], scales


def _eliminate(rows: Rows) -> list[Scalar]:
    """Turn the rows into those of both factors. Gives the row that each step exchanges with, as a float."""
    pivots = []
    for step in range(len(rows)):
        largest = rows[step][step].bound
        pivot = constant(step, largest.dtype)
        for i in range(step + 1, len(rows)):
            pivot = select(rows[i][step].bound > largest, float(i), pivot)
            largest = larger(rows[i][step].bound, largest)
        _exchange(rows, step, pivot)
        pivots.append(pivot)
        divide = _divided_by(rows[step][step].where(largest != 0, rows[step][step].like(1)))
        for row in rows[step + 1 :]:
            row[step] = divide(row[step])
            row[step + 1 :] = [x - row[step] * y for x, y in zip(row[step + 1 :], rows[step][step + 1 :])]
    return pivots


def _has_lost_rank(rows: Sequence[Sequence[Number]], real: DType) -> Scalar:
    """Whether a pivot is no larger than the rounding errors of its column."""
    rounding = float(len(rows) ** 0.5 * np.finfo(real).eps)
    noises = (functools.reduce(larger, (row[n].size for row in rows[: n + 1])) * rounding for n in range(len(rows)))
    return functools.reduce(operator.or_, (rows[n][n].bound <= noise for n, noise in enumerate(noises)))


@lowers(prim.small_lu)
def _(launcher: Launcher, a: Buffer, scaled: bool) -> list[Buffer]:
    real = dtypes.real_part(a.dtype)
    likes = (a.dtype, a.shape), (INT32, a.shape[:-1]), (real, a.shape[:-1]), (INT32, a.shape[:-2])
    columns, pivots, scales, statuses = results = [Buffer(*like).allocate() for like in likes]

    def factorise(member: Member) -> None:
        rows, factors = _scaled_rows(member.load_matrix(a), scaled)
        total = functools.reduce(Scalar.__add__, (x.bound for row in rows for x in row))
        for i, (scale, pivot) in enumerate(zip(factors, _eliminate(rows))):
            member.store(scales, scale, i)
            member.store(pivots, (pivot + 1).to(INT32), i)
        member.store_matrix(columns, list(zip(*rows)))
        status = _has_lost_rank(rows, real).to(INT32) * int(prim.Status.SINGULAR)
        member.store(statuses, select(total < np.inf, status, int(prim.Status.NOT_FINITE)))

    for_each(launcher, a, factorise)
    return results


def _unscaled(x: Number, scales: Sequence[Scalar]) -> Number:
    """`x` over the product of these powers of two, which may itself be out of range."""
    return times_power_of_two(x, functools.reduce(Scalar.__add__, map(inverse_exponent, scales)))


def _by_pivots(matrix: Rows) -> Sequence[Scalar]:
    rows, scales = _scaled_rows(matrix, scaled=True)
    signed = [rows[n][n].where(pivot == n, -rows[n][n]) for n, pivot in enumerate(_eliminate(rows))]
    product = functools.reduce(Number.__mul__, signed)
    return _unscaled(product + product.like(0), scales).parts  # the sum makes a zero positive


def _by_cofactors(rows: Rows) -> tuple[Number, Scalar]:
    """The determinant, and a size beside which its errors are roundings, even if a product underflows."""
    if len(rows) == 1:
        return rows[0][0], rows[0][0].bound
    total, size = rows[0][0].like(0), rows[0][0].like(np.finfo(rows[0][0].parts[0].dtype).tiny).parts[0]
    for n, x in enumerate(rows[0]):
        minor, own_size = _by_cofactors([row[:n] + row[n + 1 :] for row in rows[1:]])
        total, size = total.plus(-x if n % 2 else x, minor), fma(x.bound, own_size, size)
    return total, size


@lowers(prim.small_determinant)
def _(launcher: Launcher, a: Buffer) -> Buffer:
    result = Buffer(a.dtype, a.shape[:-2]).allocate()

    def determine(member: Member) -> None:
        rows = member.load_matrix(a)
        if len(rows) > prim.MOST_ROWS_BY_COFACTORS:
            member.store(result, Number(*_by_pivots(rows)))
            return
        found, size = _by_cofactors(rows)
        is_accurate = (size * (1 / _MOST_CANCELLATION) < found.bound) & (found.bound < np.inf)
        member.store(result, Number(*rarely(~is_accurate, lambda: _by_pivots(rows), found.parts)))

    for_each(launcher, a, determine)
    return result


def _substitute(
    a: Sequence[Sequence[Number]], b: Sequence[Number], lower: bool, adjoint: bool, unit: bool
) -> list[Number]:
    x, steps = list(b), range(len(b))[:: 1 if lower != adjoint else -1]
    a = [list(map(_conjugate, column)) for column in zip(*a)] if adjoint else a
    for count, i in enumerate(steps):
        for j in steps[:count]:
            x[i] = x[i].minus(a[i][j], x[j])
        x[i] = x[i] if unit else _divided_by(a[i][i])(x[i])
    return x


def _by_columns(launcher: Launcher, a: Buffer, b: Buffer, solver: Callable[[Member], _Solve]) -> Buffer:
    """On a CPU, the `solver` loads its matrix once for all columns, since each load gathers across the stack.

    A GPU gives each column a thread.
    """
    result, is_gpu = Buffer(b.dtype, b.shape).allocate(), launcher.machine.is_gpu

    def solve_all(member: Member) -> None:
        solve = solver(member)

        def solve_one(column: Scalar, _: object) -> None:
            for i, x in enumerate(solve([member.load(b, i, column) for i in range(a.shape[-1].known)])):
                member.store(result, x, i, column)

        if is_gpu:
            solve_one(member.part, None)
        elif (b.shape[-1].known or np.inf) <= a.shape[-1].known:
            member.store_matrix(result, list(zip(*(solve(list(column)) for column in zip(*member.load_matrix(b))))))
        else:
            for_range(index(0), b.shape[-1], 1, solve_one)

    for_each(launcher, a, solve_all, b.shape[-1] if is_gpu else 1)
    return result


@lowers(prim.small_triangular_solve)
def _(launcher: Launcher, a: Buffer, b: Buffer, lower: bool, adjoint: bool, unit: bool) -> Buffer:
    def solver(member: Member) -> _Solve:
        return functools.partial(_substitute, member.load_matrix(a), lower=lower, adjoint=adjoint, unit=unit)

    return _by_columns(launcher, a, b, solver)


@lowers(prim.small_lu_solve)
def _(launcher: Launcher, columns: Buffer, pivots: Buffer, scales: Buffer, b: Buffer, adjoint: bool) -> Buffer:
    def solver(member: Member) -> _Solve:
        factors, steps = member.load_matrix(columns), range(columns.shape[-1].known)
        row_scales = [member.load(scales, i) for i in steps]
        exchanges = [(step, member.load(pivots, step).parts[0] - 1) for step in steps[:-1]]

        def scaled(x: list[Number]) -> list[Number]:
            return [own * scale for own, scale in zip(x, row_scales)]

        def exchanged(x: list[Number]) -> list[Number]:
            rows = [[own] for own in x]
            for step, pivot in exchanges[:: -1 if adjoint else 1]:
                _exchange(rows, step, pivot)
            return [own for (own,) in rows]

        def solve(x: list[Number]) -> list[Number]:
            x = x if adjoint else exchanged(scaled(x))
            for lower in (not adjoint, adjoint):
                x = _substitute(list(zip(*factors)), x, lower, adjoint, unit=lower)
            return scaled(exchanged(x)) if adjoint else x

        return solve

    return _by_columns(launcher, columns, b, solver)


@lowers(prim.small_cholesky)
def _(launcher: Launcher, a: Buffer) -> list[Buffer]:
    size, (factor, statuses) = (
        a.shape[-1].known,
        [Buffer(*like).allocate() for like in ((a.dtype, a.shape), (INT32, a.shape[:-2]))],
    )

    def factorise(member: Member) -> None:
        rows, status = member.load_matrix(a), constant(0, INT32)
        for i, j in np.ndindex(size, size):
            x = rows[i][j]
            for k in range(j if j <= i else 0):
                x = x.minus(rows[i][k], _conjugate(rows[j][k]))
            if j == i:
                x, status = x.like(sqrt(x.parts[0])), status | (x.parts[0] <= 0).to(INT32)
            rows[i][j] = x if j == i else x.like(0) if j > i else _divided_by(Number(rows[j][j].parts[0]))(x)
        member.store_matrix(factor, rows)
        member.store(statuses, status)

    for_each(launcher, a, factorise)
    return [factor, statuses]
