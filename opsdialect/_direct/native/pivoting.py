"""The factors of one tile of the diagonal.

Most tiles need no exchanges, and take a vector for each column. Once a pivot is small beside its column, the rest of
the tile goes by complete pivoting: for a symmetric matrix with pivots of 1 x 1 and 2 x 2, as Bunch and Parlett choose
them.
"""

from __future__ import annotations

from dataclasses import dataclass

from opsdialect._direct.native.numbers import Vectors
from opsdialect._direct.tables import TILE, Exchange
from opsdialect.lowering.builder.control import any_lane, lanes
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, select, smaller
from opsdialect.lowering.builder.statements import Array, Integer, Variable, as_long_as, only_if, procedure, span

_LEAST_PIVOT = 0.25
"""As a share of the largest below it."""
_LEAST_SINGLE = (1 + 17**0.5) / 8
"""With this share of the largest off the diagonal, two single pivots grow the tile as little as one pair."""


@dataclass(frozen=True, eq=False)
class Tile:
    """What is kept of a diagonal tile besides its two unit triangles."""

    reciprocals: Vectors
    exchanges: Array
    width: Scalar

    def source_of(self, side: Integer, pivot: Integer) -> Scalar:
        return self.exchanges[side * TILE + pivot + int(Exchange.ORDERS)]

    def partner_of(self, pivot: Integer) -> Scalar:
        return self.exchanges[pivot + int(Exchange.PARTNERS)]

    @property
    def has_pairs(self) -> Scalar:
        return self.exchanges[int(Exchange.HAS_PAIRS)] != 0


@procedure
def factorise_tile(lower: Vectors, upper: Vectors, tile: Tile, pivots: Vectors, sides: Scalar, sign: Scalar) -> None:
    """`upper` is transposed, and with one side it is `lower`. The product of the `pivots` will be the determinant."""
    done, limit = Variable(0), Variable(tile.width)
    with lanes(TILE) as lane:
        for start in (Exchange.ORDERS, Exchange.ORDERS + TILE, Exchange.PARTNERS):
            tile.exchanges[lane + int(start)] = lane
        tile.exchanges[int(Exchange.HAS_PAIRS)] = 0
        tile.reciprocals[0, lane] = tile.reciprocals[1, lane] = lower.zero
        for _ in as_long_as(lambda: done.value < limit.value):
            step = done.value
            pivot, column = lower[step, step].real_if_turned(sign), lower[step, lane].where(lane > step)
            is_small = any_lane(column.size * _LEAST_PIVOT > pivot.size)
            limit.value = select(is_small, step, limit.value)
            with only_if(~is_small):
                reciprocal = pivot.reciprocal()
                tile.reciprocals[0, step], pivots[step] = reciprocal, pivot
                column, row = column * reciprocal, upper[step, lane].where(lane > step) * reciprocal
                for later in span(step + 1, tile.width):
                    lower[later, lane] = lower[later, lane].minus(column, upper[step, later].turned(sign))
                with only_if(sides > 1):
                    for later in span(step + 1, tile.width):
                        upper[later, lane] = upper[later, lane].minus(row, lower[step, later])
                upper[step, lane], lower[step, lane] = row, column
                done.value = step + 1
    with only_if(done.value < tile.width):
        _with_exchanges(lower, upper, tile, pivots, sides, sign, done.value)


@procedure
def _with_exchanges(
    lower: Vectors, upper: Vectors, tile: Tile, pivots: Vectors, sides: Scalar, sign: Scalar, start: Scalar
) -> None:
    square, done = _Square(lower, tile, pivots, sign), Variable(start)
    for row in span(tile.width):
        for column in span(row + 1):
            square[column, row] = upper[column, row].turned(sign)
            square[row, column] = lower[column, row]
    for _ in as_long_as(lambda: done.value < tile.width):
        step = done.value
        largest, row, column = square.largest(step, on_diagonal=False)
        on_diagonal, place, _ = square.largest(step, on_diagonal=True)
        is_pair = (sides == 1) & (on_diagonal < largest * _LEAST_SINGLE)
        with only_if(is_pair):
            square.exchange(step, smaller(row, column), smaller(row, column))
            square.exchange(step + 1, larger(row, column), larger(row, column))
            square.eliminate_pair(step)
        with only_if(~is_pair):
            row, column = select(sides > 1, row, place), select(sides > 1, column, place)
            square.exchange(step, row, column)
            square.eliminate(step, is_odd=(row != step) ^ (column != step))
        done.value = step + select(is_pair, index(2), 1)
    for row in span(tile.width):
        for column in span(tile.width):
            upper[column, row] = square[column, row].where(row > column)
            lower[column, row] = square[row, column].where(row > column)


