"""Sums of squares and their roots, in one pass, where the squares themselves may leave the dtype's range.

The pass makes three sums: of the squares as they are, of those of magnified numbers, and of those of shrunken ones.
The first is kept unless it overflowed or came near underflow. The factors are powers of two, so they round nothing.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from opsdialect.dialects.prim.arithmetic import conj, imag, real, root, scale, square, where
from opsdialect.dialects.prim.array import full
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.markers import as_root, stop_gradient, with_derivative, with_slope
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Value


class Terms(NamedTuple):
    """Numbers that go into some sums."""

    numbers: Value
    fold: Callable[[Value], Value]
    """From a value for each number to the sums."""
    spread: Callable[[Value], Value]
    """From a value for each sum to the numbers."""


def _range(x: Value) -> int:
    return int(np.finfo(x.dtype).maxexp)


def magnifier(x: Value) -> float:
    """It makes the square of the least subnormal normal. Its inverse leaves room to add 2**44 of the largest."""
    return math.ldexp(1, _range(x) * 43 // 64)


def shrunken(x: Value) -> Value:
    """A real `x` over its magnifier. What adds nothing to a sum that overflows is 0, since subnormals are slow."""
    return where(abs(x) <= 2.0 ** (_range(x) // 4), 0, x) * (1 / magnifier(x))


def _total(groups: Sequence[Terms], term: Callable[[Terms], Value]) -> Value:
    return functools.reduce(operator.add, (group.fold(term(group)) for group in groups))


def _sum_of_squares(groups: Sequence[Terms], scaled: Callable[[Value], Value] = lambda part: part) -> Value:
    def term(group: Terms) -> Value:
        z = group.numbers
        return square(scaled(real(z))) + square(scaled(imag(z))) if dtypes.is_complex(z.dtype) else square(scaled(z))

    return _total(groups, term)


def _in_range(groups: Sequence[Terms]) -> tuple[Value, Value]:
    """A factor for each sum, and the sum of the squares of the numbers times that. Neither has a derivative."""
    plain = _sum_of_squares(groups)
    large, small = _sum_of_squares(groups, shrunken), _sum_of_squares(groups, lambda part: part * magnifier(part))
    is_large, is_small = plain == math.inf, plain < 2.0 ** (-_range(plain) * 5 // 8)
    factor = where(is_large, 1 / magnifier(plain), where(is_small, magnifier(plain), constant(1, plain.dtype)))
    return factor, stop_gradient(where(is_large, large, where(is_small, small, plain)))


def mean_square(groups: Sequence[Terms], count: Value) -> Value:
    """The sum of the squared moduli, over `count`."""
    factor, squares = _in_range(groups)
    return with_derivative(squares / count / factor / factor, _sum_of_squares(groups) / count)


def root_mean_square(groups: Sequence[Terms], count: Value | None = None) -> Value:
    """The root of the sum of the squared moduli, over `count` if there is one. Its slopes at 0 are 0."""
    factor, squares = _in_range(groups)
    inverse = where(squares == 0, 0, 1 / root(squares))

    # The slopes are the numbers over their length. That is divided out as a constant, so no derivative meets its
    # square, and what remains of it is 1.
    units = [g._replace(numbers=scale(g.numbers * g.spread(factor), g.spread(inverse))) for g in groups]
    remaining = 1 / root(with_derivative(full(squares.shape, 1, squares.dtype), _sum_of_squares(units)))
    model = functools.reduce(
        operator.add,
        (g.fold(real(with_slope(g.numbers, conj(u.numbers * g.spread(remaining))))) for g, u in zip(groups, units)),
    )
    plain = _sum_of_squares(groups)
    if count is not None:
        squares, plain, model = squares / count, plain / count, model / root(count)
    return as_root(with_derivative(root(squares) / factor, model), plain)
