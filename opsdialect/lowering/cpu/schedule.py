"""The order of a nest's loops, which of them runs in lanes, and how far each is unrolled."""

import math
from dataclasses import replace

from opsdialect.dialects.schedules import ENTRIES, ROWS, CpuSchedule
from opsdialect.ir import dtypes
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.schedule.nest import Access, Nest, Target
from opsdialect.lowering.tuning import LoopTuning


def schedule_of(nest: Nest) -> CpuSchedule:
    assert isinstance(nest.schedule, CpuSchedule)
    return nest.schedule


def adopt(nest: Nest, schedule: CpuSchedule) -> None:
    """Take a schedule that the verifier has passed, unless what the nest computes rules it out."""
    left_out = frozenset(range(len(nest.extents))) - set(schedule.order)
    if missing := left_out - nest.merged:
        raise ValueError(f"its schedule needs a loop over axis {min(missing)}, which cannot run as one with the next")
    nest.merged = left_out
    if schedule.paired and not has_second_try(nest):
        raise ValueError("its schedule is paired, which is only for a sum of complex products")
    if schedule.by_runs and not _folds_rows(nest):
        raise ValueError("its schedule goes by_runs, which is only for folds along a pattern's rows")
    if schedule.packed and _product_axes(nest) != schedule.order[-3:]:
        raise ValueError("its schedule is packed, which is only for a dense product's columns, rows and terms")
    nest.schedule = schedule


def choose(nest: Nest, machine: Machine) -> CpuSchedule:
    if packed := _as_packed(nest, machine):
        return packed
    tuning = machine.loops
    is_cheap = nest.cost <= tuning.heavy_cost
    lengths = {axis: _likely_length(nest, tuning, axis) for axis in nest.axes}
    free = [axis for axis in nest.axes if not (nest.pattern and axis == ROWS)]
    choices = choice_axes(nest, machine)

    def width_along(axis: int | None) -> int:
        if axis is None:
            return 1
        doubles = not is_cheap and tuning.doubles_heavy_lanes and lengths[axis] >= tuning.long_extent
        lanes = machine.vector_bytes // nest.element_size * (2 if doubles else 1)
        return min(lanes, 1 << max(lengths[axis] - 1, 0).bit_length())

    candidates: list[int | None] = (
        [None] if nest.is_serial else [*(a for a in reversed(free) if a not in choices), None]
    )
    lane_axis = min(candidates, key=lambda axis: _cost_per_point(nest, tuning, lengths, axis, width_along(axis)))
    width = width_along(lane_axis)
    vectors = 1 if lane_axis is None else max(math.ceil(lengths[lane_axis] / width), 1)

    def lanes_last(axes: list[int]) -> list[int]:
        return sorted(axes, key=lambda axis: axis == lane_axis)

    folded = nest.folded_by(nest.targets[0]) if nest.targets else set()
    in_registers = (
        bool(folded)
        and all(nest.folded_by(target) == folded for target in nest.targets)
        and (nest.is_contraction or nest.pattern is not None or vectors <= tuning.most_vectors)
    )
    unroll = dict.fromkeys(nest.axes, 1) | {axis: lengths[axis] for axis in choices}
    is_plain = is_cheap and not nest.tested_axes
    if lane_axis is not None and is_plain and vectors <= tuning.most_vectors and _is_static(nest, lane_axis):
        unroll[lane_axis] = vectors
    order = lanes_last(nest.axes)
    if in_registers and vectors > tuning.most_vectors and _would_read_strips(nest, machine, order, lengths):
        in_registers, unroll[order[-2]] = False, tuning.streamed_rows
    if not in_registers:
        return CpuSchedule(tuple(order), tuple(unroll[axis] for axis in order), lane_axis, width)

    # A block of results stays in registers while the folded axes run. Lanes go outermost, so that the strip of an
    # operand which they read stays in cache for every row.
    kept = sorted((axis for axis in free if axis not in folded), key=lambda axis: axis != lane_axis)
    if nest.pattern and ENTRIES in kept:
        kept.sort(key=lambda axis: axis != ENTRIES)
    order = [*(axis for axis in nest.axes if axis not in free), *kept, *lanes_last([a for a in free if a in folded])]
    if is_cheap and not choices:
        unroll |= _register_block(nest, tuning, lengths, kept, lane_axis, vectors)
    return CpuSchedule(
        tuple(order),
        tuple(unroll[axis] for axis in order),
        lane_axis,
        width,
        paired=lane_axis is None and has_second_try(nest),
        by_runs=lane_axis is None and is_cheap and _folds_rows(nest),
    )


