"""All the numbers of the levels, from the finest matrix's values and a kept coarsening."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from opsdialect._direct.native.numbers import Cell, Vectors
from opsdialect._multigrid.native.rows import Chunk, chunks_of, entries_of
from opsdialect._multigrid.native.strength import Strengths
from opsdialect._multigrid.tables import Galerkin, Levels, Numbers, Rows, Sweeps
from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, constant, larger, select
from opsdialect.lowering.builder.statements import Array, Variable, only_if, span

_STEP_ON_THE_FINEST, _STEP_ON_THE_OTHERS = 1.5, 1.7
"""Of the Jacobi step that smooths the prolongation, over a row's sum of moduli. That overstates a coarse spectrum."""
_DRIFT = 2.5
"""By what factor an entry may cross the line between strong and weak before it counts against the coarsening."""


def set_up(
    levels: Levels[Array], sweeps: Sweeps[Array], galerkin: Galerkin[Array], given: Array, depth: Scalar, *, parts: int
) -> Sequence[Array | Scalar]:
    """The fields of `Numbers`; the values of all the matrices; and how many entries contradict the choices.

    `depth` is the number of levels before the first of these.
    """
    work, count = _Work(levels, sweeps, galerkin, given.dtype, parts), levels.chunks.size
    for chunk in chunks_of(levels, 0, galerkin.matrices):
        for row in chunk.rows():
            work.masses[row] = 0
            for entry, column in entries_of(galerkin.matrices, row):
                work.values[entry] = value = Vectors(given, parts, 1)[entry]
                work.masses[row] += select(column == row, value.bound, 0.0)
    for level in span(count):
        work.strengths.survey(levels, level, depth + level)
        for chunk in chunks_of(levels, level, galerkin.matrices):
            doubts = Variable(0)
            for row in chunk.rows():
                work.smoother(chunk, row)
                doubts.value += work.contradictions(row)
            work.doubts[chunk.number] += doubts.value
        with only_if(level + 1 < count):
            work.coarser_matrix(level, depth + level)
    return [*(x.array for x in work.numbers), work.values.array, work.doubts]


def _inverse(x: Number) -> Number:
    return (x * (1 / x.size)).reciprocal() * (1 / x.size)


