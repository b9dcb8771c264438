"""Selected inversion: the inverse at the factors' own pattern, by Takahashi's recurrence, from the root down.

A front takes the inverse on its rest from its parent, in the place of its update. With `M` for a column of tiles
divided by its diagonal triangle, the inverse there is `-Z @ M`, where `Z` is the part of the inverse that is known
already.
"""

from collections.abc import Sequence

import numpy as np

from opsdialect._direct.native.factorisation import FrontFactors, new_workspace
from opsdialect._direct.native.fronts import Front, Kind, Rectangle, Strips, visits
from opsdialect._direct.native.numbers import Cell, Vectors
from opsdialect._direct.native.pivoting import Tile
from opsdialect._direct.native.products import subtract_products
from opsdialect._direct.native.scaling import chunk_count, entries_of, row_chunks
from opsdialect._direct.tables import LOG_TILE, TILE, Factored, Field, Graph, Scaled, Stages, Step, Tree
from opsdialect.lowering.builder.control import lanes, swap
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, smaller
from opsdialect.lowering.builder.statements import Array, Variable, backwards, only_if, procedure, span


def invert(
    graph: Graph[Array],
    tree: Tree[Array],
    stages: Stages[Array],
    shared: Scalar,
    private: Scalar,
    scaled: Scaled[Array],
    factored: Factored[Array],
    symmetry: Scalar,
    *,
    parts: int,
) -> Sequence[Array | Scalar]:
    """The inverse at the graph's entries, and its error."""
    kind, result = (
        Kind.of(symmetry, scaled.values.dtype),
        Vectors.new(scaled.values.dtype, parts, graph.columns.size, 1),
    )
    workspace = new_workspace(result, shared, private, kind)
    for front, tiles, steps, thread in visits(tree, stages, kind, downwards=True):
        work = _Inversion(front, kind, FrontFactors(factored, front, parts), workspace, shared + private * thread)
        with only_if(steps & int(Step.PREPARE) != 0):
            work.prepare(tiles.top, tiles.bottom)
        with only_if(steps & int(Step.COMPUTE) != 0):
            work.compute(tiles)
        with only_if(steps & int(Step.HAND_DOWN) != 0):
            work.hand_down(tiles.top, tiles.bottom)
            work.pick(tiles.top, tiles.bottom, graph, result)
    error = _error_of(graph, Vectors(scaled.values, parts, 1), result)
    for _, rows in row_chunks(graph):
        for row in rows:
            for entry in entries_of(graph, row):
                result[entry] = (
                    result[entry] * scaled.scales[graph.diagonal.size + row] * scaled.scales[graph.columns[entry]]
                )
    return result.array, error


def _error_of(graph: Graph[Array], values: Vectors, inverse: Vectors) -> Scalar:
    """The diagonal of `A @ inv(A)` takes only these entries. This is its distance from 1, relative to its terms."""
    zero, errors = constant(0, values.array.dtype), Array.new(values.array.dtype, chunk_count(graph))
    for chunk, rows in row_chunks(graph):
        errors[chunk] = zero
        for row in rows:
            total, lost, scale = Cell(values.zero.like(-1)), Cell(values.zero), Variable(zero)
            for entry in entries_of(graph, row):
                term = lost.value.plus(values[entry], inverse[graph.mirrors[entry]])
                before, total.value = total.value, total.value + term
                lost.value = term - (total.value - before)
                scale.value += term.size
            errors[chunk] = larger(smaller(total.value.bound / scale.value, np.inf), errors[chunk])
    for chunk in span(errors.size):
        errors[0] = larger(errors[chunk], errors[0])
    return errors[0]


