"""The stiff method: Shampine and Reichelt's variant of the backward differentiation formulas, of orders 1 to 5.

The history is the polynomial through the last few states, by its coefficients. So a new step length only scales those,
and a step with any change of order is one small matrix, from a table.

An outer loop takes a Jacobian and factorises. The inner one takes steps for as long as those factors serve.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.polynomial.polynomial import polyfromroots
from numpy.typing import NDArray

from opsdialect._algorithms.ode.records import combined, outer, repeat, row, rows
from opsdialect._algorithms.ode.stepping import (
    EPS,
    Clock,
    Outcome,
    Piece,
    Problem,
    Stepper,
    Watcher,
    at_least,
    is_under_way,
    power,
)
from opsdialect.dialects.prim.arithmetic import abs_, convert, maximum, minimum, multiply, root, where
from opsdialect.dialects.prim.array import iota, transpose, zeros_like
from opsdialect.dialects.prim.boundary import constant
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Value

_TERMS = 6
_KAPPA = np.array([0, -0.185, -1 / 9, -0.0823, -0.0415, 0])
_GAMMA = np.cumsum([0, *(1 / np.arange(1, _TERMS))])
_LEADING = (1 - _KAPPA) * _GAMMA
_ERROR = np.array([np.inf, *(_KAPPA * _GAMMA + 1 / np.arange(1, _TERMS + 1))[1:], np.inf])
"""For each order, a step's error over its correction. The orders 0 and 6 are never chosen."""
_FACTORIALS = [math.factorial(order) for order in range(_TERMS)]
_SHIFT = np.array([[math.comb(j, i) for j in range(_TERMS)] for i in range(_TERMS)], float)
"""It moves a polynomial's origin one step on."""

_SAFETY, _MOST_SHRINKING, _LEAST_GROWTH, _MOST_GROWTH, _AFTER_DIVERGENCE = 0.8, 0.2, 1.2, 10.0, 0.25
_MOST_ITERATIONS, _NEWTON_TOLERANCE = 4, 0.3
_MOST_MISMATCH, _MOST_AGE = 0.15, 50
_Notes = TypeVar("_Notes")

Solve = Callable[[Value, Value], Value]
"""It takes a residual, and a factor for the part of the solution that the matrix gives."""
Factorise = Callable[[Value, Value, Value], Solve]
"""From `(t, y, c)` to the solve with `1 - c * jacobian(t, y)`."""


def _zero_at(points: range) -> NDArray[Any]:
    """The monic polynomial that vanishes so many steps ago."""
    return np.pad(polyfromroots([-point for point in points]), (0, _TERMS - 1 - len(points)))


def _updates() -> NDArray[Any]:
    """Matrices from the polynomial and the correction to the next polynomial. The first stands for a rejection.

    Each order has three more, for lowering it, keeping it and raising it.
    """
    table = [np.eye(_TERMS, _TERMS + 1)]
    for order in range(1, _TERMS):
        kept = np.column_stack([_SHIFT, _zero_at(range(1, order + 1)) / math.factorial(order)])
        raised = kept.copy()
        if order + 1 < _TERMS:
            raised[:, -1] += _zero_at(range(order + 1)) / math.factorial(order + 1)
        table += [kept - np.outer(_zero_at(range(order)), kept[order]), kept, raised]
    return np.array(table)


def _of_order(table: Any, order: Value) -> Value:
    return row(constant(table, FLOAT64), order)


def _powers(x: Value) -> Value:
    return functools.reduce(multiply, (where(iota(shape=(_TERMS,)) > n, x, 1) for n in range(_TERMS - 1)))


class _State(NamedTuple):
    clock: Clock
    polynomial: Value
    spacing: Value
    """The unit of the polynomial's variable."""
    order: Value
    correction: Value
    """That of the last step."""
    equal_steps: Value
    age: Value
    """How many steps the factors have served."""
    rate: Value
    """By how much an iteration with them is thought to shrink the error."""

    @property
    def y(self) -> Value:
        return row(self.polynomial, 0)


class _Newton(NamedTuple):
    correction: Value
    size: Value
    """That of the last change."""
    rate: Value
    iterations: Value


