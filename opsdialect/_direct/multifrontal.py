"""Our own factors of a sparse matrix."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct.analysis import Analysis
from opsdialect._direct.routines import of_last, run
from opsdialect._direct.tables import TILE, Factored, Graph, Request, Scaled, Symmetry
from opsdialect._direct.workspace import Workspace
from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.patterns.pattern import Indices
from opsdialect.runtime.shortage import bytes_text

_MOST_STEPS = 10
_FEWEST_COLUMNS_FOR_LANES = 3
_DOUBT = 16
"""A matrix that stands so far from the rounding errors of a singular one needs no second look."""
_STEPS_OF_A_LOOK, _MOST_LEFT_BY_A_STEP, _LEFT_AT_THE_END = 8, 1 / 8, 1e-7


def _parts_of(x: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(x).reshape(-1).view(x.real.dtype)


class Balanced(NamedTuple):
    """A matrix on its graph, scaled."""

    dtype: np.dtype[Any]
    scaled: Scaled[NDArray[Any]]
    is_finite: bool
    symmetry: Symmetry
    is_rough: bool
    """Whether some entries match their mirrors only in that both are negligible beside the diagonal."""

    @staticmethod
    def of(graph: Graph[Indices], values: NDArray[Any]) -> "Balanced":
        *scaled, is_finite, symmetry, is_rough = run(
            "scaling.equilibrate", graph, _parts_of(values), parts=1 + np.iscomplexobj(values)
        )
        return Balanced(values.dtype, Scaled(*scaled), bool(is_finite), Symmetry(symmetry), bool(is_rough))


class Multifrontal:
    def __init__(self, analysis: Analysis, matrix: Balanced) -> None:
        self._analysis, self._matrix, self._parts = analysis, matrix, 2 if matrix.dtype.kind == "c" else 1
        schedule, mirrors = analysis.schedule, analysis.graph.mirrors
        with self._in_memory(schedule.to_factorise):
            arguments = analysis.tree, schedule.factorisation, *schedule.to_factorise, mirrors, matrix.scaled.values
            *factored, pivots, least, greatest, least_real = self._run(
                "factorisation.factorise", *arguments, int(matrix.symmetry)
            )
        self._factored, self._pivots = Factored(*factored), pivots.view(matrix.dtype)
        self._solves: dict[Hashable, Callable[[Any], tuple[Any, ...]]] = {}
        self.is_definite = matrix.symmetry is Symmetry.HERMITIAN and bool(least_real > 0)
        self.method = "cholesky" if self.is_definite else "lu" if matrix.symmetry is Symmetry.NONE else "ldl"
        self.error = 0.0
        """The backward error of an unrefined solve. Small pivots raise it, unless the matrix is definite."""
        self.is_sound = bool(np.isfinite(greatest) and self._is_regular(float(least), float(greatest)))
        """If not, the matrix is singular, or it needs pivots from beyond their tiles."""

    def _run(self, name: str, *arguments: Any, **options: int) -> tuple[Any, ...]:
        return run(name, *arguments, parts=self._parts, **options)

    @contextmanager
    def _in_memory(self, workspace: Workspace) -> Iterator[None]:
        """The size is looked at first: a system that promises more memory than it has ends the process halfway."""
        each = self._matrix.dtype.itemsize * (2 if self._matrix.symmetry is Symmetry.NONE else 1)
        size, rows = self._analysis.entries * each, len(self._analysis.graph.diagonal)
        needed = size + (workspace.shared + workspace.private * runtime().threads) * TILE * each
        message = (
            f"the factors of a sparse {rows} x {rows} matrix take {bytes_text(size)}, and {bytes_text(needed)} with"
        )
        error = MemoryError(f"{message} their workspace; there is not enough memory")
        if needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
            raise error
        try:
            yield
        except MemoryError:
            raise error from None

    def solve(self, b: NDArray[Any], adjoint: bool, most_steps: int = _MOST_STEPS) -> tuple[NDArray[Any], float]:
        """The solution, and its backward error. With 0 for `most_steps` there is one, whose error is not measured."""
        analysis, matrix, columns, parts = self._analysis, self._matrix, b.size // len(b), _parts_of(b)
        if (key := (columns, adjoint, most_steps)) not in self._solves:
            request = Request(
                int(matrix.symmetry), analysis.widest, columns, int(adjoint), 1 + matrix.is_rough, most_steps
            )
            arguments = analysis.graph, analysis.tree, *analysis.schedule.sweeps, matrix.scaled, self._factored, request
            width = TILE if columns >= _FEWEST_COLUMNS_FOR_LANES else 1
            self._solves[key] = of_last("refinement.solve", *arguments, parts, parts=self._parts, width=width)
        x, error = self._solves[key](parts)
        return x.view(b.dtype).reshape(b.shape), float(error)

    @property
    def is_stable(self) -> bool:
        """Whether every solve has a small backward error without refinement."""
        return self.is_definite and not self._matrix.is_rough

    def substitute(self, b: NDArray[Any]) -> NDArray[Any]:
        """The solutions for the columns of a matrix, from the two sweeps alone."""
        analysis, matrix = self._analysis, self._matrix
        request = Request(int(matrix.symmetry), analysis.widest, b.shape[1], 0, 1, 1)
        arguments = analysis.tree, *analysis.schedule.sweeps, matrix.scaled.scales, self._factored, request
        return self._run("substitution.solve", *arguments, _parts_of(b))[0].view(b.dtype).reshape(b.shape)  # type: ignore[no-any-return]

    def _is_regular(self, least: float, greatest: float) -> bool:
        """Rounding errors stand in for a singular matrix's zero, as a tiny pivot or as a huge solution."""
        eps = float(np.finfo(self._matrix.dtype).eps)
        noise = len(self._pivots) ** 0.5 * eps
        if least <= noise:
            return False
        if self.is_definite and least > max(_DOUBT * noise, eps**0.5):
            return True
        with np.errstate(all="ignore"):
            solution, self.error = self._solve_scaled(probe := self._analysis.probe.astype(self._matrix.dtype))
            is_clear = min(least / max(greatest, 1), 1 / abs(solution).max()) > max(_DOUBT * noise, eps**0.7)
            return bool(np.isfinite(self.error) and (is_clear or self._refinement_converges(probe)))

    def _solve_scaled(self, b: NDArray[Any]) -> tuple[NDArray[Any], float]:
        rows, columns = self._matrix.scaled.scales.reshape(2, -1)
        x, error = self.solve(b * (1 / rows), False, most_steps=1)
        return x * (1 / columns), error

    def _refinement_converges(self, error: NDArray[Any]) -> bool:
        """Whether it shrinks any error. It cannot shrink a singular matrix's null vector."""
        import scipy.sparse

        graph, left = self._analysis.graph, 1.0
        matrix = scipy.sparse.csr_array((self._matrix.scaled.values.view(error.dtype), graph.columns, graph.pointers))
        for _ in range(_STEPS_OF_A_LOOK):
            error = error - self._solve_scaled(matrix @ error)[0]
            size = abs(error).max()
            error, left = error / size, left * float(size)
            if left <= _LEFT_AT_THE_END or not size <= _MOST_LEFT_BY_A_STEP:
                break
        return left <= _LEFT_AT_THE_END

    def determinant(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """It is the product of the first numbers over that of the second, which are powers of two."""
        return self._pivots, self._matrix.scaled.scales

    def growth_of_inverse(self) -> float:
        """The recurrence multiplies an error by an element of each side. A definite matrix's terms never cancel."""
        sides = () if self.is_definite else self._factored.panels.reshape(1 + (self.method == "lu"), -1)
        largest = [float(max(side.max(), -side.min())) for side in sides] or [1.0]
        return largest[0] * largest[-1]

    def inverse(self) -> tuple[NDArray[Any], float]:
        """At the graph's entries, and its error."""
        analysis, schedule, matrix = self._analysis, self._analysis.schedule, self._matrix
        with self._in_memory(schedule.to_invert):
            arguments = analysis.graph, analysis.tree, schedule.inversion, *schedule.to_invert, matrix.scaled
            values, error = self._run("inversion.invert", *arguments, self._factored, int(matrix.symmetry))
        return values.view(matrix.dtype), float(error)
