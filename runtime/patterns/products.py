"""The plans for where a product of two sparse matrices has entries, and for who computes them."""

import itertools
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.patterns import canonical
from opsdialect.runtime.patterns.pattern import Indices, Pattern, index_dtype, ranges
from opsdialect.runtime.patterns.plans import find, keys_of, plan

if TYPE_CHECKING:
    import scipy.sparse

_FEWEST_TERMS_IN_A_BATCH = 1 << 16
_TERMS_FOR_A_BISECTION = 16
"""SciPy visits about so many terms while NumPy looks for one."""


def _matrix(values: NDArray[Any], columns: Indices, pointers: Indices, width: int) -> "scipy.sparse.csr_array[Any]":
    import scipy.sparse

    dtype = index_dtype(max(len(pointers), width, len(columns)))
    return scipy.sparse.csr_array((values, columns.astype(dtype), pointers.astype(dtype)), (len(pointers) - 1, width))


def _booleans(pattern: Pattern) -> "scipy.sparse.csr_array[np.bool]":
    """On these, SciPy's product is the symbolic one: nothing cancels."""
    return _matrix(np.ones(pattern.nnz, bool), pattern.coordinate(1), pattern.pointers(), pattern.shape[1])


@plan
def multiplied(left: Pattern, right: Pattern) -> Pattern:
    def build() -> Pattern:
        product = (_booleans(left) @ _booleans(right)).sorted_indices()
        return Pattern(product.shape, [None, product.indices], product.indptr)

    return left.plan("multiplied", build, right)


@plan
def multiplied_within(left: Pattern, right: Pattern, mask: Pattern) -> Pattern:
    if (*left.shape, right.shape[1]) != (mask.shape[0], right.shape[0], mask.shape[1]):
        raise ValueError(f"a product of shapes {left.shape} and {right.shape} has no mask of shape {mask.shape}")
    by_right = mask.plan("multiplied_within", weakref.WeakKeyDictionary[Pattern, Pattern], left)
    if right not in by_right:
        reached = np.zeros(mask.nnz, bool)
        for places in _places_with_terms(left, right, mask):
            reached[places] = True
        kept = mask if reached.all() else Pattern(mask.shape, [c[reached] for c in mask.coordinates()])
        by_right.setdefault(right, kept)
    return by_right[right]


@plan
def paired(left: Pattern, right: Pattern, both: Pattern) -> tuple[Indices, Indices, Indices]:
    def build() -> tuple[Indices, Indices, Indices]:
        rows, inner = left.coordinates()
        counts = np.diff(right.pointers())[inner]
        first, second = np.repeat(np.arange(left.nnz), counts), ranges(right.pointers()[inner], counts)
        wanted, present = keys_of(both.shape, [rows[first], right.coordinate(1)[second]], both.coordinates())
        third = find(wanted, present, -1)
        return first[third >= 0], second[third >= 0], third[third >= 0]

    return canonical.recall(("paired", left.serial, right.serial, both.serial), [], build)


@plan
def shares(on: Pattern, first: Pattern, second: Pattern, *, steps: int, threads: int) -> Pattern:
    """For `first @ second.T` on a GPU: a row for each entry of `on`, with an entry for each thread that works on that.

    A thread takes up to `steps` entries of the shorter row, or more if that still leaves work for so many `threads`.
    """
    by_second = on.plan(("shares", steps, threads), weakref.WeakKeyDictionary[Pattern, Pattern], first)
    if second not in by_second:
        walks = np.minimum(*(np.diff(x.pointers())[rows] for x, rows in zip((first, second), on.coordinates())))
        counts = np.maximum(-(-walks // max(steps, int(walks.sum()) // threads)), 1)
        numbers, pointers = ranges(np.zeros_like(counts), counts), np.concatenate([[0], np.cumsum(counts)])
        by_second.setdefault(second, Pattern((on.nnz, counts.max(initial=0)), [None, numbers], pointers))
    return by_second[second]


def _places_with_terms(left: Pattern, right: Pattern, mask: Pattern) -> Iterator[Indices]:
    """An entry (i, k) on the left joins row k on the right to row i of the mask. The shorter of those is visited."""
    rows, inner = left.coordinates()
    partners, wanted = np.diff(right.pointers())[inner], np.diff(mask.pointers())[rows]
    has_few_partners = partners <= wanted * _TERMS_FOR_A_BISECTION
    size = max(_FEWEST_TERMS_IN_A_BATCH, mask.nnz, mask.shape[1])  # SciPy spends as much as those on each batch

    factor = _booleans(right)
    numbered = _matrix(np.arange(1, mask.nnz + 1), mask.coordinate(1), mask.pointers(), mask.shape[1])
    for entries in _batches(partners * has_few_partners, size):
        first, last = int(rows[entries[0]]), int(rows[entries[-1]])
        pointers = np.searchsorted(rows[entries], np.arange(first, last + 2))
        some = _matrix(np.ones(len(entries), bool), inner[entries], pointers, left.shape[1])
        yield (some @ factor).multiply(numbered[first : last + 1]).data - 1

    for entries in _batches(wanted * ~has_few_partners, max(size, right.nnz)):
        counts = wanted[entries]
        places = np.arange(counts.sum()) + np.repeat(mask.pointers()[rows[entries] + 1] - np.cumsum(counts), counts)
        sought = [np.repeat(inner[entries], counts), mask.coordinate(1)[places]]
        keys, present = keys_of(right.shape, sought, right.coordinates())
        yield places[present.take(np.searchsorted(present, keys), mode="clip") == keys]


def _batches(terms: Indices, size: int) -> Iterator[Indices]:
    """The entries that have any terms, in runs of about `size` terms."""
    entries = np.flatnonzero(terms)
    starts = np.flatnonzero(np.diff(np.cumsum(terms[entries]) // size, prepend=-1))
    return (entries[start:stop] for start, stop in itertools.pairwise([*starts, len(entries)]))
