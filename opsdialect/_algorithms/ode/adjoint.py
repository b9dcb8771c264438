"""Reverse mode: the adjoint equation, solved backwards with steps and an error control of its own.

It reads the solution from the polynomials of the forward steps, which are kept for one segment at a time. One loop
first goes up the segments, saving the state at which each begins, and then down again, redoing each from that state.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opsdialect._algorithms.ode.confirmation import Course, Following, Found, confirmed
from opsdialect._algorithms.ode.records import changed_if, each, repeat, repeated, row, with_row
from opsdialect._algorithms.ode.stepping import Clock, Outcome, Problem, Stepper, Watcher, horner, terms_of
from opsdialect._algorithms.ode.system import System
from opsdialect.dialects.prim.arithmetic import abs_, convert, maximum, minimum, where
from opsdialect.dialects.prim.array import broadcast, full, reduce, reshape, zeros_like
from opsdialect.dialects.prim.boundary import as_scalar, as_tensor, constant, extent_value
from opsdialect.dialects.prim.control import segment_length
from opsdialect.dialects.prim.windows import concat, pad
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64
from opsdialect.ir.graph import Extent, Value, as_extent

_MOST_STEPS_CROSSED = 4
"""By one step backwards, so that it cannot miss a pulse that the way forwards has found."""


class _Tape(NamedTuple):
    """The steps of a segment."""

    ends: Value
    lengths: Value
    polynomials: Value
    filled: Value

    def step_at(self, t: Value) -> Value:
        def halved(bounds: tuple[Value, Value]) -> tuple[Value, Value]:
            middle = (bounds[0] + bounds[1]) // 2
            is_later = row(self.ends, middle) < t
            return where(is_later, middle + 1, bounds[0]), where(is_later, bounds[1], middle)

        return repeat(lambda bounds: bounds[0] < bounds[1], halved, (constant(0, INT64), self.filled - 1))[0]

    def state_at(self, t: Value) -> Value:
        step = self.step_at(t)
        x = maximum((t - row(self.ends, step)) / row(self.lengths, step), -1)
        return horner(terms_of(row(self.polynomials, step)), x)

    def reach_from(self, t: Value) -> Value:
        earlier = self.step_at(t) - _MOST_STEPS_CROSSED
        distance = t - row(self.ends, maximum(earlier, 0))
        return where((earlier >= 0) & (distance > 0), distance, np.inf)


class _Recorder(Watcher[_Tape]):
    def __init__(self, stepper: Stepper[Any]) -> None:
        self._stepper = stepper

    def has_room(self, notes: _Tape) -> Value:
        return notes.filled < extent_value(notes.ends.shape[0])

    def noted(self, notes: _Tape, clock: Clock, y: Value, outcome: Outcome) -> _Tape:
        """What a rejected step writes is written over."""
        written = clock.t, outcome.piece[0], self._stepper.polynomial(outcome.piece)
        ends, lengths, polynomials = (with_row(whole, notes.filled, x) for whole, x in zip(notes, written))
        return _Tape(ends, lengths, polynomials, notes.filled + convert(outcome.is_accepted, dtype=INT64))


class _Jumps:
    """The cotangents, scaled to at most 1. At each one's time the adjoint jumps, and its method starts anew."""

    def __init__(self, cotangents: Value, times: Value, t0: Value) -> None:
        sizes = reduce(abs_(cotangents), combiner="max", keep=(0,))
        self.scale = maximum(reduce(sizes, combiner="max", keep=()), 0)
        self.rows = where((self.scale > 0) & (self.scale < np.inf), cotangents / self.scale, 0)
        is_first = broadcast(times == t0, axes=(0,), shape=cotangents.shape)
        self.at_the_start = reduce(where(is_first, self.rows, 0), combiner="sum", keep=(1,))
        # These two count from 1, since 0 stands for the start.
        self.times = concat(repeated(t0, 1), times, axis=0)
        self._is_idle = concat(full((1,), False, BOOL), (sizes == 0) | (times == t0), axis=0)

    def last_until(self, number: Value) -> Value:
        return repeat(lambda number: row(self._is_idle, number), lambda number: number - 1, number)


