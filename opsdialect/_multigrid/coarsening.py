"""The coarsening: PyAMG's aggregates on each level, and all the patterns that follow from them."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from opsdialect._direct.routines import run_in
from opsdialect._multigrid.tables import Choices, Galerkin, Levels, Numbers, Rows, Sweeps
from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.patterns.pattern import Indices, Pattern, index_dtype

_ENTRIES_IN_A_CHUNK = 30_000
_SLOWEST_SHRINKING = 0.8


def run(name: str, *arguments: Any, dtype: np.dtype[Any]) -> tuple[Any, ...]:
    return run_in("opsdialect._multigrid.native", name, *arguments, parts=1 + (dtype.kind == "c"))


def parts_of(x: NDArray[Any]) -> NDArray[Any]:
    return x.view(x.real.dtype)


class Coarsening(NamedTuple):
    levels: Levels[Indices]
    sweeps: Sweeps[Indices]
    galerkin: Galerkin[Indices]

    def set_up(self, values: NDArray[Any], depth: int = 0) -> tuple[Numbers[NDArray[Any]], NDArray[Any], int]:
        """The numbers for a cycle, those of the matrices, and how many of these contradict the coarsening."""
        *numbers, matrices, doubts = run("setup.set_up", *self, parts_of(values), depth, dtype=values.dtype)
        return Numbers(*numbers), matrices.view(values.dtype), int(doubts.sum())


class _Level(NamedTuple):
    """In its own numbering. The last level has no coarse rows."""

    chunks: int
    matrix: Rows[Indices]
    earlier: Rows[Indices]
    rest: Rows[Indices]
    is_strong: NDArray[np.int8]
    aggregates: Indices
    prolongation: Rows[Indices]
    restriction: Rows[Indices]
    mirrors: Indices
    prolonged: Rows[Indices]


def coarsen(values: NDArray[Any], pattern: Pattern) -> Coarsening:
    if pattern.nnz >= 2**31:
        raise ValueError('M="amg" takes fewer than 2**31 entries')
    matrix = Rows[Indices](pattern.pointers().astype(np.int32), pattern.coordinate(1).astype(np.int32, copy=False))
    levels = [_last_level(matrix, runtime().threads)]
    while True:
        fine, size = levels.pop(), len(matrix.pointers) - 1
        alone = Levels(np.array([0, size]), np.array([fine.chunks]))
        (is_strong,) = run("strength.strong_entries", alone, matrix, parts_of(values), len(levels), dtype=values.dtype)
        aggregates, count = _aggregate(_selected(matrix, is_strong.view(bool)))
        if not 0 < count <= _SLOWEST_SHRINKING * size:
            return _joined([*levels, fine._replace(is_strong=is_strong)])
        fine, matrix = _with_coarse_rows(fine._replace(is_strong=is_strong, aggregates=aggregates), count)
        coarse = _last_level(matrix, fine.chunks)
        values = _joined([fine, coarse]).set_up(values, len(levels))[1][len(values) :].copy()
        levels += [fine, coarse]


def _aggregate(strong: Rows[Indices]) -> tuple[Indices, int]:
    try:
        from pyamg.aggregation import standard_aggregation
    except ImportError:
        raise ImportError('M="amg" needs PyAMG; install it with: pip install "opsdialect[amg]"') from None
    aggregates = np.full(len(strong.pointers) - 1, -1, np.int32)
    if len(strong.columns):
        indicators = standard_aggregation(_booleans(strong, len(aggregates)))[0].tocoo()
        aggregates[indicators.row] = indicators.col
    return aggregates, int(aggregates.max(initial=-1)) + 1


def _booleans(pattern: Rows[Indices], width: int) -> Any:
    """On these, SciPy's product is the symbolic one: nothing cancels."""
    parts = np.ones(len(pattern.columns), bool), pattern.columns, pattern.pointers
    return sp.csr_array(parts, (len(pattern.pointers) - 1, width))


def _rows(matrix: Any) -> Rows[Indices]:
    return Rows(matrix.indptr, matrix.indices)


def _selected(pattern: Rows[Indices], is_kept: NDArray[np.bool]) -> Rows[Indices]:
    before = np.zeros(len(is_kept) + 1, pattern.pointers.dtype)
    np.cumsum(is_kept, out=before[1:])
    return Rows(before[pattern.pointers], pattern.columns[is_kept])


