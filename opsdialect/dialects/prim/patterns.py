"""A sparse tensor is a pattern and a dense tensor of values. These primitives take one apart, and work on patterns.

What depends on patterns alone is a *plan*: the runtime computes it on first use and keeps it with the pattern.
"""

from collections.abc import Callable, Sequence
from typing import Any

from opsdialect.dialects.prim.array import expect_shape, reshape, size_of
from opsdialect.dialects.prim.indexing import gather, remap
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import (
    UNKNOWN,
    Extent,
    Kind,
    Primitive,
    Shape,
    Size,
    Spec,
    Value,
    expect,
    expect_tensor,
    may_equal,
    pattern_spec,
    primitive,
    scalar,
    tensor,
)
from opsdialect.ir.types import Format, Layout


class Plan(Primitive):
    """A primitive that the runtime's function of the same name computes."""


def plan(infer: Callable[..., Spec | Sequence[Spec]]) -> Plan:
    return Plan(infer.__name__.strip("_"), infer)


def derived_specs(shape: Shape, sources: int = 1) -> list[Spec]:
    """A new pattern, and vectors that say where each of its entries takes its value from."""
    expect_shape(shape)
    return [pattern_spec(shape), *[tensor(dtypes.INT64, (UNKNOWN,))] * sources]


def derive(derivation: Primitive, *operands: Value, **params: Any) -> list[Value]:
    """The results of a plan of `derived_specs`, with their common length made known."""
    pattern, *sources = derivation.apply(operands, params)
    return [pattern, *(reshape(source, shape=(entry_count(pattern),)) for source in sources)]


def expect_pattern(*values: Value) -> None:
    expect(all(value.kind is Kind.PATTERN for value in values), "a pattern")


def _layout(x: Value) -> Layout:
    expect(x.kind is Kind.SPARSE, "a sparse tensor")
    assert x.spec.layout is not None
    return x.spec.layout


@primitive
def assemble(pattern: Value, values: Value, *, format: Format) -> Spec:
    expect_pattern(pattern)
    expect_tensor(values)
    expect(values.rank > 0 and format in ("csr", "coo"), "a value for each entry, and a format")
    expect(format == "coo" or pattern.rank > 1, "at least two sparse axes for CSR")
    shape = (*pattern.shape, *values.shape[1:])
    return Spec(Kind.SPARSE, values.dtype, shape, Layout(format, pattern.rank, len(shape)))


@primitive
def pattern_of(x: Value) -> Spec:
    return pattern_spec(x.shape[: _layout(x).sparse_rank])


@primitive
def values_of(x: Value) -> Spec:
    return tensor(x.dtype, (entry_count(pattern_of(x)), *x.shape[_layout(x).sparse_rank :]))


pattern_of.simplifies(lambda x: node.operands[0] if (node := x.made_by(assemble)) else None)
values_of.simplifies(lambda x: node.operands[1] if (node := x.made_by(assemble)) else None)


@primitive
def entries(pattern: Value) -> Spec:
    expect_pattern(pattern)
    return scalar(dtypes.INT64)


RELABELLINGS: list[Primitive] = []
"""The plans that give their operand's entries other coordinates."""

entries.simplifies(lambda pattern: entries(node.operands[0]) if (node := pattern.made_by(*RELABELLINGS)) else None)


def entry_count(pattern: Value) -> Size:
    return Size(entries(pattern))


def index_dtype(extent: Extent) -> DType:
    """The narrowest type known to index an axis: less to read for each entry."""
    return dtypes.INT32 if isinstance(extent, int) and extent < 2**31 else dtypes.INT64


@plan
def coordinate(pattern: Value, *, axis: int) -> Spec:
    """Each entry's position on one axis. Loops over rows read that of axis 0 from their counter instead."""
    expect_pattern(pattern)
    expect(axis in range(pattern.rank), "an axis of the pattern")
    return tensor(index_dtype(pattern.shape[axis]), (entry_count(pattern),))


def coordinates(pattern: Value) -> list[Value]:
    return [coordinate(pattern, axis=axis) for axis in range(pattern.rank)]


def _expect_permutation(pattern: Value, axes: tuple[int, ...]) -> None:
    expect_pattern(pattern)
    expect(sorted(axes) == list(range(pattern.rank)), "a permutation of the axes")


