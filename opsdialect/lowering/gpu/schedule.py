"""How the threads of a block share a nest: each axis gets some bits of the thread's number.

The bits follow the lengths of the axes in this tile, so they are computed at run time where those are not known.
That is how a sparse row gets a few threads, a warp or the whole block.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opsdialect.dialects.schedules import ENTRIES, ROWS, GpuSchedule
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, smaller
from opsdialect.lowering.machine import ACCESS_BYTES, BLOCK, WARP, Machine
from opsdialect.lowering.schedule.nest import Access, Nest, Target

_BLOCK_BITS, _WARP_BITS = BLOCK.bit_length() - 1, WARP.bit_length() - 1


@dataclass(frozen=True)
class Share:
    """The bits of the thread's number that one axis has."""

    shift: Scalar
    bits: Scalar

    @property
    def threads(self) -> Scalar:
        return index(1) << self.bits

    @property
    def mask(self) -> Scalar:
        return (self.threads - 1) << self.shift

    def position(self, thread: Scalar) -> Scalar:
        return index(0) if self.bits.known == 0 else (thread >> self.shift) & (self.threads - 1)


def schedule_of(nest: Nest) -> GpuSchedule:
    assert isinstance(nest.schedule, GpuSchedule)
    return nest.schedule


def adopt(nest: Nest, machine: Machine, schedule: GpuSchedule) -> None:
    """Take a schedule that the verifier has passed, unless what the nest computes rules it out."""
    if schedule.coalesced in nest.merged:
        raise ValueError(f"its schedule coalesces axis {schedule.coalesced}, which runs as one with the next")
    if schedule.squares and product_axes(nest, machine) is None:
        raise ValueError("its schedule has squares, which are only for a dense product with two long sides")
    nest.schedule = schedule


def choose(nest: Nest, machine: Machine) -> GpuSchedule:
    if product_axes(nest, machine) is not None:
        return GpuSchedule(squares=True)
    coalesced = _coalesced_axis(nest)
    return GpuSchedule(coalesced, _lane_count(nest, machine, coalesced))


class ProductAxes(NamedTuple):
    sides: tuple[int, int]
    """For each factor, a kept axis that the other does not follow."""
    folded: int


def product_axes(nest: Nest, machine: Machine) -> ProductAxes | None:
    """The roles of the axes, if the nest is a product in which each element of both factors is used many times."""
    if nest.has_pattern_tiles or nest.factors is None or nest.targets[0].combiner != "sum":
        return None
    (target,), (left, right) = nest.targets, nest.factors
    folded, dtype, shortest = nest.folded_by(target), target.buffer.dtype, machine.gpu.shortest_side
    long = [axis for axis in nest.axes if axis not in folded and (nest.known_span(axis) or shortest) >= shortest]
    rows, columns = ([axis for axis in long if axis not in other] for other in (right, left))
    if len(folded) != 1 or not dtypes.is_inexact(dtype) or not rows or not columns or rows[-1] == columns[-1]:
        return None
    return ProductAxes((rows[-1], columns[-1]), *folded)


def _accesses(nest: Nest) -> list[Access]:
    return [*nest.reads, *(Access.along(*target.keep) for target in nest.targets)]


def _coalesced_axis(nest: Nest) -> int | None:
    """The axis along which neighbouring threads go, so that they touch neighbouring memory."""

    def merit(axis: int) -> tuple[bool, int]:
        # An access counts once for each of its axes, since one with more of them moves more memory.
        return nest.known_span(axis) != 1, sum(len(a.axes) for a in _accesses(nest) if a.contiguous == axis)

    return max((axis for axis in reversed(nest.axes) if not (nest.pattern and axis == ROWS)), key=merit, default=None)


def _lane_count(nest: Nest, machine: Machine, axis: int | None) -> int:
    """How many adjacent points along `axis` a thread takes at once, for accesses of 16 bytes."""
    if (
        axis is None
        or nest.is_serial
        or nest.cost > machine.gpu.costliest_in_lanes
        or (nest.pattern and axis == ENTRIES)
    ):
        return 1
    if any(axis in access.axes and access.contiguous != axis for access in _accesses(nest)):
        return 1
    size = max([nest.element_size, *(target.buffer.dtype.itemsize for target in nest.targets)])
    lanes, length = min(ACCESS_BYTES // size, machine.gpu.most_lanes), nest.known_span(axis)
    return 1 if length is not None and axis != nest.axes[0] and length % lanes else lanes


def passes(nest: Nest) -> list[list[Target]]:
    """The targets that one run over the nest can serve: those that fold the same axes, and any that fold none."""
    groups: dict[frozenset[int], list[Target]] = {}
    for target in nest.targets:
        groups.setdefault(frozenset(nest.folded_by(target)), []).append(target)
    stored = groups.pop(frozenset(), [])
    first, *rest = list(groups.values()) or [[]]
    return [[*first, *stored], *rest]


def share_threads(
    kept: Sequence[int], folded: Sequence[int], lengths: Mapping[int, Scalar], coalesced: int | None, lanes: int
) -> dict[int, Share]:
    """The coalesced axis gets up to a warp. Then kept axes come first, since folding across threads takes steps."""
    axes = [*kept, *folded]
    wanted = {axis: _bits_for(ceil_divide(lengths[axis], lanes if axis == coalesced else 1)) for axis in axes}
    bits = {axis: smaller(wanted[axis], _WARP_BITS) if axis == coalesced else index(0) for axis in axes}
    spare = _BLOCK_BITS - sum(bits.values(), index(0))
    for axis in (*reversed(kept), *reversed(folded)):
        more = smaller(wanted[axis] - bits[axis], spare)
        bits[axis], spare = bits[axis] + more, spare - more
    shares, shift = {}, index(0)
    for axis in sorted(axes, key=lambda axis: (axis != coalesced, -axis)):
        shares[axis] = Share(shift, bits[axis] + spare if axis == axes[0] else bits[axis])
        shift += shares[axis].bits
    return shares


def _bits_for(length: Scalar) -> Scalar:
    """The logarithm of the threads that cover `length`, up to a block."""
    return sum(((length > 1 << bit).to(INT64) for bit in range(_BLOCK_BITS)), index(0))
