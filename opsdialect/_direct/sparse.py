"""The factors of a sparse matrix: our own where those are sound, and else SuperLU's."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct import graphs, ordering
from opsdialect._direct.analysis import Analysis
from opsdialect._direct.multifrontal import Balanced, Multifrontal
from opsdialect.runtime.libraries.superlu import SuperLU
from opsdialect.runtime.patterns.pattern import Indices, Pattern

_MOST_ERROR = 64
"""The backward error that a solve may have, in epsilons."""
_LEAST_SYMMETRY, _MOST_FILL_IF_UNSYMMETRIC = 0.5, 100
_LEAST_WEAK_SHARE = 0.01
_DIGITS_FOR_A_DETERMINANT = 0.8
"""The share of all digits that an unrefined solve must keep."""
_FEWEST_DIGITS = 0.4
"""The share of all digits that an inverse must keep, even with SuperLU's pivots."""


def _trusted_error(eps: float, rows: int) -> float:
    """What an inverse from our own pivots may lose."""
    return float(np.clip(16 * rows * eps, eps ** (2 / 3), eps**0.55))


class _Plan:
    """What is kept with a pattern."""

    def __init__(self, pattern: Pattern) -> None:
        self.symmetrised = own = graphs.symmetrised(pattern)
        is_lopsided, entries = own.symmetry < _LEAST_SYMMETRY, pattern.nnz
        self.is_of_use = not (is_lopsided and own.lacks_diagonal)

        @lru_cache(maxsize=2)
        def analysis(weak_rows: bytes) -> Analysis | None:
            is_weak = np.frombuffer(weak_rows, bool) if weak_rows else None
            found = ordering.best_elimination(own.graph, is_weak)
            gains = not is_lopsided or found.counts.sum() <= _MOST_FILL_IF_UNSYMMETRIC * entries
            return Analysis(own.graph, found, keeps_order=is_weak is not None) if gains else None

        self._analysis = analysis

    def analysis_for(self, matrix: Balanced) -> Analysis | None:
        """Zeros on the diagonal change the order. So does a block of tiny elements, but not a few that come and go."""
        diagonal = abs(matrix.scaled.values.view(matrix.dtype).take(self.symmetrised.graph.diagonal))
        is_weak = diagonal <= np.finfo(matrix.dtype).eps ** 0.5
        is_weak = is_weak if np.count_nonzero(is_weak) >= _LEAST_WEAK_SHARE * len(diagonal) else diagonal == 0
        return self._analysis(is_weak.tobytes() if is_weak.any() else b"")


