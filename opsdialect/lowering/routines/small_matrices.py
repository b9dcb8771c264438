"""Factors of small matrices, written out element by element. Rows are exchanged by selects, so lanes never part."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from opsdialect.dialects.prim import small_matrices as prim
from opsdialect.dialects.schedules import CpuSchedule
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT32, DType
from opsdialect.lowering import math
from opsdialect.lowering.builder.control import for_range
from opsdialect.lowering.builder.elements import Element, from_parts, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.numbers import Number, inverse_exponent, inverse_power, times_power_of_two
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, select, sqrt
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule.nest import Nest, Point
from opsdialect.lowering.tiles.launch import launch_nests

Matrix = Callable[[int, int], Number]
_Solve = Callable[[list[Number]], list[Number]]


class _Member:
    """One lane's part of the arrays, which all begin with the stack."""

    def __init__(self, point: Point, stack_rank: int, part: Scalar) -> None:
        self._point, self._rank, self.part = point, stack_rank, part

    def _place(self, x: Buffer, at: Sequence[Scalar | int]) -> tuple[Buffer, list[Scalar]]:
        return x.viewed_as((size_of(x.shape[: self._rank]), *x.shape[self._rank :])), [
            *self._point.indices,
            *map(index, at),
        ]

    def load(self, x: Buffer, *at: Scalar | int) -> Number:
        flat, place = self._place(x, at)
        return Number(*parts_of(flat.load(place, self._point.mask)))

    def matrix(self, x: Buffer) -> Matrix:
        elements = {(i, j): self.load(x, i, j) for i, j in np.ndindex(x.shape[-1].known, x.shape[-1].known)}
        return lambda i, j: elements[i, j]

    def store(self, x: Buffer, value: Number | Scalar, *at: Scalar | int) -> None:
        flat, place = self._place(x, at)
        flat.store(place, value if isinstance(value, Scalar) else from_parts(value.parts, x.dtype), self._point.mask)