class _Adjoint(NamedTuple):
    state: Any
    """Its time is the negative of the solution's."""
    jump: Value
    """The next."""
    stake: Value
    """The largest product so far of a cotangent and its element of the solution."""
    course: Course


class _Sweep(NamedTuple):
    segment: Value
    has_turned: Value
    checkpoints: Any
    adjoint: _Adjoint
    course: Course
    steps: Value


class _WayBack:
    def __init__(
        self, system: System, pulled: Callable[[Value, Value, Value], Value], shares: Value, jumps: _Jumps
    ) -> None:
        self._system, self._pulled, self._shares, self._jumps = system, pulled, shares, jumps

    def units(self, stake: Value, peak: Value) -> Value:
        """The sizes below which errors count as absolute. If the loss reads a state that has decayed, the adjoint
        decays on its way to where that state was at its `peak`, and yet their product counts all along."""
        given = self._system.given
        usual, count = given.atol_of_derivatives / given.rtol, self._shares.shape[0] - peak.shape[0]
        shares = stake / reshape(concat(peak, full((count,), 1, FLOAT64), axis=0), shape=self._shares.shape)
        return where((shares > 0) & (shares < usual), shares, usual)

    def _stepper(self, tape: _Tape, units: Value) -> Stepper[Any]:
        system, given, sign = self._system, self._system.given, self._system.given.direction

        def point(t: Value, adjoint: Value) -> tuple[Value, Value]:
            return -sign * t, tape.state_at(-t)

        problem = Problem(
            lambda t, adjoint: sign * self._pulled(*point(t, adjoint), adjoint),
            given.rtol,
            given.rtol * units,
            self._shares,
            lambda t: minimum(given.max_step, tape.reach_from(-t)),
            system.failure(-sign, is_derivative=True),
        )
        return system.stepper(problem, point, is_adjoint=True)

    def widened(self, cotangent: Value) -> Value:
        return pad(cotangent, starts=(0,), steps=(1,), shape=self._shares.shape)

    def at_rest(self, tape: _Tape) -> _Adjoint:
        """Just before the last jump."""
        jump = self._jumps.last_until(as_tensor(extent_value(self._jumps.rows.shape[0])))
        clock = Clock.at(-row(self._jumps.times, jump), constant(0, FLOAT64))
        zeros = self.widened(zeros_like(self._system.given.y0))
        state = self._stepper(tape, abs_(zeros)).state(clock, zeros, zeros)
        return _Adjoint(state, jump, constant(0, FLOAT64), Course.starting_at(zeros))

    def until(self, time: Value, adjoint: _Adjoint, tape: _Tape, peak: Value) -> _Adjoint:
        given, jumps = self._system.given, self._jumps
        negligible = reduce(given.atol, combiner="min", keep=()) / given.rtol

        def jumped(adjoint: _Adjoint, _: tuple[()]) -> _Adjoint:
            t, cotangent = adjoint.state.clock.t, row(jumps.rows, adjoint.jump - 1)
            stakes = abs_(cotangent) * (abs_(tape.state_at(-t)) + negligible)
            stake = maximum(adjoint.stake, reduce(stakes, combiner="max", keep=()))
            stepper = self._stepper(tape, self.units(stake, peak))
            state = stepper.start(t, adjoint.state.y + self.widened(cotangent), -time, constant(0, FLOAT64))
            return _Adjoint(state, jumps.last_until(adjoint.jump - 1), stake, adjoint.course)

        def to_next_jump(adjoint: _Adjoint) -> _Adjoint:
            adjoint = changed_if(adjoint.state.clock.until(-row(jumps.times, adjoint.jump)) <= 0, jumped, adjoint, ())
            bound = -maximum(row(jumps.times, adjoint.jump), time)
            stepper = self._stepper(tape, self.units(adjoint.stake, peak))
            state, (_, course) = stepper.advance(
                adjoint.state, bound, Following[tuple[()]](Watcher()), ((), adjoint.course)
            )
            return adjoint._replace(state=state, course=course)

        return repeat(lambda adjoint: adjoint.state.clock.until(-time) > 0, to_next_jump, adjoint)