class _Inversion:
    def __init__(self, front: Front, kind: Kind, factors: FrontFactors, workspace: Vectors, own_part: Scalar) -> None:
        self._front, self._kind, self._factors = front, kind, factors
        self._workspace, self._own_part = workspace, own_part

    def _inverse(self, side: Scalar | int) -> Strips:
        """The front's whole square of the inverse, or for the second side, of its transpose."""
        front, length = self._front, self._front.strips * TILE
        offset = front.offset_of(Field.SQUARE, self._own_part) * self._kind.sides
        offset += (front.strips + front.pivot_strips) * length * side
        return Strips(self._workspace.after(offset), index(0), index(0), length)

    def _multipliers(self, side: Scalar) -> Strips:
        """The transpose of `M`, which follows the square."""
        inverse = self._inverse(side)
        return Strips(inverse[self._front.strips], index(0), index(0), inverse.length)

    def _reflect(self, side: Scalar, strip: Scalar, tile: Scalar) -> None:
        source, target = self._inverse(side)[strip], self._inverse(self._kind.other(side))[tile]
        _transpose(source.after(tile * TILE), target.after(strip * TILE), self._kind.sign)

    def prepare(self, top: Scalar, bottom: Scalar) -> None:
        front, factors = self._front, self._factors
        for side in span(self._kind.sides):
            update = front.update(self._workspace, self._own_part, side)
            for strip in span(top, bottom):
                source, target = update[strip], self._inverse(side)[strip]
                with only_if(strip >= front.pivot_strips), lanes(TILE) as lane:
                    for column in span(front.pivot_strips * TILE, (strip + 1) * TILE):
                        target[column, lane] = source[column, lane]
                for tile in span(front.pivot_strips, strip):
                    self._reflect(side, strip, tile)
                for tile in span(smaller(strip, front.pivot_strips)):
                    own, into = factors.panel(side)[strip].after(tile * TILE), self._multipliers(side)[tile]
                    _divided_and_transposed(
                        own, into.after(strip * TILE), factors.triangle(side, tile), factors.tile(tile), side
                    )

    def compute(self, tiles: Rectangle) -> None:
        """The tiles to their right are finished, and so are those below, if these touch the diagonal."""
        front, sides, edge = self._front, self._kind.sides, smaller(tiles.right * TILE, self._front.end)
        is_last, tiles = edge == front.end, tiles._replace(right=smaller(tiles.right, front.pivot_strips))

        def subtract(side: Scalar, own: Rectangle, terms: tuple[Scalar, Scalar], from_zero: Scalar | bool) -> None:
            inverse = self._inverse(side)
            subtract_products(inverse, inverse, self._multipliers(side), own, terms, inverse.length, from_zero)

        for side in span(sides):
            subtract(side, tiles, (edge, front.end), from_zero=True)
        for tile in backwards(tiles.left, tiles.right):
            terms, below = (
                ((tile + 1) * TILE, edge),
                Rectangle(larger(tiles.top, tile + 1), tiles.bottom, tile, tile + 1),
            )
            for side in span(sides):
                subtract(side, below, terms, is_last)
                for strip in span(below.top, below.bottom):
                    self._reflect(side, strip, tile)
            with only_if(tile >= tiles.top):
                subtract(index(0), Rectangle(tile, tile + 1, tile, tile + 1), terms, is_last)
                other, keeps = self._kind.other(0), terms[0] < front.end
                target, reflection = (self._inverse(side)[tile].after(tile * TILE) for side in (0, other))
                lower, upper = (self._factors.triangle(side, tile) for side in (0, other))
                _finish_diagonal(target, reflection, keeps, lower, upper, self._factors.tile(tile), *self._kind)

    def hand_down(self, top: Scalar, bottom: Scalar) -> None:
        """Each child gets the inverse on its rest. A piece has the same share of its strips as of ours."""
        for side in span(self._kind.sides):
            for child in self._front.children():
                places, update = child.places, child.update(self._workspace, self._own_part, side)
                first, last = (
                    (child.strips - child.pivot_strips) * edge // self._front.strips for edge in (top, bottom)
                )
                for run in child.runs():
                    strip, lowest = run.first >> LOG_TILE, run.first & (TILE - 1)
                    with only_if((strip >= first) & (strip < last)), lanes(TILE) as lane:
                        target = update[child.pivot_strips + strip].after(child.pivot_strips * TILE)
                        source, shift = self._inverse(side)[run.place >> LOG_TILE], (run.place & (TILE - 1)) - lowest
                        for column in span(smaller((strip + 1) * TILE, child.rest)):
                            # A later run of the strip replaces the lanes after this one.
                            target[column, lane] = source[places[column], lane + shift].where(
                                lane >= lowest, target[column, lane]
                            )

    def pick(self, top: Scalar, bottom: Scalar, graph: Graph[Array], result: Vectors) -> None:
        for entry, row, column in self._front.entries_in(top, bottom, result):
            own, across = (
                self._inverse(side)[row >> LOG_TILE][column, row & (TILE - 1)] for side in (0, self._kind.other(0))
            )
            result[graph.mirrors[entry]], result[entry] = across.turned(self._kind.sign), own


