"""Fronts as native code sees them, and the walk over the stages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from opsdialect._direct.native.numbers import Vectors
from opsdialect._direct.tables import LOG_TILE, TILE, Field, Piece, Stages, Symmetry, Tree
from opsdialect.dialects import loops
from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.launcher import thread_count
from opsdialect.lowering.builder.scalar import Scalar, constant, effect, index, larger, select, smaller
from opsdialect.lowering.builder.statements import Array, Integer, Variable, as_long_as, in_parallel, only_if, span

VECTORS_AHEAD = 48
"""How far the factors are fetched before their use."""
_ENTRIES_AHEAD = 32
_CYCLES_BETWEEN_POLLS = 1 << 29


def tiles_for(count: Scalar) -> Scalar:
    return (count + (TILE - 1)) >> LOG_TILE


def total_of(tree: Tree[Array], field: Field) -> Scalar:
    return tree.records[tree.records.size - len(Field) + int(field)]


def _triangle(strips: Scalar) -> Scalar:
    """The vectors in so many strips that end at the diagonal's tile."""
    return strips * (strips + 1) * (TILE // 2)


@dataclass(frozen=True, eq=False)
class Strips:
    """Part of a front, by the front's own rows and columns. It begins at the tile `corner` of the diagonal.

    The first `growing` strips end with their tile of the diagonal, and the others have `length` columns.
    """

    vectors: Vectors
    corner: Scalar
    growing: Scalar
    length: Scalar

    def __getitem__(self, strip: Scalar) -> Vectors:
        own = strip - self.corner
        short = smaller(own, self.growing)
        return self.vectors.after(_triangle(short) + (own - short) * self.length - self.corner * TILE)


class Kind(NamedTuple):
    """The kind of factorisation, which is known only at run time so that one code serves all."""

    sides: Scalar
    sign: Scalar
    """What the imaginary parts are multiplied by across the diagonal."""

    @staticmethod
    def of(symmetry: Scalar, dtype: DType) -> Kind:
        sign = select(symmetry == int(Symmetry.HERMITIAN), constant(-1, dtype), 1.0)
        return Kind(select(symmetry == int(Symmetry.NONE), index(2), 1), sign)

    def other(self, side: Integer) -> Scalar:
        return self.sides - 1 - side


class Run(NamedTuple):
    """Some adjacent rows of a child's rest, and where they go in the parent."""

    first: Scalar
    length: Scalar
    place: Scalar


class Front:
    def __init__(self, tree: Tree[Array], number: Scalar, kind: Kind) -> None:
        self._tree, self._number, self._kind = tree, number, kind
        first, last = self.range_of(Field.FIRST_PIVOT)
        self.pivots, self.rest = last - first, self[Field.REST]
        self.pivot_strips = tiles_for(self.pivots)
        self.strips = self.pivot_strips + tiles_for(self.rest)
        self.end = self.pivot_strips * TILE + self.rest
        """The row after its last."""

    def __getitem__(self, field: Field) -> Scalar:
        return self._tree.records[self._number * len(Field) + int(field)]

    def range_of(self, field: Field) -> tuple[Scalar, Scalar]:
        return self[field], self._tree.records[(self._number + 1) * len(Field) + int(field)]

    def width_of(self, tile: Scalar) -> Scalar:
        return smaller(self.pivots - tile * TILE, TILE)

    def _side_at(self, workspace: Vectors, offset: Scalar, size: Scalar, side: Integer) -> Vectors:
        return workspace.after(offset * self._kind.sides + size * side)

    def _as_panel(self, vectors: Vectors) -> Strips:
        return Strips(vectors, index(0), self.pivot_strips - 1, self.pivots)

    def panel(self, panels: Vectors, side: Integer) -> Strips:
        return self._as_panel(panels.after(self[Field.PANEL] + total_of(self._tree, Field.PANEL) * side))

    def scaled(self, workspace: Vectors, own_part: Scalar, side: Integer) -> Strips:
        first, last = self.range_of(Field.PANEL)
        return self._as_panel(self._side_at(workspace, self.offset_of(Field.SCALED, own_part), last - first, side))

    def offset_of(self, field: Field, own_part: Scalar) -> Scalar:
        """In the workspace, where the thread has the part that begins at `own_part`."""
        return select(self[field] < 0, ~self[field] + own_part, self[field])

    def update(self, workspace: Vectors, own_part: Scalar, side: Integer) -> Strips:
        count = self.strips - self.pivot_strips
        vectors = self._side_at(workspace, self.offset_of(Field.UPDATE, own_part), _triangle(count), side)
        return Strips(vectors, self.pivot_strips, count, index(0))

    def children(self) -> Iterator[Front]:
        for place in span(*self.range_of(Field.CHILDREN)):
            yield Front(self._tree, self._tree.children[place], self._kind)

    @property
    def places(self) -> Array:
        return self._tree.places.after(self[Field.PLACES])

    def runs(self) -> Iterator[Run]:
        for run in span(*self.range_of(Field.RUNS)):
            start = self._tree.runs[run]
            yield Run(start - self[Field.PLACES], self._tree.runs[run + 1] - start, self._tree.places[start])

    def entries_in(self, top: Scalar, bottom: Scalar, values: Vectors) -> Iterator[tuple[Scalar, Scalar, Scalar]]:
        """The number, row and column of each entry in these strips. The values of later ones are fetched meanwhile."""
        (first, last), final = self.range_of(Field.ENTRIES), total_of(self._tree, Field.ENTRIES) - 1
        own = self._tree.entries.after(first * 3)
        for place in span(*(count_below(own.after(1), last - first, strip * TILE, 3) for strip in (top, bottom))):
            values.prefetch(own[smaller(place + _ENTRIES_AHEAD, final - first) * 3])
            yield own[place * 3], own[place * 3 + 1], own[place * 3 + 2]


def count_below(ascending: Array, length: Scalar, limit: Scalar, stride: int = 1) -> Scalar:
    low, high = Variable(0), Variable(select(limit > 0, length, 0))
    with only_if(high.value > 0), only_if(ascending[(length - 1) * stride] < limit):
        low.value = length
    for _ in as_long_as(lambda: low.value < high.value):
        middle = (low.value + high.value) >> 1
        is_below = ascending[middle * stride] < limit
        low.value, high.value = select(is_below, middle + 1, low.value), select(is_below, high.value, middle)
    return low.value


class Rectangle(NamedTuple):
    """Of tiles. Only those on and below the diagonal count."""

    top: Scalar
    bottom: Scalar
    left: Scalar
    right: Scalar


class Visit(NamedTuple):
    front: Front
    tiles: Rectangle
    steps: Scalar
    thread: Scalar


def visits(tree: Tree[Array], stages: Stages[Array], kind: Kind, downwards: bool = False) -> Iterator[Visit]:
    """For the host: a loop over all the work, in launches. Between them, Ctrl-C can end the call."""
    for stage in span(stages.cycles.size):
        start, stop, cycles = stages.first_tasks[stage], stages.first_tasks[stage + 1], stages.cycles[stage]
        batch = thread_count() * larger((stop - start) * _CYCLES_BETWEEN_POLLS // larger(cycles, 1), 2)
        for first in span(start, stop, batch):
            effect(loops.PollOp, [])
            for task, thread in in_parallel(smaller(batch, stop - first), cycles):
                for piece in span(stages.first_pieces[first + task], stages.first_pieces[first + task + 1]):
                    words = {word: stages.pieces[piece * len(Piece) + int(word)] for word in Piece}
                    for number in span(words[Piece.FIRST], words[Piece.LAST] + 1):
                        front = Front(
                            tree, words[Piece.FIRST] + words[Piece.LAST] - number if downwards else number, kind
                        )
                        edges = (words[word] for word in (Piece.TOP, Piece.BOTTOM, Piece.LEFT, Piece.RIGHT))
                        tiles = Rectangle(*(smaller(edge, front.strips) for edge in edges))
                        yield Visit(front, tiles, words[Piece.STEPS], thread)
