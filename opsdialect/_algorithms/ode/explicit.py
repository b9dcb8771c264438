"""Runge-Kutta pairs, which choose the steps that SciPy's choose.

The stages are a loop, so the right-hand side is compiled once however many there are.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from opsdialect._algorithms.ode.records import combined, outer, repeated, row, with_row
from opsdialect._algorithms.ode.stepping import Clock, Outcome, Piece, Problem, Stepper, Watcher, at_least, power
from opsdialect._algorithms.ode.tableaus import tableau_of
from opsdialect.dialects.prim.arithmetic import abs_, maximum, minimum, root, where
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir.dtypes import BOOL, FLOAT64
from opsdialect.ir.graph import Value

_SAFETY, _MOST_SHRINKING, _MOST_GROWTH = 0.9, 0.2, 10.0
_Notes = TypeVar("_Notes")


class _State(NamedTuple):
    clock: Clock
    y: Value
    slope: Value
    may_grow: Value


class RungeKutta(Stepper[_State]):
    def __init__(self, problem: Problem, method: str) -> None:
        super().__init__(problem)
        self._tableau = tableau_of(method)
        self.first_order, self.degree = self._tableau.error_order, len(self._tableau.dense) - 1

    def state(self, clock: Clock, y: Value, slope: Value) -> _State:
        return _State(clock, y, slope, constant(True, BOOL))

    def advance(self, state: _State, bound: Value, watcher: Watcher[_Notes], notes: _Notes) -> tuple[_State, _Notes]:
        return self.attempts(self._attempt, lambda _: constant(True, BOOL), bound, watcher, (state, notes))

    def _attempt(self, state: _State, h: Value) -> tuple[_State, Outcome]:
        tableau, t = self._tableau, state.clock.t
        slopes, y = self._stages(range(1, tableau.stages), t, state.y, h, repeated(state.slope, len(tableau.nodes)))
        error = self._error(slopes, h, self.problem.weights(maximum(abs_(state.y), abs_(y))))
        is_accepted, factor = error < 1, _SAFETY * power(error, -1 / (tableau.error_order + 1))
        wanted = h * minimum(
            at_least(factor, _MOST_SHRINKING), where(state.may_grow, constant(_MOST_GROWTH, FLOAT64), 1)
        )
        slope = where(is_accepted, row(slopes, tableau.stages - 1), state.slope)
        following = _State(state.clock, where(is_accepted, y, state.y), slope, is_accepted)
        return following, Outcome(is_accepted, wanted, (h, t, state.y, y, slopes))

    def _stages(self, numbers: range, t: Value, y: Value, h: Value, slopes: Value) -> list[Value]:
        """The slopes with those stages filled in, and the state at which the last was taken."""
        nodes, weights = (constant(x, FLOAT64) for x in (self._tableau.nodes, self._tableau.weights))

        def stage(count: Value, slopes: Value, _: Value) -> list[Value]:
            number = count + numbers.start
            point = y + h * combined(row(weights, number), slopes)
            return [with_row(slopes, number, self.problem.slope(t + h * row(nodes, number), point)), point]

        return scan(stage, [slopes, y], [], len(numbers))

    def _error(self, slopes: Value, h: Value, weights: Value) -> Value:
        """In tolerances. A state that has overflowed has no weight, and must not pass for that."""
        finite = where(weights > 0, weights, np.nan)
        high, *low = (
            self.problem.mean_square(combined(constant(x, FLOAT64), slopes) * (h * finite))
            for x in self._tableau.errors
        )
        return where(high == 0, 0, high / root(high + 0.01 * low[0])) if low else root(high)

    def polynomial(self, piece: Piece) -> Value:
        tableau, (h, t, before, after, slopes) = self._tableau, piece
        if further := range(tableau.stages, len(tableau.nodes)):
            slopes, _ = self._stages(further, t, before, h, slopes)
        first = constant(np.arange(self.degree + 1) == 0, FLOAT64)
        return outer(first, after) + h * combined(constant(tableau.dense, FLOAT64), slopes)
