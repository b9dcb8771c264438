"""A sparse array as lines along some of its axes, for the ops that depend on the order of elements."""

from collections.abc import Sequence

from opsdialect.dialects.ops import shapes
from opsdialect.dialects.ops.counts import expect_flat_indices, rough_size
from opsdialect.dialects.ops.layouts import is_sparse, with_numbers, without_trailing_axes
from opsdialect.dialects.ops.reductions import fold_stored, spread_stored
from opsdialect.dialects.prim.arithmetic import convert
from opsdialect.dialects.prim.array import full, iota, size_of
from opsdialect.dialects.prim.indexing import flatten_indices
from opsdialect.dialects.prim.patterns import coordinate, pattern_of, values_of
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Value


def as_last_axis(x: Value, axes: Sequence[int]) -> Value:
    """A dense or sparse `x`, with `axes` moved to the end and made one."""
    if is_sparse(x):
        expect_flat_indices(tuple(x.shape[axis] for axis in axes))
    keep = [axis for axis in range(x.rank) if axis not in axes]
    shape = (*(x.shape[axis] for axis in keep), size_of(x.shape[axis] for axis in axes))
    lined: Value = shapes.reshape(shapes.transpose(x, axes=(*keep, *axes)), shape=shape)
    return lined


class Lines:
    """With those axes last, canonical order keeps each line's entries together, and sorted."""

    def __init__(self, x: Value, axes: Sequence[int]) -> None:
        self._order = (*(axis for axis in range(x.rank) if axis not in axes), *axes)
        self._array = without_trailing_axes(shapes.transpose(x, axes=self._order))
        self._axes = tuple(range(x.rank - len(axes), x.rank))
        extents = tuple(x.shape[axis] for axis in axes)
        self.values = values_of(self._array)
        indices = [coordinate(pattern_of(self._array), axis=axis) for axis in self._axes]
        self.places = flatten_indices(indices, extents) if axes else full(self.values.shape, 0, INT64)
        """Each entry's index along its line. It wraps in a line of 2**63 elements or more."""
        entry = iota(shape=self.values.shape)
        self.earlier = entry - self.spread(self.fold(entry, "min"))
        """How many entries come before each in its line."""
        self.is_last = entry == self.spread(self.fold(entry, "max"))
        self.is_leading = self.earlier == self.places
        for axis, index in enumerate(indices[:-1]):  # an index that has wrapped is equal only by chance
            self.is_leading &= convert(index, dtype=FLOAT64) * rough_size(extents[axis + 1 :]) < 2.0**62
        """Whether no element before the entry is absent."""
        self.first_gap = self.fold(convert(self.is_leading, dtype=INT64), "sum")
        """For each line, the index of its first absent element, or else its length."""
        self.has_gap = convert(self.first_gap, dtype=FLOAT64) < rough_size(extents)

    def with_values(self, values: Value) -> Value:
        """The array with other values, and its axes back in their first order."""
        back = tuple(map(self._order.index, range(len(self._order))))
        array: Value = shapes.transpose(with_numbers(self._array, values), axes=back)
        return array

    def fold(self, values: Value, combiner: str) -> Value:
        return fold_stored(with_numbers(self._array, values), combiner, self._axes)

    def spread(self, folded: Value) -> Value:
        return spread_stored(folded, self._array, self._axes)
