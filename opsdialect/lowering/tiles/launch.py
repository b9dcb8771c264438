"""A `kernel.tiled` as launches: which kind of tiles its nests get, and the folding of their partial results.

Where a sum is cut depends on shapes and patterns alone, and partial results are folded in order, so the number of
threads never changes a bit.
"""

import itertools
from collections.abc import Sequence

from opsdialect.lowering.builder.elements import Element, part_dtypes
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.cpu import schedule as cpu
from opsdialect.lowering.gpu.schedule import ProductAxes, product_axes, schedule_of
from opsdialect.lowering.schedule.nest import Access, Nest, Point, Scatter, Target
from opsdialect.lowering.tiles.base import Tiles
from opsdialect.lowering.tiles.dense import DenseTiles, PackedTiles
from opsdialect.lowering.tiles.gpu import GpuDenseTiles, ProductTiles
from opsdialect.lowering.tiles.scattering import ScatteringTiles
from opsdialect.lowering.tiles.schedules import give_schedule
from opsdialect.lowering.tiles.sparse import PatternTiles, is_wide


def launch_nests(
    launcher: Launcher, nests: Sequence[Nest], pattern: PatternRef | None = None, scatter: Scatter | None = None
) -> None:
    """Run the nests in order, tile by tile, and give their targets memory."""
    for nest in nests:
        nest.has_pattern_tiles = pattern is not None
        give_schedule(nest, launcher.machine)
    if pattern is not None and scatter is not None:
        _run(launcher, ScatteringTiles(launcher, nests, pattern, scatter))
    elif pattern is not None and any(is_wide(nest, launcher.machine) for nest in nests):
        for nest in nests:
            _run(launcher, PatternTiles(launcher, [nest], pattern)) if nest.pattern else _launch_dense(launcher, [nest])
    elif pattern is not None:
        _run(launcher, PatternTiles(launcher, nests, pattern))
    elif launcher.machine.is_gpu:
        _launch_dense_on_gpu(launcher, nests)
    else:
        _launch_dense_on_cpu(launcher, nests)
    for nest in nests:
        for target in nest.targets:
            if not target.escapes:
                target.buffer.free()


def fold_partials(launcher: Launcher, partials: Buffer, result: Buffer, combiner: str, is_last: bool = False) -> None:
    """Fold the rows of `partials` into `result`, and free them. A GPU may have so many that it takes two rounds."""

    def compute(point: Point) -> list[Element]:
        return [partials.load(point.indices[::-1], point.mask)]

    read = Access(frozenset((0, 1)), (1, 0), 1 if partials.shape[1].known == 1 else 0)
    element_size = part_dtypes(partials.dtype)[0].itemsize
    nest = Nest(partials.shape[::-1], compute, [Target(result, combiner, (0,))], [read], element_size)
    give_schedule(nest, launcher.machine)
    tiles = _dense_tiles(launcher, [nest])
    if launcher.machine.is_gpu and not is_last:
        tiles.make_enough()
    for further in tiles.run():
        fold_partials(launcher, *further, is_last=True)
    partials.free()


def _run(launcher: Launcher, tiles: Tiles) -> None:
    for partials in tiles.run():
        fold_partials(launcher, *partials)


def _dense_tiles(launcher: Launcher, nests: Sequence[Nest]) -> DenseTiles:
    return GpuDenseTiles(launcher, nests) if launcher.machine.is_gpu else DenseTiles(launcher, nests)


def _launch_dense(launcher: Launcher, nests: Sequence[Nest], among: Sequence[Nest] = ()) -> None:
    tiles = _dense_tiles(launcher, nests)
    tiles.has_later_readers = bool(among) and nests[-1] is not among[-1]
    if tiles.are_better_apart():
        for nest in nests:
            _launch_dense(launcher, [nest])
        return
    tiles.make_enough()
    _run(launcher, tiles)


def _launch_dense_on_cpu(launcher: Launcher, nests: Sequence[Nest]) -> None:
    """A packed product has tiles of its own shape, and so a launch of its own."""
    for is_packed, run in itertools.groupby(nests, lambda nest: cpu.schedule_of(nest).packed):
        if not is_packed:
            _launch_dense(launcher, list(run), among=nests)
            continue
        for nest in run:
            _run(launcher, PackedTiles(launcher, [nest]))


def _launch_dense_on_gpu(launcher: Launcher, nests: Sequence[Nest]) -> None:
    """A product has square tiles, and so a launch of its own."""

    def squared_axes(nest: Nest) -> ProductAxes | None:
        return product_axes(nest, launcher.machine) if schedule_of(nest).squares else None

    for axes, run in itertools.groupby(nests, squared_axes):
        if axes is None:
            _launch_dense(launcher, list(run))
            continue
        for nest in run:
            squares = ProductTiles(launcher, nest, axes)
            squares.make_enough()
            _run(launcher, squares)
