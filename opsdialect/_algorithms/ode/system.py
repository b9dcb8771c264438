"""The operands of the primitives by name, and the steppers for the problem and for its adjoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opsdialect._algorithms.dense.lu import DenseFactorisation
from opsdialect._algorithms.direct import factorise
from opsdialect._algorithms.ode.explicit import RungeKutta
from opsdialect._algorithms.ode.packing import as_complex, as_reals, share_of_one
from opsdialect._algorithms.ode.records import rows
from opsdialect._algorithms.ode.stepping import Problem, Stepper
from opsdialect._algorithms.ode.stiff import BackwardDifferences, Solve
from opsdialect._algorithms.ode.tableaus import EXPLICIT_METHODS
from opsdialect.dialects.prim.arithmetic import abs_, convert, maximum, minimum, where
from opsdialect.dialects.prim.array import index_along, reduce, reshape, transpose
from opsdialect.dialects.prim.boundary import as_scalar, constant
from opsdialect.dialects.prim.convergence import integration_failed
from opsdialect.dialects.prim.factors import sparse_solve
from opsdialect.dialects.prim.patterns import coordinate
from opsdialect.dialects.prim.windows import concat
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Extent, Value
from opsdialect.ir.primitive import Body

STIFF_METHOD = "BDF"
METHODS = (*EXPLICIT_METHODS, STIFF_METHOD)


class Given(NamedTuple):
    """The first operands of both primitives. Only the first three have derivatives."""

    y0: Value
    t0: Value
    times: Value
    t1: Value
    rtol: Value
    atol: Value
    max_step: Value
    first_step: Value

    @property
    def direction(self) -> Value:
        return where(self.t1 < self.t0, -1, constant(1, FLOAT64))

    @property
    def atol_of_derivatives(self) -> Value:
        """For those of size 1. The state's own says little of them if it is far from `rtol`."""
        return minimum(maximum(reduce(self.atol, combiner="max", keep=()), 1e-6 * self.rtol), self.rtol)


@dataclass
class System:
    """The user's state, followed by its tangents: each `order` of derivative doubles it."""

    given: Given
    slope: Body
    jacobian: Sequence[Body]
    """A stiff method's, for the user's state alone and `as_reals`: a matrix, or the values on the pattern."""
    pattern: Sequence[Value]
    method: str
    order: int
    where: str

    @property
    def size(self) -> Extent:
        """That of the user's state."""
        size: Extent = self.given.y0.shape[0] // 2**self.order
        return size

    def forwards(self) -> Stepper[Any]:
        given, sign = self.given, self.given.direction
        problem = Problem(
            lambda t, y: sign * self.slope(sign * t, y)[0],
            given.rtol,
            given.atol,
            share_of_one(self.size),
            lambda t: given.max_step,
            self.failure(sign, is_derivative=self.order > 0),
        )
        return self.stepper(problem, lambda t, y: (sign * t, y), is_adjoint=False)

    def failure(self, sign: Value, is_derivative: bool) -> Callable[[Value, Value, Value], None]:
        name = "the derivative of the solution" if is_derivative else "the solution"

        def fail(y: Value, t: Value, steps: Value) -> None:
            operands = [rows(y, 0, self.size), as_scalar(sign * t), as_scalar(steps)]
            integration_failed.apply(operands, {"name": name, "where": self.where})

        return fail

    def stepper(
        self, problem: Problem, point: Callable[[Value, Value], tuple[Value, Value]], is_adjoint: bool
    ) -> Stepper[Any]:
        """`point` turns the problem's time and state into those at which the Jacobian is taken."""
        if not self.jacobian:
            return RungeKutta(problem, self.method)

        def factorised(t: Value, y: Value, c: Value) -> Solve:
            return self._solve(self.given.direction * c, self.jacobian[0](*point(t, y))[0], is_adjoint)

        return BackwardDifferences(problem, factorised, lag=self.order + is_adjoint)

    def _solve(self, c: Value, jacobian: Value, is_adjoint: bool) -> Solve:
        """The tangents share the state's factors. Nothing is checked, since a bad solution only shortens the step."""
        indices = [
            convert(coordinate(*self.pattern, axis=axis), dtype=INT64)
            if self.pattern
            else index_along(axis, jacobian.shape)
            for axis in range(2)
        ]
        finite = where(abs_(jacobian) < np.inf, jacobian, 0)
        factors = factorise(convert(indices[0] == indices[1], dtype=FLOAT64) - c * finite, *self.pattern)
        (length,) = self.given.y0.shape

        def solve(residual: Value, factor: Value) -> Value:
            columns = as_reals(transpose(reshape(rows(residual, 0, length), shape=(2**self.order, self.size)), (1, 0)))
            if isinstance(factors, DenseFactorisation):
                x = factors.solve(columns, adjoint=is_adjoint)
            else:
                x = sparse_solve(factors.factors, columns, adjoint=is_adjoint, is_checked=False)
            x = as_complex(x, self.size) if dtypes.is_complex(residual.dtype) else x
            x = factor * reshape(transpose(x, (1, 0)), shape=(length,))
            if is_adjoint:  # the parameters' cotangents follow, on which nothing depends
                x = concat(x, rows(residual, length, residual.shape[0] - length), axis=0)
            return reshape(x, shape=residual.shape)

        return solve