def _empty_tape(length: Extent, polynomial: Value) -> _Tape:
    times = full((length,), 0, FLOAT64)
    return _Tape(times, times, repeated(polynomial, length), constant(0, INT64))


def _swept(system: System, way_back: _WayBack, steps: Value) -> _Sweep:
    """With room for a solution of about so many `steps`. If that is too little, it stops before it has turned."""
    given, forwards, sign = system.given, system.forwards(), system.given.direction
    t0, t1 = sign * given.t0, sign * given.t1
    polynomial = full((forwards.degree + 1, *given.y0.shape), 0, given.y0.dtype)
    length = segment_length(as_scalar(steps), [polynomial]) + 8
    capacity = 2 * (as_scalar(steps) // length) + 4
    empty = _empty_tape(as_extent(length), polynomial)

    def visit(sweep: _Sweep) -> _Sweep:
        first = each(lambda saved: row(saved, sweep.segment), sweep.checkpoints)
        last, (tape, course) = forwards.advance(first, t1, Following(_Recorder(forwards)), (empty, sweep.course))
        has_turned = sweep.has_turned | (last.clock.until(t1) <= 0)
        return _Sweep(
            sweep.segment + where(has_turned, -1, constant(1, INT64)),
            has_turned,
            each(lambda saved, x: with_row(saved, sweep.segment + 1, x), sweep.checkpoints, last),
            way_back.until(where(has_turned, first.clock.t, np.inf), sweep.adjoint, tape, course.peak),
            each(lambda old, new: where(sweep.has_turned, old, new), sweep.course, course),
            maximum(sweep.steps, last.clock.steps),
        )

    checkpoints = each(lambda x: repeated(x, as_extent(capacity)), forwards.start(t0, given.y0, t1, given.first_step))
    zero, course = constant(0, INT64), Course.starting_at(given.y0)
    initial = _Sweep(zero, constant(False, BOOL), checkpoints, way_back.at_rest(empty), course, zero)
    return repeat(lambda sweep: (sweep.segment >= 0) & (sweep.segment + 1 < capacity), visit, initial)


def pulled_back(
    system: System, pulled: Callable[[Value, Value, Value], Value], shares: Value, cotangents: Value, steps: Value
) -> Value:
    """The cotangents of the initial state and of the parameters, in one vector like `shares`.

    `pulled(t, y, that vector)` is the pullback of the right-hand side, and the solution took so many `steps`.
    """
    given = system.given
    jumps = _Jumps(cotangents, given.direction * given.times, given.direction * given.t0)
    at_the_start = _WayBack(system, pulled, shares, jumps).widened(jumps.at_the_start)

    def solved(system: System, steps: Value) -> Found:
        """Tighter tolerances take more steps, and how many shows only on the way."""

        def tried(old: tuple[Found, Value]) -> tuple[Found, Value]:
            sweep = _swept(system, way_back := _WayBack(system, pulled, shares, jumps), old[0].steps)
            units = way_back.units(sweep.adjoint.stake, sweep.course.peak)
            is_suspect = sweep.course.is_abrupt(system) | sweep.adjoint.course.has_surged(1)
            steps = where(sweep.has_turned, sweep.steps, 2 * sweep.steps)
            return Found(sweep.adjoint.state.y, units, steps, is_suspect), sweep.has_turned

        return repeat(lambda old: ~old[1], tried, (Found.nothing(at_the_start, steps), constant(False, BOOL)))[0]

    found = confirmed(solved, system, Found.nothing(at_the_start, steps))
    return (found.x + at_the_start) * jumps.scale
