"""The tiles of dense nests on a GPU, which is idle without hundreds of them, whatever the shapes turn out to be."""

import math
from typing import Any

from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, larger, smaller
from opsdialect.lowering.gpu.product import Square
from opsdialect.lowering.gpu.schedule import ProductAxes, schedule_of
from opsdialect.lowering.machine import BLOCK, WARP
from opsdialect.lowering.schedule.nest import Nest, Range, Target
from opsdialect.lowering.tiles.dense import DenseTiles
from opsdialect.lowering.tuning import GpuTuning


class GpuDenseTiles(DenseTiles):
    def _evened(self, rows: Scalar) -> Scalar:
        """Where each point is a long job, many blocks matter more than full ones."""
        if not self._nests[0].is_serial:
            return rows
        return smaller(rows, larger(ceil_divide(self._extent, self._enough), ceil_divide(rows * WARP, BLOCK)))

    def _points_per_tile(self, nest: Nest) -> int:
        return BLOCK if nest.is_serial else self._tuning.points

    def _rows_for_schedule(self, nest: Nest) -> Scalar:
        return self._rows_for_lanes(nest) if schedule_of(nest).coalesced == nest.axes[0] else index(1)

    @property
    def _enough(self) -> int:
        return self._tuning.enough_tiles

    @property
    def _are_few(self) -> bool:
        return self.count.known is None or super()._are_few

    def are_better_apart(self) -> bool:
        """Only a nest with a launch of its own can be cut along its other axes."""
        return not self._alone and self._are_few and any(map(self._may_be_large, self._nests))

    def _may_be_large(self, nest: Nest) -> bool:
        """Whether a tile could be cut in two."""
        lengths = self._tile_lengths(nest)
        points = size_of(lengths[axis] if axis in lengths else nest.span(axis) for axis in nest.axes).known
        return points is None or points > 2 * self._points_per_tile(nest)

    def _cut_other_axes(self, nest: Nest) -> None:
        """Kept axes come first, since they leave no partial results. With run-time extents, so are the lengths."""
        folded = {axis for target in nest.targets for axis in nest.folded_by(target)}
        for axis in sorted({*nest.axes} - {*self._lengths}, key=lambda axis: (axis in folded, axis)):
            if not self._may_be_large(nest):
                return
            span, grain = nest.span(axis), self._grain_along(nest, axis, axis in folded)
            points = size_of(smaller(nest.span(a), self._lengths.get(a, nest.span(a))) for a in nest.axes)
            wanted = ceil_divide(index(self._enough), larger(self.count, 1))
            pieces = larger(smaller(wanted, ceil_divide(points, self._points_per_tile(nest))), 1)
            if pieces.known != 1 and (span.known is None or span.known > grain):
                self._cut({axis: larger(ceil_divide(span, pieces * grain), 1) * grain})

    def _grain_along(self, nest: Nest, axis: int, is_folded: bool) -> int:
        if axis == schedule_of(nest).coalesced:
            return self._tuning.shortest_run
        return self._tuning.rows_per_partial_array if is_folded else 1


class ProductTiles(GpuDenseTiles):
    """Squares of a product's result. If these are too few, the folded axis is cut."""

    def __init__(self, launcher: Launcher, nest: Nest, axes: ProductAxes) -> None:
        self._axes, self._side = axes, _square_side(nest, axes, launcher.machine.gpu)
        super().__init__(launcher, [nest])

    @property
    def _enough(self) -> int:
        return 2 * self._machine.gpu.enough_squares

    def _cut(self, lengths: dict[int, Scalar]) -> None:
        super()._cut(lengths)
        (target,) = self._nests[0].targets
        self.count *= (size_of(target.buffer.shape) > 0).to(INT64)  # a square reads at least one element

    def _first_cuts(self) -> dict[int, Scalar]:
        kept = set(self._nests[0].axes) - {self._axes.folded}
        return {axis: index(self._side if axis in self._axes.sides else 1) for axis in kept}

    def _grain_along(self, nest: Nest, axis: int, is_folded: bool) -> int:
        return self._machine.gpu.fewest_terms_in_square

    def _run_nest(self, nest: Nest, ranges: dict[int, Range], destinations: dict[Target, Buffer]) -> None:
        (target,), whole = nest.targets, {axis: (index(0), nest.span(axis)) for axis in nest.axes}
        Square(
            nest,
            self._side,
            self._machine.gpu.slab_depth,
            self._axes,
            whole | ranges,
            destinations.get(target, target.buffer),
        ).run()


def _square_side(nest: Nest, axes: ProductAxes, tuning: GpuTuning) -> int:
    """The largest that leaves each multiprocessor a block. Smaller squares load more for each result."""
    spans: dict[int, Any] = {axis: nest.known_span(axis) for axis in nest.axes}
    if None in spans.values():
        return tuning.square_sides[0]

    def count(side: int) -> int:
        lengths = dict.fromkeys(axes.sides, side) | {axes.folded: tuning.fewest_terms_in_square}
        return math.prod(math.ceil(span / lengths.get(axis, 1)) for axis, span in spans.items())

    return next((side for side in tuning.square_sides if count(side) >= tuning.enough_squares), tuning.square_sides[-1])
