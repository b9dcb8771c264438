"""The memory of a nest's targets within one tile."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from opsdialect.dialects.kernel import STORE
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.elements import Element, literal, parts_of
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, fma, index, smaller
from opsdialect.lowering.cpu.blocks import Blocks
from opsdialect.lowering.cpu.iteration import Domain, Iteration, Place
from opsdialect.lowering.cpu.variants import Variant
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.math.basic import where
from opsdialect.lowering.schedule import summation
from opsdialect.lowering.schedule.folds import combine, identity
from opsdialect.lowering.schedule.nest import Nest, Range, Target

_OnSettled = Callable[[Buffer, Buffer, Sequence[Scalar], Scalar | None], None]
"""Takes a sum's second totals, its recent part, and a place in both."""


class Results:
    def __init__(
        self, nest: Nest, machine: Machine, variant: Variant, domain: Domain, destinations: Mapping[Target, Buffer]
    ) -> None:
        self._nest, self._variant, self._domain, self._blocks = nest, variant, domain, Blocks(nest, variant)
        self._buffers = {
            target: destinations.get(target, target.buffer).viewed_as(nest.extents[axis] for axis in target.keep)
            for target in nest.targets
        }
        self.folds_in_memory = [target for target in nest.targets if self._blocks.axes_in_memory(target)]
        """Those that fold a loop outside one that they keep, and so cannot stay in registers to the end."""
        along_lanes = (t for t in nest.targets if t.keep[-1:] == (variant.lane_axis,) and not nest.pattern)
        self._streams = [
            target for target in along_lanes if target.escapes and not (target.is_fold or target.replaces_input)
        ]
        written = sum((size_of(t.buffer.shape) * t.buffer.dtype.itemsize for t in self._streams), index(0))
        read = sum((size_of(x.shape) * x.dtype.itemsize for x, _ in nest.streams if self._streams), index(0))
        # What it reads pushes its results out of the cache too. But a small result is likely to be needed next.
        self._bypasses_cache = written + smaller(read, 2 * written) >= machine.memory.bytes_beyond_cache

    def store(self, target: Target, place: Place, element: Element) -> None:
        bypass = self._bypasses_cache if target in self._streams else None
        self._buffers[target].store(place.indices, element, place.mask, bypass)

    def add(self, target: Target, place: Place, total: Element) -> None:
        """Take what a fold has gathered in registers."""
        if target in self.folds_in_memory:
            total = combine(target.combiner, self._buffers[target].reload(*place), total)
        if self._variant.is_second_try:  # so that a result does not depend on the others in its tile
            first = self._buffers[target].reload(*place)
            total = where(_zero_if_finite(first) == 0, first, total)
        self.store(target, place, total)

    def filling(self, target: Target) -> tuple[Nest, dict[int, Range]]:
        """A nest that sets this tile's part of a fold to the identity, and its ranges."""
        fill, keep = identity(target.combiner, target.buffer.dtype), target.keep
        store = Target(self._buffers[target], STORE, tuple(range(len(keep))))
        nest = Nest([self._nest.extents[axis] for axis in keep], lambda _: [fill], [store], [], self._nest.element_size)
        nest.merged = frozenset(position for position, axis in enumerate(keep) if axis in self._nest.merged)
        return nest, {position: self._domain.ranges[keep[position]] for position in nest.axes}

    # Sums that run long in memory

    def begin_long_sums(self, tile: Iteration) -> None:
        self._for_long_sums(self.folds_in_memory, tile, _clear)

    def settle_long_sums(self, axis: int, iteration: Iteration) -> None:
        """Between two blocks of the loop over `axis`."""
        folding = [target for target in self.folds_in_memory if axis in self._blocks.axes_in_memory(target)]
        self._for_long_sums(folding, iteration, summation.settle)

    def finish_long_sums(self, tile: Iteration) -> None:
        self._for_long_sums(self.folds_in_memory, tile, summation.finish)

    def _for_long_sums(self, targets: Sequence[Target], iteration: Iteration, action: _OnSettled) -> None:
        def act_on(target: Target, settled: Buffer) -> None:
            recent = self._buffers[target]
            totals = replace(recent, handle=settled.handle)
            self._domain.for_places(target, iteration, lambda place: action(totals, recent, *place))

        for target in targets:
            if target.settled:
                control.when(self._blocks.is_long_in_memory(target), partial(act_on, target, target.settled))

    # Before a second try

    def have_overflowed(self, lane: Scalar) -> Scalar:
        """Whether any result of the one complex target, as the first try has left it, is not finite."""
        (target,), domain = self._nest.targets, self._domain
        buffer = self._buffers[target]
        flat = buffer.viewed_as([size_of(buffer.shape)])
        looped = [position for position, axis in enumerate(target.keep) if axis in domain.ranges]
        # The axes after the last one that is cut lie together in memory, and are read as one.
        while len(looped) > 1 and target.keep[looped[-1]] not in domain.cut_axes:
            looped.pop()

        def probe(positions: Sequence[int], origin: Scalar, carried: list[Scalar]) -> list[Scalar]:
            """Adds zero times each result to the one carried value."""
            stride = size_of(buffer.shape[positions[0] + 1 :]) if positions else index(1)
            first, last = domain.ranges[target.keep[positions[0]]] if positions else (index(0), index(1))
            if inner := positions[1:]:
                return control.for_range(first, last, 1, lambda n, c: probe(inner, origin + n * stride, c), carried)
            stop = origin + last * stride

            def probe_vector(at: Scalar, carried: list[Scalar]) -> list[Scalar]:
                return [carried[0] + _zero_if_finite(flat.reload([at + lane], at + lane < stop))]

            return control.for_range(origin + first * stride, stop, self._variant.width, probe_vector, carried)

        (zero_or_nan,) = probe(looped, index(0), parts_of(literal(0, buffer.dtype))[:1])
        return control.any_lane(zero_or_nan != 0)


def _zero_if_finite(x: Element) -> Scalar:
    real, imag = parts_of(x)
    return fma(real, 0, imag * 0)


def _clear(totals: Buffer, recent: Buffer, indices: Sequence[Scalar], mask: Scalar | None) -> None:
    totals.store(indices, summation.nothing(totals.dtype), mask)
