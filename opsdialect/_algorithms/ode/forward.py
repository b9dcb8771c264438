"""The solution at the times that were asked for, from the polynomials of the steps that pass them."""

from typing import Any, NamedTuple

import numpy as np

from opsdialect._algorithms.ode.confirmation import Course, Following, Found, confirmed
from opsdialect._algorithms.ode.records import changed_if, repeat, repeated, row, with_row
from opsdialect._algorithms.ode.stepping import Clock, Outcome, Piece, Stepper, Watcher, horner, terms_of
from opsdialect._algorithms.ode.system import System
from opsdialect.dialects.prim.arithmetic import abs_, convert
from opsdialect.dialects.prim.array import full, reduce
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.windows import concat
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64
from opsdialect.ir.graph import Value


class _Samples(NamedTuple):
    rows: Value
    filled: Value


class _Sampler(Watcher[_Samples]):
    def __init__(self, stepper: Stepper[Any], times: Value, of_slopes: bool) -> None:
        self._stepper, self._of_slopes = stepper, of_slopes
        self._times = concat(times, full((1,), np.inf, FLOAT64), axis=0)

    def noted(self, notes: _Samples, clock: Clock, y: Value, outcome: Outcome) -> _Samples:
        return changed_if(self._is_due(notes, clock), self._sampled, notes, (clock, outcome.piece))

    def _is_due(self, notes: _Samples, clock: Clock) -> Value:
        return clock.until(row(self._times, notes.filled)) <= 0

    def _sampled(self, notes: _Samples, step: tuple[Clock, Piece]) -> _Samples:
        clock, h, polynomial = step[0], step[1][0], self._stepper.polynomial(step[1])

        def sample(notes: _Samples) -> _Samples:
            terms = terms_of(polynomial)
            terms = [term * (n / h) for n, term in enumerate(terms)][1:] if self._of_slopes else terms
            found = horner(terms, clock.until(row(self._times, notes.filled)) / h)
            return _Samples(with_row(notes.rows, notes.filled, found), notes.filled + 1)

        return repeat(lambda notes: self._is_due(notes, clock), sample, notes)


def _solved(system: System, of_slopes: bool) -> Found:
    given, stepper, sign = system.given, system.forwards(), system.given.direction
    first = sign * system.slope(given.t0, given.y0)[0] if of_slopes else given.y0
    at_once = reduce(convert(given.times == given.t0, dtype=INT64), combiner="sum", keep=())
    state, end = stepper.start(sign * given.t0, given.y0, sign * given.t1, given.first_step), sign * given.t1
    sampler = _Sampler(stepper, sign * given.times, of_slopes)
    samples = _Samples(repeated(first, given.times.shape[0]), at_once)
    if system.order == 0:
        (state, samples), is_suspect = stepper.advance(state, end, sampler, samples), constant(False, BOOL)
    else:
        notes = samples, Course.starting_at(given.y0)
        state, (samples, course) = stepper.advance(state, end, Following(sampler), notes)
        is_suspect = course.is_abrupt(system) | course.has_surged(abs_(given.y0) + 1)
    units = repeated(given.atol / given.rtol, given.times.shape[0])
    return Found(sign * samples.rows if of_slopes else samples.rows, units, state.clock.steps, is_suspect)


def solution(system: System, of_slopes: bool) -> list[Value]:
    """The state or its slope, in a row for each time; and the number of steps."""
    if system.order == 0:
        found = _solved(system, of_slopes)
    else:
        nothing = Found.nothing(repeated(system.given.y0, system.given.times.shape[0]), constant(0, INT64))
        found = confirmed(lambda system, _: _solved(system, of_slopes), system, nothing)
    return [found.x, found.steps]
