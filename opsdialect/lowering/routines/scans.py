"""Scans. On a CPU, each point of a nest walks one line along the axis, and neighbouring lines share a vector.

Along the last axis lines are far apart, so there a point walks a few of them side by side. A GPU's scan is in
`block_scan.py`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from opsdialect.dialects.prim.sequences import recurrence, running_product, running_sum
from opsdialect.ir.dtypes import FLOAT64, DType
from opsdialect.lowering import math
from opsdialect.lowering.builder.control import for_range, when
from opsdialect.lowering.builder.elements import Element, from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, smaller
from opsdialect.lowering.routines import scan_summaries
from opsdialect.lowering.routines.block_scan import block_scan
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule.nest import Access, Nest, Point
from opsdialect.lowering.tiles.launch import launch_nests
from opsdialect.lowering.tuning import RoutineTuning


def _scan(
    launcher: Launcher,
    operands: Sequence[Buffer],
    axis: int,
    reverse: bool,
    summaries: scan_summaries.Summaries,
    step: Callable[..., Element],
    carried_as: DType | None = None,
) -> Buffer:
    """A line starts with the first operand's element, and goes on with `step(previous, *elements)`.

    `carried_as` is a wider dtype for `previous`. A GPU takes the `summaries`, which mean the same.
    """
    dtype, shape = operands[0].dtype, operands[0].shape
    before, length, after = size_of(shape[:axis]), shape[axis], size_of(shape[axis + 1 :])
    result = Buffer(dtype, shape).allocate()
    destination, *sources = (buffer.viewed_as((before, length, after)) for buffer in (result, *operands))
    if launcher.machine.is_gpu:
        block_scan(launcher, summaries, sources, destination, reverse)
        return result
    is_first_axis, is_last_axis = before.known == 1, after.known == 1

    wide = carried_as or dtype
    together = _lines_together(launcher.machine.routines, before) if is_last_axis and dtype.kind == "f" else 1

    def walk(point: Point) -> None:
        lines = [index(0) if is_first_axis else point.indices[0]]
        if together > 1:  # the last point may walk the last line several times
            lines = [smaller(lines[0] * together + number, before - 1) for number in range(together)]

        def at(line: Scalar, position: Scalar) -> list[Scalar]:
            along = length - 1 - position if reverse else position
            return [line, along, index(0) if is_last_axis else point.indices[-1]]

        def load(position: Scalar, buffers: Sequence[Buffer]) -> list[list[Element]]:
            return [[buffer.load(at(line, position), point.mask) for buffer in buffers] for line in lines]

        def store(position: Scalar, elements: Sequence[Element]) -> list[Scalar]:
            """Gives what to carry on."""
            for line, element in zip(lines, elements):
                destination.store(at(line, position), _converted(element, dtype), point.mask)
            return [part for element in elements for part in parts_of(_converted(element, wide))]

        def advance(position: Scalar, carried: list[Scalar]) -> list[Scalar]:
            count = len(carried) // together
            earlier = [from_parts(carried[start : start + count], wide) for start in range(0, len(carried), count)]
            return store(position, [step(one, *given) for one, given in zip(earlier, load(position, sources))])

        for_range(index(1), length, 1, advance, store(index(0), [first for (first,) in load(index(0), sources[:1])]))

    def compute(point: Point) -> Sequence[Element]:
        when(length > 0, lambda: walk(point))
        return []

    extents = [ceil_divide(before, together)] if is_last_axis else [after] if is_first_axis else [before, after]
    axes, tuning, element_size = range(len(extents)), launcher.machine.loops, part_dtypes(dtype)[0].itemsize
    # Costs count vector instructions, and a scalar one takes as long.
    steps = together * (launcher.machine.vector_bytes // element_size if is_last_axis else 1)
    nest = Nest(
        extents,
        compute,
        [],
        [Access.along(*axes)],
        element_size,
        cost=tuning.heavy_cost + steps * len(operands) * (length.known or tuning.assumed_extent),
        pinned=frozenset(axes),
        is_serial=is_last_axis,
    )
    launch_nests(launcher, [nest])
    return result


def _lines_together(tuning: RoutineTuning, lines: Scalar) -> int:
    if lines.known is None:
        return tuning.scanned_together
    return int(max(min(lines.known // tuning.enough_scan_points, tuning.scanned_together), 1))


def _converted(element: Element, dtype: DType) -> Element:
    return from_parts([part.to(wanted) for part, wanted in zip(parts_of(element), part_dtypes(dtype))], dtype)


@lowers(running_sum)
def _(launcher: Launcher, x: Buffer, *, axis: int, reverse: bool) -> Buffer:
    # Each step waits for the one before it, so a total in double precision comes free.
    wide = np.promote_types(x.dtype, FLOAT64) if x.dtype.kind in "fc" else x.dtype

    def step(total: Element, term: Element) -> Element:
        return math.compute("add", [total, _converted(term, wide)], wide)

    return _scan(launcher, [x], axis, reverse, scan_summaries.totals("add", x.dtype, wide), step, wide)


@lowers(running_product)
def _(launcher: Launcher, x: Buffer, *restarts: Buffer, axis: int) -> Buffer:
    def step(earlier: Element, factor: Element, *restart: Element) -> Element:
        product = math.compute("multiply", [earlier, factor], x.dtype)
        return math.compute("where", [*restart, factor, product], x.dtype) if restart else product

    plain = scan_summaries.products(x.dtype)
    return _scan(
        launcher, [x, *restarts], axis, False, scan_summaries.with_restarts(plain) if restarts else plain, step
    )


@lowers(recurrence)
def _(launcher: Launcher, terms: Buffer, factors: Buffer, *, axis: int, reverse: bool) -> Buffer:
    def step(earlier: Element, term: Element, factor: Element) -> Element:
        return math.compute("add", [math.compute("scale", [earlier, factor], terms.dtype), term], terms.dtype)

    return _scan(launcher, [terms, factors], axis, reverse, scan_summaries.affine_maps(terms.dtype), step)
