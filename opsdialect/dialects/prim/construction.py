"""The plans that make new patterns: from indices, from a mask, or by choosing among another pattern's entries.

With them is the search for single entries.
"""

from opsdialect.dialects.prim.array import expect_shape, reshape, size_of
from opsdialect.dialects.prim.patterns import derived_specs, expect_pattern
from opsdialect.ir import dtypes
from opsdialect.ir.families import Routine, plan
from opsdialect.ir.graph import (
    UNKNOWN,
    Node,
    Shape,
    Spec,
    Value,
    expect,
    expect_tensor,
    may_equal,
    pattern_spec,
    tensor,
)
from opsdialect.ir.primitive import Batch, zero_derivative


def _expect_vectors(*indices: Value) -> None:
    expect_tensor(*indices)
    expect(all(index.rank == 1 and dtypes.is_integer(index.dtype) for index in indices), "vectors of integers")


@plan
def from_coordinates(*coordinates: Value, shape: Shape) -> list[Spec]:
    """The canonical pattern, and a second one whose row `e` lists the given entries that make up its entry `e`."""
    _expect_vectors(*coordinates)
    expect_shape(shape)
    expect(len(coordinates) == len(shape) > 0, "a row of coordinates for each sparse axis")
    return [pattern_spec(shape), pattern_spec((UNKNOWN, *coordinates[0].shape))]


@plan
def from_rows(indices: Value, pointers: Value, *, shape: Shape) -> list[Spec]:
    """Like `from_coordinates`, for CSR."""
    _expect_vectors(indices, pointers)
    expect_shape(shape)
    expect(len(shape) > 1, "at least two sparse axes for CSR")
    return [pattern_spec(shape), pattern_spec((UNKNOWN, *indices.shape))]


@plan
def nonzero(mask: Value) -> Spec:
    expect_tensor(mask)
    expect(mask.dtype == dtypes.BOOL and mask.rank > 0, "a boolean array with at least one axis")
    return pattern_spec(mask.shape)


@plan
def banded(*, offsets: tuple[int, ...], shape: Shape) -> list[Spec]:
    """Whole diagonals. Each entry's source counts along them, one after another."""
    expect(len(shape) == 2 and len(set(offsets)) == len(offsets), "two extents, and distinct offsets")
    return derived_specs(shape)


@plan
def kronecker(left: Value, right: Value) -> list[Spec]:
    expect_pattern(left, right)
    expect(left.rank == right.rank, "patterns of one rank")
    return derived_specs(tuple(a * b for a, b in zip(left.shape, right.shape)), sources=2)


@plan
def sliced(pattern: Value, *, starts: Shape, steps: tuple[int, ...], shape: Shape) -> list[Spec]:
    """The entries in a window, as `prim.slice` means it."""
    expect_pattern(pattern)
    expect(pattern.rank == len(starts) == len(steps) == len(shape) and 0 not in steps, "a window on each axis")
    return derived_specs(shape)


@plan
def selected(pattern: Value, rows: Value) -> list[Spec]:
    """The given rows, in the given order."""
    expect_pattern(pattern)
    _expect_vectors(rows)
    return derived_specs((*rows.shape, *pattern.shape[1:]))


class Located(Routine):
    """The place of the entry at each of the coordinates, or the number of entries if there is none.

    The coordinates are likely to be new each time, so this is no plan: generated code bisects for them.
    """

    jvp = zero_derivative

    def infer(self, pattern: Value, *coordinates: Value) -> Spec:
        expect_pattern(pattern)
        _expect_vectors(*coordinates)
        expect(len(coordinates) == pattern.rank, "a row of coordinates for each axis")
        expect(all(may_equal(row.shape, coordinates[0].shape) for row in coordinates), "rows of one length")
        return tensor(dtypes.INT64, coordinates[0].shape)

    def batch(self, node: Node, batch: Batch) -> Value:
        pattern, *coordinates = node.operands
        shape = (batch.length, *node.result.shape)
        flat = [reshape(batch.of(row), shape=(size_of(shape),)) for row in coordinates]
        return reshape(self(pattern, *flat), shape=shape)


located = Located()
