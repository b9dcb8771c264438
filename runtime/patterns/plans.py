"""The plans: what compiled code asks to have worked out from patterns. Each is kept with the pattern it is for."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opsdialect.runtime.patterns import canonical, locality, structure, tiles
from opsdialect.runtime.patterns.pattern import Indices, Pattern, frozen

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Plan(NamedTuple):
    compute: Callable[..., Any]
    lasts: bool
    """Whether it is of one pattern, and stays where it is for as long as that lives."""
    cannot_fail: bool


PLANS: dict[str, Plan] = {}


def _declaring(lasts: bool, cannot_fail: bool) -> Callable[[_Function], _Function]:
    def declare(function: _Function) -> _Function:
        PLANS[function.__name__] = Plan(function, lasts, cannot_fail)
        return function

    return declare


plan = _declaring(lasts=False, cannot_fail=False)
lasting_plan = _declaring(lasts=True, cannot_fail=False)
row_plan = _declaring(lasts=True, cannot_fail=True)
"""For what loops over a pattern's rows need."""

row_plan(tiles.tiles)
row_plan(tiles.runs)
row_plan(structure.columns)
row_plan(locality.visits)


@row_plan
def coordinate(pattern: Pattern, *, axis: int, dtype: np.dtype[Any]) -> Indices:
    return pattern.coordinate_as(axis, dtype)


def _permutation(pattern: Pattern, axes: tuple[int, ...]) -> tuple[Pattern, Indices]:
    def build() -> tuple[Pattern, Indices]:
        coordinates, shape = [pattern.coordinate(axis) for axis in axes], [pattern.shape[axis] for axis in axes]
        unsorted = max(position for position in range(1, len(axes)) if axes[position - 1] > axes[position])
        order = frozen(canonical.sorting_order(coordinates[:unsorted], shape[:unsorted]))
        result = Pattern(shape, [coordinate[order] for coordinate in coordinates])
        back = tuple(axes.index(axis) for axis in range(len(axes)))
        inverse = np.empty_like(order)
        inverse[order] = np.arange(len(order))
        result.plan(("permutation", back), lambda: (pattern, inverse))  # so that A.T.T has the pattern of A
        return result, order

    return pattern.plan(("permutation", axes), build)


@lasting_plan
def permuted(pattern: Pattern, *, axes: tuple[int, ...]) -> Pattern:
    return _permutation(pattern, axes)[0]


@lasting_plan
def order(pattern: Pattern, *, axes: tuple[int, ...]) -> Indices:
    return _permutation(pattern, axes)[1]


@lasting_plan
def reshaped(pattern: Pattern, *, shape: tuple[int, ...]) -> Pattern:
    def build() -> Pattern:
        if math.prod(shape) != math.prod(pattern.shape):
            raise ValueError(f"a sparse array of shape {pattern.shape} cannot be reshaped to {shape}")
        if math.prod(shape) >= 2**63:
            raise OverflowError(f"a sparse array of shape {shape} has too many elements to be reshaped")
        rest, coordinates = sort_keys(pattern)[0], []
        for extent in reversed(shape):
            rest, last = np.divmod(rest, max(extent, 1))
            coordinates.append(last)
        return Pattern(shape, coordinates[::-1])

    return pattern if shape == pattern.shape else pattern.plan(("reshaped", shape), build)


@plan
def stretched(pattern: Pattern, *, shape: tuple[int, ...]) -> tuple[Pattern, Indices]:
    def build() -> tuple[Pattern, Indices]:
        added = len(shape) - len(pattern.shape)
        grown = [axis for axis, extent in enumerate(shape) if axis < added or pattern.shape[axis - added] != extent]
        source, *repeats = (part.ravel() for part in np.indices((pattern.nnz, *(shape[axis] for axis in grown))))
        along = dict(zip(grown, repeats))
        coordinates = [along[a] if a in along else pattern.coordinate(a - added)[source] for a in range(len(shape))]
        order = canonical.sorting_order(coordinates, shape)
        return Pattern(shape, [coordinate[order] for coordinate in coordinates]), source[order].astype(np.int64)

    return pattern.plan(("stretched", shape), build)


