"""The multifrontal factorisation. A tile gets the same operations in the same order, whichever task it is part of."""

from collections.abc import Sequence

import numpy as np

from opsdialect._direct.native.fronts import (
    VECTORS_AHEAD,
    Front,
    Kind,
    Rectangle,
    Strips,
    count_below,
    total_of,
    visits,
)
from opsdialect._direct.native.numbers import Vectors
from opsdialect._direct.native.pivoting import Tile, factorise_tile
from opsdialect._direct.native.products import subtract_products
from opsdialect._direct.tables import LOG_TILE, TILE, Exchange, Factored, Field, Stages, Tree
from opsdialect.lowering.builder.control import lanes
from opsdialect.lowering.builder.launcher import thread_count
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, smaller
from opsdialect.lowering.builder.statements import Array, Variable, only_if, procedure, span

_INT8 = np.dtype(np.int8)


def factorise(
    tree: Tree[Array],
    stages: Stages[Array],
    shared: Scalar,
    private: Scalar,
    mirrors: Array,
    values: Array,
    symmetry: Scalar,
    *,
    parts: int,
) -> Sequence[Array | Scalar]:
    """The fields of `Factored`; the pivots; and the least of their sizes, the greatest, and the least real part.

    The workspace has `shared` vectors for a side, and `private` more for each thread.
    """
    dtype, kind = values.dtype, Kind.of(symmetry, values.dtype)
    tiles, panels = total_of(tree, Field.FIRST_TILE), total_of(tree, Field.PANEL)
    factored = Factored(
        Vectors.new(dtype, parts, panels * kind.sides).array,
        Vectors.new(dtype, parts, tiles * 2).array,
        Array.new(_INT8, tiles * int(Exchange.SIZE)),
    )
    pivots = Vectors.new(dtype, parts, tree.order.size, width=1)
    workspace = new_workspace(Vectors(values, parts), shared, private, kind)
    for front, rectangle, _, thread in visits(tree, stages, kind):
        work = _Elimination(front, kind, FrontFactors(factored, front, parts), workspace, shared + private * thread)
        pivot_tiles = rectangle._replace(right=smaller(rectangle.right, front.pivot_strips))
        with only_if(rectangle.left < front.pivot_strips):
            work.assemble(pivot_tiles, Vectors(values, parts, width=1), mirrors)
            work.eliminate(pivot_tiles, pivots.after(front[Field.FIRST_PIVOT]))
        with only_if(rectangle.right > front.pivot_strips):
            work.update(rectangle._replace(left=larger(rectangle.left, front.pivot_strips)))
    return *factored, pivots.array, *_extremes(pivots, tree.order.size)


def new_workspace(like: Vectors, shared: Scalar, private: Scalar, kind: Kind) -> Vectors:
    """With a spare vector at each end, since a run is read with the lanes beside it."""
    return Vectors.new(like.array.dtype, like.parts, (shared + private * thread_count()) * kind.sides + 2).after(1)


def _extremes(pivots: Vectors, count: Scalar) -> list[Scalar]:
    dtype = pivots.array.dtype
    least, greatest, least_real, total = (Variable(constant(x, dtype)) for x in (np.inf, 0, np.inf, 0))
    for step in span(count):
        pivot = pivots[step]
        least.value, greatest.value = smaller(pivot.size, least.value), larger(pivot.size, greatest.value)
        least_real.value = smaller(pivot.parts[0], least_real.value)
        total.value += pivot.bound
    return [
        least.value,
        greatest.value + total.value * 0.0,
        least_real.value,
    ]  # the greatest is NaN unless all are finite


class FrontFactors:
    """One front's part of the factors."""

    def __init__(self, factored: Factored[Array], front: Front, parts: int) -> None:
        self._factored, self._front, self._parts = factored, front, parts

    def panel(self, side: Scalar | int) -> Strips:
        return self._front.panel(Vectors(self._factored.panels, self._parts), side)

    def triangle(self, side: Scalar | int, tile: Scalar) -> Vectors:
        return self.panel(side)[tile].after(tile * TILE)

    def tile(self, tile: Scalar) -> Tile:
        number, (_, reciprocals, exchanges) = self._front[Field.FIRST_TILE] + tile, self._factored
        return Tile(
            Vectors(reciprocals, self._parts).after(number * 2),
            exchanges.after(number * int(Exchange.SIZE)),
            self._front.width_of(tile),
        )


