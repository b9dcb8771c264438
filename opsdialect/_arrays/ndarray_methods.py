"""The members of `ndarray` that a traced value has beyond its ops. Each is NumPy's function of the same name."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._arrays.operations import operations
from opsdialect._arrays.protocols import NumPyAndSciPyMethods

_TAKE_MORE_OPTIONS = (
    *("all", "any", "argmax", "argmin", "argsort", "clip", "cumprod", "cumsum", "dot", "max", "mean", "min", "prod"),
    *("round", "std", "sum", "take", "trace", "var"),
)


def _numpys(name: str, *args: Any, **kwargs: Any) -> Any:
    return operations().numpy_function(getattr(np, name), args, kwargs)


def _function_as_method(name: str) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return _numpys(name, self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"As `numpy.{name}`."
    return method


def _with_numpys_options(own: Callable[..., Any]) -> Callable[..., Any]:
    """A method that leaves a call to NumPy's function if that has an option, such as `out`, which it lacks."""
    parameters = inspect.signature(own).parameters
    positions = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters.values())

    @functools.wraps(own)
    def method(*args: Any, **kwargs: Any) -> Any:
        fits = len(args) <= positions and kwargs.keys() <= parameters.keys()
        return own(*args, **kwargs) if fits else _numpys(own.__name__, *args, **kwargs)

    return method


class NdarrayMethods(NumPyAndSciPyMethods):
    """Their `self` may also be a `Known`."""

    __slots__ = ()

    argpartition, choose, searchsorted = map(_function_as_method, ("argpartition", "choose", "searchsorted"))

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize

    def nonzero(self) -> Any:
        """The indices of the elements that are not zero."""
        return super().nonzero() if self._is_sparse else _numpys("nonzero", self)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Any:
        """The slices along `axis` for which the condition holds."""
        return _numpys("compress", condition, self, axis, out)

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """Set the elements at these places of the flattened array."""
        _numpys("put", self, indices, values, mode)

    def sort(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        """Sort in place."""
        operations().assign(self, ..., _numpys("sort", self, axis, *args, **kwargs))

    def partition(self, kth: Any, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        """Partition in place."""
        operations().assign(self, ..., _numpys("partition", self, kth, axis, *args, **kwargs))

    def reshape(self, *shape: Any, **options: Any) -> Any:
        """The same elements in a new shape, given as one tuple or as several extents."""
        if not options:
            return NumPyAndSciPyMethods.reshape(self, *shape)
        return _numpys("reshape", self, shape[0] if len(shape) == 1 else shape, **options)

    def flatten(self, order: str = "C") -> Any:
        """A copy with one axis."""
        return (self.reshape(-1) if order == "C" else _numpys("ravel", self, order)).copy()


for _name in _TAKE_MORE_OPTIONS:
    setattr(NdarrayMethods, _name, _with_numpys_options(getattr(NumPyAndSciPyMethods, _name)))
