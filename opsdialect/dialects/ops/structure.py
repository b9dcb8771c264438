"""The parts and formats of sparse arrays."""

from opsdialect.dialects.ops.axes import one_axis
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense, densify, expect_sparse, rebuild
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import extent_value, same_extent
from opsdialect.dialects.prim.patterns import assemble, coordinates, entries, entry_count, pattern_of, values_of
from opsdialect.ir.graph import Value


@op(None)
def dim(x: Value, /, axis: int) -> Value:
    """An extent of `x`, as a scalar."""
    return extent_value(x.shape[one_axis(axis, x.rank)])


@op(None)
def nnz(x: Value, /) -> Value:
    """The number of stored entries."""
    expect_sparse(x)
    return entries(pattern_of(x))


@op(None)
def values(x: Value, /) -> Value:
    """The stored entries, in canonical order."""
    expect_sparse(x)
    return values_of(x)


@op(None)
def coordinate(x: Value, /, axis: int) -> Value:
    """Where each stored entry lies on one of the sparse axes, in canonical order."""
    expect_sparse(x)
    return coordinates(pattern_of(x))[one_axis(axis, pattern_of(x).rank)]


@op(None)
def with_values(x: Value, values: Value, /) -> Value:
    """The array with the pattern of `x` and the given values, one for each entry."""
    expect_sparse(x)
    pattern, values = pattern_of(x), dense(values)
    if not values.rank:
        raise ValueError("expected one value for each entry, not a scalar")
    same_extent(values.shape[0], entry_count(pattern))
    return rebuild(x, pattern, reshape(values, shape=(entry_count(pattern), *values.shape[1:])))


@op(None)
def to_csr(x: Value, /) -> Value:
    """`x` in CSR format."""
    expect_sparse(x)
    return assemble(pattern_of(x), values_of(x), format="csr")


@op(None)
def to_coo(x: Value, /) -> Value:
    """`x` in COO format."""
    expect_sparse(x)
    return assemble(pattern_of(x), values_of(x), format="coo")


@op(None)
def to_dense(x: Value, /) -> Value:
    """`x` with its absent entries filled in as zeros."""
    return densify(x)
