"""The two sweeps of a solve.

Each front has a part of the work vector, which it adds into its parent's, or fills from it. The lanes go along a strip
for one right-hand side, and across the right-hand sides for several.
"""

import abc
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Self

from opsdialect._direct.native.factorisation import FrontFactors
from opsdialect._direct.native.fronts import VECTORS_AHEAD, Front, Kind, total_of, visits
from opsdialect._direct.native.numbers import Cell, Vectors
from opsdialect._direct.native.pivoting import Tile
from opsdialect._direct.tables import LOG_TILE, TILE, Factored, Field, Request, Stages, Tree
from opsdialect.lowering.builder.control import lanes, swap
from opsdialect.lowering.builder.launcher import thread_count
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, index, larger, select, smaller
from opsdialect.lowering.builder.statements import Array, Integer, backwards, only_if, span

_ROWS_AHEAD = 16


def solve(
    tree: Tree[Array],
    upwards: Stages[Array],
    downwards: Stages[Array],
    scales: Array,
    factored: Factored[Array],
    request: Request[Scalar],
    b: Array,
    *,
    parts: int,
) -> Sequence[Array]:
    """The solutions without refinement, which spares all copies of the columns."""
    x, kind, like = Array.new(b.dtype, b.size), Kind.of(request.symmetry, b.dtype), Vectors(b, parts)
    sweeps = Sweeps(tree, factored, kind, request.is_adjoint != 0, like, request.widest)
    for first in span(0, request.columns, TILE):
        sides = zip((b, x), (scales, scales.after(tree.order.size)))
        sweeps.add_solution(upwards, downwards, *(_Columns(*side, first, request.columns, parts) for side in sides))
    return [x]


@dataclass(frozen=True)
class _Columns:
    """Up to eight columns of a caller's matrix, from the `first` on. Its rows are scaled on the way in and out."""

    array: Array
    scales: Array
    first: Scalar
    count: Scalar
    parts: int

    def _places(self, row: Scalar, lane: Integer) -> list[Scalar]:
        return [(row * self.count + self.first + lane) * self.parts + part for part in range(self.parts)]

    def prefetch(self, row: Scalar) -> None:
        self.array.prefetch(self._places(row, 0)[0])

    def __getitem__(self, at: tuple[Scalar, Scalar]) -> Number:
        exists = self.first + at[1] < self.count
        return (
            Number(*(self.array.load(place, exists) for place in self._places(*at))).where(exists) * self.scales[at[0]]
        )

    def add(self, row: Scalar, lane: Scalar, x: Number) -> None:
        """To a row that is not yet written, and so counts as zero."""
        for place, part in zip(self._places(row, lane), (x * self.scales[row]).parts):
            self.array.store(place, part, self.first + lane < self.count)


