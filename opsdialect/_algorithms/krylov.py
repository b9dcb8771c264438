"""Conjugate gradients, BiCGSTAB and GMRES, as loops of primitives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from opsdialect.dialects.ops.products import matmul, vdot
from opsdialect.dialects.prim.arithmetic import (
    abs_,
    complex_,
    conj,
    convert,
    floor,
    maximum,
    minimum,
    real,
    root,
    square,
    where,
)
from opsdialect.dialects.prim.array import full, iota, reduce, reshape, transpose, zeros_like
from opsdialect.dialects.prim.boundary import check, constant
from opsdialect.dialects.prim.control import loop_while
from opsdialect.dialects.prim.elementary import exp2, log2
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.errors import ConvergenceError
from opsdialect.ir.graph import Value

_RESTART = 30
_MARGIN = 0.5  # a cycle aims this far below the goal, since its running residual drifts from the true one
_ROUNDINGS = 4  # how many epsilons of `abs(A) @ abs(x)` a residual may owe to rounding

Operator = Callable[[Value], Value]


class System(NamedTuple):
    multiply: Operator
    precondition: Operator
    magnitudes: Operator | None
    """`abs(A) @ abs(x)`, if the tolerance allows for rounding."""


def unchanged(vector: Value) -> Value:
    """In place of a preconditioner."""
    return vector


def solve_iteratively(
    method: str, system: System, values: Value, b: Value, rtol: Value, maxiter: Value, name: str
) -> Value:
    """The solution for a vector `b`, or for each column of a matrix. `values` are the matrix's numbers."""

    def solve_one(vector: Value) -> Value:
        """The matrix, the vector and the preconditioner are each scaled to about 1, so no square leaves the range."""
        size, gain = _largest(vector), _normaliser(values)
        vector = _ratio(vector, size)
        multiply, precondition, magnitudes = system
        balance = 1 if precondition is unchanged else _normaliser(precondition(vector))
        scaled = System(
            lambda x: multiply(x) * gain,
            lambda r: precondition(r) * balance,
            (lambda x: magnitudes(x) * gain) if magnitudes else None,
        )
        tolerance = convert(rtol, dtype=dtypes.real_part(b.dtype))
        return _iterate(CYCLES[method], scaled, vector, tolerance, maxiter, name) * (size * gain)

    if b.rank == 1:
        return solve_one(b)
    (solutions,) = scan(lambda _, column: [solve_one(column)], [], [transpose(b, (1, 0))], b.shape[1])
    return transpose(solutions, (1, 0))


Cycle = Callable[[System, Value, Value, Value], Sequence[Value]]
"""(system, residual, goal, most steps) -> (correction, steps taken)."""


def _norm(x: Value) -> Value:
    return root(reduce(square(abs_(x)), combiner="sum", keep=()))


def _largest(x: Value) -> Value:
    return maximum(reduce(abs_(x), combiner="max", keep=()), 0)


def _normaliser(x: Value) -> Value:
    """The power of two that takes the largest element to about 1. Multiplying by it rounds nothing."""
    reach = -np.finfo(x.dtype).minexp
    return exp2(-minimum(maximum(floor(log2(_largest(x))), -reach), reach))


def _norm_of_any_scale(x: Value) -> Value:
    """For a vector that may be far smaller than the matrix, so that its squares underflow."""
    size = _largest(x)
    return _norm(_ratio(x, size)) * size


def _ratio(x: Value, y: Value) -> Value:
    """0 where a method breaks down, which ends its cycle with the progress made so far."""
    return where(y == 0, 0, x / y)


def _iterate(cycle: Cycle, system: System, b: Value, rtol: Value, maxiter: Value, name: str) -> Value:
    """Run cycles until the true residual is small enough, or stops falling."""
    goal = rtol * _norm(b)

    def unfinished(x: Value, r: Value, residual: Value, before: Value, change: Value, steps: Value) -> list[Value]:
        return [(residual > goal) & (residual < before) & (steps < maxiter)]

    def restart(x: Value, r: Value, residual: Value, before: Value, change: Value, steps: Value) -> list[Value]:
        correction, taken = cycle(system, r, _MARGIN * goal, maxiter - steps)
        r = b - system.multiply(x + correction)
        return [x + correction, r, _norm(r), residual, _largest(correction), steps + taken]

    unknown = constant(float("inf"), goal.dtype)
    start = [zeros_like(b), b, _norm(b), unknown, unknown, constant(0, INT64)]
    x, _, residual, _, change, steps = loop_while(unfinished, restart, start)
    is_solved = residual <= goal
    if system.magnitudes:
        # With a singular matrix `x` can grow until rounding explains any residual. So a quarter of the digits must
        # also hold, both of `b` and, over the last cycle, of `x`.
        eps = float(np.finfo(b.dtype).eps)
        is_rounding = residual <= _ROUNDINGS * eps * _norm_of_any_scale(system.magnitudes(x))
        is_solved |= is_rounding & (residual <= eps**0.25 * _norm(b)) & (change <= eps**0.25 * _largest(x))
    message = f"{name} did not converge: the relative residual is {{}} after {{}} steps"
    check(is_solved, ConvergenceError, message, convert(residual / _norm(b), dtype=FLOAT64), steps)
    return x


