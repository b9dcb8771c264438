"""Sorting, and the places of extremes. Complex numbers are ordered as in NumPy: by real part, then imaginary."""

import math
from collections.abc import Callable

import numpy as np

from opsdialect.dialects.ops.axes import one_axis
from opsdialect.dialects.ops.counts import expect_flat_indices
from opsdialect.dialects.ops.cumulative import along
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense, is_sparse, map_values
from opsdialect.dialects.ops.lines import Lines
from opsdialect.dialects.ops.reductions import fold_stored, restore_axes, spread_stored
from opsdialect.dialects.prim.arithmetic import convert, imag, maximum, minimum, negative, real, where
from opsdialect.dialects.prim.array import broadcast, index_along, transpose
from opsdialect.dialects.prim.boundary import as_tensor, check, constant, extent_value
from opsdialect.dialects.prim.markers import stop_gradient
from opsdialect.dialects.prim.sequences import permuted, sorted_, sorting
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, DType
from opsdialect.ir.graph import Value

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")
_LAST_INDEX = 2**63 - 1
_INT8 = np.dtype(np.int8)


def _key_dtype(x: Value) -> DType:
    return _INT8 if x.dtype == BOOL else dtypes.computed_as(x.dtype)


def comparable(x: Value) -> Value:
    return convert(stop_gradient(x), dtype=_key_dtype(x))


def _reversed_order(x: Value) -> Value:
    """Its own inverse, under which NaN stays NaN."""
    return negative(x) if dtypes.is_inexact(x.dtype) else ~x


def _order(x: Value, descending: bool) -> Value:
    """The indices that sort the last axis."""
    keys = [comparable(x)]
    if dtypes.is_complex(x.dtype):
        keys = [imag(keys[0]), real(keys[0])]
    if descending:
        keys = list(map(_reversed_order, keys))
    if dtypes.is_complex(x.dtype):
        keys.append(convert(keys[0] != keys[0], dtype=_INT8) + 2 * convert(keys[1] != keys[1], dtype=_INT8))
    order = sorting(keys[0])
    for key in keys[1:]:  # each sort is stable, so the last key counts most
        order = permuted(order, sorting(permuted(key, order)))
    return order


def _in_order(x: Value, descending: bool) -> Value:
    """The elements of the last axis, sorted."""
    if dtypes.is_complex(x.dtype):
        return permuted(x, _order(x, descending))
    keys = convert(x, dtype=_key_dtype(x))
    return convert(_reversed_order(sorted_(_reversed_order(keys))) if descending else sorted_(keys), dtype=x.dtype)


def _sort_along(
    sort_last: Callable[[Value, bool], Value], x: Value, axis: int | None, kind: str | None, descending: bool
) -> Value:
    if kind not in _KINDS:
        raise ValueError(f"kind is one of {_KINDS}, not {kind!r}")
    x, axis = along(dense(x), axis)
    axes = (*range(axis), *range(axis + 1, x.rank), axis)
    return broadcast(sort_last(transpose(x, axes), descending), axes=axes, shape=x.shape)


@op()
def sort(
    x: Value, /, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None, descending: bool = False
) -> Value:
    """The elements in order along `axis`. NaN comes last, and the sort is stable whatever `kind` and `stable` say."""
    return _sort_along(_in_order, x, axis, kind, descending)


@op()
def argsort(
    x: Value, /, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None, descending: bool = False
) -> Value:
    """The indices that sort `x` along `axis`. NaN comes last, and equal elements always keep their order."""
    return _sort_along(_order, x, axis, kind, descending)


def _contests(x: Value, combiner: str) -> list[tuple[Value, Value]]:
    """The real keys of `x`, most important first, each with a value that cannot win."""
    keys = [where(x != x, math.nan, real(x)), imag(x)] if dtypes.is_complex(x.dtype) else [x]
    dtype = keys[0].dtype
    low, high = (-math.inf, math.inf) if dtypes.is_inexact(dtype) else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return [(key, constant(low if combiner == "max" else high, dtype)) for key in keys]


def _first_dense_extreme(x: Value, combiner: str, axis: int) -> Value:
    leads = constant(True, BOOL)
    for key, loser in _contests(x, combiner):
        best = fold_stored(where(leads, key, loser), combiner, (axis,))
        leads = leads & ((key == spread_stored(best, x, (axis,))) | (x != x))
    return fold_stored(where(leads, index_along(axis, x.shape), _LAST_INDEX), "min", (axis,))


def _first_sparse_extreme(lines: Lines, combiner: str) -> Value:
    """A line's absent elements take part as one zero, at the first gap."""
    leads, gap_leads = constant(True, BOOL), lines.has_gap
    for key, loser in _contests(lines.values, combiner):
        best = lines.fold(where(leads, key, loser), combiner)
        best = where(gap_leads, (maximum if combiner == "max" else minimum)(best, 0), best)
        leads = leads & ((key == lines.spread(best)) | (lines.values != lines.values))
        gap_leads = gap_leads & (best == 0)
    stored = lines.fold(where(leads, lines.places, _LAST_INDEX), "min")
    return where(gap_leads, minimum(stored, lines.first_gap), stored)


def _first_extreme(x: Value, combiner: str, axis: int | None, keepdims: bool) -> Value:
    axes = tuple(range(x.rank)) if axis is None else (one_axis(axis, x.rank),)
    x = map_values(comparable, as_tensor(x))
    for folded in axes:
        check(extent_value(x.shape[folded]) > 0, ValueError, f"an empty axis has no {combiner}imum")
    if is_sparse(x):
        expect_flat_indices(tuple(x.shape[folded] for folded in axes))
        return restore_axes(_first_sparse_extreme(Lines(x, axes), combiner), axes, keepdims)
    x, axis = along(x, axis)
    return restore_axes(_first_dense_extreme(x, combiner, axis), axes, keepdims)


@op()
def argmax(x: Value, /, axis: int | None = None, *, keepdims: bool = False) -> Value:
    """The index of the first NaN, or else of the first largest element; by default in the flattened array."""
    return _first_extreme(x, "max", axis, keepdims)


@op()
def argmin(x: Value, /, axis: int | None = None, *, keepdims: bool = False) -> Value:
    """The index of the first NaN, or else of the first smallest element; by default in the flattened array."""
    return _first_extreme(x, "min", axis, keepdims)
