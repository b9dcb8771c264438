"""`Traced`: what a user's function gets in place of an array."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from opsdialect._arrays.arguments import as_argument, has_array_protocol, spec_of_argument
from opsdialect._arrays.blame import Refusal, at_users_line
from opsdialect._arrays.holder import plain
from opsdialect._arrays.methods import ArrayMethods, At, only_if_sparse
from opsdialect._arrays.ndarray_methods import NdarrayMethods
from opsdialect._arrays.operations import operations
from opsdialect._arrays.scipy_callers import array_for_scipy
from opsdialect._arrays.sparse_array import SparseArray, is_matrix, is_scipy
from opsdialect._frontend.tracing.sole_names import rebinds_its_only_name
from opsdialect._frontend.tracing.stand_in import Memory, StandIn, Strides, storage_of, strides_of
from opsdialect._frontend.tracing.unpacking import names_to_fill
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Spec
from opsdialect.ir.specs import spec_of
from opsdialect.runtime.users_code import users_position

NO_PLAIN_TARGET = (
    "only an array made in the function takes traced values, so write `import opsdialect.numpy as np`, "
    "and make it with `np.zeros(n)` or, for a copy, `np.array(old)`; "
    "copy a sparse matrix by `sparse.csr_array(old, copy=True)` of opsdialect.scipy"
)
SEEN_CLASS: Any = property(
    lambda x: operations().class_seen_from(x, sys._getframe(1)), vars(object)["__class__"].__set__
)
"""`isinstance` asks for `__class__` if the type itself does not match."""


def _in_place(name: str) -> Callable[[Traced, Any], Traced]:
    def operate(self: Traced, other: Any) -> Traced:
        result: Traced = operations().in_place(name, self, other)
        return result

    return operate


class _Flat:
    """What `x.flat` gives."""

    def __init__(self, array: Traced) -> None:
        self._array = array

    def __getitem__(self, key: object) -> Any:
        return self._array.flatten()[key]

    def __setitem__(self, key: object, values: Any) -> None:
        elements = self._array.flatten()
        if np.ndim(values := operations().numpy_method("asarray", [values], {})):  # they repeat, and do not broadcast
            shape, ones = elements[key].shape, operations().method("ones_like", elements[key], dtype=np.int64)
            values = values.ravel()[(ones.cumsum() - 1) % values.size].reshape(shape)
        elements[key] = values
        self._array[...] = elements.reshape(self._array.shape)

    def __len__(self) -> int:
        return len(self._array.flatten())

    def __iter__(self) -> Iterator[Any]:
        """Python would otherwise index until that raises, which for a run-time length it never does."""
        return (self[position] for position in range(len(self)))


class Traced(StandIn, NdarrayMethods):
    """What stands for an array, a sparse array or a Python scalar while a function is traced."""

    __slots__ = ()
    __class__ = SEEN_CLASS

    def __init__(self, trace: object, ssa: SSAValue) -> None:
        super().__init__(Memory(trace))
        self._ssa = ssa

    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("subtract"), _in_place("multiply")
    __itruediv__, __ifloordiv__, __imod__ = _in_place("divide"), _in_place("floor_divide"), _in_place("remainder")
    __ipow__, __imatmul__ = _in_place("pow"), _in_place("matmul")
    __iand__, __ior__, __ixor__ = _in_place("bitwise_and"), _in_place("bitwise_or"), _in_place("bitwise_xor")
    __ilshift__, __irshift__ = _in_place("bitwise_left_shift"), _in_place("bitwise_right_shift")

    def copy(self, order: str = "C") -> Traced:
        """The same value, which changes on its own. It costs nothing when the function runs."""
        if order != "C":
            return operations().numpy_function(np.copy, (self, order), {})  # type: ignore[no-any-return]
        copied = self.__copy__()
        copied._strides = Strides.CONTIGUOUS
        return copied

    def __copy__(self) -> Traced:
        """A copy whose axes lie in memory as these do."""
        copied: Traced = operations().copy(self)
        return copied

    def __deepcopy__(self, memo: object) -> Traced:
        return self.__copy__()

    @property
    def _spec(self) -> Spec:
        return spec_of(self._ssa.type)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._spec.dtype

    @property
    def ndim(self) -> int:
        return len(self._spec.shape)

    @property
    def shape(self) -> tuple[Any, ...]:
        """An extent that is known only at run time is a traced integer."""
        static: Any = self._spec.shape
        return tuple(e if e >= 0 else operations().method("dim", self, axis=a) for a, e in enumerate(static))

    @property
    def format(self) -> str:
        if self._spec.layout is None:
            raise AttributeError("only a sparse array has a format")
        return self._spec.layout.format

    @property
    def _is_sparse(self) -> bool:
        return self._spec.layout is not None

    values = only_if_sparse(property(lambda self: self._operate("values", self)))
    nnz = only_if_sparse(property(lambda self: self.getnnz()))

    @property
    def size(self) -> int:
        """The number of elements; of a sparse array, as in SciPy, the number that are stored."""
        return math.prod((operations().sparse_members["shown"](self).values if self._is_sparse else self).shape)

    @property
    def at(self) -> At:
        """`x.at[key].add(v)` and `x.at[key].set(v)` give updated copies."""
        return At(self, fixed=True)

    def conj(self) -> Any:
        """The complex conjugate. As in NumPy, that of a real dense array is this same array."""
        return super().conj() if self._spec.layout or dtypes.is_complex(self.dtype) else self

    def todense(self) -> Any:
        """A dense array, with zeros for the absent entries. That of an `spmatrix` acts as a `numpy.matrix`."""
        return standing_for(self._operate("to_dense", self), self)

    @property
    def A(self) -> Traced:
        """What stands for a `numpy.matrix`, as an array."""
        if not self._is_matrix or self._spec.layout:
            raise AttributeError("only a numpy.matrix has A and A1")
        array: Traced = self.reshape(self.shape)
        array._is_matrix = False
        return array

    @property
    def A1(self) -> Any:
        """What stands for a `numpy.matrix`, as a vector."""
        return self.A.ravel()

    def __getitem__(self, key: object) -> Any:
        is_drafted = self._pending is not None and self._is_sparse
        return (operations().sparse_members["read"] if is_drafted else ArrayMethods.__getitem__)(self, key)

    def __setitem__(self, key: object, values: object) -> None:
        (operations().sparse_members["assign"] if self._is_sparse else operations().assign)(self, key, values)

    def fill(self, value: object) -> None:
        """Set every element."""
        self[...] = value

    flat = property(_Flat, lambda self, values: self.flat.__setitem__(slice(None), values))
    real = property(lambda self: self._operate("real", self), lambda self, values: self.real.fill(values))
    imag = property(lambda self: self._operate("imag", self), lambda self, values: self.imag.fill(values))

    def ravel(self, order: str = "C") -> Traced:
        """The same elements along one axis. Unlike `reshape`, it is a view only of a contiguous array."""
        if order != "C":
            return operations().numpy_function(np.ravel, (self, order), {})  # type: ignore[no-any-return]
        flat: Traced = self.reshape(-1)
        strides = strides_of(self)
        if flat._view:
            is_assumed = bool(strides & Strides.ASSUMED)
            flat._view = None if strides & Strides.GAPS else flat._view._replace(is_assumed=is_assumed)
        return flat

    def __len__(self) -> int:
        if not self.ndim:
            raise at_users_line(TypeError("a scalar has no length"))
        if isinstance(length := self.shape[0], Traced):
            raise self._unknown("length", "write x.shape[0] for len(x), and od.scan for a loop over its rows")
        return operator.index(length)

    def __iter__(self) -> Iterator[Traced]:
        if self.ndim and isinstance(self.shape[0], Traced) and (count := names_to_fill(sys._getframe(1))):
            problem = f"expected {count} values to unpack"
            first = self._operate("require", 0, self.shape[0] == count, problem)
            return (self[first + row] for row in range(count))
        return (self[row] for row in range(len(self)))  # each is read when its turn comes

    def _unknown(self, wanted: str, advice: str) -> Exception:
        return Refusal(f"a traced {self._spec} has no {wanted} until the function runs", advice)

    def __bool__(self) -> bool:
        raise self._unknown("truth", "use od.where or od.cond, or name the argument in static_argnums")

    def __index__(self) -> int:
        raise self._unknown("value", "loop with od.fori_loop, or name the argument in static_argnums")

    def __format__(self, spec: str) -> str:
        if spec:
            raise self._unknown("value", f'to print it then, write od.debug.print("{{:{spec}}}", x)')
        return str(self)

    def item(self, *index: object) -> Any:
        """It raises, since Python's numbers cannot be traced."""
        raise at_users_line(TypeError("a traced value is no Python number; leave out .item(), or write x[i]"))

    def tolist(self) -> Any:
        """It raises, since Python's numbers cannot be traced."""
        raise at_users_line(TypeError("a traced value holds no Python numbers; write list(x) for its traced rows"))

    def __round__(self, decimals: int | None = None) -> Any:
        if decimals is None and not self.ndim:  # Python gives an integer, of any size
            raise self._unknown("value", "write od.round(x), and .astype(int) for an integer")
        return self.round(decimals or 0)

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        if modulus is not None:
            raise at_users_line(TypeError("pow with a modulus cannot be compiled; write x**y % m if that fits 64 bits"))
        return NdarrayMethods.__pow__(self, exponent)  # `self` may be a `Known`

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if rebinds_its_only_name(inputs, keywords, sys._getframe(1)):
            keywords["out"] = (operations().copy(inputs[0]),)
        return super().__array_ufunc__(ufunc, method, *inputs, **keywords)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        if (stand_in := array_for_scipy(self)) is not None:
            return stand_in
        if dtype is not None and not self.ndim:
            raise self._unknown("value", f"for np.{np.dtype(dtype)}(x), write x.astype(np.{np.dtype(dtype)})")
        raise self._unknown("elements", "use functions that compile, or call what needs them through od.pure_callback")

    def __repr__(self) -> str:
        return f"Traced({self._spec})"


class EscapedError(ValueError):
    """A traced value is used where nothing is being traced."""


def escaped(value: Traced) -> Exception:
    return EscapedError(f"{users_position()}: {value!r} is used after its function has ended; return it instead")


def standing_for(traced: Traced, given: object) -> Traced:
    """`traced`, which remembers the strides, and if the user gave a matrix for which `*` has another meaning."""
    traced._is_matrix, traced._strides = is_matrix(given), strides_of(given)
    if traced._spec.layout and is_sparse(given):
        traced._storage = storage_of(given)
    if isinstance(given, np.ndarray):  # the next call may give other strides
        traced._strides |= Strides.ASSUMED
    return traced


def is_sparse(x: object) -> bool:
    return x._spec.layout is not None if isinstance(x, Traced) else isinstance(x, SparseArray) or is_scipy(plain(x))


def is_array(leaf: object) -> bool:
    """Whether it is traced or can be, and is not a Python number."""
    return isinstance(leaf, Traced) or is_scipy(leaf) or has_array_protocol(leaf)


def spec_of_leaf(leaf: object) -> Spec:
    return leaf._spec if isinstance(leaf, Traced) else spec_of_argument(as_argument(leaf))
