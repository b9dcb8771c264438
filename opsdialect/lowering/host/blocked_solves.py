"""A triangular solve as small ones and products, since OpenBLAS's own has half the speed of its products."""

from collections.abc import Callable, Sequence
from typing import Any

from opsdialect.lowering.builder.elements import literal
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, ceil_divide, index, smaller
from opsdialect.lowering.builder.statements import only_if, span

_ROWS_IN_BLOCK = 32


def solve_in_blocks(call: Callable[[str, Sequence[Any]], Scalar], arguments: Sequence[Any]) -> None:
    """`arguments` are those of `trsm`, and `call` runs a routine of BLAS.

    The order is that of solving one half, taking it out of the other, and solving that. So most products are large.
    """
    side, triangle, operation, diagonal, columns, size, one, a, _, b, _ = arguments
    elements: Buffer = a.viewed_as([size_of(a.shape)])
    minus_one, is_forward = Buffer(b.dtype, (index(1),)).on_stack(), (triangle == "U") == (operation == "N")
    minus_one.store([index(0)], literal(-1, b.dtype))

    def rows(first_block: Scalar, end_block: Scalar) -> tuple[Scalar, Scalar]:
        """The first, and their number."""
        start, stop = (smaller(block * _ROWS_IN_BLOCK, size) for block in (first_block, end_block))
        return start if is_forward else size - stop, stop - start

    def of_a(row: Scalar, column: Scalar) -> Buffer:
        return elements.row(row * size + column)

    for done in span(1, ceil_divide(size, _ROWS_IN_BLOCK) + 1):
        own, count = rows(done - 1, done)
        letters = side, triangle, operation, diagonal
        call("trsm", (*letters, columns, count, one, of_a(own, own), size, b.row(own), columns))
        half = done & -done
        (solved, terms), (next_, count) = rows(done - half, done), rows(done, done + half)
        with only_if(count > 0):
            factors = b.row(solved), columns, of_a(next_, solved) if operation == "N" else of_a(solved, next_), size
            call("gemm", ("N", operation, columns, count, terms, minus_one, *factors, one, b.row(next_), columns))
