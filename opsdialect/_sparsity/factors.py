"""A Jacobian as a product of sparse factors, from the recorded steps of its search.

The derivative of an element is a list of terms. Each has a column, a constant weight, and a slot: the place of a number
that is known only at run time. Sums only join lists. A scaling makes new slots, and there like terms are merged.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from opsdialect._sparsity.tables import Lists, with_room
from opsdialect.runtime.patterns.pattern import Indices, Pattern, ranges

_NO_TERMS = np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.int64)


class Sum(NamedTuple):
    groups: Lists[Indices]
    weights: NDArray[np.float64]
    """They repeat along the groups' items."""


class Scaling(NamedTuple):
    """See `ScaleLabels`."""

    labels: Indices
    number: int
    is_uniform: bool
    reads: tuple[int, ...]


Step = Sum | Scaling


class Factor(NamedTuple):
    """See `found_factor`."""

    slots: Indices
    weights: NDArray[np.float64]
    places: Indices
    longer: Pattern
    values: NDArray[np.float64]
    elements: Indices

    @staticmethod
    def of(matrix: "scipy.sparse.csr_array[np.float64]", elements: Indices) -> "Factor":
        firsts, places = matrix.indptr[:-1], np.flatnonzero(np.diff(matrix.indptr) > 1)
        rows = matrix[places]
        longer = Pattern(rows.shape, [None, rows.indices], rows.indptr)
        slots = matrix.indices[firsts].astype(np.int32)
        return Factor(slots, matrix.data[firsts], places, longer, rows.data, elements.astype(np.int32))

    @staticmethod
    def empty(width: int) -> "Factor":
        return Factor(*_NO_TERMS, Pattern((0, width), [None, _NO_TERMS[0]], np.zeros(1, np.int64)), *_NO_TERMS[1::-1])


class _TooManyTermsError(Exception):
    pass


class _Terms:
    """Those of every element so far, by its label."""

    def __init__(self, unknowns: int, most: int) -> None:
        self._unknowns, self._most, self._count = unknowns, most, unknowns + 1
        self._pointers = np.concatenate([[0], np.arange(unknowns + 1)])
        self._columns: NDArray[Any] = np.arange(unknowns, dtype=np.int32)
        self._slots, self._weights = np.zeros(unknowns, np.int32), np.ones(unknowns)
        self._vectors, self._slot_count = {0: range(1)}, 1
        """The slots of each vector, by its number. The first holds a 1."""
        self.factors: dict[int, Factor] = {}

    def _of(self, labels: Indices) -> tuple[Indices, Indices]:
        """How many terms each has, and their places."""
        counts = self._pointers[labels + 1] - self._pointers[labels]
        if self._pointers[self._count] + counts.sum() > self._most:
            raise _TooManyTermsError
        return counts, ranges(self._pointers[labels], counts)

    def _append(self, ends: Indices, columns: Indices, slots: Indices, weights: Any) -> None:
        start, first = self._pointers[self._count], self._count + 1
        self._count += len(ends)
        self._pointers = with_room(self._pointers, self._count + 1)
        self._pointers[first : first + len(ends)] = start + ends
        tables = [with_room(x, start + len(columns)) for x in (self._columns, self._slots, self._weights)]
        for table, added in zip(tables, (columns, slots, weights)):
            table[start : start + len(columns)] = added
        self._columns, self._slots, self._weights = tables

    def add(self, step: Sum) -> None:
        counts, places = self._of(step.groups.items)
        weights = self._weights[places] * np.repeat(np.tile(step.weights, len(counts) // len(step.weights)), counts)
        ends = np.concatenate([[0], np.cumsum(counts)])[step.groups.pointers[1:]]
        self._append(ends, self._columns[places], self._slots[places], weights)

    def scale(self, step: Scaling) -> None:
        first = self._slot_count
        if step.reads:
            factor, columns = self.merged(step.labels, step.reads)
            self.factors[step.number] = factor
            ends, size = np.cumsum(np.bincount(factor.elements, minlength=len(step.labels))), len(columns)
            self._append(ends, columns, first + np.arange(size), 1.0)
        else:  # all its terms are constant, so the coefficients themselves are the vector
            (counts, places), size = self._of(step.labels), 1 if step.is_uniform else len(step.labels)
            slots = first + np.repeat(np.arange(len(counts)) * (not step.is_uniform), counts)
            self._append(np.cumsum(counts), self._columns[places], slots, self._weights[places])
        self._slot_count += size
        self._vectors[step.number] = range(first, first + size)

    def merged(self, labels: Indices, reads: Sequence[int]) -> tuple[Factor, Indices]:
        """The factor with a row for each of the elements' derivatives, and the column that each is for."""
        counts, places = self._of(labels)
        keys = np.repeat(np.arange(len(labels)) * self._unknowns, counts) + self._columns[places]
        order = np.argsort(keys, kind="stable")
        keys, places = keys[order], places[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        vectors = [self._vectors[number] for number in (0, *reads)]
        renumbered, width = np.zeros(self._slot_count, np.int32), sum(map(len, vectors))
        renumbered[np.concatenate([np.arange(x.start, x.stop) for x in vectors])] = np.arange(width)
        arrays = (self._weights[places], renumbered[self._slots[places]], np.append(starts, len(keys)).astype(np.int32))
        matrix = scipy.sparse.csr_array(arrays, (len(starts), width))
        matrix.sum_duplicates()
        elements, columns = np.divmod(keys[starts], max(self._unknowns, 1))
        return Factor.of(matrix, elements), columns


def factorise(
    unknowns: int, steps: Sequence[Step], labels: Indices, reads: Sequence[int], most: int
) -> dict[int, Factor] | None:
    """The factors by their numbers, or None if they take more than `most` terms."""
    terms = _Terms(unknowns, most)
    try:
        for step in steps:
            terms.add(step) if isinstance(step, Sum) else terms.scale(step)
        return terms.factors | {0: terms.merged(labels, reads)[0]}
    except _TooManyTermsError:
        return None
