"""A solve: the sweeps, repeated on the residual until the backward error is small, or stops falling.

A row's error is its residual over `sum(abs(row)) * max(abs(x)) + abs(b)`. That is taken for the matrix as it is and as
scaled, and the worse counts. So no scale of rows or columns hides an error.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from opsdialect._direct.native.fronts import Kind
from opsdialect._direct.native.numbers import Cell, Vectors
from opsdialect._direct.native.scaling import MOST_CHUNKS, chunk_count, row_chunks
from opsdialect._direct.native.substitution import Sweeps
from opsdialect._direct.tables import Factored, Graph, Request, Scaled, Stages, Tree
from opsdialect.lowering.builder.control import lanes
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, constant, larger, select, smaller
from opsdialect.lowering.builder.statements import Array, Variable, as_long_as, only_if, span

_GOOD_ERROR = 32  # epsilons
_TERMS_IN_A_BLOCK = 64
_CYCLES_AN_ENTRY = 6
_OF_B, _OF_Y, _OF_X, _ERROR = range(4)


def solve(
    graph: Graph[Array],
    tree: Tree[Array],
    upwards: Stages[Array],
    downwards: Stages[Array],
    scaled: Scaled[Array],
    factored: Factored[Array],
    request: Request[Scalar],
    b: Array,
    *,
    parts: int,
    width: int,
) -> Sequence[Array | Scalar]:
    """The solutions, `width` columns at a time, and the greatest backward error."""
    system, x = _System(graph, scaled, request, parts, width), Array.new(b.dtype, b.size)
    kind, worst = Kind.of(request.symmetry, b.dtype), Variable(constant(0, b.dtype))
    sweeps = Sweeps(tree, factored, kind, request.is_adjoint != 0, system.y, request.widest)
    for first in span(0, request.columns, width):
        system.begin(b, first)
        error, steps, goes_on = Variable(constant(np.inf, b.dtype)), Variable(0), Variable(1)
        for _ in as_long_as(lambda: goes_on.value > 0):  # noqa: B023
            sweeps.add_solution(upwards, downwards, system.residual, system.y)
            before = error.value
            with only_if(request.most_steps > 0):
                error.value = system.measure()
            steps.value += 1
            may_gain = (error.value > _GOOD_ERROR * float(np.finfo(b.dtype).eps)) & (error.value < before * 0.5)
            goes_on.value = (may_gain | (steps.value < request.fewest_steps)) & (steps.value < request.most_steps)
        system.finish(x, first)
        worst.value = larger(error.value, worst.value)
    return x, worst.value


class _System:
    """The scaled system for some columns. Its solution is `y`. The adjoint is the transpose, on conjugates."""

    def __init__(
        self, graph: Graph[Array], scaled: Scaled[Array], request: Request[Scalar], parts: int, width: int
    ) -> None:
        size, self._dtype = graph.diagonal.size, scaled.values.dtype
        self._graph, self._request, self._parts, self._width = graph, request, parts, width
        self._values, self._sign = Vectors(scaled.values, parts, 1), 1 - 2 * request.is_adjoint.to(self._dtype)
        self._row_scales = scaled.scales.after(size * request.is_adjoint)
        self._column_scales = scaled.scales.after(size - size * request.is_adjoint)
        self._b, self.residual, self.y = (Vectors.new(self._dtype, parts, size, width) for _ in range(3))
        self._findings = Vectors.new(self._dtype, 1, MOST_CHUNKS * 4, width)

    def _chunks(self, *found: int) -> Iterator[tuple[Iterator[Scalar], Scalar, list[Variable]]]:
        """Each has its rows, the lane, and a variable for each maximum that is to be `found`."""
        for chunk, rows in row_chunks(self._graph, self._graph.columns.size * _CYCLES_AN_ENTRY):
            with lanes(self._width) as lane:
                maxima = [Variable(constant(0, self._dtype), lane, self._width) for _ in found]
                yield rows, lane, maxima
                for which, maximum in zip(found, maxima):
                    self._findings[chunk * 4 + which, lane] = Number(maximum.value)

    def _greatest(self, which: int, lane: Scalar, width: int) -> Scalar:
        found = Variable(constant(0, self._dtype), *((lane, width) if width > 1 else ()))
        for chunk in span(chunk_count(self._graph)):
            found.value = larger(self._findings[chunk * 4 + which, lane].parts[0], found.value)
        return found.value

    def _places(self, row: Scalar, column: Scalar) -> tuple[list[Scalar], Scalar | None]:
        """Of an element's parts in the caller's arrays, and whether there is such a column."""
        places = [(row * self._request.columns + column) * self._parts + part for part in range(self._parts)]
        return places, column < self._request.columns if self._width > 1 else None

    def begin(self, b: Array, first: Scalar) -> None:
        for rows, lane, (largest,) in self._chunks(_OF_B):
            for row in rows:
                places, mask = self._places(row, first + lane)
                given = Number(*(b.load(place, mask) for place in places))
                given = given if mask is None else given.where(mask)
                largest.value = larger(_infinite_if_nan(given.bound), largest.value)
                self._b[row, lane] = self.residual[row, lane] = given.turned(self._sign) * self._row_scales[row]
                self.y[row, lane] = self.y.zero

    def finish(self, x: Array, first: Scalar) -> None:
        for rows, lane, _ in self._chunks():
            for row in rows:
                places, mask = self._places(row, first + lane)
                for place, part in zip(places, (self.y[row, lane].turned(self._sign) * self._column_scales[row]).parts):
                    x.store(place, part, mask)

    def measure(self) -> Scalar:
        """Find the residual, and give the greatest error. A column of `b` that is not finite has none."""
        tiny = float(np.finfo(self._dtype).tiny)
        for rows, lane, (of_y, of_x) in self._chunks(_OF_Y, _OF_X):
            for row in rows:
                size = self.y[row, lane].size
                of_y.value, of_x.value = larger(size, of_y.value), larger(size * self._column_scales[row], of_x.value)
        for rows, lane, (error,) in self._chunks(_ERROR):
            of_b, *sizes = (self._greatest(which, lane, self._width) + tiny for which in (_OF_B, _OF_Y, _OF_X))
            for row in rows:
                residual, sums = self._row(row, lane)
                self.residual[row, lane] = residual
                allowed = smaller(sums[1] * sizes[1], sums[0] * sizes[0]) + self._b[row, lane].size + tiny
                error.value = larger(_infinite_if_nan(residual.bound / allowed), error.value)
            error.value = select(of_b < np.inf, error.value, 0.0)
        worst = Variable(constant(0, self._dtype))
        for lane in span(self._width):
            worst.value = larger(self._greatest(_ERROR, lane, 1), worst.value)
        return worst.value

    def _row(self, row: Scalar, lane: Scalar) -> tuple[Number, list[Scalar]]:
        """Its residual, and the sums of its entries' sizes with and without the columns' scales."""
        graph, total = self._graph, Cell(self._b[row, lane], lane, self._width)
        sums, lost = [Variable(constant(0, self._dtype)) for _ in range(2)], Cell(self.y.zero, lane, self._width)
        for start in span(graph.pointers[row], graph.pointers[row + 1], _TERMS_IN_A_BLOCK):
            block = Cell(
                lost.value, lane, self._width
            )  # Kahan's sum of blocks, or a long row's rounding would be the error
            for entry in span(start, smaller(start + _TERMS_IN_A_BLOCK, graph.pointers[row + 1])):
                value = self._values[select(self._request.is_adjoint != 0, graph.mirrors[entry], entry)]
                block.value = block.value.minus(value, self.y[graph.columns[entry], lane])
                sums[0].value += value.size
                sums[1].value += value.size / self._column_scales[graph.columns[entry]]
            before, total.value = total.value, total.value + block.value
            lost.value = block.value - (total.value - before)
        return total.value + lost.value, [x.value for x in sums]


def _infinite_if_nan(x: Scalar) -> Scalar:
    return smaller(x, np.inf)