def _conjugate_gradients(system: System, r: Value, goal: Value, budget: Value) -> Sequence[Value]:
    def unfinished(x: Value, r: Value, p: Value, rz: Value, steps: Value) -> list[Value]:
        return [(_norm(r) > goal) & (rz != 0) & (steps < budget)]

    def step(x: Value, r: Value, p: Value, rz: Value, steps: Value) -> list[Value]:
        ap = system.multiply(p)
        alpha = _ratio(rz, real(vdot(p, ap)))
        r = r - alpha * ap
        z = system.precondition(r)
        following = where(alpha == 0, 0, real(vdot(r, z)))
        return [x + alpha * p, r, z + following / rz * p, following, steps + 1]

    z = system.precondition(r)
    x, *_, steps = loop_while(unfinished, step, [zeros_like(r), r, z, real(vdot(r, z)), constant(0, INT64)])
    return x, steps


def _bicgstab(system: System, shadow: Value, goal: Value, budget: Value) -> Sequence[Value]:
    def unfinished(x: Value, r: Value, p: Value, rho: Value, steps: Value) -> list[Value]:
        return [(_norm(r) > goal) & (rho != 0) & (steps < budget)]

    def step(x: Value, r: Value, p: Value, rho: Value, steps: Value) -> list[Value]:
        y = system.precondition(p)
        v = system.multiply(y)
        alpha = _ratio(rho, vdot(shadow, v))
        s = r - alpha * v
        z = system.precondition(s)
        t = system.multiply(z)
        omega = _ratio(vdot(t, s), real(vdot(t, t)))
        r = s - omega * t
        following = where((alpha == 0) | (omega == 0), 0, vdot(shadow, r))
        beta = following / rho * _ratio(alpha, omega)
        return [x + alpha * y + omega * z, r, r + beta * (p - omega * v), following, steps + 1]

    start = [zeros_like(shadow), shadow, shadow, vdot(shadow, shadow), constant(0, INT64)]
    x, *_, steps = loop_while(unfinished, step, start)
    return x, steps


def _gmres(system: System, r: Value, goal: Value, budget: Value) -> Sequence[Value]:
    """Arnoldi with two rounds of Gram-Schmidt, preconditioned on the right. `rotations @ H` is `triangle`."""
    size, dtype, length = _RESTART + 1, r.dtype, _norm(r)
    places = iota(shape=(size,))
    rows = reshape(places, shape=(size, 1))

    def row(matrix: Value, number: Value) -> Value:
        return reduce(where(rows == number, matrix, 0), combiner="sum", keep=(1,))

    def element(vector: Value, number: Value) -> Value:
        return reduce(where(places == number, vector, 0), combiner="sum", keep=())

    def unfinished(basis: Value, v: Value, rotations: Value, triangle: Value, j: Value) -> list[Value]:
        residual = length * abs_(element(row(rotations, j), constant(0, INT64)))
        return [(residual > goal) & (j < minimum(budget, _RESTART))]

    def step(basis: Value, v: Value, rotations: Value, triangle: Value, j: Value) -> list[Value]:
        basis = where(rows == j, v, basis)
        w, column = system.multiply(system.precondition(v)), full((size,), 0, dtype)
        for _ in range(2):
            overlaps = conj(matmul(basis, conj(w)))
            w, column = w - matmul(overlaps, basis), column + overlaps
        below, column = _norm_of_any_scale(w), matmul(rotations, column)
        diagonal = element(column, j)
        radius = abs_(complex_(abs_(diagonal), below))
        cosine, sine = _ratio(diagonal, radius), _ratio(below, radius)
        upper, lower = row(rotations, j), row(rotations, j + 1)
        rotations = where(rows == j, conj(cosine) * upper + sine * lower, rotations)
        rotations = where(rows == j + 1, cosine * lower - sine * upper, rotations)
        column = where(places == j, convert(radius, dtype=dtype), column)
        return [basis, _ratio(w, below), rotations, where(rows == j, column, triangle), j + 1]

    identity = convert(rows == places, dtype=dtype)
    start = [full((size, *r.shape), 0, dtype), r / length, identity, zeros_like(identity), constant(0, INT64)]
    basis, _, rotations, triangle, steps = loop_while(unfinished, step, start)

    def back_substitute(j: Value, remaining: Value, column: Value) -> list[Value]:
        weight = _ratio(element(remaining, j), element(column, j))
        return [remaining - weight * column, weight]

    target = length * row(transpose(rotations, (1, 0)), constant(0, INT64))
    _, weights = scan(back_substitute, [target], [triangle], size, reverse=True)
    return system.precondition(matmul(weights, basis)), steps


CYCLES: dict[str, Cycle] = {"cg": _conjugate_gradients, "bicgstab": _bicgstab, "gmres": _gmres}