def _would_read_strips(nest: Nest, machine: Machine, order: list[int], lengths: dict[int, int]) -> bool:
    """As `v @ M` would, with its results in registers. A matrix that is read once from memory is quicker by rows."""
    folded = nest.folded_by(nest.targets[0])
    is_read_once = any(read.axes.issuperset(order) and read.contiguous == order[-1] for read in nest.reads)
    is_large = math.prod(lengths.values()) * nest.element_size > 2 * machine.memory.bytes_in_cache
    return is_read_once and is_large and folded == set(order[-2:-1]) and not (nest.pattern or has_second_try(nest))


def _product_axes(nest: Nest) -> tuple[int, int, int] | None:
    """If all that it computes is a dense product: its columns, rows and terms."""
    if nest.factors is None or nest.pattern or nest.has_pattern_tiles or nest.targets[0].combiner != "sum":
        return None
    folded, kept = nest.folded_by(nest.targets[0]), [axis for axis in nest.targets[0].keep if axis in nest.axes]
    if len(folded) != 1 or not kept:
        return None
    with_columns, other = sorted(nest.factors, key=lambda axes: kept[-1] not in axes)
    rows = [axis for axis in kept if axis not in with_columns]
    return (kept[-1], rows[-1], *folded) if rows and kept[-1] not in other else None  # type: ignore[return-value]


