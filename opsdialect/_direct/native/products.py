"""The products of strips, which are nearly all the arithmetic of a large front."""

import itertools

from opsdialect._direct.native.fronts import Rectangle, Strips
from opsdialect._direct.native.numbers import Cell, Vectors
from opsdialect._direct.tables import TILE
from opsdialect.ir.dtypes import BOOL
from opsdialect.lowering.builder.control import lanes
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, smaller
from opsdialect.lowering.builder.statements import current_unit, only_if, procedure, span

_SLAB_BYTES = 8192
"""Of a strip, at one time. A few of those stay in the first level of cache, while the other factor's pass by."""


def subtract_products(
    target: Strips,
    first: Strips,
    second: Strips,
    tiles: Rectangle,
    terms: tuple[Scalar, Scalar],
    end: Scalar,
    from_zero: Scalar | bool = False,
) -> None:
    """`target -= first @ second.T` over a range of terms, in some tiles, up to the column `end`.

    If it is `from_zero`, the target's old contents count as zero.
    """
    flag = from_zero if isinstance(from_zero, Scalar) else constant(from_zero, BOOL)
    with only_if((terms[0] < terms[1]) & (tiles.top < tiles.bottom)):
        _subtract_products(target, first, second, *tiles, *terms, end, flag)


def _block_for(vectors: Vectors) -> tuple[int, int]:
    """The strips and the columns whose sums fill the registers."""
    machine = current_unit.get().launcher.machine
    each = max(TILE * vectors.array.dtype.itemsize // machine.vector_bytes, 1) * vectors.parts
    fitting = (
        b for b in itertools.product((1, 2, 3), (8, 4, 2)) if b[0] * b[1] * each <= machine.loops.result_registers
    )
    return max(fitting, key=lambda block: (block[0] * block[1], -sum(block)), default=(1, 1))


@procedure
def _subtract_products(
    target: Strips,
    first: Strips,
    second: Strips,
    top: Scalar,
    bottom: Scalar,
    left: Scalar,
    right: Scalar,
    start: Scalar,
    stop: Scalar,
    end: Scalar,
    from_zero: Scalar,
) -> None:
    like = target.vectors
    (strips, columns), slab = _block_for(like), _SLAB_BYTES // (TILE * like.array.dtype.itemsize * like.parts)
    for term in span(start, stop, slab):
        depth, keeps = smaller(slab, stop - term), ~from_zero | (term > start)
        for group in span(larger(top, left), bottom, strips):
            below = smaller(group + strips, bottom)
            for tile in span(left, smaller(right, below)):
                above, factor, width = larger(group, tile), second[tile].after(term), smaller(end - tile * TILE, TILE)
                for count in range(strips, 0, -1):
                    with only_if(below - above == count):
                        rows = [
                            (target[above + n].after(tile * TILE), first[above + n].after(term)) for n in range(count)
                        ]
                        for column in span(0, width, columns) if columns < TILE else [index(0)]:
                            _in_registers(rows, factor, column, columns, width, depth, keeps)


def _in_registers(
    rows: list[tuple[Vectors, Vectors]],
    factor: Vectors,
    first: Scalar,
    columns: int,
    width: Scalar,
    depth: Scalar,
    keeps: Scalar,
) -> None:
    with lanes(TILE) as lane:
        sums = [[Cell(factor.zero, lane, TILE) for _ in rows] for _ in range(columns)]
        for term in span(depth):
            vectors = [source[term, lane] for _, source in rows]
            for column, own in enumerate(sums):
                number = factor[term, first + column]
                for total, vector in zip(own, vectors):
                    total.value = total.value.plus(vector, number)
        for column, own in enumerate(sums):
            with only_if(first + column < width):
                for total, (target, _) in zip(own, rows):
                    target[first + column, lane] = target[first + column, lane].where(keeps) - total.value
