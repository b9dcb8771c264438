"""Products of tall and thin real matrices. Each reads its left operand once, and its bits ignore the thread count."""

from collections.abc import Iterator, Sequence

from opsdialect._direct.tables import LOG_TILE, TILE
from opsdialect._eigen.tall import Columns
from opsdialect.lowering.builder.control import lanes
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import Scalar, constant, select, smaller
from opsdialect.lowering.builder.statements import Array, Variable, in_parallel, span

_MOST_CHUNKS, _ROWS_IN_A_BLOCK, _ROWS_AHEAD = 32, 256, 32


def _padded(count: Scalar) -> Scalar:
    return (count + (TILE - 1)) >> LOG_TILE << LOG_TILE


def _chunk_count(columns: Columns[Scalar]) -> Scalar:
    return smaller(columns.rows // (2 * _ROWS_IN_A_BLOCK) + 1, _MOST_CHUNKS)


def _chunks(columns: Columns[Scalar], width: Scalar) -> Iterator[tuple[Scalar, Iterator[tuple[Scalar, Scalar]]]]:
    """A parallel loop over chunks, each with a loop over the bounds of its blocks of rows."""
    count = _chunk_count(columns)
    for chunk, _ in in_parallel(count, columns.rows * (columns.count + TILE) * _padded(width) // 4):
        end = columns.rows * (chunk + 1) // count
        starts = span(columns.rows * chunk // count, end, _ROWS_IN_A_BLOCK)
        yield chunk, ((start, smaller(start + _ROWS_IN_A_BLOCK, end)) for start in starts)


def _offsets(columns: Columns[Scalar], first: Scalar) -> list[Scalar]:
    """Of eight columns. The last one stands in for those after it."""
    numbers = (columns.first + smaller(first + own, columns.count - 1) for own in range(TILE))
    return [(number >> LOG_TILE) * columns.panel_step + (number & (TILE - 1)) for number in numbers]


def _plus(total: Scalar, x: Scalar, y: Scalar) -> Scalar:
    return Number(total).plus(Number(x), Number(y)).parts[0]


def overlaps(left: Array, columns: Columns[Scalar], right: Array, width: Scalar) -> Sequence[Array]:
    """Each chunk's part of `left.T @ right`, padded to whole tiles."""
    size, zero = _padded(columns.count) * _padded(width), constant(0, left.dtype)
    sums = Array.new(left.dtype, _chunk_count(columns) * size).fill(0)
    for chunk, blocks in _chunks(columns, width):
        for start, stop in blocks:
            for first in span(0, columns.count, TILE):
                offsets = _offsets(columns, first)
                for other in span(0, width, TILE):
                    with lanes(TILE) as lane:
                        totals = [Variable(zero, lane, TILE) for _ in offsets]
                        for row in span(start, stop):
                            left.prefetch((row + _ROWS_AHEAD) * columns.row_step + offsets[0])
                            x = right.load(row * width + other + lane, other + lane < width)
                            for total, offset in zip(totals, offsets):
                                total.value = _plus(total.value, left[row * columns.row_step + offset], x)
                        for own, total in enumerate(totals):
                            sums[chunk * size + (first + own) * _padded(width) + other + lane] += total.value
    return [sums]


def combine(left: Array, columns: Columns[Scalar], weights: Array, base: Array, width: Scalar) -> Sequence[Array]:
    """`base + left @ weights`. The weights are padded with zeros to whole tiles, and an empty base counts as zero."""
    result, has_base = Array.new(left.dtype, columns.rows * width), base.size > 0
    for _, blocks in _chunks(columns, width):
        totals = Array.on_stack(left.dtype, _ROWS_IN_A_BLOCK * TILE)
        for start, stop in blocks:
            for other in span(0, width, TILE):
                with lanes(TILE) as lane:
                    is_given = (other + lane < width) & has_base
                    for row in span(start, stop):
                        given = base.load(row * width + other + lane, is_given)
                        totals[(row - start) * TILE + lane] = select(is_given, given, 0.0)
                    for first in span(0, columns.count, TILE):
                        offsets = _offsets(columns, first)
                        factors = [weights[(first + own) * _padded(width) + other + lane] for own in range(TILE)]
                        for row in span(start, stop):
                            left.prefetch((row + _ROWS_AHEAD) * columns.row_step + offsets[0])
                            total = totals[(row - start) * TILE + lane]
                            for factor, offset in zip(factors, offsets):
                                total = _plus(total, left[row * columns.row_step + offset], factor)
                            totals[(row - start) * TILE + lane] = total
                    for row in span(start, stop):
                        total = totals[(row - start) * TILE + lane]
                        result.store(row * width + other + lane, total, other + lane < width)
    return [result]


def room(like: Array, length: Scalar) -> Sequence[Array]:
    """Memory from the pool, which is aligned and has been touched before."""
    return [Array.new(like.dtype, length)]
