"""Factors are found again by their matrix's contents, for as long as anything holds them.

A running call holds the latest from each place in its program, and a pullback or a `Factors` holds its own. So these
need no way to pass factors to compiled code: it asks for them anew, and pays for one comparison.
"""

import weakref
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.patterns.pattern import Pattern

_living: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()


def _key(values: NDArray[Any], pattern: Pattern | None) -> Hashable:
    words = values.reshape(-1).view(np.uint32 if values.itemsize == 4 else np.uint64)
    place = 0 if pattern is None else pattern.serial + 1
    return (
        place,
        values.dtype,
        values.shape,
        int(words.sum(dtype=words.dtype)),
        words[:: len(words) // 64 + 1].tobytes(),
    )


def _find(key: Hashable, values: NDArray[Any]) -> Any:
    found = _living.get(key)
    return found if found and runtime().equal(found.values.reshape(-1), values.reshape(-1)) else None


def living_factors(values: NDArray[Any], pattern: Pattern | None) -> Any:
    """Those of a contiguous dense matrix, or of the values on a pattern, if there are any."""
    return _find(_key(values, pattern), values)


def factors_of(values: NDArray[Any], pattern: Pattern | None) -> Any:
    """The living ones, or else new ones."""
    from opsdialect._direct.dense import DenseFactors
    from opsdialect._direct.sparse import SparseFactors

    if not (found := _find(key := _key(values, pattern), values)):
        found = _living[key] = DenseFactors(values.copy()) if pattern is None else SparseFactors(values.copy(), pattern)
    return found
