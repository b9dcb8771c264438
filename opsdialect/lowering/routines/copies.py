"""The routines that only move elements."""

from opsdialect.dialects.kernel import STORE
from opsdialect.dialects.prim.indexing import put
from opsdialect.dialects.prim.windows import concat
from opsdialect.lowering.builder.elements import Element, part_dtypes
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, both, size_of
from opsdialect.lowering.builder.scalar import Scalar, index
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule.nest import Access, Nest, Point, Target
from opsdialect.lowering.tiles.launch import launch_nests


def copy_of(launcher: Launcher, source: Buffer) -> Buffer:
    return copy_into(launcher, Buffer(source.dtype, source.shape), source)


def copy_into(launcher: Launcher, copy: Buffer, source: Buffer) -> Buffer:
    """`copy` gets memory first if it has none."""
    flat = source.viewed_as([size_of(source.shape)])
    nest = Nest(
        flat.shape,
        lambda point: [flat.load(point.indices, point.mask)],
        [Target(copy, STORE, (0,))],
        [Access.along(0)],
        part_dtypes(source.dtype)[0].itemsize,
    )
    launch_nests(launcher, [nest])
    return copy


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