class Sweeps:
    """For the host: solves with the factors, or with their transpose."""

    def __init__(
        self,
        tree: Tree[Array],
        factored: Factored[Array],
        kind: Kind,
        is_transposed: Scalar,
        like: Vectors,
        widest: Scalar,
    ) -> None:
        """`widest` is the most pivots of any front."""
        self._tree, self._factored, self._kind, self._widest = tree, factored, kind, widest
        self._side = select(is_transposed, kind.other(0), 0)
        # The way back takes a Hermitian matrix's one side for the other, and so gives the conjugate.
        self._signs = select(is_transposed, kind.sign, 1.0), select(is_transposed, 1.0, kind.sign)
        strips = total_of(tree, Field.FIRST_STRIP)
        self._work = Vectors.new(like.array.dtype, like.parts, strips * like.width)
        self._rows = _Several(self._work) if like.width > 1 else _One(self._work)
        self._sums = Vectors.new(like.array.dtype, like.parts, widest * thread_count())

    def _rows_of(self, front: Front) -> "_Rows":
        return self._rows.after(front[Field.FIRST_STRIP])

    def _prefetch(self, columns: Vectors | _Columns, pivot: Scalar) -> None:
        """A caller's matrix is cold, unlike the copies that refinement has just made."""
        if isinstance(columns, _Columns):
            columns.prefetch(self._tree.order[larger(smaller(pivot, self._tree.order.size - 1), 0)])

    def add_solution(
        self, upwards: Stages[Array], downwards: Stages[Array], b: Vectors | _Columns, x: Vectors | _Columns
    ) -> None:
        tree, kind = self._tree, self._kind
        for front, _, _, _ in visits(tree, upwards, kind):
            rows, order = self._rows_of(front), tree.order.after(front[Field.FIRST_PIVOT])
            rows.clear(front.strips)
            with rows.lanes() as lane:
                for row in span(front.pivots):
                    self._prefetch(b, front[Field.FIRST_PIVOT] + row + _ROWS_AHEAD)
                    rows[row, lane] = b[order[row], lane].turned(self._signs[0])
                for child in front.children():
                    own, places = self._rows_of(child), child.places
                    for row in span(child.rest):
                        rows[places[row], lane] += own[child.pivot_strips * TILE + row, lane]
            self._forwards(front, rows)
        for front, _, _, thread in visits(tree, downwards, kind, downwards=True):
            rows, order = self._rows_of(front), tree.order.after(front[Field.FIRST_PIVOT])
            self._backwards(front, rows, self._sums.after(self._widest * thread))
            with rows.lanes() as lane:
                for row in span(front.pivots):
                    self._prefetch(x, front[Field.FIRST_PIVOT] + row - _ROWS_AHEAD)
                    x.add(order[row], lane, rows[row, lane].turned(self._signs[1]))
                for child in front.children():
                    own, places = self._rows_of(child), child.places
                    for row in span(child.rest):
                        own[child.pivot_strips * TILE + row, lane] = rows[places[row], lane]

    def _forwards(self, front: Front, rows: "_Rows") -> None:
        factors = FrontFactors(self._factored, front, self._work.parts)
        for strip in span(front.strips):
            vectors = factors.panel(self._side)[strip]
            rows.subtract_from(strip, vectors, smaller(strip * TILE, front.pivots))
            with only_if(strip < front.pivot_strips), rows.lanes() as lane:
                _down_a_tile(rows.after(strip), lane, vectors.after(strip * TILE), factors.tile(strip), self._side, [])
        with rows.lanes() as lane:
            for strip in span(front.pivot_strips):
                _divide_by_pivots(rows.after(strip), lane, factors.tile(strip), self._kind.sign)

    def _backwards(self, front: Front, rows: "_Rows", sums: Vectors) -> None:
        factors, side = FrontFactors(self._factored, front, self._work.parts), self._kind.other(self._side)
        rows.clear_sums(sums, front.pivots)
        for strip in backwards(0, front.strips):
            vectors = factors.panel(side)[strip]
            with only_if(strip < front.pivot_strips):
                rows.after(strip).subtract_sums(sums.after(strip * TILE), front.width_of(strip))
                with rows.lanes() as lane:
                    _up_a_tile(rows.after(strip), lane, vectors.after(strip * TILE), factors.tile(strip), side)
            rows.spread(strip, vectors, smaller(strip * TILE, front.pivots), sums)


def _down_a_tile(rows: "_Rows", lane: Scalar, triangle: Vectors, tile: Tile, side: Scalar, found: list[Number]) -> None:
    if (step := len(found)) < TILE:
        with only_if(tile.width > step):
            triangle.prefetch(step + VECTORS_AHEAD)
            x = rows[tile.source_of(side, step), lane]
            for earlier, known in enumerate(found):
                x = x.minus(known, triangle[earlier, step])
            _down_a_tile(rows, lane, triangle, tile, side, [*found, x])
            rows[step, lane] = x  # only now, since the later steps may have read this row


def _up_a_tile(rows: "_Rows", lane: Scalar, triangle: Vectors, tile: Tile, side: Scalar) -> None:
    cells = [Cell(rows[step, lane], lane, rows.WIDTH) for step in range(TILE)]
    for step in reversed(range(TILE)):
        with only_if(tile.width > step):
            triangle.prefetch(step - VECTORS_AHEAD)
            rows[tile.source_of(side, step), lane] = known = cells[step].value
            for earlier, cell in enumerate(cells[:step]):
                cell.value = cell.value.minus(known, triangle[earlier, step])


def _divide_by_pivots(rows: "_Rows", lane: Scalar, tile: Tile, sign: Scalar) -> None:
    with only_if(~tile.has_pairs):
        for step in span(tile.width):
            rows[step, lane] = (rows[step, lane] * tile.reciprocals[0, step]).turned(sign)
    with only_if(tile.has_pairs):
        for step in span(tile.width):
            with only_if((partner := tile.partner_of(step)) >= step):
                pair = (step, rows[step, lane]), (partner, rows[partner, lane])
                for (own, x), (other, y) in (pair, pair[::-1]):
                    rows[own, lane] = (x * tile.reciprocals[0, own]).plus(y, tile.reciprocals[1, other]).turned(sign)


