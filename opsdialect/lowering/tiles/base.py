"""What every way of cutting nests into tiles shares: memory for their targets, and partial results."""

import abc
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder.launcher import Launcher, thread_count
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, index, smaller
from opsdialect.lowering.cpu import generate as cpu
from opsdialect.lowering.cpu.blocks import Blocks
from opsdialect.lowering.cpu.schedule import schedule_of
from opsdialect.lowering.cpu.variants import as_scheduled
from opsdialect.lowering.gpu import generate as gpu
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.schedule.nest import Nest, Range, Segments, Target


class Partials(NamedTuple):
    """A fold that several tiles share. Each has left its part in a row of `rows`."""

    rows: Buffer
    result: Buffer
    combiner: str


def generate(
    nest: Nest,
    machine: Machine,
    ranges: Mapping[int, Range],
    destinations: Mapping[Target, Buffer],
    segments: Segments | None = None,
) -> None:
    """The loops of a nest within one tile."""
    (gpu.generate if machine.is_gpu else cpu.generate)(nest, machine, ranges, destinations, segments)


def row_size(buffer: Buffer) -> Scalar:
    return size_of([extent for extent in buffer.shape if extent.known != 1][1:])


class Tiles(abc.ABC):
    """One launch, in which a task runs all the nests on one tile."""

    count: Scalar

    def __init__(self, launcher: Launcher, nests: Sequence[Nest]) -> None:
        self._launcher, self._machine, self._nests = launcher, launcher.machine, nests
        self._tuning = launcher.machine.tiles
        self._work: Scalar = sum((nest.work for nest in nests), index(0))
        self._partials: dict[Target, Buffer] = {}
        self._scratch: list[Buffer] = []
        """The buffers that hold one tile for each thread."""

    def run(self) -> list[Partials]:
        """Gives the folds that are still to be finished."""
        for nest in self._nests:
            nest.tile_lengths = self._tile_lengths(nest)
            for target in nest.targets:
                if target.buffer.handle is None:
                    self._allocate(nest, target)
                if (parts := self._part_count(nest, target)).known != 1:
                    shape = parts, size_of(target.buffer.shape)
                    self._partials[target] = Buffer(target.buffer.dtype, shape).allocate()
        settled = [] if self._machine.is_gpu else [buffer for nest in self._nests for buffer in self._to_settle(nest)]
        self._launch()
        for buffer in settled:
            buffer.free()
        return [Partials(rows, target.buffer, target.combiner) for target, rows in self._partials.items()]

    def _to_settle(self, nest: Nest) -> Iterator[Buffer]:
        """Give the sums that may run long in memory their second totals."""
        if not any(target.is_fold and target.keep for target in nest.targets):
            return
        blocks = Blocks(nest, as_scheduled(schedule_of(nest)))
        for target in nest.targets:
            if (is_long := blocks.is_long_in_memory(target)).known is not False:
                like = self._partials.get(target, target.buffer)
                target.settled = Buffer(like.dtype, ()).allocate(is_long.to(INT64), *like.capacity)
                yield target.settled

    @abc.abstractmethod
    def _tile_lengths(self, nest: Nest) -> dict[int, Scalar]:
        """The most that a tile has of each of the nest's axes that is cut."""

    @abc.abstractmethod
    def _allocate(self, nest: Nest, target: Target) -> None:
        """Give a target its memory."""

    @abc.abstractmethod
    def _launch(self) -> None:
        """Launch the kernel, in which each nest runs on its part of a tile."""

    def _part_count(self, nest: Nest, target: Target) -> Scalar:
        """How many tiles share the terms of one of the target's elements."""
        return self.count if nest.extents and nest.axes[0] in nest.folded_by(target) else index(1)

    def _part(self, nest: Nest, target: Target, tile: Scalar) -> Scalar:
        """Which of those this tile is."""
        return tile

    def _is_private(self, target: Target) -> bool:
        """Whether a thread can reuse one tile's worth of memory for the target, which then stays in cache."""
        return not target.escapes and not self._machine.is_gpu and self.count.known != 1

    def _threads(self) -> Scalar:
        return smaller(thread_count(), self.count)

    def _destinations(self, nest: Nest, tile: Scalar) -> dict[Target, Buffer]:
        partials = {target: self._partials[target] for target in nest.targets if target in self._partials}
        return {
            t: replace(buffer, origin=self._part(nest, t, tile) * buffer.shape[1]) for t, buffer in partials.items()
        }
