"""The plans that make new patterns. Those that depend on more than patterns are kept in the bounded memory."""

import numpy as np

from opsdialect.runtime.patterns import canonical
from opsdialect.runtime.patterns.pattern import Indices, Pattern, ranges
from opsdialect.runtime.patterns.plans import plan

Derived = tuple[Pattern, Indices]
"""A pattern, and for each of its entries the place that its value comes from."""


def _with_sources(assembly: canonical.Assembly, given: int) -> tuple[Pattern, Pattern]:
    def build() -> Pattern:
        order = np.arange(given) if assembly.order is None else assembly.order
        starts = order if assembly.starts is None else assembly.starts
        return Pattern((len(starts), given), [None, order], np.append(starts, given))

    return assembly.pattern, assembly.pattern.plan("sources", build)


@plan
def from_coordinates(*coordinates: Indices, shape: tuple[int, ...]) -> tuple[Pattern, Pattern]:
    return _with_sources(canonical.from_coordinates(coordinates, shape), len(coordinates[0]))


@plan
def from_rows(indices: Indices, pointers: Indices, *, shape: tuple[int, ...]) -> tuple[Pattern, Pattern]:
    return _with_sources(canonical.from_rows(indices, pointers, shape), len(indices))


@plan
def nonzero(mask: Indices) -> Pattern:
    return canonical.recall(
        ("nonzero", mask.shape), [np.packbits(mask)], lambda _: Pattern(mask.shape, np.nonzero(mask))
    )


def _sorted(shape: tuple[int, ...], coordinates: list[Indices]) -> Derived:
    order = canonical.sorting_order(coordinates, shape)
    return Pattern(shape, [coordinate[order] for coordinate in coordinates]), order


@plan
def banded(*, offsets: tuple[int, ...], shape: tuple[int, int]) -> Derived:
    def build() -> Derived:
        rows = [np.arange(max(-offset, 0), min(shape[0], shape[1] - offset)) for offset in offsets]
        return _sorted(shape, [np.concatenate(rows), np.concatenate([row + k for row, k in zip(rows, offsets)])])

    return canonical.recall(("banded", offsets, shape), [], build)


@plan
def kronecker(left: Pattern, right: Pattern) -> tuple[Pattern, Indices, Indices]:
    def build() -> tuple[Pattern, Indices, Indices]:
        shape = tuple(a * b for a, b in zip(left.shape, right.shape))
        if max(shape) >= 2**63:
            raise OverflowError(f"a Kronecker product of shape {shape} is too large")
        triples = zip(left.coordinates(), right.shape, right.coordinates())
        pattern, order = _sorted(shape, [np.add.outer(a.astype(np.int64) * size, b).ravel() for a, size, b in triples])
        return pattern, order // max(right.nnz, 1), order % max(right.nnz, 1)

    return left.plan("kronecker", build, right)


@plan
def sliced(pattern: Pattern, *, starts: tuple[int, ...], steps: tuple[int, ...], shape: tuple[int, ...]) -> Derived:
    def build() -> Derived:
        rows = pattern.coordinate(0)
        ends = np.clip(sorted((starts[0], starts[0] + steps[0] * (shape[0] - 1))), 0, pattern.shape[0]).astype(
            rows.dtype
        )
        source, coordinates = (
            np.arange(rows.searchsorted(ends[0]), rows.searchsorted(ends[1], "right")),
            list[Indices](),
        )
        for coordinate, start, step, extent in zip(pattern.coordinates(), starts, steps, shape):
            place, off = np.divmod(coordinate[source].astype(np.int64) - start, step)
            inside = (off == 0) & (place >= 0) & (place < extent)
            source, coordinates = source[inside], [kept[inside] for kept in (*coordinates, place)]
        if min(steps) > 0:
            return Pattern(shape, coordinates), source
        result, order = _sorted(shape, coordinates)
        return result, source[order]

    return canonical.recall(("sliced", pattern.serial, starts, steps, shape), [], build)


@plan
def selected(pattern: Pattern, rows: Indices) -> Derived:
    def build(rows: Indices) -> Derived:
        own = pattern.coordinate(0)
        starts = own.searchsorted(rows.astype(own.dtype))
        counts = own.searchsorted(rows.astype(own.dtype), "right") - starts
        source = ranges(starts, counts)
        rest = [coordinate[source] for coordinate in pattern.coordinates()[1:]]
        return Pattern((len(rows), *pattern.shape[1:]), [np.repeat(np.arange(len(rows)), counts), *rest]), source

    return canonical.recall(("selected", pattern.serial), [rows], build)


@plan
def block_diagonal(pattern: Pattern) -> Pattern:
    def build() -> Pattern:
        (count, rows, columns), batch = pattern.shape, pattern.coordinate(0).astype(np.int64)
        coordinates = [batch * rows + pattern.coordinate(1), batch * columns + pattern.coordinate(2)]
        return Pattern((count * rows, count * columns), coordinates)

    return pattern.plan("block_diagonal", build)


@plan
def diagonal_blocks(pattern: Pattern, *, shape: tuple[int, int, int]) -> Pattern:
    def build() -> Pattern:
        rows, columns = pattern.coordinates()
        return Pattern(shape, [*np.divmod(rows, max(shape[1], 1)), columns % max(shape[2], 1)])

    return pattern.plan(("diagonal_blocks", shape), build)