class SparseFactors:
    """What they give depends on the matrix alone, and not on what they were asked before."""

    def __init__(self, values: NDArray[Any], pattern: Pattern) -> None:
        self.values, self._pattern, self._eps = values, pattern, float(np.finfo(values.dtype).eps)
        self._own: Multifrontal | None = None
        self.is_in_doubt = False
        """Whether our own factors were made and are not sound, so that only SuperLU can say if it is regular."""
        self._spare: SuperLU | None = None
        self._trusted_error = _trusted_error(self._eps, pattern.shape[0])
        fits = 0 < 2 * pattern.nnz + pattern.shape[0] <= graphs.MOST_ENTRIES
        plan = pattern.plan("direct", lambda: _Plan(pattern)) if fits else None
        if plan and plan.is_of_use:
            self._graph = plan.symmetrised.graph
            matrix = Balanced.of(self._graph, plan.symmetrised.spread(values))
            self.is_finite = matrix.is_finite
            if self.is_finite and (analysis := plan.analysis_for(matrix)):
                own = Multifrontal(analysis, matrix)
                self._own, self.is_in_doubt = own if own.is_sound else None, not own.is_sound
        else:
            self.is_finite = bool(np.isfinite(values).all())

    @property
    def is_regular(self) -> bool:
        return self.is_finite and (self._own is not None or self._superlu.is_regular)

    @property
    def _superlu(self) -> SuperLU:
        self._spare = self._spare or SuperLU(self.values, self._pattern)
        return self._spare

    @property
    def method(self) -> str:
        return self._own.method if self._own and not self._spare else "superlu"

    def solve(self, b: NDArray[Any], adjoint: bool, is_checked: bool = True) -> tuple[NDArray[Any], bool]:
        """The solution, and whether its backward error is small."""
        if not b.size:
            return np.empty_like(b), True
        if self._own and not is_checked:
            return self._own.solve(b, adjoint, most_steps=0)[0], True
        x, error = self._own.solve(b, adjoint) if self._own else (np.full_like(b, np.nan), np.inf)
        if error > _MOST_ERROR * self._eps and self._superlu.is_regular:
            x, error = self._superlu.solve(b, adjoint)
        return x, error <= _MOST_ERROR * self._eps

    def solve_quickly(self, b: NDArray[Any]) -> tuple[NDArray[Any], bool]:
        """As `solve`, without a look at the residual where theory bounds it."""
        return (self._own.substitute(b), True) if self._own and self._own.is_stable else self.solve(b, False)

    def slogdet(self) -> tuple[complex, float]:
        if not self.is_finite:
            return np.nan, np.nan
        most = max(self._eps**_DIGITS_FOR_A_DETERMINANT, _MOST_ERROR * self._eps)
        trusted = self._own if self._own and self._own.error <= most else self._superlu
        pivots, scales = trusted.determinant()
        sizes = np.abs(pivots).astype(np.float64, copy=False)
        if not sizes.all():
            return 0, -np.inf
        turn = np.prod(pivots / sizes) if np.iscomplexobj(pivots) else (-1) ** np.count_nonzero(pivots < 0)
        return turn / abs(turn), (np.log2(sizes).sum() - (np.frexp(scales)[1] - 1).sum()) * np.log(2)

    def inverse_at(self, wanted: Pattern, transposed: bool) -> tuple[NDArray[Any], bool]:
        """The inverse, or its transpose, at entries of the matrix or of the diagonal, and whether that is accurate."""
        rows, columns = wanted.coordinates()[:: -1 if transposed else 1]
        if not wanted.nnz:
            return np.zeros(0, self.values.dtype), True
        if self._own and self._own.growth_of_inverse() * self._eps <= self._trusted_error:
            inverse, error = self._own.inverse()
            if error <= self._trusted_error:
                key, graph = ("inverse", transposed), self._graph
                return inverse.take(
                    self._pattern.plan(key, lambda: graphs.places_in(graph, rows, columns), wanted)
                ), True
        if not self._superlu.is_regular:
            return np.full(wanted.nnz, np.nan, self.values.dtype), False
        inverse, error = self._inverse_in_superlus_order(rows, columns)
        return inverse, error <= self._eps**_FEWEST_DIGITS

    def _inverse_in_superlus_order(self, rows: Indices, columns: Indices) -> tuple[NDArray[Any], float]:
        """With its pivots on the diagonal, our fronts give the same factors, on a pattern with the wanted entries."""
        import scipy.sparse

        (row_steps, column_steps), (size, _) = self._superlu.steps, self._pattern.shape
        moved = column_steps[rows], row_steps[columns]
        own = row_steps[self._pattern.coordinate(0)], column_steps[self._pattern.coordinate(1)]
        listed: Any = np.append(self.values, np.zeros(len(rows), self.values.dtype)), tuple(map(np.append, own, moved))
        matrix = scipy.sparse.csr_array(listed, (size, size))
        whole = graphs.symmetrised(Pattern((size, size), [None, matrix.indices], matrix.indptr))
        analysis = Analysis(whole.graph, ordering.elimination(whole.graph, np.arange(size)), keeps_order=True)
        inverse, error = Multifrontal(analysis, Balanced.of(whole.graph, whole.spread(matrix.data))).inverse()
        return inverse.take(graphs.places_in(whole.graph, *moved)), error