def _as_packed(nest: Nest, machine: Machine) -> CpuSchedule | None:
    if (axes := _product_axes(nest)) is None or dtypes.computed_as(dtype := nest.targets[0].buffer.dtype) != dtype:
        return None
    columns, rows, terms = map(nest.known_span, axes)
    batch, width = [axis for axis in nest.axes if axis not in axes], machine.vector_bytes // nest.element_size
    is_small = (
        columns is not None
        and terms is not None
        and columns * terms * dtype.itemsize <= machine.products.largest_unpacked
    )
    is_thin = (rows is not None and rows < machine.products.fewest_rows) or (columns is not None and columns < width)
    if is_small or is_thin or (batch and None in (columns, terms)):
        return None
    registers = machine.loops.result_registers // (2 if dtypes.is_complex(dtype) else 1)

    def block(vectors: int) -> tuple[int, int]:
        most = min(registers // vectors, 2 * machine.loops.most_rows)
        return vectors, most if rows is None else math.ceil(rows / math.ceil(rows / most))

    def time(vectors: int, own_rows: int) -> float:
        """With the part of the last strip that is wasted, and the loads."""
        covered = 1.0 if columns is None else math.ceil(columns / (vectors * width)) * vectors * width / columns
        return covered * (1 + (vectors + own_rows) / (2 * vectors * own_rows))

    unroll = min(map(block, range(1, min(machine.loops.vectors_beside_rows, registers) + 1)), key=lambda b: time(*b))
    return CpuSchedule((*batch, *axes), (*[1] * len(batch), *unroll, 1), axes[0], width, packed=True)


def choice_axes(nest: Nest, machine: Machine) -> list[int]:
    """The short axes, such as that of a stack, that are unrolled so that each step computes only its own part."""
    lengths, longest = {axis: nest.known_span(axis) for axis in nest.axes}, machine.loops.longest_choice
    can_cut_elsewhere = None not in lengths.values() and not nest.has_pattern_tiles
    found, steps = [], 1
    for axis in sorted(nest.tested_axes):
        length, is_dense = lengths[axis], not nest.pattern or axis > ENTRIES
        if length and is_dense and steps * length <= longest and (axis != nest.axes[0] or can_cut_elsewhere):
            found.append(axis)
            steps *= length
    return found


def _folds_rows(nest: Nest) -> bool:
    """Whether all that it does is to fold each row of a pattern into single numbers."""
    is_over_entries = nest.pattern is not None and nest.axes == [ROWS, ENTRIES]
    return is_over_entries and all(nest.folded_by(target) == {ENTRIES} for target in nest.targets)


def has_second_try(nest: Nest) -> bool:
    """Whether it is a complex product that is summed in registers. Such a one adds up its terms' pieces apart, and
    those sums can overflow where the pieces of each term cancel."""
    if nest.factors is None:
        return False
    (target,), folded = nest.targets, nest.folded_by(nest.targets[0])
    in_registers = bool(folded) and not (nest.pattern and ROWS in folded and target.keep)
    return target.combiner == "sum" and dtypes.is_complex(target.buffer.dtype) and in_registers


def _register_block(
    nest: Nest, tuning: LoopTuning, lengths: dict[int, int], kept: list[int], lane_axis: int | None, vectors: int
) -> dict[int, int]:
    parts = sum(2 if dtypes.is_complex(target.buffer.dtype) else 1 for target in nest.targets)
    budget = max(tuning.result_registers // parts, 1)
    moving = [access for access in nest.reads if lane_axis in access.axes]
    # Unrolling an axis pays when some operand can be loaded once for all of its steps.
    reusing = [
        axis
        for axis in kept
        if axis != lane_axis and not (nest.pattern and axis == ENTRIES) and any(axis not in a.axes for a in moving)
    ][-2:]
    block = {}
    if lane_axis is not None and lane_axis in kept and not (nest.pattern and lane_axis == ENTRIES):
        block[lane_axis] = min(vectors, tuning.vectors_beside_rows if reusing else tuning.most_vectors, budget)
        budget //= block[lane_axis]
        reusing = reusing[-1:]
    most_rows = tuning.most_rows if lane_axis in kept else tuning.most_rows_of_folded_lanes
    most_rows *= 2 if lane_axis in block and block[lane_axis] <= 2 and not nest.pattern else 1
    for axis in reusing:
        most = max(min(lengths[axis], most_rows, budget), 1)
        # A few rows that are left over take as long as a block, and as much code.
        is_short = lengths[axis] < tuning.long_extent and not nest.pattern
        block[axis] = next((n for n in range(most, most // 2, -1) if is_short and lengths[axis] % n == 0), most)
        budget //= block[axis]
    return block


def _is_static(nest: Nest, axis: int) -> bool:
    return nest.known_span(axis) is not None and axis != nest.axes[0]


def _likely_length(nest: Nest, tuning: LoopTuning, axis: int) -> int:
    if nest.pattern and axis == ENTRIES:
        return tuning.assumed_row_length
    known = nest.known_span(axis)
    return tuning.assumed_extent if known is None else max(known, 1)


def _access_of(nest: Nest, target: Target) -> Access:
    lengths = [nest.extents[axis].known for axis in target.keep]
    strides = {a: math.prod(lengths[n + 1 :]) for n, a in enumerate(target.keep) if None not in lengths[n + 1 :]}
    return replace(Access.along(*target.keep), strides=strides)


def _cost_per_point(
    nest: Nest, tuning: LoopTuning, lengths: dict[int, int], lane_axis: int | None, width: int
) -> float:
    def cost_of(access: Access) -> float:
        if lane_axis not in access.axes:
            return 1 if lane_axis is None else 0.5
        if access.contiguous == lane_axis or access.strides.get(lane_axis or 0) == 0:
            return 1
        stride = access.strides.get(lane_axis) if lane_axis is not None else None
        if nest.pattern and lane_axis == ENTRIES:
            return tuning.masked_gather_cost_per_lane * width
        if stride is None or nest.pattern:
            return tuning.gather_cost_per_lane * width
        return (
            2 * abs(stride)
            if abs(stride) <= tuning.widest_shuffled_stride and access in nest.reads
            else tuning.strided_cost_per_lane * width
        )

    lanes = 1 if lane_axis is None else lengths[lane_axis] / math.ceil(lengths[lane_axis] / width)
    cost = nest.cost + sum(map(cost_of, nest.reads))
    for target in nest.targets:
        folded = nest.folded_by(target)
        steps = math.prod(lengths[axis] for axis in folded) / (lanes if lane_axis in folded else 1)
        across_lanes = 2 * math.log2(width) if lane_axis in folded else 0
        cost += (cost_of(_access_of(nest, target)) + across_lanes) / max(steps, 1)
    return cost / lanes * (0.5 if lane_axis is None and has_second_try(nest) else 1)
