"""The arrays that native code is handed, and the means to call it."""

import os
import resource
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct import routines

_A = TypeVar("_A")

LARGEST_FLAT_SET = 16
"""A union copies the members of a set of so many. A larger set becomes a member itself, so that a sum over all the
unknowns costs what it is added to one member, and not all of them."""
_BYTES_FOR_AN_ENTRY = 48


class Lists(NamedTuple, Generic[_A]):
    pointers: _A
    items: _A


class Sets(NamedTuple, Generic[_A]):
    """Label 0 is the empty set, and the next ones are the unknowns. The others have members, which are labels."""

    pointers: _A
    members: _A
    widths: _A
    """How many members a union copies, or 0 if it takes the label itself."""
    marks: _A
    """The last walk that came to each label."""
    recent: _A
    """By a digest of its members, a label that an equal union can use again."""
    counters: _A
    """How many labels and walks there have been."""


def run(name: str, *arguments: Any) -> tuple[Any, ...]:
    return routines.run_in(f"{__package__}", f"native.{name}", *arguments)


def with_room(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array, or a longer one that begins with it and goes on with zeros."""
    if length <= len(array):
        return array
    longer = np.zeros(max(length, len(array) * 3 // 2), array.dtype)
    longer[: len(array)] = array
    return longer


def most_entries() -> int:
    """Those of the largest matrix that there is memory to find and to compute."""
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    memory = min(limit for limit in (*limits, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")) if limit > 0)
    return min(memory // _BYTES_FOR_AN_ENTRY, 2**31 - 2)
