"""Loops and branches over nested tuples of values, and the rows of arrays that such loops fill."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from opsdialect.dialects.prim.array import broadcast, reduce, reshape
from opsdialect.dialects.prim.boundary import as_scalar
from opsdialect.dialects.prim.control import cond, loop_while
from opsdialect.dialects.prim.windows import slice_, update
from opsdialect.ir.graph import Extent, Value, as_extent

_Record = TypeVar("_Record")
_Result = TypeVar("_Result")


def _leaves(record: Any) -> list[Value]:
    return [record] if isinstance(record, Value) else [leaf for part in record for leaf in _leaves(part)]


def _like(record: _Record, leaves: Iterable[Value]) -> _Record:
    def built(like: Any, remaining: Iterator[Value]) -> Any:
        if isinstance(like, Value):
            return next(remaining)
        return getattr(like, "_make", tuple)([built(part, remaining) for part in like])

    rebuilt: _Record = built(record, iter(leaves))
    return rebuilt


def each(function: Callable[..., Value], record: _Record, *others: _Record) -> _Record:
    return _like(record, map(function, *map(_leaves, (record, *others))))


def repeat(condition: Callable[[_Record], Value], step: Callable[[_Record], _Record], initial: _Record) -> _Record:
    last = loop_while(
        lambda *leaves: [condition(_like(initial, leaves))],
        lambda *leaves: _leaves(step(_like(initial, leaves))),
        _leaves(initial),
    )
    return _like(initial, last)


def changed_if(flag: Value, change: Callable[[_Result, _Record], _Result], old: _Result, read: _Record) -> _Result:
    """`change(old, read) if flag else old`. Work that depends on neither would be done in any case."""
    given, count = (old, read), len(_leaves(old))
    branches = [lambda *leaves: _leaves(change(*_like(given, leaves))), lambda *leaves: leaves[:count]]
    return _like(old, cond.build([as_scalar(flag), *_leaves(given)], branches))


def _window(whole: Value, first: Value | Extent, count: Extent) -> dict[str, Any]:
    starts = (as_extent(as_scalar(first)) if isinstance(first, Value) else first, *(0 for _ in whole.shape[1:]))
    return {"starts": starts, "steps": (1,) * whole.rank, "shape": (count, *whole.shape[1:])}


def rows(whole: Value, first: Value | Extent, count: Extent) -> Value:
    return slice_(whole, **_window(whole, first, count))


def row(whole: Value, index: Value | int) -> Value:
    return reshape(rows(whole, index, 1), shape=whole.shape[1:])


def with_row(whole: Value, index: Value, x: Value) -> Value:
    return update(whole, reshape(x, shape=(1, *whole.shape[1:])), **_window(whole, index, 1))


def repeated(x: Value, count: Extent) -> Value:
    return broadcast(x, axes=tuple(range(1, x.rank + 1)), shape=(count, *x.shape))


def outer(weights: Value, x: Value) -> Value:
    shape = (*weights.shape, x.shape[-1])
    spread = broadcast(x, axes=tuple(range(len(shape) - x.rank, len(shape))), shape=shape)
    return broadcast(weights, axes=tuple(range(weights.rank)), shape=shape) * spread


def combined(weights: Value, vectors: Value) -> Value:
    """`weights @ vectors`, where real weights stay real."""
    return reduce(outer(weights, vectors), combiner="sum", keep=(*range(weights.rank - 1), weights.rank))
