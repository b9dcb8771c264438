"""Asking for memory before it is needed, where a CPU would not by itself.

Its own prefetcher starts afresh at every page and loses a stream among gathers. And since a row's end is rarely
predicted, it cannot start the next row's gathers early. A prefetch never faults, so it may run past a buffer's end.
"""

from collections.abc import Sequence

from opsdialect.dialects.schedules import ENTRIES, ROWS
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, index, smaller
from opsdialect.lowering.schedule.nest import ASSUMED_ROW_LENGTH, Gathered, Nest

_LINE_BYTES = 64
_BYTES_AHEAD, _ENTRIES_AHEAD = 4096, 32
_BYTES_IN_CACHE, _ENTRIES_IN_CACHE = 1 << 20, 1 << 19


def _is_large(buffer: Buffer) -> bool:
    size = size_of(buffer.shape).known
    return size is None or size * buffer.dtype.itemsize > _BYTES_IN_CACHE


class Prefetcher:
    def __init__(self, nest: Nest, lane_axis: int | None) -> None:
        self._nest, self._lane_axis = nest, lane_axis
        tile_axes = [(ROWS,), (ENTRIES,)] if nest.pattern else [] if nest.is_contraction else [(0,)]
        streams = [s for s in nest.streams if s.axes[:1] in tile_axes and _is_large(s.buffer)]
        self._by_row = [stream for stream in streams if nest.pattern and stream.axes == (ENTRIES,)]
        self._by_vector = [stream for stream in streams if stream.axes[-1] == lane_axis and stream not in self._by_row]
        # Single elements are only worth it from a vector of entries; those of other vectors are often near.
        self._gathers = [
            gather
            for gather in nest.gathers
            if _is_large(gather.buffer) and (gather.axes or gather.buffer.shape[0].known is None)
        ]

    def at_rows(self, first_entry: Scalar, rows: int) -> None:
        """For the entries of typical rows. A loop over those of the actual ones would cost more than it saves."""

        def prefetch() -> None:
            for buffer, _ in self._by_row:
                size = buffer.dtype.itemsize
                for ahead in range(_BYTES_AHEAD, _BYTES_AHEAD + ASSUMED_ROW_LENGTH * min(rows, 2) * size, _LINE_BYTES):
                    buffer.prefetch(buffer.origin + first_entry + ahead // size)

        if self._by_row:
            control.when(self._nest.extents[ENTRIES] > _ENTRIES_IN_CACHE, prefetch)

    def at_point(self, indices: Sequence[Scalar], width: int) -> None:
        for buffer, axes in self._by_vector:
            size = buffer.dtype.itemsize
            offset = buffer.viewed_as(self._nest.extents[axis] for axis in axes).offset([indices[a] for a in axes])
            for ahead in range(_BYTES_AHEAD, _BYTES_AHEAD + width * size, _LINE_BYTES):
                buffer.prefetch(offset + ahead // size)
        if self._lane_axis != ENTRIES:
            for gather in self._gathers:
                self._gather(gather, indices)

    def _gather(self, gather: Gathered, indices: Sequence[Scalar]) -> None:
        assert self._nest.pattern is not None
        buffer, rows, axes = gather
        row = rows.load_index(smaller(indices[ENTRIES] + _ENTRIES_AHEAD, self._nest.pattern.entries - 1))
        buffer.prefetch(buffer.offset([row, *[index(0)] * len(axes)]))
        buffer.prefetch(buffer.offset([row, *(indices[axis] for axis in axes)]))
