"""Which entries tie two unknowns together, so that one coarse unknown may stand for both.

An entry's size is taken beside its two diagonal elements. It is strong if that is a fair share of the largest in its
row or in its column's row, and is not negligible.
"""

from collections.abc import Sequence

import numpy as np

from opsdialect._direct.native.numbers import Vectors
from opsdialect._multigrid.native.rows import chunks_of, entries_of
from opsdialect._multigrid.tables import Levels, Rows
from opsdialect.lowering.builder.scalar import Scalar, constant, larger, select, smaller, sqrt
from opsdialect.lowering.builder.statements import Array, Integer, Variable

_SHARE_ON_THE_FINEST, _SHARE_ON_THE_OTHERS = 0.25, 0.1
_LEAST_LARGEST = 0.02


class Strengths:
    def __init__(self, matrices: Rows[Array], values: Vectors) -> None:
        self._matrices, self._values, self._dtype = matrices, values, values.array.dtype
        self._scales, self._largest = (Array.new(self._dtype, matrices.pointers.size) for _ in range(2))

    def survey(self, levels: Levels[Array], level: Integer, depth: Scalar) -> None:
        """For the host, before `reaches`. `depth` is the number of finer levels."""
        share = select(depth == 0, constant(_SHARE_ON_THE_FINEST, self._dtype), _SHARE_ON_THE_OTHERS)
        for chunk in chunks_of(levels, level, self._matrices):
            for row in chunk.rows():
                diagonal = Variable(constant(0, self._dtype))
                for entry, column in entries_of(self._matrices, row):
                    diagonal.value = select(column == row, self._values[entry].bound, diagonal.value)
                self._scales[row] = select(diagonal.value > 0, 1 / sqrt(diagonal.value), 0.0)
        for chunk in chunks_of(levels, level, self._matrices):
            for row in chunk.rows():
                largest = Variable(constant(_LEAST_LARGEST, self._dtype))
                for entry, column in entries_of(self._matrices, row):
                    largest.value = larger(self._size(row, entry, column), largest.value)
                self._largest[row] = largest.value * share

    def _size(self, row: Scalar, entry: Scalar, column: Scalar) -> Scalar:
        return select(column == row, 0.0, self._values[entry].bound * self._scales[row] * self._scales[column])

    def reaches(self, factor: float, row: Scalar, entry: Scalar, column: Scalar) -> Scalar:
        """Whether the entry has `factor` times the size that makes it strong."""
        return self._size(row, entry, column) >= smaller(self._largest[row], self._largest[column]) * factor


def strong_entries(
    levels: Levels[Array], matrix: Rows[Array], array: Array, depth: Scalar, *, parts: int
) -> Sequence[Array]:
    """Of a single level."""
    strengths, flags = Strengths(matrix, Vectors(array, parts, 1)), Array.new(np.dtype(np.int8), matrix.columns.size)
    strengths.survey(levels, 0, depth)
    for chunk in chunks_of(levels, 0, matrix):
        for row in chunk.rows():
            for entry, column in entries_of(matrix, row):
                flags[entry] = strengths.reaches(1, row, entry, column)
    return [flags]