class _Elimination:
    def __init__(self, front: Front, kind: Kind, factors: FrontFactors, workspace: Vectors, own_part: Scalar) -> None:
        self._front, self._kind, self._factors = front, kind, factors
        self._workspace, self._own_part = workspace, own_part

    def _scaled(self, side: Scalar) -> Strips:
        return self._front.scaled(self._workspace, self._own_part, side)

    def assemble(self, tiles: Rectangle, values: Vectors, mirrors: Array) -> None:
        front, (start, stop) = self._front, (tiles.left * TILE, smaller(tiles.right * TILE, self._front.pivots))
        for side in span(self._kind.sides):
            panel = self._factors.panel(side)
            with lanes(TILE) as lane:
                for strip in span(tiles.top, tiles.bottom):
                    vectors = panel[strip]
                    for column in span(start, smaller((strip + 1) * TILE, stop)):
                        vectors.prefetch(column + VECTORS_AHEAD)
                        vectors[column, lane] = values.zero
            for entry, row, column in front.entries_in(tiles.top, tiles.bottom, values):
                with only_if((column >= start) & (column < stop)):
                    source = Variable(entry)
                    with only_if(side > 0):
                        source.value = mirrors[entry]
                    panel[row >> LOG_TILE][column, row & (TILE - 1)] = values[source.value]
            self._add_children(panel, side, tiles)

    def _add_children(self, target: Strips, side: Scalar, tiles: Rectangle) -> None:
        for child in self._front.children():
            places, update = child.places, child.update(self._workspace, self._own_part, side)
            start, stop = (count_below(places, child.rest, edge * TILE) for edge in (tiles.left, tiles.right))
            with only_if(start < stop):
                for run in child.runs():
                    strip, lowest = run.place >> LOG_TILE, run.place & (TILE - 1)
                    with only_if((strip >= tiles.top) & (strip < tiles.bottom)), lanes(TILE) as lane:
                        source = update[child.pivot_strips + (run.first >> LOG_TILE)].after(child.pivot_strips * TILE)
                        vectors, shift = target[strip], (run.first & (TILE - 1)) - lowest
                        is_in_run = (lane >= lowest) & (lowest + run.length > lane)
                        for column in span(start, smaller(stop, run.first + run.length)):
                            vectors[places[column], lane] += source[column, lane + shift].where(is_in_run)

    def _subtract(self, target: Strips, side: Scalar, tiles: Rectangle, terms: tuple[Scalar, Scalar]) -> None:
        second = self._scaled(self._kind.other(side))
        subtract_products(target, self._factors.panel(side), second, tiles, terms, self._front.pivots)

    def eliminate(self, tiles: Rectangle, pivots: Vectors) -> None:
        """The tiles to their left, and those of the diagonal above them, are finished."""
        kind, factors = self._kind, self._factors
        for side in span(kind.sides):
            self._subtract(factors.panel(side), side, tiles, (index(0), tiles.left * TILE))
        for column in span(tiles.left, tiles.right):
            own, tile = tiles._replace(left=column, right=column + 1), factors.tile(column)
            for side in span(kind.sides):
                self._subtract(factors.panel(side), side, own, (tiles.left * TILE, column * TILE))
            with only_if(column >= tiles.top):
                triangles = factors.triangle(0, column), factors.triangle(kind.other(0), column)
                factorise_tile(*triangles, tile, pivots.after(column * TILE), *kind)
            for side in span(kind.sides):
                other = kind.other(side)
                strips = larger(tiles.top, column + 1), tiles.bottom
                triangle = factors.triangle(other, column)
                _divide(factors.panel(side), self._scaled(side), *strips, column, triangle, tile, other, kind.sign)

    def update(self, tiles: Rectangle) -> None:
        front = self._front
        for side in span(self._kind.sides):
            update, scaled = front.update(self._workspace, self._own_part, side), self._scaled(self._kind.other(side))
            terms = index(0), front.pivots
            subtract_products(update, self._factors.panel(side), scaled, tiles, terms, front.end, from_zero=True)
            self._add_children(update, side, tiles)


@procedure
def _divide(
    panel: Strips,
    scaled: Strips,
    top: Scalar,
    bottom: Scalar,
    column: Scalar,
    triangle: Vectors,
    tile: Tile,
    other_side: Scalar,
    sign: Scalar,
) -> None:
    """Divide a column of tiles by the diagonal's. `scaled` gets the other side's view of them before the last step."""
    with lanes(TILE) as lane:
        for strip in span(top, bottom):
            own, kept = panel[strip].after(column * TILE), scaled[strip].after(column * TILE)

            def solve(found: list[Number], own: Vectors = own, kept: Vectors = kept) -> None:
                if (step := len(found)) < TILE:
                    with only_if(tile.width > step):
                        x = own[tile.source_of(other_side, step), lane].turned(sign)
                        for earlier, known in enumerate(found):
                            x = x.minus(known, triangle[earlier, step])
                        solve([*found, x])  # the later steps read their columns before this one is replaced
                        kept[step, lane], own[step, lane] = x, x.turned(sign) * tile.reciprocals[0, step]

            solve([])
            with only_if(tile.has_pairs):
                for step in span(tile.width):
                    partner = kept[tile.partner_of(step), lane].turned(sign)
                    own[step, lane] = own[step, lane].plus(partner, tile.reciprocals[1, step])