@plan
def permuted(pattern: Value, *, axes: tuple[int, ...]) -> Spec:
    """The pattern whose axis `a` is `axes[a]`: a transpose."""
    _expect_permutation(pattern, axes)
    return pattern_spec(tuple(pattern.shape[axis] for axis in axes))


@permuted.simplifies
def _(pattern: Value, *, axes: tuple[int, ...]) -> Value | None:
    if inner := pattern.made_by(permuted):
        return permuted(inner.operands[0], axes=tuple(inner.params["axes"][axis] for axis in axes))
    return pattern if axes == tuple(range(pattern.rank)) else None


@plan
def order(pattern: Value, *, axes: tuple[int, ...]) -> Spec:
    """For each entry of the permuted pattern, its place in `pattern`."""
    _expect_permutation(pattern, axes)
    return tensor(dtypes.INT64, (entry_count(pattern),))


def permute_values(values: Value, pattern: Value, axes: tuple[int, ...]) -> Value:
    """`values`, which lie on `pattern`, in the order of the permuted pattern."""
    target = permuted(pattern, axes=axes)
    if target is pattern:
        return values
    back = tuple(axes.index(axis) for axis in range(len(axes)))
    return remap(values, order(pattern, axes=axes), order(target, axes=back), partial=False)


@gather.simplifies
def _(x: Value, *indices: Value) -> Value | None:
    moved = x.made_by(remap)
    if moved and not moved.params["partial"] and len(indices) == 1 and indices[0] is moved.operands[2]:
        return moved.operands[0]
    position, reordering = x.made_by(coordinate), indices[0].made_by(order)
    if not position or not reordering or position.operands[0] is not reordering.operands[0]:
        return None
    axes = reordering.params["axes"]
    return coordinate(permuted(position.operands[0], axes=axes), axis=axes.index(position.params["axis"]))


@plan
def reshaped(pattern: Value, *, shape: Shape) -> Spec:
    """The same entries in the same order, in another shape."""
    expect_pattern(pattern)
    expect(bool(shape) and may_equal((size_of(shape),), (size_of(pattern.shape),)), "the same number of elements")
    return pattern_spec(shape)


@reshaped.simplifies
def _(pattern: Value, *, shape: Shape) -> Value | None:
    if inner := pattern.made_by(reshaped):
        return reshaped(inner.operands[0], shape=shape)
    return pattern if shape == pattern.shape else None


RELABELLINGS += (permuted, reshaped)


@plan
def stretched(pattern: Value, *, shape: Shape) -> list[Spec]:
    """The pattern broadcast to `shape`, and for each of its entries the place of the one that it repeats."""
    expect_pattern(pattern)
    expect(len(shape) >= pattern.rank, "at least the pattern's axes")
    return derived_specs(shape)


@plan
def grouped(index: Value, *, shape: Shape) -> Spec:
    """The pattern with an entry at `(index[t], t)` for each `t`. It turns any scatter into a loop over rows."""
    expect_tensor(index)
    expect(index.rank == 1 and index.dtype.kind == "i" and len(shape) == 1, "a vector of indices, and their limit")
    return pattern_spec((*shape, *index.shape))


@plan
def positions(pattern: Value, among: Value) -> Spec:
    """For each entry of `pattern`, the place of the entry of `among` with its coordinates, or -1."""
    expect_pattern(pattern, among)
    expect(may_equal(pattern.shape, among.shape), "patterns of one shape")
    return tensor(dtypes.INT64, (entry_count(pattern),))


def move_values(values: Value, source: Value, target: Value) -> Value:
    """`values`, which lie on the pattern `source`, at the entries of `target`; zero where `source` has none."""
    if source is target:
        return values
    return remap(values, positions(target, source), positions(source, target), partial=True)


def _combined_spec(first: Value, second: Value) -> Spec:
    expect_pattern(first, second)
    expect(may_equal(first.shape, second.shape), "patterns of one shape")
    return first.spec


union, intersection = Plan("union", _combined_spec), Plan("intersection", _combined_spec)
agreed = Plan("agreed", _combined_spec)
"""The first of two patterns, which must have the same entries."""


def _of_one_pattern(first: Value, second: Value) -> Value | None:
    return first if first is second else None


for _combination in (union, intersection, agreed):
    _combination.simplifies(_of_one_pattern)
