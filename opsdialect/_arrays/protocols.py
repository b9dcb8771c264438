"""What lets code that was written for NumPy and SciPy run on traced values and sparse arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from opsdialect._arrays.argument_types import ArrayLike, Integer
from opsdialect._arrays.methods import ArrayMethods, as_numpy
from opsdialect._arrays.operations import operations
from opsdialect._arrays.scipy_members import SciPyMembers

_Array = TypeVar("_Array", bound=ArrayMethods)


def _elementwise(name: str) -> Callable[[_Array], _Array]:
    def method(self: _Array) -> _Array:
        return cast(_Array, as_numpy(name, self))

    method.__name__, method.__doc__ = name, f"The elementwise `{name}`."
    return method


class NumPyAndSciPyMethods(SciPyMembers):
    """NumPy's two dispatch protocols, and SciPy's names for methods."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return operations().numpy_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(
        self, function: Callable[..., Any], types: Sequence[type], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        return operations().numpy_function(function, args, kwargs)

    sin, sinh, arcsin, arcsinh = map(_elementwise, ("sin", "sinh", "arcsin", "arcsinh"))
    tan, tanh, arctan, arctanh = map(_elementwise, ("tan", "tanh", "arctan", "arctanh"))
    ceil, floor, rint, trunc, sign = map(_elementwise, ("ceil", "floor", "rint", "trunc", "sign"))
    sqrt, expm1, log1p, deg2rad, rad2deg = map(_elementwise, ("sqrt", "expm1", "log1p", "deg2rad", "rad2deg"))

    def copy(self) -> Self:
        """This same array, since it never changes."""
        return self

    def conjugate(self) -> Self:
        """The complex conjugate."""
        return self.conj()

    def flatten(self) -> Self:
        """The same elements along one axis."""
        return self.reshape(-1).copy()

    def repeat(self, repeats: Integer, axis: int | None = None) -> Any:
        """Each element so many times along `axis`, by default of the flattened array."""
        return as_numpy("repeat", self, repeats, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1, *, k: int | None = None) -> Any:
        """A diagonal on two axes, as a new last axis. `k` is SciPy's name for `offset`."""
        return super().diagonal(offset if k is None else k, axis1, axis2)

    def dot(self, other: ArrayLike) -> Any:
        """The product as `numpy.dot` defines it; for matrices and vectors, `self @ other`."""
        return as_numpy("dot", self, other)

    def multiply(self, other: ArrayLike) -> Self:
        """The elementwise product."""
        return cast(Self, as_numpy("multiply", self, other))

    def power(self, n: ArrayLike) -> Any:
        """The elementwise power."""
        return as_numpy("power", self, n)

    def maximum(self, other: ArrayLike) -> Any:
        """The elementwise maximum."""
        return as_numpy("maximum", self, other)

    def minimum(self, other: ArrayLike) -> Any:
        """The elementwise minimum."""
        return as_numpy("minimum", self, other)

    def toarray(self) -> NDArray[Any]:
        """A dense array, with zeros for the absent entries."""
        return self.to_dense()

    def todense(self) -> NDArray[Any]:
        """A dense array, with zeros for the absent entries."""
        return self.to_dense()