class _Work:
    def __init__(
        self, levels: Levels[Array], sweeps: Sweeps[Array], galerkin: Galerkin[Array], dtype: np.dtype, parts: int
    ) -> None:
        def new(count: Scalar) -> Vectors:
            return Vectors.new(dtype, parts, count, 1)

        self._levels, self._sweeps, self._galerkin, self._dtype = levels, sweeps, galerkin, dtype
        self._matrices, size, most_chunks = galerkin.matrices, galerkin.choices.aggregates.size, levels.chunks[0]
        self.numbers = Numbers(*map(new, [*(pattern.columns.size for pattern in sweeps), size]))
        self.values, self._prolonged = new(self._matrices.columns.size), new(galerkin.prolonged.columns.size)
        self.strengths, self.doubts = Strengths(self._matrices, self.values), Array.new(INT64, most_chunks).fill(0)
        self.masses = Array.new(dtype, size)
        """The sum of the finest diagonal elements that a row stands for. Its rounding errors go with that."""
        self._coarse_rows = size - levels.starts[1]
        self._dense_rows = new(self._coarse_rows * most_chunks)

    def smoother(self, chunk: Chunk, row: Scalar) -> None:
        """The diagonal grows with what a row has outside its chunk, so that the chunks together still converge."""
        diagonal, outside = Cell(self.values.zero), Variable(constant(0, self._dtype))
        reaches_out = Variable(0)
        for entry, column in entries_of(self._matrices, row):
            is_outside = (column < chunk.start) | (column >= chunk.stop)
            diagonal.value = self.values[entry].where(column == row, diagonal.value)
            outside.value += select(is_outside, self.values[entry].bound, 0.0)
            reaches_out.value += is_outside.to(INT64)
        growth = larger((1 + outside.value / diagonal.value.bound) * (2 / 3), 1.0)
        # What is only rounding belongs to a singular matrix's null vector, which is left alone.
        is_significant = diagonal.value.bound > self.masses[row] * float(np.finfo(self._dtype).eps)
        self.numbers.weights[row] = _inverse(diagonal.value * growth).where(is_significant)
        surplus = (diagonal.value * (1 - growth)).where(is_significant)
        earlier, rest = Variable(self._sweeps.earlier.pointers[row]), Variable(self._sweeps.rest.pointers[row])
        for entry, column in entries_of(self._matrices, row):
            is_earlier = (column >= chunk.start) & (column < row)
            with only_if(is_earlier):
                self.numbers.earlier[earlier.value] = self.values[entry]
                earlier.value += 1
            with only_if(~is_earlier & ((column != row) | (reaches_out.value > 0))):
                self.numbers.rest[rest.value] = surplus.where(column == row, self.values[entry])
                rest.value += 1

    def contradictions(self, row: Scalar) -> Scalar:
        """Its strong entries that have become weak, or, if no coarse row stands for it, the other way round."""
        found, (is_strong, aggregates) = Variable(0), self._galerkin.choices
        for entry, column in entries_of(self._matrices, row):
            has_weakened = ~self.strengths.reaches(1 / _DRIFT, row, entry, column)
            has_grown = (aggregates[row] < 0) & self.strengths.reaches(_DRIFT, row, entry, column)
            found.value += select(is_strong[entry] != 0, has_weakened, has_grown).to(INT64)
        return found.value

    @contextmanager
    def _summed_into(self, values: Vectors, pattern: Rows[Array], chunk: Chunk, row: Scalar) -> Iterator[Vectors]:
        """A dense row of coarse columns, to which the terms of a sparse one are added."""
        dense = self._dense_rows.after(chunk.number * self._coarse_rows - self._levels.starts[1])
        for _, column in entries_of(pattern, row):
            dense[column] = dense.zero
        yield dense
        for entry, column in entries_of(pattern, row):
            values[entry] = dense[column]

    def coarser_matrix(self, level: Scalar, depth: Scalar) -> None:
        sweeps, galerkin, numbers, levels = self._sweeps, self._galerkin, self.numbers, self._levels
        step = select(depth == 0, constant(_STEP_ON_THE_FINEST, self._dtype), _STEP_ON_THE_OTHERS)
        for chunk in chunks_of(levels, level, self._matrices):
            for row in chunk.rows():
                with self._summed_into(numbers.prolongation, sweeps.prolongation, chunk, row) as dense:
                    self._prolongation(dense, row, step)
        for chunk in chunks_of(levels, level, galerkin.prolonged):
            for row in chunk.rows():
                with self._summed_into(self._prolonged, galerkin.prolonged, chunk, row) as dense:
                    for entry, inner in entries_of(self._matrices, row):
                        _add_row(dense, self.values[entry], sweeps.prolongation, numbers.prolongation, inner)
        for chunk in chunks_of(levels, level + 1, sweeps.restriction, levels.chunks[level]):
            for row in chunk.rows():
                self.masses[row] = 0
                with self._summed_into(self.values, self._matrices, chunk, row) as dense:
                    for entry, inner in entries_of(sweeps.restriction, row):
                        weight = numbers.prolongation[galerkin.mirrors[entry]].turned(constant(-1, self._dtype))
                        numbers.restriction[entry] = weight
                        self.masses[row] += weight.bound * self.masses[inner]
                        _add_row(dense, weight, galerkin.prolonged, self._prolonged, inner)

    def _prolongation(self, dense: Vectors, row: Scalar, step: Scalar) -> None:
        """A Jacobi step on the aggregates' indicators, with the weak entries moved onto the diagonal."""
        is_strong, aggregates = self._galerkin.choices
        lumped, diagonal, strong = Cell(dense.zero), Cell(dense.zero), Variable(constant(0, self._dtype))
        for entry, column in entries_of(self._matrices, row):
            lumped.value += self.values[entry].where(is_strong[entry] == 0)
            diagonal.value = self.values[entry].where(column == row, diagonal.value)
            strong.value += select(is_strong[entry] != 0, self.values[entry].bound, 0.0)
        size = diagonal.value.bound
        weight = (_inverse(diagonal.value) * (step * size / larger(strong.value + lumped.value.bound, size))).where(
            size > 0
        )
        with only_if(aggregates[row] >= 0):
            dense[aggregates[row]] = weight.like(1).minus(weight, lumped.value)
        for entry, column in entries_of(self._matrices, row):
            with only_if((is_strong[entry] != 0) & (aggregates[column] >= 0)):
                dense[aggregates[column]] = dense[aggregates[column]].minus(weight, self.values[entry])


def _add_row(dense: Vectors, factor: Number, pattern: Rows[Array], values: Vectors, row: Scalar) -> None:
    for entry, column in entries_of(pattern, row):
        dense[column] = dense[column].plus(factor, values[entry])