@plan
def grouped(index: Indices, *, shape: tuple[int]) -> Pattern:
    def build(index: Indices) -> Pattern:
        pointers = np.zeros(shape[0] + 1, np.int64)
        np.cumsum(np.bincount(index, minlength=shape[0]), out=pointers[1:])
        return Pattern((*shape, len(index)), [None, canonical.stable_order(index, shape[0])], pointers)

    return canonical.recall(("grouped", shape), [index], build)


def sort_keys(*patterns: Pattern) -> list[Indices]:
    shape = patterns[0].shape
    if any(pattern.shape != shape for pattern in patterns):
        raise ValueError(f"the sparse arrays' shapes differ: {' and '.join(str(p.shape) for p in patterns)}")
    return keys_of(shape, *(pattern.coordinates() for pattern in patterns))


def keys_of(shape: Sequence[int], *entries: Sequence[Indices]) -> list[Indices]:
    """For each list of coordinates, numbers that are ordered, and equal, as the coordinates are."""
    if math.prod(shape) < 2**63:
        return [
            np.ravel_multi_index(tuple(coordinates), [max(extent, 1) for extent in shape]) for coordinates in entries
        ]
    stacked = np.concatenate([np.stack(coordinates, axis=1) for coordinates in entries])
    ranks = np.unique(stacked, axis=0, return_inverse=True)[1].ravel()
    return list(np.split(ranks, np.cumsum([len(coordinates[0]) for coordinates in entries[:-1]], dtype=np.int64)))


def find(wanted: Indices, present: Indices, missing: int) -> Indices:
    """The place of each wanted key among the sorted ones."""
    places = np.searchsorted(present, wanted)
    return np.where(np.append(present, -1)[places] == wanted, places, missing).astype(np.int64)


@row_plan
def pointers(pattern: Pattern) -> Indices:
    return pattern.pointers()


@row_plan
def bands(pattern: Pattern) -> tuple[Indices, int]:
    """Pointers to bands of `2**shift` rows, and the shift. A band is one row unless most rows are empty."""

    def build() -> tuple[Indices, int]:
        shift = (pattern.shape[0] // (2 * pattern.nnz + 1)).bit_length()
        counts = np.bincount(pattern.coordinate(0).astype(np.int64) >> shift, minlength=(pattern.shape[0] >> shift) + 1)
        return frozen(np.concatenate([[0], np.cumsum(counts)])), shift

    return pattern.plan("bands", build)


@plan
def positions(pattern: Pattern, among: Pattern) -> Indices:
    def build() -> Indices:
        wanted, present = sort_keys(pattern, among)
        return find(wanted, present, -1)

    return pattern.plan("positions", build, among)


@plan
def union(first: Pattern, second: Pattern) -> Pattern:
    def build() -> Pattern:
        extra = positions(second, first) < 0
        if not extra.any():
            return first
        keys, more = sort_keys(first, second)
        places = np.searchsorted(keys, more[extra])
        pairs = zip(first.coordinates(), second.coordinates())
        return Pattern(first.shape, [np.insert(own, places, other[extra]) for own, other in pairs])

    return first if first is second else first.plan("union", build, second)


@plan
def intersection(first: Pattern, second: Pattern) -> Pattern:
    def build() -> Pattern:
        shared = positions(first, second) >= 0
        return first if shared.all() else Pattern(first.shape, [c[shared] for c in first.coordinates()])

    return first if first is second else first.plan("intersection", build, second)


@plan
def agreed(first: Pattern, second: Pattern) -> Pattern:
    if first.nnz != second.nnz or intersection(first, second) is not first:
        raise ValueError("one sparse array can be divided by another only if they have the same pattern")
    return first