class _Rows(abc.ABC):
    """The work vector from some strip on, by row and right-hand side."""

    WIDTH: int

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    def after(self, strips: Scalar) -> Self:
        return type(self)(self._vectors.after(strips * self.WIDTH))

    def lanes(self) -> AbstractContextManager[Scalar]:
        return lanes(self.WIDTH)

    def clear(self, strips: Scalar) -> None:
        with lanes(TILE) as lane:
            for vector in span(strips * self.WIDTH):
                self._vectors[vector, lane] = self._vectors.zero

    @abc.abstractmethod
    def _key(self, row: Scalar, lane: Scalar) -> tuple[Scalar, Scalar]: ...

    def __getitem__(self, at: tuple[Integer, Scalar]) -> Number:
        return self._vectors[self._key(index(at[0]), at[1])]

    def __setitem__(self, at: tuple[Integer, Scalar], x: Number) -> None:
        self._vectors[self._key(index(at[0]), at[1])] = x

    @abc.abstractmethod
    def subtract_from(self, strip: Scalar, factor: Vectors, count: Scalar) -> None:
        """From that strip's rows, the product of a factor's strip and the first `count` rows."""

    @abc.abstractmethod
    def spread(self, strip: Scalar, factor: Vectors, count: Scalar, sums: Vectors) -> None:
        """The transpose of that. What the first rows are to lose may wait in `sums`."""

    @abc.abstractmethod
    def clear_sums(self, sums: Vectors, count: Scalar) -> None: ...

    @abc.abstractmethod
    def subtract_sums(self, sums: Vectors, count: Scalar) -> None: ...


class _One(_Rows):
    WIDTH = 1

    def _key(self, row: Scalar, lane: Scalar) -> tuple[Scalar, Scalar]:
        return (index(0), row) if self._vectors.parts == 1 else (row >> LOG_TILE, row & (TILE - 1))

    def subtract_from(self, strip: Scalar, factor: Vectors, count: Scalar) -> None:
        with lanes(TILE) as lane:
            total = Cell(self._vectors[strip, lane], lane, TILE)
            for row in span(count):
                factor.prefetch(row + VECTORS_AHEAD)
                total.value = total.value.minus(self[row, lane], factor[row, lane])
            self._vectors[strip, lane] = total.value

    def spread(self, strip: Scalar, factor: Vectors, count: Scalar, sums: Vectors) -> None:
        with lanes(TILE) as lane:
            known = self._vectors[strip, lane]
            for row in backwards(0, count):
                factor.prefetch(row - VECTORS_AHEAD)
                sums[row, lane] = sums[row, lane].plus(factor[row, lane], known)

    def clear_sums(self, sums: Vectors, count: Scalar) -> None:
        _One(sums).clear(count)

    def subtract_sums(self, sums: Vectors, count: Scalar) -> None:
        with lanes(TILE) as lane:
            for row in span(count):
                total = sums[row, lane]
                for bit in range(LOG_TILE):
                    total += Number(*(swap(part, 1 << bit) for part in total.parts))
                self._vectors[0, row] -= total


class _Several(_Rows):
    WIDTH = TILE

    def _key(self, row: Scalar, lane: Scalar) -> tuple[Scalar, Scalar]:
        return row, lane

    def subtract_from(self, strip: Scalar, factor: Vectors, count: Scalar) -> None:
        with lanes(TILE) as lane:
            totals = [Cell(self.after(strip)[own, lane], lane, TILE) for own in range(TILE)]
            for row in span(count):
                factor.prefetch(row + VECTORS_AHEAD)
                known = self[row, lane]
                for own, total in enumerate(totals):
                    total.value = total.value.minus(known, factor[row, own])
            for own, total in enumerate(totals):
                self.after(strip)[own, lane] = total.value

    def spread(self, strip: Scalar, factor: Vectors, count: Scalar, sums: Vectors) -> None:
        with lanes(TILE) as lane:
            known = [self.after(strip)[own, lane] for own in range(TILE)]
            for row in backwards(0, count):
                factor.prefetch(row - VECTORS_AHEAD)
                total = self[row, lane]
                for own, x in enumerate(known):
                    total = total.minus(x, factor[row, own])
                self[row, lane] = total

    def clear_sums(self, sums: Vectors, count: Scalar) -> None:
        """No sum waits here."""

    subtract_sums = clear_sums
