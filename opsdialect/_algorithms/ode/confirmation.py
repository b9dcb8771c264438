"""Derivatives that the control of each step's error does not vouch for are solved for again, until two solves agree.

Across a fast jump a tangent is huge for a moment, and the part of the adjoint that counts is tiny. So errors that were
small beside their step's values swamp the result. A suspicion of that only costs time: the comparison alone decides.
"""

import dataclasses
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from opsdialect._algorithms.ode.records import repeat
from opsdialect._algorithms.ode.stepping import EPS, Clock, Outcome, Watcher
from opsdialect._algorithms.ode.system import System
from opsdialect.dialects.prim.arithmetic import abs_, imag, maximum, minimum, real, root, where
from opsdialect.dialects.prim.array import reduce, zeros_like
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.convergence import converged
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT64
from opsdialect.ir.graph import Value, current_graph

_LEAST_ABRUPT, _LEAST_SURGE = 30, 1000
_TIGHTENING, _TIGHTEST = 100, 100 * EPS
_WORST_AGREEMENT, _AGREEMENT_AT_LAST = 1e-2, 1e-3
"""Of two solves, of which the better one is returned."""
_Notes = TypeVar("_Notes")


def _size(x: Value) -> Value:
    return abs_(real(x)) + abs_(imag(x)) if dtypes.is_complex(x.dtype) else abs_(x)


def _anywhere(flags: Value) -> Value:
    return reduce(flags, combiner="max", keep=())


class Course(NamedTuple):
    """How each element has moved so far."""

    y: Value
    peak: Value
    distance: Value
    haste: Value
    """The largest product of its speed and the time that had passed. For a steady motion it is about the distance."""

    @staticmethod
    def starting_at(y: Value) -> "Course":
        zeros = zeros_like(_size(y))
        return Course(y, _size(y), zeros, zeros)

    def is_abrupt(self, system: System) -> Value:
        """Errors grow about as the square of the abruptness, so a tight tolerance bears more of it."""
        rtol, atol = system.given.rtol, system.given.atol
        bearable = maximum(root(_WORST_AGREEMENT / rtol), _LEAST_ABRUPT)
        return _anywhere(self.haste > bearable * (self.distance + atol + rtol * _size(self.y)))

    def has_surged(self, unit: Value | float) -> Value:
        return _anywhere(self.peak > _LEAST_SURGE * (_size(self.y) + unit))


class Following(Watcher[tuple[_Notes, Course]], Generic[_Notes]):
    """It notes the course, beside the notes of another watcher."""

    def __init__(self, other: Watcher[_Notes]) -> None:
        self._other = other

    def has_room(self, notes: tuple[_Notes, Course]) -> Value:
        return self._other.has_room(notes[0])

    def noted(self, notes: tuple[_Notes, Course], clock: Clock, y: Value, outcome: Outcome) -> tuple[_Notes, Course]:
        old, moved = notes[1], _size(y - notes[1].y)
        haste = maximum(old.haste, moved * ((clock.t - clock.origin) / outcome.piece[0]))
        course = Course(y, maximum(old.peak, _size(y)), old.distance + moved, haste)
        return self._other.noted(notes[0], clock, y, outcome), course


class Found(NamedTuple):
    x: Value
    units: Value
    """The sizes below which its errors count as absolute."""
    steps: Value
    """Those of the solution."""
    is_suspect: Value

    @staticmethod
    def nothing(like: Value, steps: Value) -> "Found":
        return Found(zeros_like(like), zeros_like(_size(like)), steps, constant(False, BOOL))


class _Search(NamedTuple):
    found: Found
    rtol: Value
    """That of `found`, or 0 before the first solve."""
    next_rtol: Value
    disagreement: Value
    is_settled: Value


def confirmed(solve: Callable[[System, Value], Found], system: System, nothing: Found) -> Found:
    """What `solve` finds, given a system and the last number of steps."""
    given = system.given
    aim = minimum(_TIGHTENING * given.rtol, _WORST_AGREEMENT)

    def solved_again(old: _Search) -> _Search:
        rtol = old.next_rtol
        tightened = given._replace(rtol=rtol, atol=given.atol * (rtol / given.rtol))
        new = solve(dataclasses.replace(system, given=tightened), old.found.steps)
        differences = _size(new.x - old.found.x) / maximum(_size(new.x) + new.units, np.finfo(FLOAT64).tiny)
        disagreement = reduce(differences, combiner="max", keep=())
        is_tightest = rtol < 10 * _TIGHTEST
        enough = where(is_tightest, maximum(aim, _AGREEMENT_AT_LAST), aim)
        is_settled = where(old.rtol == 0, ~new.is_suspect, (rtol < old.rtol) & (disagreement <= enough))
        # What began at the tightest tolerance is compared with a looser solve.
        beyond = where(old.rtol == 0, rtol * _TIGHTENING, 0)
        next_rtol = where(is_tightest, beyond, maximum(rtol / _TIGHTENING, _TIGHTEST))
        return _Search(new, rtol, next_rtol, disagreement, is_settled)

    zero, no = constant(0, FLOAT64), constant(False, BOOL)
    first = _Search(nothing, zero, given.rtol, zero, no)
    last = repeat(lambda search: ~search.is_settled & (search.next_rtol > 0), solved_again, first)
    name = "the derivative of the solution, which changes too abruptly for even the tightest tolerances,"
    with current_graph().at(system.where):
        return last.found._replace(
            x=converged(last.found.x, last.is_settled, name, last.disagreement, last.found.steps)
        )