def _transposed(vectors: Sequence[Number], lane: Scalar) -> list[Number]:
    result = list(vectors)
    for distance in (1 << bit for bit in range(LOG_TILE)):
        crossed = [Number(*(swap(part, distance) for part in result[n ^ distance].parts)) for n in range(TILE)]
        result = [result[n].where((lane & distance) == n & distance, crossed[n]) for n in range(TILE)]
    return result


@procedure
def _transpose(source: Vectors, target: Vectors, sign: Scalar) -> None:
    with lanes(TILE) as lane:
        for column, x in enumerate(_transposed([source[n, lane] for n in range(TILE)], lane)):
            target[column, lane] = x.turned(sign)


def _divide(source: Vectors, target: Vectors, triangle: Vectors, tile: Tile, side: Scalar, lane: Scalar) -> None:
    """`source @ inv(triangle)`, with the exchanges undone. The columns past the tile's width are zero."""
    cells = [Cell(source.zero, lane, TILE) for _ in range(TILE)]
    for step in reversed(range(TILE)):
        with only_if(tile.width > step):
            cells[step].value = known = cells[step].value + source[step, lane]
            for earlier, cell in enumerate(cells[:step]):
                cell.value = cell.value.minus(known, triangle[earlier, step])
    for step, cell in enumerate(cells):
        target[tile.source_of(side, step), lane] = cell.value


@procedure
def _divided_and_transposed(source: Vectors, target: Vectors, triangle: Vectors, tile: Tile, side: Scalar) -> None:
    with lanes(TILE) as lane:
        _divide(source, target, triangle, tile, side, lane)
        for column, x in enumerate(_transposed([target[n, lane] for n in range(TILE)], lane)):
            target[column, lane] = x


@procedure
def _finish_diagonal(
    target: Vectors,
    reflection: Vectors,
    keeps: Scalar,
    own: Vectors,
    other: Vectors,
    tile: Tile,
    sides: Scalar,
    sign: Scalar,
) -> None:
    """Add the inverse of the tile alone: `inv(other).T @ inv(D) @ inv(own)`.

    Unless it `keeps`, the target counts as zero. The two sides must agree to the last bit. The recurrence would amplify
    any difference without bound.
    """
    first, second = (Vectors.on_stack(target.array.dtype, target.parts, TILE) for _ in range(2))
    with lanes(TILE) as lane:
        for step in range(TILE):
            first[step, lane] = first.zero.like(1).where(lane == step)
        _divide(first, second, other, tile, sides - 1, lane)
        for step, x in enumerate(_transposed([second[n, lane] for n in range(TILE)], lane)):
            first[step, lane] = x.turned(sign)
        for step in range(TILE):
            partner = first[tile.partner_of(step), lane] * tile.reciprocals[1, step]
            second[step, lane] = partner.plus(first[step, lane], tile.reciprocals[0, step])
        _divide(second, first, own, tile, index(0), lane)
        columns = [target[step, lane].where(keeps) + first[step, lane] for step in range(TILE)]
        for step, (column, row) in enumerate(zip(columns, _transposed(columns, lane))):
            reflection[step, lane] = row
            target[step, lane] = column.where(sides > 1, (column + row.turned(sign)) * constant(0.5, sign.dtype))
