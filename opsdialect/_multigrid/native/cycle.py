"""One V-cycle from zero: a Gauss-Seidel sweep forwards on the way down, and one backwards on the way up.

The two are each other's adjoints, so a Hermitian matrix has a Hermitian cycle. A chunk sees the others' values as they
were before the sweep. The sweep from zero reads only the earlier entries, and its residual only the rest.
"""

from collections.abc import Sequence

from opsdialect._direct.native.numbers import Cell, Vectors
from opsdialect._multigrid.native.rows import chunks_of, entries_of
from opsdialect._multigrid.tables import Levels, Numbers, Rows, Sweeps
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, select
from opsdialect.lowering.builder.statements import Array, backwards, only_if, span


def _row_product(start: Number, pattern: Rows[Array], values: Vectors, x: Vectors, row: Scalar, sign: int) -> Number:
    total = Cell(start)
    for entry, column in entries_of(pattern, row):
        total.value = (total.value.plus if sign > 0 else total.value.minus)(values[entry], x[column])
    return total.value


def cycle(
    levels: Levels[Array], sweeps: Sweeps[Array], numbers: Numbers[Array], given: Array, *, parts: int
) -> Sequence[Array]:
    """The approximate solution is the start of the result."""
    count, size = levels.chunks.size, levels.starts[levels.chunks.size]
    earlier, rest, prolongation, restriction, weights = (Vectors(x, parts, 1) for x in numbers)
    b, x = Vectors.new(given.dtype, parts, size, 1), Vectors.new(given.dtype, parts, size * 2, 1)
    residual, old = x, x.after(size)  # on the way down, the residuals borrow the solutions' memory

    for chunk in chunks_of(levels, 0, sweeps.earlier):
        for row in chunk.rows():
            b[row] = Vectors(given, parts, 1)[row]
    for level in span(count):
        for chunk in chunks_of(levels, level, sweeps.earlier):
            for row in chunk.rows():
                old[row] = _row_product(b[row], sweeps.earlier, earlier, old, row, -1) * weights[row]
        with only_if(level + 1 < count):
            for chunk in chunks_of(levels, level, sweeps.rest):
                for row in chunk.rows():
                    residual[row] = _row_product(b.zero, sweeps.rest, rest, old, row, -1)
            for chunk in chunks_of(levels, level + 1, sweeps.restriction, levels.chunks[level]):
                for row in chunk.rows():
                    b[row] = _row_product(b.zero, sweeps.restriction, restriction, residual, row, 1)
    for level in backwards(0, count):
        for chunk in chunks_of(levels, level, sweeps.prolongation):
            for row in chunk.rows():
                old[row] = _row_product(old[row], sweeps.prolongation, prolongation, x, row, 1)
        for chunk in chunks_of(levels, level, sweeps.rest):
            for row in backwards(chunk.start, chunk.stop):
                total = Cell(_row_product(b[row], sweeps.earlier, earlier, old, row, -1))
                for entry in backwards(sweeps.rest.pointers[row], sweeps.rest.pointers[row + 1]):
                    column = sweeps.rest.columns[entry]
                    is_new = (column > row) & (column < chunk.stop)
                    total.value = total.value.minus(rest[entry], x[select(is_new, column, column + size)])
                x[row] = total.value * weights[row]
    return [x.array]
