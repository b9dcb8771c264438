"""The arrays from outside whose elements `opsdialect.numpy` has computed with, as it does those of `W` in `np.exp(W)`.

The result is a constant of the trace. So each call compares the bytes that were read, and traces again if they differ.
"""

import weakref
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from opsdialect._frontend.tracing.captures import owner_of
from opsdialect.runtime.native.library import runtime


class Readings:
    def __init__(self) -> None:
        self._owners = weakref.WeakValueDictionary[int, np.ndarray[Any, Any]]()  # a temporary drops out by itself
        self._bounds: dict[int, tuple[int, int]] = {}
        self._foreign: dict[int, Any] = {}

    def add_foreign(self, array: Any) -> None:
        """Another library's array may move, so it is asked for its elements at each call."""
        self._foreign[id(array)] = array

    def add(self, arrays: Iterable[np.ndarray[Any, Any]]) -> None:
        for array in arrays:
            owner = owner_of(array)
            if array.size and owner.flags.writeable:
                low, high = byte_bounds(array)
                before = self._bounds[id(owner)] if id(owner) in self._owners else (low, high)
                self._owners[id(owner)], self._bounds[id(owner)] = owner, (min(low, before[0]), max(high, before[1]))

    def comparisons(self) -> list[tuple[np.ndarray[Any, Any], Callable[[], bool]]]:
        """Each array that still lives, with a test that it holds what it holds now."""
        own = [(owner, _comparison(owner, *self._bounds[key])) for key, owner in self._owners.items()]
        return [*own, *((array, _foreign_comparison(array)) for array in self._foreign.values())]


def _foreign_comparison(array: Any) -> Callable[[], bool]:
    def contents() -> object:
        now = np.asarray(array)
        return now.dtype, now.shape, now.tobytes()

    then = contents()
    return lambda: contents() == then


def _comparison(owner: np.ndarray[Any, Any], low: int, high: int) -> Callable[[], bool]:
    interface = {"version": 3, "typestr": "|u1", "shape": (high - low,), "data": (low, True)}
    now = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
    then, equal = now.copy(), runtime().equal
    return lambda: equal(now, then)
