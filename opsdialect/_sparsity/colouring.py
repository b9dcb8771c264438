"""Which tangents and cotangents give all the entries of a pattern, in few passes."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from opsdialect._sparsity.tables import Lists, run
from opsdialect.runtime.patterns.pattern import Indices

Matrix = Any
_NONE = np.zeros(0, np.int64)
_WORTH_A_SECOND_BATCH = 1.5
_LONGEST_FOR_STARS = 64
"""A star colouring visits the neighbours' neighbours, so it is for rows of about this length at most."""


class Colours(NamedTuple):
    """See `found_colours`. -1 is the lack of a colour."""

    colours: Indices
    passes: int
    sources: Indices = _NONE
    places: Indices = _NONE


def no_colours(length: int) -> Colours:
    return Colours(np.full(length, -1, np.int32), 0)


def dense_rows(matrix: Matrix, symmetric: bool, reversible: bool) -> tuple[np.ndarray[Any, Any], int]:
    """Those that are better taken apart, and about how many passes that leaves.

    The others take as many as the longest has entries. These take as many as share a column, or by symmetry one each.
    """
    lengths = np.diff(matrix.indptr)
    limit = longest = int(lengths.max(initial=0))
    best, fewest, sharing = longest, longest, np.zeros(matrix.shape[1], np.int64)
    while limit and (symmetric or reversible):
        added = np.flatnonzero((lengths <= limit) & (lengths > limit // 2))
        sharing += len(added) if symmetric else np.bincount(matrix[added].indices, minlength=len(sharing))
        limit = int(lengths[lengths <= limit // 2].max(initial=0))
        passes = limit + int(sharing.max())
        if passes < fewest and passes * _WORTH_A_SECOND_BATCH < longest:
            best, fewest = limit, passes
        if passes - limit >= fewest:
            break
    return lengths > best, fewest


def _column_colours(matrix: Matrix) -> Indices:
    if 2 * np.diff(matrix.indptr).max(initial=0) > matrix.shape[1]:
        return np.arange(matrix.shape[1], dtype=np.int32)
    columns = matrix.tocsc()
    colours: Indices = run("colour_columns", _lists(columns), matrix.shape[0])[0]
    return colours


def _lists(matrix: Matrix) -> Lists[Indices]:
    return Lists(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))


def _rows_of(matrix: Matrix) -> Indices:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def colour(matrix: Matrix, is_dense: np.ndarray[Any, Any]) -> tuple[Colours, Colours]:
    """The colours of the dense rows, and those of the columns for the other rows."""
    (height, width), rows, columns = matrix.shape, _rows_of(matrix), matrix.indices
    colours = _column_colours(matrix[~is_dense] if is_dense.any() else matrix)
    of_columns = Colours(colours, int(colours.max(initial=0)) + 1, colours[columns].astype(np.int64) * height + rows)
    if not is_dense.any():
        return no_colours(height), of_columns
    colours, places = no_colours(height).colours, np.flatnonzero(is_dense[rows])
    colours[is_dense] = _column_colours(matrix[is_dense].T.tocsr())
    sources = colours[rows[places]].astype(np.int64) * width + columns[places]
    return Colours(colours, int(colours.max()) + 1, sources, places), of_columns


def colour_symmetric(matrix: Matrix, is_dense: np.ndarray[Any, Any]) -> tuple[Colours, Colours]:
    """An entry or its mirror is read from the product with the lower of its two colours. Dense rows have the lowest."""
    size, dense = matrix.shape[0], np.count_nonzero(is_dense)
    rest = matrix[~is_dense][:, ~is_dense] if dense else matrix
    colours = np.empty(size, np.int32)
    colours[is_dense] = np.arange(dense)
    if np.square(np.diff(rest.indptr), dtype=np.float64).sum() <= _LONGEST_FOR_STARS * rest.nnz:
        colours[~is_dense] = dense + run("colour_stars", _lists(rest))[0]
    else:
        colours[~is_dense] = dense + _column_colours(
            rest + scipy.sparse.eye_array(size - dense, dtype=bool, format="csr")
        )
    rows, columns = _rows_of(matrix), matrix.indices
    of_row, of_column = colours[rows], colours[columns]
    sources = np.minimum(of_row, of_column).astype(np.int64) * size + np.where(of_column <= of_row, rows, columns)
    return no_colours(size), Colours(colours, int(colours.max(initial=0)) + 1, sources)
