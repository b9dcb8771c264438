"""What lets code that was written for NumPy and SciPy run on traced values and sparse arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from opsdialect._methods import ArrayMethods


def _as_numpy(name: str, *operands: Any) -> Any:
    from opsdialect._numpy import counterpart  # which needs the classes that have these methods

    return counterpart(name)(*operands)


class NumPyAndSciPyMethods(ArrayMethods):
    """NumPy's two dispatch protocols, and SciPy's names for methods. Values never change, so `copy` has no effect."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        from opsdialect._numpy import call_ufunc

        return call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(
        self, function: Callable[..., Any], types: Sequence[type], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        from opsdialect._numpy import call_function

        return call_function(function, args, kwargs)

    @property
    def data(self) -> Any:
        """The stored entries of a sparse array, in canonical order."""
        return self.values  # type: ignore[attr-defined]

    def copy(self) -> Self:
        """This same value."""
        return self

    def conjugate(self) -> Any:
        """The complex conjugate."""
        return self.conj()

    def flatten(self) -> Any:
        """The same elements along one axis."""
        return self.ravel()

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1, *, k: int | None = None) -> Any:
        """A diagonal on two axes, as a new last axis. `k` is SciPy's name for `offset`."""
        return super().diagonal(offset if k is None else k, axis1, axis2)

    def dot(self, other: Any) -> Any:
        """The product as `numpy.dot` defines it; for matrices and vectors, `self @ other`."""
        return _as_numpy("dot", self, other)

    def multiply(self, other: Any) -> Any:
        """The elementwise product."""
        return _as_numpy("multiply", self, other)

    def power(self, n: Any) -> Any:
        """The elementwise power."""
        return _as_numpy("power", self, n)

    def maximum(self, other: Any) -> Any:
        """The elementwise maximum."""
        return _as_numpy("maximum", self, other)

    def minimum(self, other: Any) -> Any:
        """The elementwise minimum."""
        return _as_numpy("minimum", self, other)

    def toarray(self) -> Any:
        """A dense array, with zeros for the absent entries."""
        return self.to_dense()

    todense = toarray

    def tocsr(self, copy: bool = False) -> Any:
        """This sparse array in CSR format, with the same pattern."""
        return self.to_csr()

    def tocoo(self, copy: bool = False) -> Any:
        """This sparse array in COO format, with the same pattern."""
        return self.to_coo()
