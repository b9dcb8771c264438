"""The operators and methods that sparse arrays and traced values have in common. Each is one op."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from opsdialect._arrays.argument_types import ArrayLike, Axes, DTypeLike, Integer, Shape
from opsdialect._arrays.keys import encode_key
from opsdialect._arrays.operations import operations
from opsdialect.ir.operators import Operators
from opsdialect.runtime.users_code import users_position

_Member = TypeVar("_Member")
_Array = TypeVar("_Array", bound="ArrayMethods")


def _apply(name: str, *arguments: object, **keywords: object) -> Any:
    return operations().method(name, *arguments, **keywords)


def _dense(name: str, *arguments: object, **keywords: object) -> NDArray[Any]:
    """To a type checker, a traced or device array passes for NumPy's."""
    return cast("NDArray[Any]", _apply(name, *arguments, **keywords))


def _same_kind(name: str, array: _Array, *arguments: object) -> _Array:
    return cast(_Array, _apply(name, array, *arguments))


def as_numpy(name: str, *operands: object, **options: object) -> Any:
    """What NumPy's function of this name gives."""
    return operations().numpy_method(name, operands, options)


class NotSparseError(AttributeError, TypeError):
    """`hasattr` takes it for a no."""


class _OnlyIfSparse:
    def __init__(self, member: Any) -> None:
        self._member = member

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, array: ArrayMethods | None, owner: type | None = None) -> Any:
        if array is not None and not array._is_sparse:
            raise NotSparseError(f"{users_position()}: {self._name}: expected a sparse array, not {array!r}")
        return self._member.__get__(array, owner)

    def __set__(self, array: ArrayMethods, value: Any) -> None:
        self._member.__set__(array, value)


def only_if_sparse(member: _Member) -> _Member:
    """A method or property that a dense array lacks, as duck typing expects."""
    return cast(_Member, _OnlyIfSparse(member))


