"""Finding the entries of a pattern by their coordinates."""

from collections.abc import Callable, Sequence

from opsdialect.dialects.prim.construction import located
from opsdialect.dialects.prim.patterns import index_dtype
from opsdialect.ir.dtypes import BOOL, INT64
from opsdialect.ir.graph import UNKNOWN, scalar, tensor
from opsdialect.lowering.builder.control import repeat_while, when
from opsdialect.lowering.builder.elements import Element
from opsdialect.lowering.builder.launcher import Launcher, request_plan
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import Scalar, constant, larger, select, smaller
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.schedule.nest import Nest, Point
from opsdialect.lowering.tiles.launch import launch_nests

_COST_OF_A_SEARCH = 200


def coordinate_of(pattern: PatternRef, axis: int) -> Buffer:
    extent = pattern.shape[axis].known
    dtype = INT64 if extent is None else index_dtype(extent)
    params = {"axis": axis, "dtype": dtype}
    coordinate: Buffer = request_plan("coordinate", [pattern], [tensor(dtype, (UNKNOWN,))], params)[0]
    return coordinate


def bisect(start: Scalar, stop: Scalar, is_not_beyond: Callable[[Scalar], Scalar]) -> Scalar:
    """The last of some entries, at least one, that is not beyond what is sought; or else the first."""

    def halve(first: Scalar, count: Scalar) -> list[Scalar]:
        middle = first + (count >> 1)
        return [select(is_not_beyond(middle), middle, first), count - (count >> 1)]

    return repeat_while(lambda _, count: count > 1, halve, [start, stop - start])[0]


@lowers(located)
def _(launcher: Launcher, pattern: PatternRef, *coordinates: Buffer) -> Buffer:
    pointers, shift = request_plan("bands", [pattern], [tensor(INT64, (UNKNOWN,)), scalar(INT64)], {})
    present = [coordinate_of(pattern, axis) for axis in range(len(coordinates))]
    result = Buffer(INT64, coordinates[0].shape).allocate()

    def find(number: Scalar) -> None:
        wanted = [coordinate.load_index(number) for coordinate in coordinates]
        band = larger(smaller(wanted[0], pattern.shape[0]), 0) >> shift
        start, stop = pointers.load_index(band), pointers.load_index(band + 1)

        def is_not_beyond(entry: Scalar) -> Scalar:
            so_far = constant(True, BOOL)
            for coordinate, sought in zip(present[::-1], wanted[::-1]):
                own = coordinate.load_index(entry)
                so_far = (own < sought) | ((own == sought) & so_far)
            return so_far

        def search() -> list[Scalar]:
            place = nearest = bisect(start, stop, is_not_beyond)
            for coordinate, sought in zip(present, wanted):
                place = select(coordinate.load_index(nearest) == sought, place, pattern.entries)
            return [place]

        result.store([number], when(start < stop, search, [pattern.entries])[0])

    def compute(point: Point) -> Sequence[Element]:
        when(point.is_active, lambda: find(point.indices[0]))
        return []

    launch_nests(launcher, [Nest(result.shape, compute, [], [], 8, _COST_OF_A_SEARCH, is_serial=True)])
    return result
