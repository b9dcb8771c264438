"""A donated argument's memory may be changed, but only if that is the argument's alone."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds

from opsdialect._arrays.arguments import Argument
from opsdialect._arrays.sparse_array import SparseArray


def safe_to_change(
    arguments: Sequence[Argument], positions: Sequence[int], others: Sequence[Argument]
) -> list[Argument]:
    """The arguments, with copies of those at `positions` that are read-only or may share memory with another."""
    arrays = (x._values if isinstance(x, SparseArray) else x for x in (*arguments, *others))
    bounds = sorted((*byte_bounds(x), n) for n, x in enumerate(arrays) if isinstance(x, np.ndarray) and x.size)
    shared, reach, farthest = set[int](), 0, 0
    for start, end, position in bounds:
        if start < reach:
            shared |= {position, farthest}
        if end > reach:
            reach, farthest = end, position
    safe = list(arguments)
    for position in positions:
        if isinstance(x := safe[position], np.ndarray) and (position in shared or not x.flags.writeable):
            safe[position] = np.array(x, order="C")
    return safe
