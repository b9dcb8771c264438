"""The ops that make sparse arrays. Each is differentiable in its values."""

from typing import Any

from opsdialect.dialects.ops import arithmetic, indexing
from opsdialect.dialects.ops.axes import as_shape
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense, format_of, is_sparse, sample, without_trailing_axes
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim import construction
from opsdialect.dialects.prim.arithmetic import maximum, minimum
from opsdialect.dialects.prim.array import broadcast, full, reduce, reshape
from opsdialect.dialects.prim.boundary import check, extent_value, same_extent
from opsdialect.dialects.prim.indexing import gather, scatter
from opsdialect.dialects.prim.patterns import (
    assemble,
    coordinates,
    derive,
    entry_count,
    pattern_of,
    reshaped,
    values_of,
)
from opsdialect.dialects.prim.windows import concat, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT64, DType
from opsdialect.ir.graph import Extent, Shape, Value, as_extent, may_equal
from opsdialect.ir.primitive import Primitive
from opsdialect.ir.types import Format


def _checked_format(format: str) -> Format:
    if format not in ("csr", "coo"):
        raise ValueError(f"the format is 'csr' or 'coo', not {format!r}")
    return "csr" if format == "csr" else "coo"


def _from_indices(plan: Primitive, values: Value, indices: list[Value], shape: Any, format: Format) -> Value:
    extents, values = as_shape(shape), dense(values)
    split = len(extents) - (values.rank - 1)
    if not values.rank or split < 1 or not may_equal(extents[split:], values.shape[1:]):
        raise ValueError(f"values of shape {values.shape} do not go with the shape {extents}")
    pattern, sources = plan.apply([dense(index) for index in indices], {"shape": extents[:split]})
    counted = indices if format == "coo" else indices[:1]
    for pair in (*((values.shape[0], index.shape[0]) for index in counted), *zip(extents[split:], values.shape[1:])):
        same_extent(*pair)
    entry, given = coordinates(sources)
    merged = scatter(
        gather(values, given), entry, combiner="max" if values.dtype == BOOL else "merge", shape=sources.shape[:1]
    )
    return assemble(pattern, reshape(merged, shape=(entry_count(pattern), *values.shape[1:])), format=format)


@op(None)
def csr(values: Value, indices: Value, indptr: Value, /, shape: Any) -> Value:
    """A CSR array. Columns may be unsorted, and duplicates are summed."""
    return _from_indices(construction.from_rows, values, [indices, indptr], shape, "csr")


@op(None)
def coo(values: Value, /, *coords: Value, shape: Any) -> Value:
    """A COO array, from a vector of coordinates for each sparse axis or from one matrix of them."""
    rows = list(coords)
    if len(coords) == 1 and coords[0].rank == 2 and isinstance(count := coords[0].shape[0], int):
        rows = [indexing.getitem(coords[0], key=str(row)) for row in range(count)]
    return _from_indices(construction.from_coordinates, values, rows, shape, "coo")


@op("sparse")
def from_dense(x: Value, /, format: str | None = None, sparse_rank: int | None = None) -> Value:
    """The non-zero elements of `x` as a sparse array, by default CSR, or COO for a vector.

    With `sparse_rank`, only that many leading axes are sparse, and an entry is stored unless it is all zeros.
    """
    x, rank = dense(x), x.rank if sparse_rank is None else sparse_rank
    if rank not in range(1, x.rank + 1):
        raise ValueError(f"a sparse array has from 1 to {x.rank} sparse axes, not {rank}")
    pattern = construction.nonzero(reduce(x != 0, combiner="max", keep=tuple(range(rank))))
    return assemble(
        pattern, sample(pattern, x, x.shape), format=_checked_format(format or ("csr" if rank > 1 else "coo"))
    )


def _diagonal_length(shape: Shape, offset: int) -> Extent:
    rows, columns = map(extent_value, shape)
    return as_extent(maximum(minimum(rows + min(offset, 0), columns - max(offset, 0)), 0))


@op(None)
def diags(*diagonals: Value, offsets: tuple[int, ...], shape: Any = None, format: str = "csr") -> Value:
    """A matrix with the given diagonals. A scalar fills its diagonal, and a vector that is too long is cut."""
    if len(diagonals) != len(offsets) or not offsets or any(diagonal.rank > 1 for diagonal in diagonals):
        raise ValueError("expected one vector or scalar for each offset")
    if len(set(offsets)) != len(offsets):
        raise ValueError(f"an offset is repeated in {offsets}")
    extents = ((*diagonals[0].shape, 1)[0] + abs(offsets[0]),) * 2 if shape is None else as_shape(shape)
    if len(extents) != 2:
        raise ValueError(f"expected the shape of a matrix, not {extents}")
    dtype, parts = result_dtype(*diagonals), []
    for diagonal, offset in zip(diagonals, offsets):
        values, length = dense(cast(diagonal, dtype)), _diagonal_length(extents, offset)
        if values.shape in ((), (1,)):
            parts.append(broadcast(reshape(values, shape=()), axes=(), shape=(length,)))
        else:
            message = f"the diagonal at offset {offset} needs {{}} elements, but has {{}}"
            check(extent_value(values.shape[0]) >= extent_value(length), ValueError, message, length, values.shape[0])
            parts.append(slice_(values, starts=(0,), steps=(1,), shape=(length,)))
    pattern, source = derive(construction.banded, offsets=offsets, shape=extents)
    return assemble(pattern, gather(concat(*parts, axis=0), source), format=_checked_format(format))


@op(None)
def sparse_eye(*, shape: Any, k: int = 0, dtype: DType = FLOAT64, format: str = "csr") -> Value:
    """A sparse matrix with ones on the diagonal `k`."""
    return diags(full((), 1, dtypes.canonical(dtype)), offsets=(k,), shape=shape, format=format)  # type: ignore[no-any-return]


@op("sparse")
def kron(x: Value, y: Value, /, format: str | None = None) -> Value:
    """The Kronecker product, as a sparse array. Every element of a dense operand counts as stored."""
    rank = max(x.rank, y.rank, 1)
    default = next((format_of(operand) for operand in (x, y) if is_sparse(operand)), "csr") if rank > 1 else "coo"
    patterns, values = [], []
    for operand in (x, y):
        shape = (*[1] * (rank - operand.rank), *operand.shape)
        if is_sparse(operand):
            operand = without_trailing_axes(operand)
            patterns.append(reshaped(pattern_of(operand), shape=shape))
            values.append(values_of(operand))
        else:
            patterns.append(construction.nonzero(full(shape, True, BOOL)))
            values.append(reshape(dense(operand), shape=(entry_count(patterns[-1]),)))
    pattern, *sources = derive(construction.kronecker, *patterns)
    return assemble(
        pattern, arithmetic.multiply(*map(gather, values, sources)), format=_checked_format(format or default)
    )
