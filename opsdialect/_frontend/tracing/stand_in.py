"""What a stand-in knows of the memory that its array would have in NumPy, so that assignments act as they do there."""

from __future__ import annotations

import enum
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from xdsl.ir import SSAValue

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.holder import plain
from opsdialect._arrays.operations import operations
from opsdialect._arrays.scipy_callers import numpy_for_scipy
from opsdialect._arrays.sparse_array import is_scipy, scipy_parts
from opsdialect._arrays.storage import Storage, storage_in


@dataclass(eq=False, slots=True)
class Memory:
    """What an array and its views would share."""

    trace: Any
    """The one that made it, in which alone it may change."""
    changes: int = 0
    changed_at: str = ""
    known: MutableMapping[int, Any] | None = None
    """While its elements are known: the arrays that lie in it, oldest first."""
    is_borrowed: bool = False
    """Whether it is that of an array from outside the trace."""
    is_of_array: bool = False
    """Whether what has no axes in it is surely an array, which `+=` changes, and not a scalar."""


class Strides(enum.IntFlag):
    """How an array may differ from one that is contiguous in C's order."""

    CONTIGUOUS = 0
    GAPS = enum.auto()
    SHUFFLED = enum.auto()
    """Its axes may be in another order."""
    ASSUMED = enum.auto()
    """The rest holds only if the arguments of the call are contiguous."""
    DOUBTED = enum.auto()
    """So do its elements, which were written through such a view."""


class View(NamedTuple):
    """How an array is taken from another, whose memory it surely shares."""

    base: Any
    read: Callable[[], Any]
    write: Callable[[Any], Any] | None
    """Gives the base's value for a new value of the view. It is None for a read-only view."""
    is_assumed: bool = False
    """Whether it is a view only if the arguments of the call are contiguous."""


class Pending(Protocol):
    """A value whose ops are recorded only when it is used."""

    def build(self) -> Any: ...

    def plus(self, owner: Any, other: Any, subtracts: bool) -> Any:
        """The sum or the difference, or None if that needs the value built."""


class StandIn:
    """The state of a `Traced` or a `Known`. They have it in common, since the second may turn into the first."""

    __slots__ = (
        *("__weakref__", "_again", "_changes_seen", "_held", "_is_matrix"),
        *("_memory", "_parts", "_pending", "_ssa", "_storage", "_strides", "_trace", "_view"),
    )
    _again: Callable[[], Any] | None
    _held: Any
    _ssa: SSAValue

    def __init__(self, memory: Memory) -> None:
        self._trace, self._memory, self._changes_seen = memory.trace, memory, memory.changes
        self._is_matrix, self._strides = False, Strides.SHUFFLED
        self._view: View | None = None
        self._storage: Storage | None = None
        self._parts: Any = None
        """Those of a sparse matrix that is a view of its `data`."""
        self._pending: Pending | None = None

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        """The functions of the Array API standard."""
        return numpy_for_scipy() or operations().array_namespace(api_version)

    @property
    def device(self) -> str:
        """As in NumPy, there is one. `jit` decides where the function runs."""
        return "cpu"

    def to_device(self, device: str, /, *, stream: None = None) -> Self:
        """This same array, since a traced function has one device."""
        if device != self.device or stream is not None:
            raise at_users_line(ValueError("an array cannot be moved in a traced function; give jit the device"))
        return self


def storage_of(x: Any) -> Storage:
    """How SciPy would store a sparse array."""
    if not is_scipy(held := plain(x)):
        return x._storage or Storage(x.format, in_row_order=True)
    if held is not x and held.format in ("coo", "csr"):
        return Storage(held.format, in_row_order=scipy_parts(held)[0].order is None)
    return storage_in(held.format)


def strides_of(x: Any) -> Strides:
    if isinstance(x := plain(x), np.ndarray):
        strides = Strides.CONTIGUOUS if x.flags.c_contiguous else Strides.GAPS | Strides.SHUFFLED
    else:
        strides = x._strides & ~Strides.DOUBTED if isinstance(x, StandIn) else Strides.SHUFFLED
    return strides if getattr(x, "ndim", 0) > 1 else strides & ~Strides.SHUFFLED


def laid_out(x: Any, order: str, is_new: bool) -> Any:
    """The same elements, contiguous in that order. An array that is not new is copied only if it must be."""
    if order == "F" and x.ndim > 1:
        return laid_out(x.T, "C", is_new).T
    if order not in ("C", "F") or not x.ndim:
        return x
    return x.copy() if is_new else x.ravel().reshape(x.shape)
