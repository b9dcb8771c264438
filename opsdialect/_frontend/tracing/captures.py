"""The arrays that a traced function uses without being passed them.

Compiled code reads such an array when it runs, long after the line that used it. That is only right if the array
stays as it was for the rest of the trace. So each use keeps a copy, which takes the array's place if it changes.
"""

import copy
import functools
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from opsdialect._arrays.arguments import as_argument, owned
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.sparse_array import SparseArray, is_scipy
from opsdialect.runtime.native.library import runtime


def owner_of(x: Any) -> Any:
    """The last array in the chain of views that leads to `x`; anything else is its own."""
    owner = x
    while isinstance(owner, np.ndarray) and (x := getattr(x, "base", None)) is not None:
        owner = x if isinstance(x, np.ndarray) else owner
    return owner


def parts_of(x: Any) -> list[np.ndarray[Any, Any]]:
    """The arrays of numbers that a dense array or a SciPy matrix consists of."""
    members = [*vars(x).values(), *getattr(x, "coords", ())] if is_scipy(x) else [x]
    return [part for part in members if isinstance(part, np.ndarray) and not part.dtype.hasobject]


def read_only(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A view that counts as never changing, and keeps `array` alive."""
    interface = {**array.__array_interface__, "data": (array.ctypes.data, True)}
    view: np.ndarray[Any, Any] = np.asarray(SimpleNamespace(__array_interface__=interface, array=array)).view(
        array.dtype
    )
    return view


def snapshot(x: Any) -> Any:
    """`x` as it is now, whatever happens to it later."""
    return x.copy() if isinstance(x, np.ndarray | np.generic) or is_scipy(x) else owned(x)


def same_contents(first: Any, second: Any) -> bool:
    """Whether two arrays have the same type, shape, pattern and bits."""
    if first is second:
        return True
    x, y = as_argument(first), as_argument(second)
    if isinstance(x, SparseArray) and isinstance(y, SparseArray):
        indices = [] if x.pattern is y.pattern else zip(x.pattern.coordinates(), y.pattern.coordinates())
        return x.shape == y.shape and all(same_contents(*pair) for pair in (*indices, (x.values, y.values)))
    if isinstance(x, SparseArray) or isinstance(y, SparseArray):
        return False
    if isinstance(x, DeviceArray) and isinstance(y, DeviceArray):
        return x._has_bits_of(y)
    a, b = np.asarray(x), np.asarray(y)
    return (a.dtype, a.shape) == (b.dtype, b.shape) and runtime().equal(a.ravel(), b.ravel())


def is_uniform(array: np.ndarray[Any, Any]) -> bool:
    """Whether it has elements, and all have the same bits."""
    if not array.size or array.flat[0].tobytes() != array.flat[-1].tobytes():
        return False
    elements = array.ravel()
    return runtime().equal(elements[1:], elements[:-1])


class Capture:
    """A captured array, and what it held when it was used."""

    __slots__ = ("__dict__", "source")  # so that the collector finds it among the referrers of its source

    def __init__(self, source: Any) -> None:
        self.source = source
        is_fixed = isinstance(source, np.ndarray) and not owner_of(source).flags.writeable
        self.contents = source if is_fixed or isinstance(source, DeviceArray) else snapshot(source)

    @functools.cached_property
    def canonical(self) -> Any:
        """The contents of a SciPy matrix, as a `SparseArray`."""
        return owned(self.contents)

    def is_current(self) -> bool:
        return same_contents(self.contents, self.source)

    def frozen(self) -> "Capture":
        """One that keeps these contents after the trace too."""
        kept = copy.copy(self)
        kept.source = kept.contents = snapshot(self.source) if self.contents is self.source else self.contents
        return kept


def settled(captured: Sequence[Any]) -> list[Any]:
    """What calls read once the trace is over: the arrays themselves, or the copies of those that it changed."""
    changed = {id(owner_of(x.source)) for x in captured if isinstance(x, Capture) and not x.is_current()}
    return [
        (x.contents if id(owner_of(x.source)) in changed else x.source) if isinstance(x, Capture) else x
        for x in captured
    ]
