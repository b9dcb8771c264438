"""One search for a Jacobian's pattern: its steps, and the choice between a colouring and factors."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from opsdialect._sparsity import colouring
from opsdialect._sparsity.colouring import Colours
from opsdialect._sparsity.factors import Factor, Scaling, Step, Sum, factorise
from opsdialect._sparsity.sets import Unions
from opsdialect._sparsity.tables import Lists, most_entries, with_room
from opsdialect.runtime.patterns import canonical
from opsdialect.runtime.patterns.pattern import Indices, Pattern

_COST_OF_A_TERM = 2
"""That of a term of a factor, in elements of a batch."""


class Outcome(NamedTuple):
    pattern: Pattern
    colours: tuple[Colours, Colours]
    """Of the rows, and of the columns."""
    factors: Mapping[int, Factor]


def _pattern_of(shape: tuple[int, int], columns: Indices, pointers: Indices) -> Pattern:
    """Searches that find the same entries share one, and so its plans, such as a solver's analysis."""
    return canonical.recall(("found", shape), [columns, pointers], lambda own, rows: Pattern(shape, [None, own], rows))


class Search:
    """If it `keeps_steps`, each element of each step gets a label of its own, by which factors can be traced."""

    def __init__(self, unknowns: int, keeps_steps: bool, where: str) -> None:
        self.unions, self._unknowns = Unions(unknowns, where), unknowns
        self._steps: list[Step] | None = [] if keeps_steps else None
        self._sets = np.arange(unknowns + 1 if keeps_steps else 0, dtype=np.int32)
        """The label of each element's set."""
        self._count = len(self._sets)
        self._work = 0
        """About how many elements one tangent takes."""

    def _sets_of(self, labels: Indices) -> Indices:
        return labels if self._steps is None else self._sets[labels]

    def _recorded(self, step: Step, sets: Indices) -> Indices:
        if self._steps is None:
            return sets
        self._steps.append(step)
        first, self._count = self._count, self._count + len(sets)
        self._sets = with_room(self._sets, self._count)
        self._sets[first : self._count] = sets
        return np.arange(first, self._count, dtype=np.int32)

    def add(self, groups: Lists[Indices], weights: tuple[float, ...], where: str) -> Indices:
        self._work += len(groups.items)
        sets = self.unions.unite(groups._replace(items=self._sets_of(groups.items)), where)
        return self._recorded(Sum(groups, np.array(weights)), sets)

    def scale(self, step: Scaling) -> Indices:
        self._work += len(step.labels)
        return self._recorded(step, self._sets_of(step.labels))

    def end(self, labels: Indices, reads: tuple[int, ...], symmetric: bool, reversible: bool) -> Outcome:
        matrix = self.unions.matrix(self._sets_of(labels))
        entries = matrix.nnz
        if symmetric:
            matrix = matrix + matrix.T
        shape = matrix.shape
        pattern = _pattern_of(shape, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64))
        is_dense, passes = colouring.dense_rows(matrix, symmetric, reversible)
        if self._steps is not None and matrix.nnz == entries:
            batch = passes * (self._work + sum(shape))
            factors = factorise(self._unknowns, self._steps, labels, reads, min(2 * batch, most_entries() // 4))
            if factors and _COST_OF_A_TERM * sum(len(x.slots) + len(x.values) for x in factors.values()) < batch:
                return Outcome(pattern, (colouring.no_colours(shape[0]), colouring.no_colours(shape[1])), factors)
        return Outcome(pattern, (colouring.colour_symmetric if symmetric else colouring.colour)(matrix, is_dense), {})
