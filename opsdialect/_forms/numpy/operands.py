"""What the forms do to their arguments before the real work. An extent here is an integer or a traced one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from opsdialect._arrays.methods import ArrayMethods
from opsdialect._frontend import trees
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.tracing.traced import is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import loop_dtypes
from opsdialect.ir import dtypes


def dense(x: Any, dtype: Any = None) -> Any:
    """A list, a number or a dense array as a traced array with memory of its own."""
    if is_sparse(x):
        raise TypeError("expected a dense array; use A.toarray(), or A.data for the stored entries")
    return od.asarray(x, dtype)


def flat(x: Any, dtype: Any = None) -> Any:
    return od.reshape(dense(x, dtype), -1)


def inexact(x: Any) -> Any:
    """Integers and booleans become float64."""
    x = dense(x)
    return x if dtypes.is_inexact(x.dtype) else x.astype(np.float64)


def integers(x: Any, what: str = "indices") -> Any:
    x = dense(x)
    if dtypes.is_inexact(x.dtype) and not any(is_surely(extent == 0) for extent in x.shape):  # [] has no dtype
        raise TypeError(f"the {what} must be integers, not {x.dtype}")
    return x.astype(np.int64)


def is_known(x: Any) -> bool:
    """Whether `concrete` can give it."""
    return not any(isinstance(leaf, ArrayMethods) for leaf in trees.flatten(x)[0])


def is_surely(condition: Any) -> bool:
    """Whether a condition on extents holds, and is known to while tracing."""
    return is_known(condition) and bool(condition)


def require(x: Any, holds: Any, message: str, error: type[Exception] = ValueError) -> Any:
    """`x`, if all of `holds` is true. Otherwise it raises: now, or if that is traced, when the function runs."""
    if not is_known(holds):
        return apply_named("require", x, holds, message, error.__name__)
    if not np.all(holds):
        raise error(message)
    return x


def promoted(ufunc: np.ufunc, *inputs: Any) -> list[Any]:
    return list(map(dense, inputs, loop_dtypes(ufunc, inputs)))


def larger(m: Any, n: Any) -> Any:
    return max(m, n) if is_known((m, n)) else od.maximum(m, n)


def smaller(m: Any, n: Any) -> Any:
    return min(m, n) if is_known((m, n)) else od.minimum(m, n)


def static(extent: Any, what: str) -> int:
    if not is_known(extent):
        raise TypeError(f"{what} must be known when the function is traced, and here it is a run-time value")
    return int(extent)


def may_be_equal(shape: Sequence[Any], other: Sequence[Any]) -> bool:
    return len(shape) == len(other) and not any(is_surely(m != n) for m, n in zip(shape, other))


def with_shape(x: Any, shape: Sequence[Any], message: str) -> Any:
    """`x`, which must have that shape."""
    x = require(x, x.ndim == len(shape), message)
    for own, wanted in zip(x.shape, shape):
        x = require(x, own == wanted, message)
    return x


def with_extent(shape: Sequence[Any], axis: int, extent: Any) -> tuple[Any, ...]:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def with_rank(x: Any, rank: int) -> Any:
    """With leading axes of extent 1, as far as needed."""
    return od.expand_dims(x, tuple(range(rank - x.ndim))) if x.ndim < rank else x


def along(x: Any, axis: int | None) -> tuple[Any, int]:
    """`x` and one of its axes. None flattens it."""
    x = flat(x) if axis is None else dense(x)
    return x, normalize_axis_index(axis or 0, x.ndim)


def axes_of(x: Any, axis: Any) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def cut(x: Any, axis: int, start: Any = None, stop: Any = None) -> Any:
    return x[(*[slice(None)] * axis, slice(start, stop))]


def as_lines(x: Any, axes: Sequence[int]) -> Any:
    """With those axes merged into one, which comes last."""
    kept, shape = [axis for axis in range(x.ndim) if axis not in axes], x.shape
    moved = od.transpose(x, (*kept, *axes))
    return od.reshape(moved, (*(shape[axis] for axis in kept), math.prod(shape[axis] for axis in axes)))
