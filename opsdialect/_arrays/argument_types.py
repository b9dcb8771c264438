"""What public functions take, for type checkers."""

from collections.abc import Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy.typing


class _HasShape(Protocol):
    @property
    def shape(self) -> Any: ...


class _Converts(Protocol):
    def __array__(self) -> Any: ...


class _SciPyArray(Protocol):
    """In scipy-stubs some functions give a bare `sparray`, which has no shape, and little else than this."""

    def __assoc_stacked__(self) -> Any: ...


ArrayLike: TypeAlias = _HasShape | _Converts | _SciPyArray | complex | list[Any] | tuple[Any, ...] | range
"""Any library's dense or sparse array, a Python number, or a list or tuple of numbers."""

Integer: TypeAlias = SupportsIndex
"""A Python or NumPy integer, or a traced one where a function says so."""

Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
"""One axis, or several."""

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
"""The extents of an array, or the only one."""

DTypeLike: TypeAlias = numpy.typing.DTypeLike
"""Whatever `numpy.dtype` takes."""

Tree: TypeAlias = Any
"""Arrays and numbers in tuples, lists and dicts, where the nesting depends on values and so cannot be checked."""