class _Square:
    """The whole tile, with the multipliers of the finished steps in place."""

    def __init__(self, like: Vectors, tile: Tile, pivots: Vectors, sign: Scalar) -> None:
        self._numbers = Vectors.on_stack(like.array.dtype, like.parts, TILE * TILE, width=1)
        self._tile, self._width, self._pivots, self._sign = tile, tile.width, pivots, sign

    def __getitem__(self, at: tuple[Scalar, Scalar]) -> Number:
        return self._numbers[at[0] * TILE + at[1]]

    def __setitem__(self, at: tuple[Scalar, Scalar], x: Number) -> None:
        self._numbers[at[0] * TILE + at[1]] = x

    def largest(self, start: Scalar, on_diagonal: bool) -> tuple[Scalar, Scalar, Scalar]:
        """Its size, row and column, in what is left of the tile."""
        found = Variable(constant(0, self._numbers.array.dtype)), Variable(start), Variable(start)
        for row in span(start, self._width):
            for column in [row] if on_diagonal else span(start, self._width):
                size = self[row, column].size
                is_larger = size > found[0].value
                for variable, candidate in zip(found, (size, row, column)):
                    variable.value = select(is_larger, candidate, variable.value)
        return found[0].value, found[1].value, found[2].value

    def exchange(self, step: Scalar, row: Scalar, column: Scalar) -> None:
        for other in span(self._width):
            self[step, other], self[row, other] = self[row, other], self[step, other]
        for other in span(self._width):
            self[other, step], self[other, column] = self[other, column], self[other, step]
        for side, source in enumerate((row, column)):
            order = self._tile.exchanges.after(Exchange.ORDERS + side * TILE)
            order[step], order[source] = order[source], order[step]

    def eliminate(self, step: Scalar, is_odd: Scalar) -> None:
        pivot = self[step, step].real_if_turned(self._sign)
        self._tile.reciprocals[0, step] = reciprocal = pivot.reciprocal()
        self._pivots[step] = (-pivot).where(is_odd, pivot)
        for row in span(step + 1, self._width):
            self[row, step] = multiplier = self[row, step] * reciprocal
            for column in span(step + 1, self._width):
                self[row, column] = self[row, column].minus(multiplier, self[step, column])
        for column in span(step + 1, self._width):
            self[step, column] = self[step, column] * reciprocal

    def eliminate_pair(self, first: Scalar) -> None:
        second, reciprocals, exchanges = first + 1, self._tile.reciprocals, self._tile.exchanges
        a, d = (self[step, step].real_if_turned(self._sign) for step in (first, second))
        b, c = self[second, first].turned(self._sign), self[second, first]
        determinant = (a * d).minus(b, c).real_if_turned(self._sign)
        inverse = [[x * determinant.reciprocal() for x in row] for row in ((d, -b), (-c, a))]
        for own, (step, partner) in enumerate(((first, second), (second, first))):
            reciprocals[0, step], reciprocals[1, step] = inverse[own][own], inverse[1 - own][own]
            exchanges[step + int(Exchange.PARTNERS)] = partner
        exchanges[int(Exchange.HAS_PAIRS)] = 1
        self._pivots[first], self._pivots[second] = c.like(c.size), determinant * (1 / c.size)
        self[second, first] = c.like(0)
        for row in span(second + 1, self._width):
            multipliers = [(self[row, first] * inverse[0][n]).plus(self[row, second], inverse[1][n]) for n in (0, 1)]
            self[row, first], self[row, second] = multipliers
            for column in span(second + 1, self._width):
                rest = self[row, column].minus(multipliers[0], self[first, column])
                self[row, column] = rest.minus(multipliers[1], self[second, column])