class BackwardDifferences(Stepper[_State]):
    first_order, degree = 1, _TERMS - 1

    def __init__(self, problem: Problem, factorise: Factorise, lag: int) -> None:
        """The matrix leaves out how derivatives depend on states. So a change takes `lag` iterations to reach all."""
        super().__init__(problem)
        self._factorise, self._lag = factorise, lag

    def state(self, clock: Clock, y: Value, slope: Value) -> _State:
        first, second = (constant(x, FLOAT64) for x in np.eye(2, _TERMS))
        zero, one = constant(0, INT64), constant(1, FLOAT64)
        line = outer(first, y) + outer(second, where(abs_(slope) < np.inf, slope, 0))  # or it would spoil `y`
        return _State(clock, line, one, zero + 1, zeros_like(y), zero, zero, one)

    def polynomial(self, piece: Piece) -> Value:
        return piece[1]

    def advance(self, state: _State, bound: Value, watcher: Watcher[_Notes], notes: _Notes) -> tuple[_State, _Notes]:
        def coefficient(state: _State) -> Value:
            return self.length(state.clock, bound) / _of_order(_LEADING, state.order)

        def with_new_factors(carry: tuple[_State, _Notes]) -> tuple[_State, _Notes]:
            state, factored = carry[0], coefficient(carry[0])
            attempt = functools.partial(self._attempt, self._factorise(state.clock.t, state.y, factored), factored)

            def they_serve(state: _State) -> Value:
                return (state.age < _MOST_AGE) & (_mismatch(coefficient(state), factored) < _MOST_MISMATCH)

            fresh = state._replace(age=constant(0, INT64), rate=constant(1, FLOAT64))
            return self.attempts(attempt, they_serve, bound, watcher, (fresh, carry[1]))

        return repeat(lambda carry: is_under_way(carry, bound, watcher), with_new_factors, (state, notes))

    def _attempt(self, solve: Solve, factored: Value, state: _State, h: Value) -> tuple[_State, Outcome]:
        order, powers, leading = state.order, _powers(h / state.spacing), _of_order(_LEADING, state.order)
        predicted, drift = (combined(constant(x, FLOAT64) * powers, state.polynomial) for x in _SHIFT[:2])
        weights, c = self.problem.weights(abs_(predicted)), h / leading

        def change(correction: Value) -> Value:
            """Where `c` has moved since the factors were made, stiff and mild modes share the harm."""
            slope = self.problem.slope(state.clock.t + h, predicted + correction)
            return solve(c * slope - drift * (1 / leading) - correction, 2 * factored / (c + factored))

        def size(x: Value) -> Value:
            return root(self.problem.mean_square(x * weights))

        newton = self._iterated(change, size, zeros_like(predicted), maximum(state.rate, _mismatch(c, factored)))
        correction, converged = newton.correction, self._has_converged(newton)
        highest = row(state.polynomial, order) * (row(powers, order) * _of_order(_FACTORIALS, order))
        differences = highest + correction, correction, correction - state.correction
        errors = [size(x) * _of_order(_ERROR, order + n) for n, x in enumerate(differences, -1)]
        is_accepted = converged & (errors[1] <= 1)
        equal_steps = where(h == state.spacing, state.equal_steps, 0) + 1
        factor, shift = _next_step(errors, order, is_accepted, equal_steps > order)
        # A Jacobian that is old gets the blame first.
        factor = where(converged, factor, where(state.age > 0, 1, constant(_AFTER_DIVERGENCE, FLOAT64)))

        update = row(constant(_updates().transpose(0, 2, 1), FLOAT64), where(is_accepted, 3 * order + shift - 1, 0))
        scaled = transpose(rows(update, 0, _TERMS), (1, 0)) * where(is_accepted, powers, 1)
        correction = where(is_accepted, correction, state.correction)
        following = _State(
            state.clock,
            combined(scaled, state.polynomial) + outer(row(update, _TERMS), correction),
            where(is_accepted, h, state.spacing),
            order + shift,
            correction,
            where(is_accepted & (shift == 0), equal_steps, 0),
            where(converged, state.age + convert(is_accepted, dtype=INT64), _MOST_AGE),
            minimum(1.5 * at_least(newton.rate, 1e-3), 1),  # it is measured again before long
        )
        return following, Outcome(is_accepted, h * factor, (following.spacing, following.polynomial))

    def _iterated(
        self, change: Callable[[Value], Value], size: Callable[[Value], Value], zeros: Value, rate: Value
    ) -> _Newton:
        def goes_on(newton: _Newton) -> Value:
            is_hopeful = (
                (newton.iterations < _MOST_ITERATIONS + self._lag) & (newton.rate <= 2) & (newton.size < np.inf)
            )
            return is_hopeful & ~self._has_converged(newton)

        def iteration(old: _Newton) -> _Newton:
            step = change(old.correction)
            rate = where(old.iterations > self._lag, at_least(size(step) / old.size, 0.2 * old.rate), old.rate)
            return _Newton(old.correction + step, size(step), rate, old.iterations + 1)

        return repeat(goes_on, iteration, _Newton(zeros, constant(0, FLOAT64), rate, constant(0, INT64)))

    def _has_converged(self, newton: _Newton) -> Value:
        tolerance = maximum(10 * EPS / self.problem.rtol, _NEWTON_TOLERANCE)
        return (newton.iterations > self._lag) & (newton.size * minimum(1.5 * newton.rate, 1) <= tolerance)


def _mismatch(c: Value, factored: Value) -> Value:
    """The rate of convergence that it allows at best."""
    return abs_(c - factored) / (c + factored)


def _next_step(errors: list[Value], order: Value, is_accepted: Value, is_settled: Value) -> tuple[Value, Value]:
    """The factor for the step's length, and the change of order, given the errors of the three nearest orders."""
    lower, same, higher = (
        at_least(_SAFETY * power(error, -1 / convert(order + n, dtype=FLOAT64)), _MOST_SHRINKING)
        for n, error in enumerate(errors)
    )
    best, adapts = maximum(same, maximum(lower, higher)), is_accepted & is_settled
    shift = where(adapts & (same < best), where(lower < best, 1, constant(-1, INT64)), 0)
    is_worth_it = adapts & ((best < 1) | (best >= _LEAST_GROWTH))
    return where(is_accepted, where(is_worth_it, minimum(best, _MOST_GROWTH), 1), same), shift
