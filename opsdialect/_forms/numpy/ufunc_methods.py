"""The methods of every compiled ufunc. Sums and their kin have ops; for any other, a loop walks along the axis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._forms.numpy.editing import owners
from opsdialect._forms.numpy.operands import (
    along,
    as_lines,
    axes_of,
    dense,
    flat,
    integers,
    is_known,
    is_surely,
    require,
)
from opsdialect._forms.numpy.sets import starts_of_runs
from opsdialect._forms.numpy.shapes import moveaxis
from opsdialect._forms.registry import form, look_up
from opsdialect._frontend.control import scan
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.tracing.in_place import assign
from opsdialect._frontend.tracing.known import as_traced, concrete
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import common_dtype, example

_FOLDS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: od.sum,
    np.multiply: od.prod,
    np.maximum: od.max,
    np.minimum: od.min,
    np.logical_and: od.all,
    np.logical_or: od.any,
    np.logaddexp: od.logsumexp,
}
_RUNNING: dict[np.ufunc, Callable[..., Any]] = {np.add: od.cumsum, np.multiply: od.cumprod}


def _combined(ufunc: np.ufunc, x: Any, *others: Any) -> Any:
    """The ufunc's result, in the dtype of its first operand."""
    found = look_up(f"numpy.{ufunc.__name__}")
    assert found is not None
    return found.function(x, *others).astype(x.dtype)


@form("numpy.ufunc.reduce")
def reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    fold, typed = _FOLDS.get(ufunc), {} if dtype is None else {"dtype": dtype}
    is_plain = initial is None and where is True and (ufunc in _RUNNING or not typed)
    converts_alike = ufunc is not np.logaddexp or common_dtype(array).kind == "f"  # `logsumexp` widens small integers
    if fold and is_plain and converts_alike:
        return fold(array, axis, keepdims=keepdims, **typed)
    x = dense(array)
    x, axes = x.astype(ufunc.reduce(example(x), axis, dtype).dtype), axes_of(x, axis)
    neutral = None if ufunc.identity is None else ufunc.reduce(np.zeros(0, x.dtype), dtype=x.dtype)
    start = neutral if initial is None else dense(initial, x.dtype)
    if start is None and where is not True:
        raise ValueError(f"{ufunc.__name__} has no identity, so where= needs initial=")
    mask = od.broadcast_to(dense(where), x.shape)
    require(mask, mask.dtype == bool, "where= must be boolean", TypeError)
    if fold:
        x = x if where is True else od.where(mask, x, start if neutral is None else neutral)
        if neutral is None and start is not None and not all(is_surely(x.shape[own] > 0) for own in axes):
            x = od.pad(x, [(0, int(own in axes)) for own in range(x.ndim)], constant_values=start)
        result = fold(x, axes).astype(x.dtype)
        result = result if initial is None else _combined(ufunc, start, result)
    else:
        rows, counts = (moveaxis(as_lines(y, axes), -1, 0) for y in (x, mask))
        result = _walked(ufunc, rows, counts, start)
    return od.expand_dims(result, axes) if keepdims else result


def _walked(ufunc: np.ufunc, rows: Any, mask: Any, start: Any) -> Any:
    def step(total: Any, row: Any) -> tuple[Any, None]:
        return od.where(row[1], _combined(ufunc, total, row[0]), total), None

    if start is None:
        rows = require(rows, rows.shape[0] > 0, f"{ufunc.__name__} has no identity, so an empty axis needs initial=")
        return scan(step, rows[0], (rows[1:], mask[1:]))[0]
    return scan(step, od.broadcast_to(start, rows.shape[1:]), (rows, mask))[0]


def _running(ufunc: np.ufunc, rows: Any, restarts: Any, starts: Any) -> Any:
    """Each row combined with the result before it, or, where it restarts, that row of `starts`."""

    def step(total: Any, given: Any) -> tuple[Any, Any]:
        row, restart, start = given
        total = od.where(restart, start, _combined(ufunc, total, row))
        return total, total

    return scan(step, od.ones(starts.shape[1:], starts.dtype), (rows, restarts, starts))[1]


@form("numpy.ufunc.accumulate")
def _accumulate(ufunc: np.ufunc, array: Any, axis: int = 0, dtype: Any = None) -> Any:
    dtype = ufunc.accumulate(example(array), axis, dtype).dtype
    if ufunc in _RUNNING:
        return _RUNNING[ufunc](array, axis, dtype)
    rows = moveaxis(dense(array, dtype), axis, 0)
    return moveaxis(_running(ufunc, rows, od.arange(rows.shape[0]) == 0, rows), 0, axis)


def _scattered(ufunc: np.ufunc, x: Any, places: Any, rows: Any) -> Any:
    """`x`, with each of the rows combined in turn into the row at its place."""
    if ufunc is np.add:
        return x.at[places].add(rows)
    if ufunc in (np.maximum, np.minimum) and x.dtype == rows.dtype and x.dtype.kind != "c":
        return apply_named("at_extreme", x, rows, places, ufunc.__name__[:3])
    order = od.argsort(places)
    places, rows = places[order], rows[order]
    is_first = starts_of_runs(places[1:] != places[:-1], places.shape[0])
    return x.at[places].set(_running(ufunc, rows, is_first, _combined(ufunc, x[places], rows)))  # the last one wins


@form("numpy.ufunc.at")
def _at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None) -> None:
    if b is None or (ufunc.nin, ufunc.nout) != (2, 1):
        raise TypeError("at is compiled for two operands and one result; write a[indices] = f(a[indices])")
    target = as_traced(a)
    operand = dense(b, np.result_type(target.dtype, example(b)))
    if ufunc in (np.add, np.subtract):
        assign(a, ..., target.at[indices].add(operand if ufunc is np.add else od.negative(operand)))
        return
    places = od.reshape(od.arange(target.size), target.shape)[indices]
    changed = _scattered(ufunc, flat(target), flat(places), flat(od.broadcast_to(operand, places.shape)))
    assign(a, ..., od.reshape(changed, target.shape))


@form("numpy.ufunc.reduceat")
def _reduceat(ufunc: np.ufunc, array: Any, indices: Any, axis: int = 0, dtype: Any = None) -> Any:
    """Each result is the row at its index, with the later rows of its segment combined into it."""
    x, axis = along(array, axis)
    rows = moveaxis(x.astype(ufunc.reduceat(example(x), [0], axis, dtype).dtype), axis, 0)
    starts, extent = integers(indices), rows.shape[0]
    starts = require(starts, (starts >= 0) & (starts < extent), "an index is out of bounds", IndexError)
    if is_known((indices, extent)):
        later = np.maximum(np.diff(concrete(indices), append=extent) - 1, 0).astype(np.int64)
    else:
        later = od.maximum(od.concat([starts, od.full(1, extent)])[1:] - starts - 1, 0)
    segments = owners(later)
    sources = od.arange(segments.shape[0]) + (starts + 1 - od.cumsum(later) + later)[segments]
    return moveaxis(_scattered(ufunc, rows[starts], segments, rows[sources]), 0, axis)
