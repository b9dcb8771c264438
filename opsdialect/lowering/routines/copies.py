"""The routines that only move elements."""

import itertools
from collections.abc import Sequence
from typing import Any

from opsdialect.dialects.kernel import STORE
from opsdialect.dialects.prim.indexing import put
from opsdialect.dialects.prim.windows import concat, update
from opsdialect.lowering.builder.elements import Element, part_dtypes
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, both, size_of
from opsdialect.lowering.builder.registers import Registers, Tensor, fits_registers
from opsdialect.lowering.builder.scalar import Scalar, index
from opsdialect.lowering.builder.templates import opaque
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule.nest import Access, Nest, Point, Target
from opsdialect.lowering.tiles.launch import launch_nests


def copy_of(launcher: Launcher, source: Tensor) -> Buffer:
    return copy_into(launcher, Buffer(source.dtype, source.shape).allocate(), source)


def copy_into(launcher: Launcher, copy: Buffer, source: Tensor) -> Buffer:
    if isinstance(source, Registers) or fits_registers(source.shape, launcher.machine):
        return Registers.of(source).store_in(copy)
    flat = source.viewed_as([size_of(source.shape)])
    nest = Nest(
        flat.shape,
        lambda point: [flat.load(point.indices, point.mask)],
        [Target(copy, STORE, (0,))],
        [Access.along(0)],
        part_dtypes(source.dtype)[0].itemsize,
    )
    launcher.templates.build(copy_into, [copy, source, flat], lambda: launch_nests(launcher, [nest]))
    return copy


@lowers(update, takes_registers=True)
def _(launcher: Launcher, base: Buffer, x: Tensor, *, starts: Any, steps: tuple[int, ...], shape: Any) -> Buffer:
    window = list(map(index, shape))
    long = [axis for axis, extent in enumerate(window) if extent.known != 1]

    def store(source: Tensor, indices: Sequence[Scalar], mask: Scalar | None = None) -> None:
        along = dict(zip(long, indices))
        within = [along.get(axis, index(0)) for axis in range(len(window))]
        element = source.load(within, mask) if source.shape else source.load([])
        base.store([index(start) + i * step for start, i, step in zip(starts, within, steps)], element, mask)

    if fits_registers(window, launcher.machine):
        values = Registers.of(x.viewed_as(window) if x.shape else x)
        for indices in itertools.product(*(map(index, range(window[axis].known)) for axis in long)):
            store(values, indices)
        return base
    starts = [opaque(index(start)) if not window[a].same(base.shape[a]) else start for a, start in enumerate(starts)]
    source = x.spilled() if isinstance(x, Registers) and x.shape else x

    def compute(point: Point) -> list[Element]:
        store(source, point.indices, point.mask)
        return []

    axes = range(len(long))
    spans = tuple(
        n if window[axis].same(base.shape[axis]) and steps[axis] == 1 else None for n, axis in enumerate(long)
    )
    adjacent = long and steps[long[-1]] == 1 and all(extent.known == 1 for extent in base.shape[long[-1] + 1 :])
    is_box = all(base.shape[axis].known == 1 for axis in range(long[0], long[-1]) if axis not in long) if long else True
    written = Access(frozenset(axes), spans if is_box else (None,) * len(long), axes[-1] if adjacent else None)
    accesses = [written, *[Access.along(*axes)] * bool(x.shape)]
    nest = Nest([window[axis] for axis in long], compute, [], accesses, part_dtypes(x.dtype)[0].itemsize)
    launcher.templates.build(update, [base, source, starts, steps, window], lambda: launch_nests(launcher, [nest]))
    if isinstance(source, Buffer) and source is not x:
        source.free()
    return base


@lowers(put)
def _(launcher: Launcher, base: Buffer, x: Buffer, rows: Buffer) -> Buffer:
    row_size = size_of(x.shape[1:])
    source, destination = x.viewed_as((x.shape[0], row_size)), base.viewed_as((base.shape[0], row_size))

    def compute(point: Point) -> list[Element]:
        row = rows.load(point.indices[:1], point.mask_for(frozenset([0])))
        assert isinstance(row, Scalar)
        element = source.load(point.indices, point.mask)
        destination.store([row.to(row_size.dtype), point.indices[1]], element, both(row >= 0, point.mask))
        return []

    reads = [Access.along(0), Access.along(0, 1), Access(frozenset((0, 1)), (None, 1), 1)]
    launch_nests(launcher, [Nest(source.shape, compute, [], reads, part_dtypes(x.dtype)[0].itemsize)])
    return base


@lowers(concat)
def _(launcher: Launcher, *parts: Buffer, axis: int) -> Buffer:
    before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
    result = Buffer(parts[0].dtype, (*before, sum((part.shape[axis] for part in parts), index(0)), *after)).allocate()
    rows = result.viewed_as((size_of(before), size_of(result.shape[axis:])))

    def copy(source: Buffer, start: Scalar) -> None:
        def compute(point: Point) -> list[Element]:
            rows.store([point.indices[0], point.indices[1] + start], source.load(point.indices, point.mask), point.mask)
            return []

        # With a single row, its elements are what there is to share out.
        merges = rows.shape[0].known == 1
        reads = [Access.along(0, 1), Access(frozenset((0, 1)), (0, 1 if merges else None), 1)]
        launch_nests(launcher, [Nest(source.shape, compute, [], reads, part_dtypes(source.dtype)[0].itemsize)])

    start = index(0)
    for part in parts:
        copy(part.viewed_as((rows.shape[0], size_of(part.shape[axis:]))), start)
        start += size_of(part.shape[axis:])
    return result
