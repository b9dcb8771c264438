"""A sparse array as lines along its last axis, for the ops that depend on the order of elements."""

from collections.abc import Sequence

from opsdialect.dialects.dtypes import INT64
from opsdialect.dialects.ops import shapes
from opsdialect.dialects.ops.layouts import rebuild, without_trailing_axes
from opsdialect.dialects.ops.reductions import fold_stored, spread_stored
from opsdialect.dialects.prim.arithmetic import convert
from opsdialect.dialects.prim.array import iota, size_of
from opsdialect.dialects.prim.graph import Value
from opsdialect.dialects.prim.patterns import coordinate, pattern_of, values_of


def as_last_axis(x: Value, axes: Sequence[int]) -> Value:
    """A dense or sparse `x`, with `axes` moved to the end and made one."""
    keep = [axis for axis in range(x.rank) if axis not in axes]
    shape = (*(x.shape[axis] for axis in keep), size_of(x.shape[axis] for axis in axes))
    lined: Value = shapes.reshape(shapes.transpose(x, axes=(*keep, *axes)), shape=shape)
    return lined


class Lines:
    """Canonical order keeps each line's entries together, and sorted."""

    def __init__(self, x: Value) -> None:
        self._array = without_trailing_axes(x)
        self._axes = (x.rank - 1,)
        self.values = values_of(self._array)
        self.places = convert(coordinate(pattern_of(self._array), axis=x.rank - 1), dtype=INT64)
        """Each entry's index along its line."""
        entry = iota(shape=self.values.shape)
        self.earlier = entry - self.spread(self.fold(entry, "min"))
        """How many entries come before each in its line."""
        self.is_last = entry == self.spread(self.fold(entry, "max"))
        self.is_leading = self.earlier == self.places
        """Whether no element before the entry is absent."""
        self.first_gap = self.fold(convert(self.is_leading, dtype=INT64), "sum")
        """For each line, the index of its first absent element, or else its length."""

    def with_values(self, values: Value) -> Value:
        return rebuild(self._array, pattern_of(self._array), values)

    def fold(self, values: Value, combiner: str) -> Value:
        return fold_stored(self.with_values(values), combiner, self._axes)

    def spread(self, folded: Value) -> Value:
        return spread_stored(folded, self._array, self._axes)
