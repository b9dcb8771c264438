"""Integers that count or index. Compiled code holds them as int64, and must not let them wrap."""

import functools
import operator
from collections.abc import Iterable

from opsdialect.dialects.prim.arithmetic import convert, minimum
from opsdialect.dialects.prim.boundary import check, constant, extent_value
from opsdialect.ir.dtypes import FLOAT64, INT64, UINT64
from opsdialect.ir.graph import Extent, Kind, Value

LARGEST = 2**63 - 1


def saturated(x: Value) -> Value:
    """`x` as int64, where anything larger means the same as the largest."""
    return convert(minimum(x, LARGEST) if x.dtype == UINT64 else x, dtype=INT64)


def exact(x: Value, what: str) -> Value:
    """An integer of rank 0 as int64, which must hold it."""
    if x.dtype == UINT64:
        check(x <= LARGEST, OverflowError, f"{what} must be below 2**63")
    return convert(x, dtype=INT64)


def joined_extent(*extents: Extent) -> Extent:
    """Their sum."""
    total = extents[0]
    for extent in (extent for extent in extents[1:] if extent != 0):
        total += extent
        check(extent_value(total) >= 0, OverflowError, "the extents add up to 2**63 or more")
    return total


def rough_size(shape: Iterable[Extent]) -> Value:
    """The number of elements as a float64 scalar: a sparse array's can be beyond 64 bits."""
    extents = (convert(extent_value(extent), dtype=FLOAT64) for extent in shape)
    return functools.reduce(operator.mul, extents, constant(1, FLOAT64, Kind.SCALAR))


def expect_flat_indices(shape: tuple[Extent, ...]) -> None:
    if len(shape) > 1:
        size = rough_size(shape)
        check(size < 2.0**63, OverflowError, "{} elements are too many for one index of 64 bits; give an axis", size)
