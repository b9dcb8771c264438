"""What op bodies do with sparse values: take them apart, line them up, and meet dense ones."""

from collections.abc import Callable

from opsdialect.dialects.ops.counts import rough_size
from opsdialect.dialects.prim import patterns
from opsdialect.dialects.prim.array import broadcast_to, full, reshape, size_of
from opsdialect.dialects.prim.boundary import as_tensor, check, same_extent, to_scalar
from opsdialect.dialects.prim.indexing import flatten_indices, gather, put
from opsdialect.dialects.prim.patterns import assemble, coordinates, entry_count, pattern_of, values_of
from opsdialect.dialects.prim.sampling import take, take_entries
from opsdialect.ir.graph import Kind, Shape, Value
from opsdialect.ir.types import Format


def is_sparse(x: Value) -> bool:
    return x.kind is Kind.SPARSE


def expect_sparse(x: Value) -> None:
    if not is_sparse(x):
        raise TypeError("expected a sparse array")


def dense(x: Value) -> Value:
    """`x` as a tensor, for an op that has no sparse form."""
    if is_sparse(x):
        raise TypeError("a sparse array is not supported here; A.to_dense() gives a dense one")
    return as_tensor(x)


def format_of(x: Value) -> Format:
    assert x.spec.layout is not None
    return x.spec.layout.format


def rebuild(like: Value, pattern: Value, values: Value) -> Value:
    """A sparse value in the format of `like`, where that format has the pattern's rank."""
    return assemble(pattern, values, format=format_of(like) if pattern.rank > 1 else "coo")


def map_values(function: Callable[[Value], Value], x: Value) -> Value:
    """`function` of a dense value, or of a sparse one's stored entries."""
    return rebuild(x, pattern_of(x), function(values_of(x))) if is_sparse(x) else function(x)


def sample(pattern: Value, x: Value, shape: Shape) -> Value:
    """The dense `x`, broadcast to `shape`, at the pattern's entries."""
    return take(broadcast_to(x, shape), dict(enumerate(coordinates(pattern))))


def stretch(x: Value, shape: Shape) -> Value:
    """The sparse `x` broadcast to `shape`. Its entries repeat; absent ones stay absent."""
    pattern, values = pattern_of(x), values_of(x)
    split = len(shape) - (values.rank - 1)
    aligned = shape[split - pattern.rank : split]
    if split > pattern.rank or any(old == 1 and new != 1 for old, new in zip(pattern.shape, aligned)):
        pattern, source = patterns.derive(patterns.stretched, pattern, shape=shape[:split])
        values = gather(values, source)
    elif any(isinstance(new, int) and old != new for old, new in zip(pattern.shape, aligned)):
        pattern = patterns.reshaped(pattern, shape=tuple(map(same_extent, pattern.shape, aligned)))
    return rebuild(x, pattern, broadcast_to(values, (entry_count(pattern), *shape[split:])))


def without_trailing_axes(x: Value) -> Value:
    """The sparse `x`, with its pattern extended over its dense trailing axes."""
    pattern, values = pattern_of(x), values_of(x)
    if values.rank == 1:
        return x
    thin = patterns.reshaped(pattern, shape=(*pattern.shape, *[1] * (values.rank - 1)))
    pattern = patterns.derive(patterns.stretched, thin, shape=x.shape)[0]
    return rebuild(x, pattern, reshape(values, shape=(entry_count(pattern),)))


def values_on(pattern: Value, x: Value, is_mask: bool = False) -> Value:
    """The values of the sparse `x` at the entries of another pattern of its shape.

    If that `is_mask`, it may have far fewer entries, so a product in `x` is computed only there.
    """
    if pattern_of(x).rank != pattern.rank:
        raise ValueError("the sparse arrays differ in their number of dense trailing axes")
    return (take_entries if is_mask else patterns.move_values)(values_of(x), pattern_of(x), pattern)


def densify(x: Value) -> Value:
    if not is_sparse(x):
        return as_tensor(x)
    pattern, values = pattern_of(x), values_of(x)
    check(
        rough_size(pattern.shape) < 2.0**62, MemoryError, "the dense array would have too many elements for any memory"
    )
    zeros = full((size_of(pattern.shape), *values.shape[1:]), 0, x.dtype)
    flat = put(zeros, values, flatten_indices(coordinates(pattern), pattern.shape))
    result = reshape(flat, shape=x.shape)
    result.sparse_form = pattern, values  # so that sampling it reads the values instead
    return result


def numbers_of(x: Value) -> Value:
    """The dense tensor that holds the numbers of a tensor, a sparse tensor or a scalar."""
    return values_of(x) if is_sparse(x) else as_tensor(x)


def with_numbers(like: Value, numbers: Value) -> Value:
    """The inverse of `numbers_of`."""
    if is_sparse(like):
        return rebuild(like, pattern_of(like), numbers)
    return to_scalar(numbers) if like.kind is Kind.SCALAR else numbers
