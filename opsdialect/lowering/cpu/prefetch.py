"""Asking for memory before it is needed, where a CPU would not by itself.

Its own prefetcher starts afresh at every page and loses a stream among gathers. And since a row's end is rarely
predicted, it cannot start the next row's gathers early. A prefetch never faults, so it may run past a buffer's end.
"""

from collections.abc import Sequence

from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.registers import Registers, Tensor
from opsdialect.lowering.builder.scalar import Scalar, index, larger, select, smaller
from opsdialect.lowering.cpu.variants import Variant
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.schedule.nest import Gathered, Jump, Nest, Stream


class Prefetcher:
    def __init__(self, nest: Nest, machine: Machine, variant: Variant, jump: Jump | None) -> None:
        self._jump = jump
        self._nest, self._machine, self._variant, lane_axis = nest, machine, variant, variant.lane_axis
        # A second try finds in the cache what the first has read.
        streams, gathers = ((), ()) if variant.is_second_try else (nest.streams, nest.gathers)
        if jump and not variant.is_second_try:  # a CPU cannot foresee where its results go either
            streams = [*streams, *(Stream(target.buffer, target.keep) for target in nest.targets)]
        tile_axes = [(ROWS,), (ENTRIES,)] if nest.pattern else [] if nest.is_contraction else [(0,)]
        streams = [s for s in streams if s.axes[:1] in tile_axes and self._is_large(s.buffer)]
        self._by_row = [stream for stream in streams if nest.pattern and stream.axes == (ENTRIES,)]
        self._by_vector = [stream for stream in streams if stream.axes[-1] == lane_axis and stream not in self._by_row]
        # Single elements are only worth it from a vector of entries; those of other vectors are often near.
        self._gathers = [
            gather
            for gather in gathers
            if self._is_large(gather.buffer) and (gather.axes or gather.buffer.shape[0].known is None)
        ]

    def _is_large(self, buffer: Tensor) -> bool:
        if isinstance(buffer, Registers):  # under a run-time shape, its size is not known either
            return False
        size = size_of(buffer.shape).known
        return size is None or size * buffer.dtype.itemsize > self._machine.memory.bytes_in_cache

    def _lines_ahead(self, buffer: Buffer, axis: int, elements: int) -> list[Scalar]:
        """For so many elements of a stream along an axis, how far ahead of the first each line to ask for begins."""
        size, jump = buffer.dtype.itemsize, self._jump
        first = index(self._machine.memory.bytes_ahead // size)
        if jump:
            steps = jump.to_row if axis == ROWS else jump.to_entries
            first = select(jump.is_taken, steps * size_of(buffer.shape[1:]), first)
        return [first + further // size for further in range(0, elements * size, self._machine.caches.line)]

    def at_rows(self, first_entry: Scalar, columns: Buffer | None) -> None:
        """For the entries of typical rows. A loop over those of the actual ones would cost more than it saves."""
        own = self._nest.columns if self._nest.is_bound_by_columns else None
        buffers = [x for buffer, _ in self._by_row if (x := columns if buffer is own else buffer) is not None]
        rows = max(self._variant.unroll[ROWS] * self._variant.lanes_along(ROWS) // 2, 1)  # even ones tend to be short
        rows *= 2 if self._jump else 1  # the row before has not asked for the line in which this one ends

        def prefetch() -> None:
            for buffer in buffers:
                for ahead in self._lines_ahead(buffer, ENTRIES, self._machine.loops.assumed_row_length * rows):
                    buffer.prefetch(buffer.origin + first_entry + ahead)

        if buffers:
            control.when(self._nest.extents[ENTRIES] > self._machine.memory.entries_in_cache, prefetch)

    def at_point(self, indices: Sequence[Scalar]) -> None:
        for buffer, axes in self._by_vector:
            offset = buffer.viewed_as(self._nest.extents[axis] for axis in axes).offset([indices[a] for a in axes])
            for ahead in self._lines_ahead(buffer, axes[0], self._variant.width):
                buffer.prefetch(offset + ahead)
        if self._variant.lane_axis != ENTRIES and not self._variant.is_band:
            for gather in self._gathers:
                self._gather(gather, indices)

    def _gather(self, gather: Gathered, indices: Sequence[Scalar]) -> None:
        assert self._nest.pattern is not None
        buffer, rows, axes = gather
        ahead, last = index(self._machine.memory.entries_ahead), self._nest.pattern.entries - 1
        if jump := self._jump:
            ahead, last = (
                select(jump.is_taken, jump.to_gathers, ahead),
                select(jump.is_taken, larger(jump.last_gather, 0), last),
            )
        row = rows.load_index(smaller(indices[ENTRIES] + ahead, last))
        buffer.prefetch(buffer.offset([row, *[index(0)] * len(axes)]))
        buffer.prefetch(buffer.offset([row, *(indices[axis] for axis in axes)]))
