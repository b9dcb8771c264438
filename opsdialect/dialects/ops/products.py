"""Matrix and inner products, of dense and sparse operands in any mixture."""

from opsdialect.dialects.ops import arithmetic, shapes
from opsdialect.dialects.ops.contraction import as_factors, contract
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import (
    expect_sparse,
    is_sparse,
    rebuild,
    sample,
    stretch,
    values_on,
    without_trailing_axes,
)
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.ops.reductions import sum_
from opsdialect.dialects.prim import sparse_products
from opsdialect.dialects.prim.array import broadcast_shapes, reshape, size_of
from opsdialect.dialects.prim.boundary import as_tensor, same_extent
from opsdialect.dialects.prim.patterns import entry_count, pattern_of, reshaped, values_of
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT64
from opsdialect.ir.graph import Value, may_equal


@op()
def matmul(x: Value, y: Value, /) -> Value:
    """`x @ y`, with NumPy's batches and vectors. The result is sparse if both operands are, and otherwise dense."""
    if not x.rank or not y.rank:
        raise ValueError("a scalar has no matrix product; use *")
    inner = (x.shape[-1], y.shape[-min(y.rank, 2)])
    if not may_equal(inner[:1], inner[1:]):
        raise ValueError(f"the inner extents {inner[0]} and {inner[1]} do not match")
    same_extent(*inner)
    if is_sparse(x) and is_sparse(y):
        return _sparse_matmul(x, y)
    rows, columns = ["row"][: x.rank - 1], ["column"][: y.rank - 1]
    left, right = [*range(2 - x.rank, 0), *rows, "inner"], [*range(2 - y.rank, 0), "inner", *columns]
    return contract([(x, left), (y, right)], [*range(2 - max(x.rank, y.rank), 0), *rows, *columns])


def _sparse_matmul(x: Value, y: Value) -> Value:
    dtype, batch = result_dtype(x, y), broadcast_shapes(x.shape[:-2], y.shape[:-2])
    rows, columns = x.shape[-2:-1], y.shape[1:][-1:]
    matrices = [(size_of(rows), x.shape[-1]), (x.shape[-1], size_of(columns))]
    factors, patterns = [], []
    for factor, matrix in zip(as_factors(x, y), matrices):
        factor = without_trailing_axes(cast(factor, INT64) if dtype == BOOL else factor)
        if batch:
            factor = stretch(shapes.reshape(factor, shape=(*factor.shape[:-2], *matrix)), (*batch, *matrix))
            pattern = sparse_products.block_diagonal(reshaped(pattern_of(factor), shape=(size_of(batch), *matrix)))
        else:
            pattern = reshaped(pattern_of(factor), shape=matrix)
        factors.append(values_of(factor))
        patterns.append(pattern)
    pattern = sparse_products.multiplied(*patterns)
    values = sparse_products.sparse_product(*factors, *patterns, pattern)
    if batch:
        pattern = sparse_products.diagonal_blocks(pattern, shape=(size_of(batch), size_of(rows), size_of(columns)))
    shape = (*batch, *rows, *columns)
    return cast(rebuild(x, reshaped(pattern, shape=shape), values) if shape else sum_(values), dtype)


@op()
def vdot(x: Value, y: Value, /) -> Value:
    """The sum of `conj(x) * y` over all elements."""
    if not may_equal(x.shape, y.shape):
        x, y = (shapes.reshape(as_tensor(operand), shape=(-1,)) for operand in (x, y))
    if not may_equal(x.shape, y.shape):
        raise ValueError("the operands differ in their number of elements")
    for extents in zip(x.shape, y.shape):
        same_extent(*extents)
    x = arithmetic.conj(x) if dtypes.is_complex(x.dtype) else x
    if is_sparse(x) and is_sparse(y):
        total: Value = sum_(arithmetic.multiply(x, y), dtype=result_dtype(x, y))
        return total
    return contract([(x, range(x.rank)), (y, range(y.rank))], ())


@op("sparse")
def sample_(pattern: Value, dense: Value, /) -> Value:
    """An expression at the entries of the sparse array `pattern`, whose values play no part.

    The expression is only computed there, so `sample(A, x @ y.T)` never forms `x @ y.T`. It may be sparse, as in
    `sample(M, A @ B)`, and then gives zeros where it has no entry.
    """
    expect_sparse(pattern)
    shape = broadcast_shapes(pattern.shape, dense.shape)
    entries = pattern_of(stretch(pattern, shape))
    if not is_sparse(dense):
        return rebuild(pattern, entries, sample(entries, as_tensor(dense), shape))
    x = stretch(dense, shape)
    if pattern_of(x).rank == entries.rank:
        return rebuild(pattern, entries, values_on(entries, x, is_mask=True))
    elements = pattern_of(without_trailing_axes(stretch(pattern, shape)))
    values = values_on(elements, without_trailing_axes(x), is_mask=True)
    return rebuild(pattern, entries, reshape(values, shape=(entry_count(entries), *shape[entries.rank :])))