def _last_level(matrix: Rows[Indices], most_chunks: int) -> _Level:
    (pointers, columns), size = matrix, len(matrix.pointers) - 1
    chunks = min(len(columns) // _ENTRIES_IN_A_CHUNK + 1, most_chunks)
    cuts, rows = size * np.arange(chunks + 1) // chunks, np.repeat(np.arange(size, dtype=np.int32), np.diff(pointers))
    is_inside, reaches_out = np.empty(len(columns), bool), np.zeros(size, bool)
    for start, stop in itertools.pairwise(cuts):
        own = slice(pointers[start], pointers[stop])
        is_inside[own] = (columns[own] >= int(start)) & (columns[own] < int(stop))
    reaches_out[rows[~is_inside]] = True
    is_earlier = is_inside & (columns < rows)
    is_rest = ~is_earlier & ((columns != rows) | np.repeat(reaches_out, np.diff(pointers)))
    none = columns[:0]
    empty, choices = Rows(np.zeros_like(pointers), none), (np.zeros(len(columns), np.int8), np.full(size, -1, np.int32))
    halves = _selected(matrix, is_earlier), _selected(matrix, is_rest)
    return _Level(chunks, matrix, *halves, *choices, empty, Rows(pointers[:1], none), none, empty)


def _with_coarse_rows(level: _Level, count: int) -> tuple[_Level, Rows[Indices]]:
    """Also the pattern of the coarse matrix."""
    size = len(level.aggregates)
    indicators = _booleans(
        _selected(Rows(np.arange(size + 1, dtype=np.int32), level.aggregates), level.aggregates >= 0), count
    )
    strong = _booleans(_selected(level.matrix, level.is_strong.view(bool)), size)
    prolongation = strong @ indicators + indicators
    places = np.arange(prolongation.nnz, dtype=prolongation.indices.dtype)
    mirrors = sp.csr_array((places, prolongation.indices, prolongation.indptr), prolongation.shape).T.tocsr()
    prolonged = _booleans(level.matrix, size) @ prolongation
    coarse = (_booleans(_rows(mirrors), size) @ prolonged).sorted_indices()
    level = level._replace(prolongation=_rows(prolongation), restriction=_rows(mirrors), mirrors=mirrors.data)
    return level._replace(prolonged=_rows(prolonged)), _rows(coarse)


def _offsets(counts: Sequence[int]) -> list[int]:
    return [0, *np.cumsum(counts).tolist()]


def _joined(levels: Sequence[_Level]) -> Coarsening:
    starts = _offsets([len(level.aggregates) for level in levels])
    dtype = index_dtype(sum(len(level.matrix.columns) + len(level.prolonged.columns) for level in levels))

    def shifted(parts: Sequence[Indices], offsets: Sequence[int]) -> Indices:
        whole = np.concatenate(parts, dtype=dtype)
        for part, offset in zip(np.split(whole, _offsets(list(map(len, parts)))[1:]), offsets):
            part += offset
        return whole

    def stacked(name: str, first_columns: Sequence[int], empty_rows: int = 0) -> Rows[Indices]:
        blocks = [getattr(level, name) for level in levels]
        pointers = [np.zeros(empty_rows + 1, dtype), *(block.pointers[1:] for block in blocks)]
        ends = _offsets([len(block.columns) for block in blocks])
        return Rows(shifted(pointers, [0, *ends]), shifted([block.columns for block in blocks], first_columns))

    sweeps = Sweeps(
        stacked("earlier", starts),
        stacked("rest", starts),
        stacked("prolongation", starts[1:]),
        stacked("restriction", starts, empty_rows=starts[1]),
    )
    aggregates = [np.where(level.aggregates < 0, -1, level.aggregates + at) for level, at in zip(levels, starts[1:])]
    choices = Choices(np.concatenate([level.is_strong for level in levels]), np.concatenate(aggregates, dtype=dtype))
    mirrors = [level.mirrors for level in levels]
    galerkin = Galerkin(
        stacked("matrix", starts),
        stacked("prolonged", starts[1:]),
        shifted(mirrors, _offsets(list(map(len, mirrors)))),
        choices,
    )
    return Coarsening(Levels(np.array(starts), np.array([level.chunks for level in levels])), sweeps, galerkin)
