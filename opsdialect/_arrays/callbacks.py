"""A user's Python function as compiled code calls it, and the print. Both get NumPy's and SciPy's values."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect._arrays.arguments import as_argument, is_number
from opsdialect._arrays.sparse_array import SparseArray, adopt
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.runtime.host_calls import host_function
from opsdialect.runtime.patterns.pattern import Pattern
from opsdialect.runtime.patterns.plans import find, keys_of

FlatFunction = Callable[..., Sequence[Any]]

_numbers = itertools.count(1 << 48)  # far from any that a caller might pass by mistake
_living: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()


class Handle(np.ndarray[Any, Any]):
    """An array whose one number stands for a function. It is captured like any other, so no code holds that number."""

    function: FlatFunction

    @staticmethod
    def of(function: FlatFunction) -> Handle:
        handle = Handle((), np.int64)
        handle[()] = number = next(_numbers)
        handle.function, handle.flags.writeable = function, False
        _living[number] = handle
        return handle

    def copy(self, order: Any = "C") -> Handle:
        return self


def as_users_value(x: NDArray[Any] | SparseArray) -> Any:
    """A copy that the user may keep or change."""
    return x.to_scipy() if isinstance(x, SparseArray) else x.copy() if x.ndim else x[()]


def _users_values(operands: Iterator[Any], formats: Sequence[Any]) -> list[Any]:
    arrays = (next(operands) if form == "dense" else adopt(next(operands), next(operands), form) for form in formats)
    return list(map(as_users_value, arrays))


@host_function
def print_(*operands: Any, formats: tuple[str, ...], text: str) -> tuple[()]:
    print(text.format(*_users_values(iter(operands), formats)))
    return ()


@host_function
def callback(
    number: NDArray[Any],
    *operands: Any,
    formats: tuple[str, ...],
    are_sparse: tuple[bool, ...],
    dtypes: tuple[DType, ...],
    ranks: tuple[int, ...],
    shape: tuple[int, ...],
    where: str,
) -> tuple[NDArray[Any], ...]:
    handle, remaining, extents = _living.get(int(number)), iter(operands), iter(shape)
    if handle is None:
        raise located(ValueError("the handle stands for no function; only od.pure_callback makes one"), where)
    results = handle.function(*_users_values(remaining, formats))
    try:
        return tuple(
            _numbers_of(result, dtype, tuple(itertools.islice(extents, rank)), next(remaining) if is_sparse else None)
            for result, is_sparse, dtype, rank in zip(results, are_sparse, dtypes, ranks, strict=True)
        )
    except USER_ERRORS as error:
        raise located(error, where) from None


def _numbers_of(result: Any, dtype: DType, shape: tuple[int, ...], pattern: Pattern | None) -> NDArray[Any]:
    """What a callback gave, in memory of its own, once it is known to be what `result_like` promised."""
    given: Any = as_argument(result)
    if is_number(given):
        fits = "buifc".index(dtypes.kind(dtypes.of_number(given))) <= "buifc".index(
            dtypes.kind(dtype).replace("u", "i")
        )
        given = np.array(given, dtype if fits else None)
    if isinstance(given, SparseArray) != (pattern is not None):
        wanted, found = ("dense", "sparse") if pattern is None else ("sparse", "dense")
        raise TypeError(f"the function gave a {found} array, where result_like has a {wanted} one")
    if given.shape != (whole := shape if pattern is None else (*pattern.shape, *shape[1:])):
        raise ValueError(f"the function gave the shape {given.shape}, where result_like has {whole}")
    if not np.can_cast(given.dtype, dtype) and not (pattern is not None and given.dtype == dtypes.computed_as(dtype)):
        raise TypeError(f"the function gave {given.dtype}, where result_like has {dtype}; convert it with .astype")
    return np.array(given, dtype, order="C") if pattern is None else _on_pattern(given, pattern, shape, dtype)


def _on_pattern(given: SparseArray, pattern: Pattern, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
    """SciPy drops and keeps zeros as it likes, so only the other entries must lie on the pattern."""
    listed, rank = given.to_scipy().tocoo(), len(pattern.shape)
    listed.eliminate_zeros()
    wanted, present = keys_of(pattern.shape, listed.coords[:rank], pattern.coordinates())
    places = find(wanted, present, missing=-1)
    if (places < 0).any():
        stray = tuple(int(coordinate[np.argmin(places)]) for coordinate in listed.coords)
        raise ValueError(f"the function gave an entry at {stray}, where the pattern of result_like has none")
    values = np.zeros(shape, dtype)
    values[(places, *listed.coords[rank:])] = listed.data
    return values
