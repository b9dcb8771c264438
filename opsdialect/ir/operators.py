"""Python's operators, spelled once for every kind of value: arrays, traced values and the builders' values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self, TypeVar

_T = TypeVar("_T", bound="Operators")


def _unary(name: str) -> Callable[[_T], _T]:
    return lambda self: self._operate(name, self)


def _binary(name: str) -> Callable[[_T, Any], _T]:
    return lambda self, other: self._operate(name, self, other)


def _reflected(name: str) -> Callable[[_T, Any], _T]:
    return lambda self, other: self._operate(name, other, self)


class Operators:
    """Routes each operator to `_operate`, under the name of its op."""

    __slots__ = ()
    __array_ufunc__: Any = None  # NumPy then leaves `array + self` to the reflected operator

    def _operate(self, name: str, *operands: Any) -> Self:
        raise TypeError(f"{type(self).__name__} has no operator {name}")

    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("abs"), _unary("bitwise_invert")
    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _binary("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _binary("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _binary("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _binary("remainder"), _reflected("remainder")
    __divmod__, __rdivmod__ = _binary("divmod"), _reflected("divmod")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __and__, __rand__ = _binary("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _binary("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _binary("bitwise_xor"), _reflected("bitwise_xor")
    __lshift__, __rlshift__ = _binary("bitwise_left_shift"), _reflected("bitwise_left_shift")
    __rshift__, __rrshift__ = _binary("bitwise_right_shift"), _reflected("bitwise_right_shift")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")

    def __eq__(self, other: object) -> Self:  # type: ignore[override]
        return self._operate("equal", self, other)

    def __ne__(self, other: object) -> Self:  # type: ignore[override]
        return self._operate("not_equal", self, other)

    __hash__ = object.__hash__
