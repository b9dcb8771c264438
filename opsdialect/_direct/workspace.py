"""Where the fronts' updates lie. Each has a fixed place, so none is ever moved.

An inversion runs the same stages backwards, and finds the same places free.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opsdialect.runtime.patterns.pattern import Indices

Placed = tuple[Indices, Indices]
"""Each front's size, and the offsets to fill in."""


class Workspace(NamedTuple):
    """In vectors, for one side: what all the threads use, and what each has to itself."""

    shared: int
    private: int


def offsets_of(sizes: Any) -> Indices:
    """Where each begins, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def on_stacks(parents: Indices, parities: Indices, sizes: Indices) -> tuple[Indices, int]:
    """Within a task, children lie on one of two stacks and their parent on the other. Gives the room for both too."""
    freed = np.bincount(parents + 1, sizes, len(parents) + 1)[1:].astype(np.int64)
    even, odd = (offsets_of(np.where(parities == parity, sizes, -freed)) for parity in (0, 1))
    return ~np.where(parities == 0, even[:-1], odd[:-1] + even.max()), int(even.max() + odd.max())


def by_level(
    tops: Indices,
    readers: Indices,
    lasts: Sequence[list[int]],
    cut: Sequence[list[int]],
    updates: Placed,
    scratch: Placed,
) -> int:
    """Place what passes from one task to another, and give the room that it takes.

    First come the `tops` of the light subtrees, with those at the end whose `readers` are deepest, and so run first. In
    the space that they leave, the levels' `lasts` take the two ends in turn. Scratch for the `cut` fronts lies between.
    """
    (sizes, offsets), order = updates, np.argsort(readers, kind="stable")
    ends = offsets_of(sizes[tops[order]])
    offsets[tops[order]] = ends[:-1]
    floors = ends[np.searchsorted(readers[order], np.arange(len(lasts) + 1), "right")]
    totals, room = [*(int(sizes[level].sum()) for level in lasts), 0], 0
    for depth, level in enumerate(cut):
        even, odd = (depth + 1, depth) if depth % 2 else (depth, depth + 1)
        places = floors[even] + totals[even] + offsets_of(scratch[0][level])
        scratch[1][level], room = places[:-1], max(room, int(places[-1]) + totals[odd])
    for depth, level in enumerate(lasts):
        offsets[level] = (room - totals[depth] if depth % 2 else floors[depth]) + offsets_of(sizes[level])[:-1]
    return room
