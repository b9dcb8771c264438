"""What the methods for square systems share: scaling, restarts from the true residual, and the verdict."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from opsdialect._algorithms.krylov.columns import (
    Operator,
    System,
    for_each,
    in_any,
    largest,
    norm,
    norm_of_any_scale,
    normaliser,
    stored,
    unchanged,
)
from opsdialect.dialects.prim.arithmetic import convert, where
from opsdialect.dialects.prim.array import zeros_like
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.control import loop_while
from opsdialect.dialects.prim.convergence import converged
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Value

_MARGIN = 0.5  # a cycle aims this far below the goal, since its running residual drifts from the true one
_ROUNDINGS = 4  # how many epsilons of `abs(A) @ abs(x)` a residual may owe to rounding

Cycle = Callable[[System, Value, Value, Value], Sequence[Value]]
"""(system, residual, goal, most steps) -> (correction, steps taken)."""


class Problem(NamedTuple):
    system: System
    b: Value
    x0: Value | None
    size: Value
    """That of the matrix's largest elements."""
    has_any_scale: bool
    """Whether the preconditioner may be far from the inverse in scale."""
    magnitudes: Operator | None
    """`abs(A) @ abs(x)`, if the tolerance allows for rounding."""


def solve_iteratively(cycle: Cycle, problem: Problem, rtol: Value, maxiter: Value, name: str) -> Sequence[Value]:
    """The solution, and the steps that it took. Cycles run until the true residual is small enough, or stops falling.

    The matrix, each column and the preconditioner are scaled to about 1, so that no square leaves the range.
    """
    (multiply, precondition), gain, unit = problem.system, normaliser(problem.size), normaliser(largest(problem.b))
    b = problem.b * unit
    balance = normaliser(largest(precondition(b))) if problem.has_any_scale else 1 / gain
    system = System(
        lambda x: multiply(stored(x)) * gain,
        unchanged if precondition is unchanged else lambda r: precondition(r) * balance,
    )
    goal = convert(rtol, dtype=dtypes.real_part(b.dtype)) * norm(b)

    def unfinished(x: Value, r: Value, residual: Value, before: Value, change: Value, steps: Value) -> list[Value]:
        return [in_any((residual > goal) & (residual < before)) & (steps < maxiter)]

    def restart(x: Value, r: Value, residual: Value, before: Value, change: Value, steps: Value) -> list[Value]:
        is_active = (residual > goal) & (residual < before)
        correction, taken = cycle(system, r, where(is_active, _MARGIN * goal, np.inf), maxiter - steps)
        x = x + where(is_active, correction, 0)
        r = b - system.multiply(x)
        return [
            x,
            r,
            norm(r),
            where(is_active, residual, 0),
            where(is_active, largest(correction), change),
            steps + taken,
        ]

    x = zeros_like(b) if problem.x0 is None else where(largest(b) == 0, 0, problem.x0 * (unit / gain))
    r, unknown = b if problem.x0 is None else b - system.multiply(x), for_each(b, np.inf)
    x, _, residual, _, change, steps = loop_while(
        unfinished, restart, [x, r, norm(r), unknown, unknown, constant(0, INT64)]
    )
    is_solved = residual - goal <= 0
    if problem.magnitudes:
        # With a singular matrix `x` can grow until rounding explains any residual. So a quarter of the digits must
        # also hold, both of `b` and, over the last cycle, of `x`.
        eps = float(np.finfo(b.dtype).eps)
        is_rounding = residual <= _ROUNDINGS * eps * norm_of_any_scale(problem.magnitudes(x) * gain)
        is_solved |= is_rounding & (residual <= eps**0.25 * norm(b)) & (change <= eps**0.25 * largest(x))
    return converged(x * (gain / unit), is_solved, name, residual / norm(b), steps), steps
