"""Scans. Each point of a nest walks one line along the axis, and neighbouring lines share a vector."""

from collections.abc import Callable, Sequence

import numpy as np

from opsdialect.dialects.prim.sequences import recurrence, running_product, running_sum
from opsdialect.ir.dtypes import FLOAT64, DType
from opsdialect.lowering import math
from opsdialect.lowering.builder.control import for_range, when
from opsdialect.lowering.builder.elements import Element, from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, index
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule.nest import Access, Nest, Point
from opsdialect.lowering.tiles.launch import launch_nests


def _scan(
    launcher: Launcher,
    operands: Sequence[Buffer],
    axis: int,
    reverse: bool,
    step: Callable[..., Element],
    carried_as: DType | None = None,
) -> Buffer:
    """A line starts with the first operand's element, and goes on with `step(previous, *elements)`.

    `carried_as` is a wider dtype for `previous`.
    """
    dtype, shape = operands[0].dtype, operands[0].shape
    before, length, after = size_of(shape[:axis]), shape[axis], size_of(shape[axis + 1 :])
    result = Buffer(dtype, shape).allocate()
    destination, *sources = (buffer.viewed_as((before, length, after)) for buffer in (result, *operands))
    is_first_axis, is_last_axis = before.known == 1, after.known == 1

    wide = carried_as or dtype

    def walk(point: Point) -> None:
        def at(position: Scalar) -> list[Scalar]:
            along = length - 1 - position if reverse else position
            outer = index(0) if is_first_axis else point.indices[0]
            return [outer, along, index(0) if is_last_axis else point.indices[-1]]

        def advance(position: Scalar, carried: list[Scalar]) -> list[Scalar]:
            element = step(from_parts(carried, wide), *(source.load(at(position), point.mask) for source in sources))
            destination.store(at(position), _converted(element, dtype), point.mask)
            return parts_of(element)

        first = sources[0].load(at(index(0)), point.mask)
        destination.store(at(index(0)), first, point.mask)
        for_range(index(1), length, 1, advance, parts_of(_converted(first, wide)))

    def compute(point: Point) -> Sequence[Element]:
        when(length > 0, lambda: walk(point))
        return []

    extents = [before] if is_last_axis else [after] if is_first_axis else [before, after]
    axes, tuning = range(len(extents)), launcher.machine.loops
    nest = Nest(
        extents,
        compute,
        [],
        [Access.along(*axes)],
        part_dtypes(dtype)[0].itemsize,
        cost=tuning.heavy_cost + len(operands) * (length.known or tuning.assumed_extent),
        pinned=frozenset(axes),
        is_serial=is_last_axis,
    )
    launch_nests(launcher, [nest])
    return result


def _converted(element: Element, dtype: DType) -> Element:
    return from_parts([part.to(wanted) for part, wanted in zip(parts_of(element), part_dtypes(dtype))], dtype)


@lowers(running_sum)
def _(launcher: Launcher, x: Buffer, *, axis: int, reverse: bool) -> Buffer:
    # Each step waits for the one before it, so a total in double precision comes free.
    wide = np.promote_types(x.dtype, FLOAT64) if x.dtype.kind in "fc" else x.dtype

    def step(total: Element, term: Element) -> Element:
        return math.compute("add", [total, _converted(term, wide)], wide)

    return _scan(launcher, [x], axis, reverse, step, wide)


@lowers(running_product)
def _(launcher: Launcher, x: Buffer, *restarts: Buffer, axis: int) -> Buffer:
    def step(earlier: Element, factor: Element, *restart: Element) -> Element:
        product = math.compute("multiply", [earlier, factor], x.dtype)
        return math.compute("where", [*restart, factor, product], x.dtype) if restart else product

    return _scan(launcher, [x, *restarts], axis, False, step)


@lowers(recurrence)
def _(launcher: Launcher, terms: Buffer, factors: Buffer, *, axis: int, reverse: bool) -> Buffer:
    def step(earlier: Element, term: Element, factor: Element) -> Element:
        return math.compute("add", [math.compute("scale", [earlier, factor], terms.dtype), term], terms.dtype)

    return _scan(launcher, [terms, factors], axis, reverse, step)
