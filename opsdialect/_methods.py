"""The operators and methods that sparse arrays and traced values have in common. Each is one op."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from opsdialect.dialects.operators import Operators


def _apply(name: str, *arguments: Any, **keywords: Any) -> Any:
    from opsdialect._dispatch import apply_named  # which needs the classes that have these methods

    return apply_named(name, *arguments, **keywords)


class ArrayMethods(Operators):
    __slots__ = ()
    __array_priority__ = 100  # SciPy's sparse arrays then leave `matrix + self` to the reflected operator

    def _operate(self, name: str, *operands: Any) -> Any:
        return _apply(name, *operands)

    @property
    def real(self) -> Any:
        """The real part."""
        return self._operate("real", self)

    @property
    def imag(self) -> Any:
        """The imaginary part."""
        return self._operate("imag", self)

    def conj(self) -> Any:
        """The complex conjugate."""
        return self._operate("conj", self)

    def astype(self, dtype: Any) -> Any:
        """The same values in another dtype."""
        return _apply("astype", self, dtype)

    def sum(self, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
        """The sum over `axis`, as a dense array."""
        return _apply("sum", self, axis, dtype, keepdims=keepdims)

    def with_values(self, values: Any) -> Any:
        """A sparse array with this pattern and the given values, one for each entry."""
        return self._operate("with_values", self, values)

    def map(self, function: Callable[[Any], Any]) -> Any:
        """A sparse array with this pattern, whose values are `function` of these. Absent entries stay absent."""
        return self.with_values(function(self._operate("values", self)))

    def to_csr(self) -> Any:
        """This sparse array in CSR format, with the same pattern."""
        return self._operate("to_csr", self)

    def to_coo(self) -> Any:
        """This sparse array in COO format, with the same pattern."""
        return self._operate("to_coo", self)

    def to_dense(self) -> Any:
        """A dense array, with zeros for the absent entries."""
        return self._operate("to_dense", self)