class ArrayMethods(Operators):
    __slots__ = ()
    __array_priority__ = 100  # SciPy's sparse arrays then leave `matrix + self` to the reflected operator

    _fixes_indices = True
    """Whether the integers in a key are compiled in. If not, new ones need no new code."""

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @property
    @abc.abstractmethod
    def ndim(self) -> int: ...

    @property
    @abc.abstractmethod
    def dtype(self) -> np.dtype[Any]: ...

    @property
    def _is_sparse(self) -> bool:
        return False

    def _operate(self, name: str, *operands: object) -> Self:
        if name in ("equal", "not_equal") and any(operand is None for operand in operands):
            return NotImplemented  # type: ignore[no-any-return]  # so that `A in [None, A]` compares identities
        if name in ("multiply", "matmul") and hasattr(type(operands[1]), "matvec"):
            return NotImplemented  # type: ignore[no-any-return]  # a `LinearOperator` has the reflected operator
        return cast(Self, _apply(name, *operands))

    if TYPE_CHECKING:  # these give a sparse or a dense array, by the other operand

        def __add__(self, other: ArrayLike) -> Any: ...

        __radd__ = __sub__ = __rsub__ = __matmul__ = __rmatmul__ = __add__

    @property
    def real(self) -> Self:
        """The real part."""
        return self._operate("real", self)

    @property
    def imag(self) -> Self:
        """The imaginary part."""
        return self._operate("imag", self)

    def conj(self) -> Self:
        """The complex conjugate."""
        conjugate = self._operate("conj", self)
        return conjugate.astype(bool) if self.dtype.kind == "b" else conjugate  # NumPy's function alone gives int8

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Self:
        """The same values in another dtype. Without `copy`, this same array if it has that dtype."""
        return self if not copy and self.dtype == dtype else _same_kind("astype", self, dtype)

    def round(self, decimals: int = 0) -> Self:
        """The nearest values with so many decimals. A tie goes to the even one."""
        return _same_kind("round", self, decimals)

    def clip(self, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Any:
        """The values held between the bounds that are given."""
        return as_numpy("clip", self, min, max)

    def sum(self, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """The sum over `axis`, as a dense array."""
        return _dense("sum", self, axis, dtype, keepdims=keepdims)

    def mean(self, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """The mean over `axis`, as a dense array."""
        return _dense("mean", self, axis, dtype, keepdims=keepdims)

    def max(self, axis: Axes | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """The largest element over `axis`, as a dense array."""
        return _dense("max", self, axis, keepdims=keepdims)

    def min(self, axis: Axes | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """The smallest element over `axis`, as a dense array."""
        return _dense("min", self, axis, keepdims=keepdims)

    def prod(self, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """The product over `axis`, as a dense array."""
        return _dense("prod", self, axis, dtype, keepdims=keepdims)

    def var(
        self, axis: Axes | None = None, dtype: DTypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> NDArray[Any]:
        """The variance over `axis`, as a dense array."""
        return _dense("var", self, axis, dtype, ddof=ddof, keepdims=keepdims)

    def std(
        self, axis: Axes | None = None, dtype: DTypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> NDArray[Any]:
        """The standard deviation over `axis`, as a dense array."""
        return _dense("std", self, axis, dtype, ddof=ddof, keepdims=keepdims)

    def any(self, axis: Axes | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """Whether some element over `axis` is not zero."""
        return _dense("any", self, axis, keepdims=keepdims)

    def all(self, axis: Axes | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """Whether no element over `axis` is zero."""
        return _dense("all", self, axis, keepdims=keepdims)

    def argmax(self, axis: Integer | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """The index of the first largest element."""
        return _dense("argmax", self, axis, keepdims=keepdims)

    def argmin(self, axis: Integer | None = None, *, keepdims: bool = False) -> NDArray[Any]:
        """The index of the first smallest element."""
        return _dense("argmin", self, axis, keepdims=keepdims)

    def cumsum(self, axis: Integer | None = None, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """The running sum along `axis`."""
        return _dense("cumsum", self, axis, dtype)

    def cumprod(self, axis: Integer | None = None, dtype: DTypeLike | None = None) -> Any:
        """The running product along `axis`."""
        return _apply("cumprod", self, axis, dtype)

    def argsort(self, axis: Integer | None = -1) -> NDArray[Any]:
        """The indices that sort along `axis`, stably."""
        return _dense("argsort", self, axis)

    def take(self, indices: ArrayLike, axis: Integer | None = None) -> Any:
        """The slices at `indices` along `axis`."""
        return _apply("take", self, indices, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
        """A diagonal on two axes, as a new last axis."""
        return _apply("diagonal", self, offset, axis1, axis2)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """The sum of a diagonal."""
        return _dense("trace", self, offset, axis1, axis2, dtype)

    def squeeze(self, axis: Axes | None = None) -> Self:
        """The same elements without the given axes of extent 1, by default all of them."""
        return _same_kind("squeeze", self, axis)

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        """Two axes exchanged."""
        return _same_kind("swapaxes", self, axis1, axis2)

    def reshape(self, *shape: Shape) -> Self:
        """The same elements in a new shape, given as one tuple or as several extents."""
        return _same_kind("reshape", self, shape[0] if len(shape) == 1 else shape)

    def ravel(self) -> Self:
        """The same elements along one axis."""
        return self.reshape(-1)

    def transpose(self, *axes: Axes | None) -> Self:
        """The axes in the given order, by default reversed."""
        return _same_kind("transpose", self, (axes[0] if len(axes) == 1 else axes) if axes else None)

    @property
    def T(self) -> Self:
        """The axes reversed. A sparse array keeps its format."""
        return self.transpose()

    @property
    def mT(self) -> Self:
        """Each matrix of a batch transposed."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    @property
    def H(self) -> Self:
        """The conjugate transpose; of a batch, that of each matrix."""
        transposed = self.mT if self.ndim > 1 else self
        return transposed.conj() if self.dtype.kind == "c" else transposed

    def __getitem__(self, key: object) -> Any:
        text, indices = encode_key(key, fixed=self._fixes_indices)
        return _apply("getitem", self, *indices, key=text)

    @only_if_sparse
    def with_values(self, values: ArrayLike) -> Self:
        """A sparse array with this pattern and the given values, one for each entry."""
        return self._operate("with_values", self, values)

    @only_if_sparse
    def map(self, function: Callable[[NDArray[Any]], ArrayLike]) -> Self:
        """A sparse array with this pattern, whose values are `function` of these. Absent entries stay absent."""
        return self.with_values(function(_dense("values", self)))

    @only_if_sparse
    def to_csr(self) -> Self:
        """This sparse array in CSR format, with the same pattern."""
        return self._operate("to_csr", self)

    @only_if_sparse
    def to_coo(self) -> Self:
        """This sparse array in COO format, with the same pattern."""
        return self._operate("to_coo", self)

    def to_dense(self) -> NDArray[Any]:
        """A dense array, with zeros for the absent entries."""
        return _dense("to_dense", self)


class At:
    """What `x.at` and `od.at(x)` give: index it, then `add` or `set`."""

    def __init__(self, array: ArrayLike, fixed: bool, key: object = ...) -> None:
        self._array, self._fixed, self._key = array, fixed, key

    def __getitem__(self, key: object) -> At:
        return At(self._array, self._fixed, key)

    def _update(self, name: str, values: ArrayLike) -> NDArray[Any]:
        text, indices = encode_key(self._key, self._fixed)
        return _dense(name, self._array, values, *indices, key=text)

    def add(self, values: ArrayLike) -> NDArray[Any]:
        """A copy with `values` added at the key, once for each time that an index appears."""
        return self._update("at_add", values)

    def set(self, values: ArrayLike) -> NDArray[Any]:
        """A copy with `values` at the key. Where an index repeats, the last value wins."""
        return self._update("at_set", values)
