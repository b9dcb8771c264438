"""What all methods share: the problem, the clock, the first step, and the loop over steps.

Time only runs forwards here. A problem that runs the other way has its time negated.
"""

import abc
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from opsdialect._algorithms.ode.records import changed_if, repeat, row
from opsdialect.dialects.prim.arithmetic import abs_, convert, imag, maximum, minimum, real, root, square, where
from opsdialect.dialects.prim.array import reduce
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.elementary import exp2, log2
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Value

EPS = float(np.finfo(FLOAT64).eps)
_TINY = 1e-290
_STRETCH = 1 + 1e-10
"""A step may grow by this much, rather than leave a sliver."""
_STEPS_BETWEEN_LOOKS, _LEAST_PROGRESS = 100_000, 1e-3
"""A run that covers a smaller share of the remaining time crawls, as where the slope flips at each step."""


class Problem(NamedTuple):
    slope: Callable[[Value, Value], Value]
    rtol: Value
    atol: Value
    shares: Value
    """The elements' weights in a mean."""
    largest_step: Callable[[Value], Value]
    """From a given time."""
    fail: Callable[[Value, Value, Value], None]
    """It raises, given the state, the time and the number of steps."""

    def weights(self, size: Value) -> Value:
        """What turns the errors of elements of that size into multiples of their tolerances."""
        return 1 / maximum(self.atol + self.rtol * size, _TINY)

    def mean_square(self, x: Value) -> Value:
        squares = square(real(x)) + square(imag(x)) if dtypes.is_complex(x.dtype) else square(x)
        return reduce(squares * self.shares, combiner="sum", keep=())


def power(x: Value, exponent: Value | float) -> Value:
    return exp2(log2(x) * exponent)


def at_least(x: Value, bound: Value | float) -> Value:
    """It gives the bound for NaN."""
    return where(x > bound, x, bound)


class Clock(NamedTuple):
    t: Value
    lost: Value
    """What rounding has kept out of `t`. So a fast transient is resolved, however late it begins."""
    origin: Value
    h: Value
    """The step that the method would like to take next."""
    steps: Value
    last_look: Value

    @staticmethod
    def at(t: Value, h: Value) -> "Clock":
        return Clock(t, constant(0, FLOAT64), t, h, constant(0, INT64), t)

    def until(self, time: Value) -> Value:
        return (time - self.t) - self.lost

    @property
    def least_step(self) -> Value:
        return maximum(10 * EPS * minimum(abs_(self.t), self.t - self.origin), _TINY)


class State(Protocol):
    """A named tuple, with all that a method keeps between steps."""

    @property
    def clock(self) -> Clock: ...

    @property
    def y(self) -> Value: ...


Piece = tuple[Value, ...]
"""The length of a step, and then whatever its polynomial is made of."""


class Outcome(NamedTuple):
    is_accepted: Value
    wanted: Value
    """The length of the next attempt."""
    piece: Piece


_State = TypeVar("_State", bound=State)
_Notes = TypeVar("_Notes")
Attempt = Callable[[_State, Value], tuple[_State, Outcome]]
"""Try a step of that length. It leaves the clock as it is."""


class Watcher(Generic[_Notes]):
    """What keeps notes of the steps. This one keeps none."""

    def has_room(self, notes: _Notes) -> Value:
        return constant(True, dtypes.BOOL)

    def noted(self, notes: _Notes, clock: Clock, y: Value, outcome: Outcome) -> _Notes:
        return notes


class Stepper(abc.ABC, Generic[_State]):
    first_order: int
    """That of the error estimate of its first step."""
    degree: int
    """That of its polynomials."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abc.abstractmethod
    def state(self, clock: Clock, y: Value, slope: Value) -> _State: ...

    @abc.abstractmethod
    def polynomial(self, piece: Piece) -> Value:
        """The coefficients of the solution, from the lowest. Its variable goes from -1 to 0 during the step."""

    @abc.abstractmethod
    def advance(self, state: _State, bound: Value, watcher: Watcher[_Notes], notes: _Notes) -> tuple[_State, _Notes]:
        """Go on until the time `bound`, or until the notes are full."""

    def start(self, t: Value, y: Value, bound: Value, first_step: Value) -> _State:
        """Unless the first step is positive, it is guessed as in Hairer, Nørsett and Wanner, section II.4."""
        problem, slope = self.problem, self.problem.slope(t, y)

        def size(x: Value) -> Value:
            return root(problem.mean_square(x * problem.weights(abs_(y))))

        probe = minimum(where(minimum(size(y), size(slope)) < 1e-5, 1e-6, 0.01 * size(y) / size(slope)), bound - t)
        bend = size(problem.slope(t + probe, y + probe * slope) - slope) / probe
        change = at_least(bend, size(slope))
        guess = where(change <= 1e-15, maximum(1e-6, probe * 1e-3), power(0.01 / change, 1 / (self.first_order + 1)))
        return self.state(Clock.at(t, where(first_step > 0, first_step, minimum(100 * probe, guess))), y, slope)

    def length(self, clock: Clock, bound: Value) -> Value:
        """That of the next attempt."""
        h = at_least(minimum(clock.h, self.problem.largest_step(clock.t)), clock.least_step)
        return where(h * _STRETCH >= clock.until(bound), clock.until(bound), h)

    def attempts(
        self,
        attempt: Attempt[_State],
        may_go_on: Callable[[_State], Value],
        bound: Value,
        watcher: Watcher[_Notes],
        initial: tuple[_State, _Notes],
    ) -> tuple[_State, _Notes]:
        def step(carry: tuple[_State, _Notes]) -> tuple[_State, _Notes]:
            state, notes = carry
            state, outcome = attempt(state, h := self.length(state.clock, bound))
            clock = self._ticked(state, h, bound, outcome)
            return state._replace(clock=clock), watcher.noted(notes, clock, state.y, outcome)  # type: ignore[attr-defined]

        return repeat(lambda carry: is_under_way(carry, bound, watcher) & may_go_on(carry[0]), step, initial)

    def _ticked(self, state: _State, h: Value, bound: Value, outcome: Outcome) -> Clock:
        """The clock after an attempt. It raises if the steps have become too small to get anywhere."""
        old, is_accepted = state.clock, outcome.is_accepted
        taken, arrives = where(is_accepted, h, 0) + old.lost, is_accepted & (h >= old.until(bound))
        t, steps = where(arrives, bound, old.t + taken), old.steps + convert(is_accepted, dtype=INT64)
        looks = is_accepted & (steps % _STEPS_BETWEEN_LOOKS == 0)
        crawls = looks & (t - old.last_look < _LEAST_PROGRESS * (bound - t))
        underflows = ~is_accepted & ~(h > old.least_step)

        def fail(t: Value, read: tuple[_State, Value]) -> Value:
            self.problem.fail(read[0].y, t, read[1])
            return t

        lost = where(arrives, 0, taken - (t - old.t))
        t = changed_if(crawls | underflows, fail, t, (state, steps))
        return Clock(t, lost, old.origin, outcome.wanted, steps, where(looks, t, old.last_look))


def is_under_way(carry: tuple[State, _Notes], bound: Value, watcher: Watcher[_Notes]) -> Value:
    return (carry[0].clock.until(bound) > 0) & watcher.has_room(carry[1])


def horner(coefficients: Sequence[Value], x: Value) -> Value:
    return coefficients[0] + x * horner(coefficients[1:], x) if coefficients[1:] else coefficients[0]


def terms_of(polynomial: Value) -> list[Value]:
    count = polynomial.shape[0]
    assert isinstance(count, int)
    return [row(polynomial, n) for n in range(count)]
