"""A sparse tensor is a pattern and a dense tensor of values. These primitives take one apart, and work on patterns.

What depends on patterns alone is a *plan*: the runtime computes it on first use and keeps it with the pattern.
"""

from collections.abc import Sequence
from typing import Any

from opsdialect.dialects.prim.array import expect_shape, reshape, size_of
from opsdialect.dialects.prim.indexing import remap
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.families import Bookkeeping, Plan, plan
from opsdialect.ir.graph import (
    UNKNOWN,
    Extent,
    Kind,
    Node,
    Shape,
    Size,
    Spec,
    Value,
    expect,
    expect_tensor,
    may_equal,
    pattern_spec,
    scalar,
    tensor,
)
from opsdialect.ir.primitive import Primitive, no_derivative, zero_derivative
from opsdialect.ir.types import Format, Layout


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


class Assemble(Bookkeeping):
    """Autodiff never meets it: `values_of` sees through it, so a sparse tensor is differentiated for its values."""

    aliases = 1
    jvp = no_derivative

    def infer(self, pattern: Value, values: Value, *, format: Format) -> Spec:
        expect_pattern(pattern)
        expect_tensor(values)
        expect(values.rank > 0 and format in ("csr", "coo"), "a value for each entry, and a format")
        expect(format == "coo" or pattern.rank > 1, "at least two sparse axes for CSR")
        shape = (*pattern.shape, *values.shape[1:])
        return Spec(Kind.SPARSE, values.dtype, shape, Layout(format, pattern.rank, len(shape)))


class PatternOf(Bookkeeping):
    jvp = zero_derivative

    def infer(self, x: Value) -> Spec:
        return pattern_spec(x.shape[: _layout(x).sparse_rank])

    def simplify(self, x: Value) -> Value | None:
        return node.operands[0] if (node := x.made_by(assemble)) else None


class ValuesOf(Bookkeeping):
    jvp = no_derivative

    def infer(self, x: Value) -> Spec:
        return tensor(x.dtype, (entry_count(pattern_of(x)), *x.shape[_layout(x).sparse_rank :]))

    def simplify(self, x: Value) -> Value | None:
        return node.operands[1] if (node := x.made_by(assemble)) else None


class Entries(Bookkeeping):
    """How many a pattern has."""

    jvp = zero_derivative

    def infer(self, pattern: Value) -> Spec:
        expect_pattern(pattern)
        return scalar(dtypes.INT64)

    def simplify(self, pattern: Value) -> Value | None:
        node = pattern.node
        return (
            self(node.operands[0])
            if node and isinstance(node.primitive, Plan) and node.primitive.keeps_entries
            else None
        )


assemble, pattern_of, values_of, entries = Assemble(), PatternOf(), ValuesOf(), Entries()


def entry_count(pattern: Value) -> Size:
    return Size(entries(pattern))


def index_dtype(extent: Extent) -> DType:
    """The narrowest type known to index an axis: less to read for each entry."""
    return dtypes.INT32 if isinstance(extent, int) and extent < 2**31 else dtypes.INT64


class Coordinate(Plan):
    """Each entry's position on one axis. Loops over rows read that of axis 0 from their counter instead."""

    def infer(self, pattern: Value, *, axis: int) -> Spec:
        expect_pattern(pattern)
        expect(axis in range(pattern.rank), "an axis of the pattern")
        return tensor(index_dtype(pattern.shape[axis]), (entry_count(pattern),))

    def is_free(self, node: Node) -> bool:
        return not node.params["axis"]

    def hints(self, results: Sequence[Spec]) -> dict[str, Any]:
        return {"dtype": results[0].dtype}

    def gathered(self, node: Node, index: Value) -> Value | None:
        if (subset := index.made_by(positions)) and node.operands[0] is subset.operands[1]:
            return node.reapply(subset.operands[0])  # a gather's indices are in range, so no entry is missing
        reordering = index.made_by(order)
        if not reordering or node.operands[0] is not reordering.operands[0]:
            return None
        axes = reordering.params["axes"]
        return self(permuted(node.operands[0], axes=axes), axis=axes.index(node.params["axis"]))


coordinate = Coordinate()


def coordinates(pattern: Value) -> list[Value]:
    return [coordinate(pattern, axis=axis) for axis in range(pattern.rank)]


def _expect_permutation(pattern: Value, axes: tuple[int, ...]) -> None:
    expect_pattern(pattern)
    expect(sorted(axes) == list(range(pattern.rank)), "a permutation of the axes")


class Permuted(Plan):
    """The pattern whose axis `a` is `axes[a]`: a transpose."""

    keeps_entries = True

    def infer(self, pattern: Value, *, axes: tuple[int, ...]) -> Spec:
        _expect_permutation(pattern, axes)
        return pattern_spec(tuple(pattern.shape[axis] for axis in axes))

    def simplify(self, pattern: Value, *, axes: tuple[int, ...]) -> Value | None:
        if inner := pattern.made_by(self):
            return self(inner.operands[0], axes=tuple(inner.params["axes"][axis] for axis in axes))
        return pattern if axes == tuple(range(pattern.rank)) else None


permuted = Permuted()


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


class Reshaped(Plan):
    """The same entries in the same order, in another shape."""

    keeps_entries = True

    def infer(self, pattern: Value, *, shape: Shape) -> Spec:
        expect_pattern(pattern)
        expect(bool(shape) and may_equal((size_of(shape),), (size_of(pattern.shape),)), "the same number of elements")
        return pattern_spec(shape)

    def simplify(self, pattern: Value, *, shape: Shape) -> Value | None:
        if inner := pattern.made_by(self):
            return self(inner.operands[0], shape=shape)
        return pattern if shape == pattern.shape else None


reshaped = Reshaped()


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


class _Combination(Plan):
    def infer(self, first: Value, second: Value) -> Spec:
        expect_pattern(first, second)
        expect(may_equal(first.shape, second.shape), "patterns of one shape")
        return first.spec

    def simplify(self, first: Value, second: Value) -> Value | None:
        return first if first is second else None


union, intersection = _Combination("union"), _Combination("intersection")
agreed = _Combination("agreed")
"""The first of two patterns, which must have the same entries."""
