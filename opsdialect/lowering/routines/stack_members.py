"""Loops over a stack of small matrices, with one in each lane, and the loads and stores that take them there."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import prod

from opsdialect.dialects.schedules import CpuSchedule
from opsdialect.ir import dtypes
from opsdialect.lowering.builder.control import any_lane, transposed
from opsdialect.lowering.builder.elements import Element, from_parts, parts_of
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, index, larger
from opsdialect.lowering.schedule.nest import Nest, Point
from opsdialect.lowering.tiles.launch import launch_nests

Rows = list[list[Number]]


class Member:
    """One lane's part of the arrays, which all begin with the stack."""

    def __init__(self, point: Point, stack_rank: int, part: Scalar, width: int) -> None:
        self._point, self._rank, self.part, self._width = point, stack_rank, part, width

    def _place(self, x: Buffer, at: Sequence[Scalar | int]) -> tuple[Buffer, list[Scalar]]:
        flat = x.viewed_as((size_of(x.shape[: self._rank]), *x.shape[self._rank :]))
        return flat, [*self._point.indices, *map(index, at)]

    def load(self, x: Buffer, *at: Scalar | int) -> Number:
        flat, place = self._place(x, at)
        return Number(*parts_of(flat.load(place, self._point.mask)))

    def store(self, x: Buffer, value: Number | Scalar, *at: Scalar | int) -> None:
        flat, place = self._place(x, at)
        flat.store(place, value if isinstance(value, Scalar) else from_parts(value.parts, x.dtype), self._point.mask)

    def load_matrix(self, x: Buffer) -> Rows:
        """Of a known shape. A vector from each matrix, and a transposition, take fewer steps than single numbers."""
        height, length = (extent.known for extent in x.shape[-2:])
        elements = [self.load(x, *divmod(n, length)) for n in range(height * length)] if self._is_short(x) else []
        for start, places in self._squares(x):
            vectors = [parts_of(x.load(*place)) for place in places]
            elements[start:] = map(Number, *(self._transposed(part) for part in zip(*vectors)))
        return [elements[row * length : (row + 1) * length] for row in range(height)]

    def store_matrix(self, x: Buffer, rows: Sequence[Sequence[Number]]) -> None:
        elements = [element for row in rows for element in row]
        for n, element in enumerate(elements) if self._is_short(x) else ():
            self.store(x, element, *divmod(n, len(rows[0])))
        for start, places in self._squares(x):
            parts = zip(*(element.parts for element in elements[start : start + self._width]))
            for (at, mask), *vector in zip(places, *map(self._transposed, parts)):
                x.store(at, from_parts(vector, x.dtype), mask)

    def _is_short(self, x: Buffer) -> bool:
        return not 1 < self._width <= prod(extent.known for extent in x.shape[-2:])

    def _transposed(self, vectors: Sequence[Scalar]) -> list[Scalar]:
        assert self._point.lane is not None
        return transposed(vectors, self._point.lane)

    def _squares(self, x: Buffer) -> Iterator[tuple[int, list[tuple[list[Scalar], Scalar | None]]]]:
        """Vectors that cover a matrix, the last overlapping. Each has its place and mask in every lane's matrix."""
        size, lane, mask = prod(extent.known for extent in x.shape[-2:]), self._point.lane, self._point.mask
        if lane is None or self._is_short(x):
            return
        first, owners = self._point.indices[0] - lane, range(self._width)
        masks = [None if mask is None else any_lane(mask & (lane == owner)) for owner in owners]
        for start in (min(start, size - self._width) for start in range(0, size, self._width)):
            offsets = ((first + owner) * size + start + lane for owner in owners)
            yield start, [([*[index(0)] * (len(x.shape) - 1), at], own) for at, own in zip(offsets, masks)]


def for_each(launcher: Launcher, a: Buffer, body: Callable[[Member], None], parts: Scalar | int = 1) -> None:
    """Each matrix gets so many points, which on a CPU must be one."""
    count, size, machine = size_of(a.shape[:-2]) * parts, dtypes.real_part(a.dtype).itemsize, launcher.machine
    width = 1 if machine.is_gpu or count.known == 1 else machine.vector_bytes // size

    def compute(point: Point) -> list[Element]:
        (number,), divisor = point.indices, larger(index(parts), 1)
        part = index(0) if divisor.known == 1 else number % divisor
        body(Member(replace(point, indices=[number // divisor]), len(a.shape) - 2, part, width))
        return []

    nest = Nest([count], compute, [], [], size, 8 + a.shape[-1].known ** 3, is_serial=machine.is_gpu)
    if not machine.is_gpu:
        nest.schedule = CpuSchedule((0,), (1,), None if width == 1 else 0, width)
    launch_nests(launcher, [nest])
