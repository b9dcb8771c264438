"""The methods that keep only a few vectors: conjugate gradients, MINRES and BiCGSTAB.

Each is a `Cycle`. A column that has reached its goal takes steps of length zero until the others have too.
"""

from collections.abc import Sequence

from opsdialect._algorithms.krylov.columns import System, dot, for_each, in_any, ratio, squared_norm, stored, unchanged
from opsdialect.dialects.prim.arithmetic import abs_, complex_, maximum, real, root, square, where
from opsdialect.dialects.prim.array import zeros_like
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.control import loop_while
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Value
from opsdialect.ir.primitive import Body


def _run(step: Body, start: Sequence[Value], goal: Value, budget: Value) -> Sequence[Value]:
    """The state begins with the correction and the residual's squared norm."""

    def unfinished(steps: Value, x: Value, squared: Value, *rest: Value) -> list[Value]:
        return [in_any(root(squared) > goal) & (steps < budget)]

    steps, x, *_ = loop_while(
        unfinished, lambda steps, *state: [steps + 1, *step(*state)], [constant(0, INT64), *start]
    )
    return x, steps


def conjugate_gradients(system: System, r: Value, goal: Value, budget: Value) -> Sequence[Value]:
    def step(x: Value, squared: Value, r: Value, p: Value, before: Value) -> list[Value]:
        z = system.precondition(r)
        rz = squared if system.precondition is unchanged else real(dot(r, z))
        p = stored(z + ratio(rz, before) * p)
        ap = system.multiply(p)
        alpha = where(root(squared) > goal, ratio(rz, real(dot(p, ap))), 0)
        r = r - alpha * ap
        return [x + alpha * p, where(alpha == 0, 0, squared_norm(r)), r, p, rz]

    return _run(step, [zeros_like(r), squared_norm(r), r, zeros_like(r), for_each(r, 0)], goal, budget)


def minres(system: System, r: Value, goal: Value, budget: Value) -> Sequence[Value]:
    """Lanczos vectors `q`, with `z` preconditioned, and the last two rotations of the tridiagonal matrix's QR.

    `phi` is the residual's length in the preconditioner's norm. The goal is for the plain norm, so `r` is kept too.
    """

    def normalised(w: Value) -> tuple[Value, Value, Value]:
        z = system.precondition(w)
        beta = root(maximum(real(dot(w, z)), 0))
        return w * ratio(for_each(w, 1), beta), z * ratio(for_each(w, 1), beta), beta

    def step(
        x: Value, squared: Value, r: Value, phi: Value, q: Value, z: Value, beta: Value, *past: Value
    ) -> list[Value]:
        old_q, d, old_d, cosine, sine, old_cosine, old_sine = past
        w = system.multiply(z)
        alpha = real(dot(z, w))
        new_q, new_z, new_beta = normalised(w - alpha * q - beta * old_q)
        above, diagonal = cosine * old_cosine * beta + sine * alpha, cosine * alpha - sine * old_cosine * beta
        inverse = ratio(for_each(r, 1), abs_(complex_(diagonal, new_beta)))
        new_cosine, new_sine = diagonal * inverse, new_beta * inverse
        new_d = (z - above * d - old_sine * beta * old_d) * inverse
        length = where(root(squared) > goal, new_cosine * phi, 0)
        r = square(new_sine) * r - new_sine * length * new_q
        state = [x + length * new_d, squared_norm(r), r, -new_sine * phi, new_q, new_z, new_beta]
        return [*state, q, new_d, d, new_cosine, new_sine, cosine, sine]

    (q, z, phi), nothing, zero, one = normalised(r), zeros_like(r), for_each(r, 0), for_each(r, 1)
    return _run(
        step, [nothing, squared_norm(r), r, phi, q, z, zero, *[nothing] * 3, one, zero, one, zero], goal, budget
    )


def bicgstab(system: System, shadow: Value, goal: Value, budget: Value) -> Sequence[Value]:
    def step(x: Value, squared: Value, r: Value, p: Value, rho: Value) -> list[Value]:
        y, is_active = system.precondition(p), root(squared) > goal
        v = system.multiply(y)
        alpha = where(is_active, ratio(rho, dot(shadow, v)), 0)
        s = r - alpha * v
        z = system.precondition(s)
        t = system.multiply(z)
        omega = where(is_active, ratio(dot(t, s), squared_norm(t)), 0)
        r = s - omega * t
        following = where((alpha == 0) | (omega == 0), 0, dot(shadow, r))
        p = r + ratio(following, rho) * ratio(alpha, omega) * (p - omega * v)
        return [x + alpha * y + omega * z, where(following == 0, 0, squared_norm(r)), r, p, following]

    return _run(step, [zeros_like(shadow), squared_norm(shadow), shadow, shadow, dot(shadow, shadow)], goal, budget)
