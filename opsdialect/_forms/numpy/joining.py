"""Arrays side by side."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.grids import steps_of
from opsdialect._forms.numpy.operands import dense, with_rank
from opsdialect._forms.numpy.shapes import moveaxis, with_three_axes
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import common_dtype


def _parts(arrays: Sequence[Any], dtype: Any = None, casting: Any = "same_kind") -> list[Any]:
    parts = list(map(asarray, arrays))
    dtype = np.result_type(*(x.dtype for x in parts)) if dtype is None and casting in ("no", "equiv") else dtype
    for x in parts if dtype is not None else ():
        if not np.can_cast(x.dtype, dtype, casting):
            raise TypeError(f"{x.dtype} cannot be converted to {np.dtype(dtype)} with casting={casting!r}")
    return [asarray(x, dtype) for x in parts]


@form("numpy.concatenate", "numpy.concat")
def _concatenate(arrays: Sequence[Any], axis: int | None = 0, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return od.concat(arrays if dtype is None and casting == "same_kind" else _parts(arrays, dtype, casting), axis)


@form("numpy.stack")
def _stack(arrays: Sequence[Any], axis: int = 0, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return od.stack(_parts(arrays, dtype, casting), axis)


@form("numpy.hstack")
def _hstack(tup: Sequence[Any], *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    parts = [with_rank(x, 1) for x in _parts(tup, dtype, casting)]
    return od.concat(parts, axis=int(parts[0].ndim > 1))


@form("numpy.vstack", "numpy.row_stack")
def _vstack(tup: Sequence[Any], *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return od.concat([with_rank(x, 2) for x in _parts(tup, dtype, casting)])


@form("numpy.dstack")
def _dstack(tup: Sequence[Any]) -> Any:
    return od.concat(list(map(with_three_axes, _parts(tup))), axis=2)


@form("numpy.column_stack")
def _column_stack(tup: Sequence[Any]) -> Any:
    return od.concat([x if x.ndim > 1 else od.reshape(x, (-1, 1)) for x in _parts(tup)], axis=1)


@form("numpy.append")
def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return od.concat(_parts([arr, values]), axis)


def _joined(blocks: Any) -> tuple[Any, int]:
    """The array of nested lists, and how deep they are."""
    if isinstance(blocks, tuple):
        raise TypeError("the blocks are arranged in lists, and not in tuples")
    if not isinstance(blocks, list):
        return dense(blocks), 0
    parts = list(map(_joined, blocks))
    if len({depth for _, depth in parts}) != 1:
        raise ValueError("the lists must be equally deep, and none may be empty")
    depth = parts[0][1] + 1
    rank = max(depth, *(x.ndim for x, _ in parts))
    return od.concat([with_rank(x, rank) for x, _ in parts], -depth), depth


@form("numpy.block")
def _block(arrays: Any) -> Any:
    return _joined(arrays)[0]


def _by_brackets(*defaults: int) -> Callable[[Any], Any]:
    """A leading string may give other settings: the axis, the least rank, and where the own axes of an array go."""

    def joined(key: Any) -> Any:
        items, settings = list(key) if isinstance(key, tuple) else [key], list(defaults)
        if isinstance(items[0], str):
            if items[0] in ("r", "c"):
                raise TypeError(f"the directive {items[0]!r} makes a numpy.matrix, and cannot be compiled")
            given = list(map(int, items.pop(0).split(",")))
            settings[: len(given)] = given
        axis, rank, place = settings

        def widened(item: Any) -> Any:
            x = dense(item, dtype)
            added = max(rank - x.ndim, 0)
            first = place + added + 1 if place < 0 else place
            own = range(added, added + x.ndim)
            return moveaxis(with_rank(x, rank), own, range(first, first + x.ndim)) if added else x

        items = [steps_of(item) if isinstance(item, slice) else item for item in items]
        dtype = common_dtype(*items)
        return od.concat(list(map(widened, items)), axis)

    return joined


form("numpy.r_")(_by_brackets(0, 1, -1))
form("numpy.c_")(_by_brackets(-1, 2, 0))