def _for_each(launcher: Launcher, a: Buffer, body: Callable[[_Member], None], parts: Scalar | int = 1) -> None:
    """Each matrix gets so many points."""

    def compute(point: Point) -> list[Element]:
        (number,), divisor = point.indices, larger(index(parts), 1)
        part = index(0) if divisor.known == 1 else number % divisor
        body(_Member(replace(point, indices=[number // divisor]), len(a.shape) - 2, part))
        return []

    count, size, machine = size_of(a.shape[:-2]) * parts, dtypes.real_part(a.dtype).itemsize, launcher.machine
    nest = Nest([count], compute, [], [], size, 8 + a.shape[-1].known ** 3, is_serial=machine.is_gpu)
    if not machine.is_gpu:
        nest.schedule = CpuSchedule((0,), (1,), *(() if count.known == 1 else (0, machine.vector_bytes // size)))
    launch_nests(launcher, [nest])


def _divided_by(divisor: Number) -> Callable[[Number], Number]:
    """A real division is exact where it can be, so that whole numbers show a singular matrix's zero."""
    if len(divisor.parts) == 1:
        return lambda x: Number(x.parts[0] / divisor.parts[0])
    dtype = dtypes.complex_of(divisor.parts[0].dtype)
    operands = [from_parts(x.parts, dtype) for x in (divisor.like(1), divisor)]
    reciprocal = Number(*parts_of(math.compute("divide", operands, dtype)))
    return lambda x: x * reciprocal


def _conjugate(x: Number) -> Number:
    return Number(x.parts[0], *(-imag for imag in x.parts[1:]))


def _exchange(rows: list[list[Number]], step: int, pivot: Scalar) -> None:
    for other in range(step + 1, len(rows)):
        pairs = [(y.where(pivot == other, x), x.where(pivot == other, y)) for x, y in zip(rows[step], rows[other])]
        rows[step], rows[other] = map(list, zip(*pairs))


def _scaled_rows(member: _Member, a: Buffer, scaled: bool) -> tuple[list[list[Number]], list[Scalar]]:
    size, one = a.shape[-1].known, constant(1, dtypes.real_part(a.dtype))
    rows = [[member.load(a, i, j) for j in range(size)] for i in range(size)]
    scales = [inverse_power(functools.reduce(larger, (x.size for x in row))) if scaled else one for row in rows]
    return [[x * scale for x in row] for row, scale in zip(rows, scales)], scales


def _eliminate(rows: list[list[Number]]) -> list[Scalar]:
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
    size, real = a.shape[-1].known, dtypes.real_part(a.dtype)
    likes = (a.dtype, a.shape), (INT32, a.shape[:-1]), (real, a.shape[:-1]), (INT32, a.shape[:-2])
    columns, pivots, scales, statuses = results = [Buffer(*like).allocate() for like in likes]

    def factorise(member: _Member) -> None:
        rows, factors = _scaled_rows(member, a, scaled)
        total = functools.reduce(Scalar.__add__, (x.bound for row in rows for x in row))
        for i, (scale, pivot) in enumerate(zip(factors, _eliminate(rows))):
            member.store(scales, scale, i)
            member.store(pivots, (pivot + 1).to(INT32), i)
        for i, j in np.ndindex(size, size):
            member.store(columns, rows[j][i], i, j)
        status = _has_lost_rank(rows, real).to(INT32) * int(prim.Status.SINGULAR)
        member.store(statuses, select(total < np.inf, status, int(prim.Status.NOT_FINITE)))

    _for_each(launcher, a, factorise)
    return results


def _unscaled(x: Number, scales: Sequence[Scalar]) -> Number:
    """`x` over the product of these powers of two, which may itself be out of range."""
    return times_power_of_two(x, functools.reduce(Scalar.__add__, map(inverse_exponent, scales)))


@lowers(prim.small_determinant)
def _(launcher: Launcher, a: Buffer) -> Buffer:
    result = Buffer(a.dtype, a.shape[:-2]).allocate()

    def multiply_pivots(member: _Member) -> None:
        rows, scales = _scaled_rows(member, a, scaled=True)
        signed = [rows[n][n].where(pivot == n, -rows[n][n]) for n, pivot in enumerate(_eliminate(rows))]
        product = functools.reduce(Number.__mul__, signed)
        member.store(result, _unscaled(product + product.like(0), scales))  # the sum makes a zero positive

    _for_each(launcher, a, multiply_pivots)
    return result


def _substitute(a: Matrix, b: Sequence[Number], lower: bool, adjoint: bool, unit: bool) -> list[Number]:
    x, steps = list(b), range(len(b))[:: 1 if lower != adjoint else -1]
    element: Matrix = (lambda i, j: _conjugate(a(j, i))) if adjoint else a
    for count, i in enumerate(steps):
        for j in steps[:count]:
            x[i] = x[i].minus(element(i, j), x[j])
        x[i] = x[i] if unit else _divided_by(element(i, i))(x[i])
    return x


def _by_columns(launcher: Launcher, a: Buffer, b: Buffer, solver: Callable[[_Member], _Solve]) -> Buffer:
    """On a CPU, the `solver` loads its matrix once for all columns, since each load gathers across the stack.

    A GPU gives each column a thread.
    """
    result, is_gpu = Buffer(b.dtype, b.shape).allocate(), launcher.machine.is_gpu

    def solve_all(member: _Member) -> None:
        solve = solver(member)

        def solve_one(column: Scalar, _: object) -> None:
            for i, x in enumerate(solve([member.load(b, i, column) for i in range(a.shape[-1].known)])):
                member.store(result, x, i, column)

        if is_gpu:
            solve_one(member.part, None)
        else:
            for_range(index(0), b.shape[-1], 1, solve_one)

    _for_each(launcher, a, solve_all, b.shape[-1] if is_gpu else 1)
    return result


@lowers(prim.small_triangular_solve)
def _(launcher: Launcher, a: Buffer, b: Buffer, lower: bool, adjoint: bool, unit: bool) -> Buffer:
    def solver(member: _Member) -> _Solve:
        return functools.partial(_substitute, member.matrix(a), lower=lower, adjoint=adjoint, unit=unit)

    return _by_columns(launcher, a, b, solver)


@lowers(prim.small_lu_solve)
def _(launcher: Launcher, columns: Buffer, pivots: Buffer, scales: Buffer, b: Buffer, adjoint: bool) -> Buffer:
    def solver(member: _Member) -> _Solve:
        factors, steps = member.matrix(columns), range(columns.shape[-1].known)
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
                x = _substitute(lambda i, j: factors(j, i), x, lower, adjoint, unit=lower)
            return scaled(exchanged(x)) if adjoint else x

        return solve

    return _by_columns(launcher, columns, b, solver)


@lowers(prim.small_cholesky)
def _(launcher: Launcher, a: Buffer) -> list[Buffer]:
    size, (factor, statuses) = (
        a.shape[-1].known,
        [Buffer(*like).allocate() for like in ((a.dtype, a.shape), (INT32, a.shape[:-2]))],
    )

    def factorise(member: _Member) -> None:
        found, status = dict[tuple[int, int], Number](), constant(0, INT32)
        for i, j in np.ndindex(size, size):
            x = member.load(a, i, j)
            for k in range(j if j <= i else 0):
                x = x.minus(found[i, k], _conjugate(found[j, k]))
            if j == i:
                x, status = x.like(sqrt(x.parts[0])), status | (x.parts[0] <= 0).to(INT32)
            found[i, j] = (
                x if j == i else x.like(0) if j > i else Number(*(part / found[j, j].parts[0] for part in x.parts))
            )
            member.store(factor, found[i, j], i, j)
        member.store(statuses, status)

    _for_each(launcher, a, factorise)
    return [factor, statuses]
