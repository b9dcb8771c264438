"""`prim.solve`: its implicit derivatives, and its expansion into a factorisation or into loops of primitives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect.dialects.ops import arithmetic, shapes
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
from opsdialect.dialects.prim.control import loop_while, scan
from opsdialect.dialects.prim.elementary import exp2, log2
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.patterns import assemble
from opsdialect.dialects.prim.regions import own_operands, own_params
from opsdialect.dialects.prim.solving import NOT_FINITE, SINGULAR, factor, solve, substitute
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.errors import ConvergenceError
from opsdialect.ir.graph import Node, Tangents, Value, current_graph
from opsdialect.transforms.linearize import fresh_variable, pull_back

_RESTART = 30
_MARGIN = 0.5  # a cycle aims this far below the goal, since its running residual drifts from the true one
_ROUNDINGS = 4  # how many epsilons of `abs(A) @ abs(x)` a residual may owe to rounding

Operator = Callable[[Value], Value]


def _operator(node: Node, values: Value) -> Operator:
    """The product with the node's matrix, or with another on its pattern."""
    pattern = own_operands(node)[4:]
    matrix = assemble(*pattern, values, format="csr") if pattern else values
    if node.params["adjoint"]:
        matrix = arithmetic.conj(shapes.transpose(matrix))
    return lambda x: reshape(matmul(matrix, x), shape=x.shape)


def _solve_again(node: Node, b: Value, adjoint: bool) -> Value:
    values, _, *rest = own_operands(node)
    return solve.build([values, b, *rest], node.params["regions"], **{**own_params(node), "adjoint": adjoint})[0]


@solve.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    change = total([tangents[1], None if tangents[0] is None else -_operator(node, tangents[0])(node.result)])
    return None if change is None else _solve_again(node, change, node.params["adjoint"])


solve.transposes(lambda node, cotangent, position: _solve_again(node, cotangent, not node.params["adjoint"]))


def expand_solve(node: Node) -> Sequence[Value]:
    values, b, rtol, maxiter, *pattern = own_operands(node)
    method, adjoint = node.params["method"], node.params["adjoint"]
    if method == "lu":
        factors = factor(values, *pattern)
        with current_graph().at(node.params["where"]):
            check(factors != NOT_FINITE, LinAlgError, "the matrix has an infinite or NaN element")
            check(factors != SINGULAR, LinAlgError, f"the matrix is singular to the precision of {values.dtype}")
        return [reshape(substitute(factors, b, adjoint=adjoint), shape=b.shape)]

    def precondition(vector: Value) -> Value:
        for region in node.params["regions"]:
            if not adjoint:
                return region(vector)[0]  # type: ignore[no-any-return]
            point = fresh_variable(zeros_like(vector))
            (transposed,) = pull_back([point], region(point), [vector])
            return zeros_like(vector) if transposed is None else transposed
        return vector

    def solve_one(vector: Value) -> Value:
        """The matrix, the vector and the preconditioner are each scaled to about 1, so no square leaves the range."""
        size, gain = _largest(vector), _normaliser(values)
        vector = _ratio(vector, size)
        balance = _normaliser(precondition(vector)) if node.params["regions"] else 1
        system = _System(
            lambda x: _operator(node, values)(x) * gain,
            lambda r: precondition(r) * balance,
            (lambda x: _operator(node, abs_(values))(abs_(x)) * gain) if node.params.get("allows_rounding") else None,
        )
        name = f"the adjoint {method} solve" if adjoint else method
        tolerance = convert(rtol, dtype=dtypes.real_part(b.dtype))
        return _iterate(_CYCLES[method], system, vector, tolerance, maxiter, name) * (size * gain)

    with current_graph().at(node.params["where"]):
        if b.rank == 1:
            return [solve_one(b)]
        (solutions,) = scan(lambda _, column: [solve_one(column)], [], [transpose(b, (1, 0))], b.shape[1])
    return [transpose(solutions, (1, 0))]


class _System(NamedTuple):
    multiply: Operator
    precondition: Operator
    magnitudes: Operator | None
    """`abs(A) @ abs(x)`, if the tolerance allows for rounding."""


Cycle = Callable[[_System, Value, Value, Value], Sequence[Value]]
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


def _iterate(cycle: Cycle, system: _System, b: Value, rtol: Value, maxiter: Value, name: str) -> Value:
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


def _conjugate_gradients(system: _System, r: Value, goal: Value, budget: Value) -> Sequence[Value]:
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


def _bicgstab(system: _System, shadow: Value, goal: Value, budget: Value) -> Sequence[Value]:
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


def _gmres(system: _System, r: Value, goal: Value, budget: Value) -> Sequence[Value]:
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


_CYCLES: dict[str, Cycle] = {"cg": _conjugate_gradients, "bicgstab": _bicgstab, "gmres": _gmres}
