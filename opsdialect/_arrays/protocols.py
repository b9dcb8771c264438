"""What lets code that was written for NumPy and SciPy run on traced values and sparse arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from opsdialect._arrays.argument_types import ArrayLike, Integer
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.methods import ArrayMethods, as_numpy, only_if_sparse
from opsdialect._arrays.operations import operations

_Array = TypeVar("_Array", bound=ArrayMethods)


def _elementwise(name: str) -> Callable[[_Array], _Array]:
    def method(self: _Array) -> _Array:
        return cast(_Array, as_numpy(name, self))

    method.__name__, method.__doc__ = name, f"The elementwise `{name}`."
    return method


class NumPyAndSciPyMethods(ArrayMethods):
    """NumPy's two dispatch protocols, and SciPy's names for methods."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return operations().numpy_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(
        self, function: Callable[..., Any], types: Sequence[type], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        return operations().numpy_function(function, args, kwargs)

    @property
    def data(self) -> NDArray[Any]:
        """The stored entries of a sparse array, in canonical order."""
        return self.values  # type: ignore[attr-defined, no-any-return]

    @data.setter
    def data(self, values: ArrayLike) -> None:
        raise at_users_line(TypeError("data takes no assignment; A.with_values(v) gives an array with other values"))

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

    @only_if_sparse
    def tocsr(self, copy: bool = False) -> Self:
        """This sparse array in CSR format, with the same pattern."""
        return self.to_csr().copy() if copy else self.to_csr()

    @only_if_sparse
    def tocsc(self, copy: bool = False) -> Self:
        """This sparse array in CSR format, which stands in for CSC."""
        return self.tocsr(copy)

    @only_if_sparse
    def tocoo(self, copy: bool = False) -> Self:
        """This sparse array in COO format, with the same pattern."""
        return self.to_coo().copy() if copy else self.to_coo()
