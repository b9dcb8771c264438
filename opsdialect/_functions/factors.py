"""`linalg.factor` and `linalg.slogdet`."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from opsdialect._algorithms import determinants
from opsdialect._algorithms.solve import solve
from opsdialect._arrays.argument_types import ArrayLike
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._direct import calls  # noqa: F401 (it registers host functions)
from opsdialect._direct.living import factors_of, living_factors
from opsdialect._frontend.dispatch import apply
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._frontend.trees import Container
from opsdialect.ir import dtypes
from opsdialect.runtime.patterns.pattern import Pattern


class SlogdetResult(NamedTuple):
    """What `slogdet` gives."""

    sign: Array
    logabsdet: Array


def slogdet(A: ArrayLike) -> SlogdetResult:
    """The sign of the determinant of a sparse or dense square matrix, and the logarithm of its modulus.

    As in NumPy, a dense `A` may be a stack, and a zero determinant gives 0 and `-inf`. The gradient of the logarithm is
    `inv(A).conj().T`, on the pattern of a sparse `A`. That has no further derivative.
    """
    return SlogdetResult(*apply(determinants.slogdet, [A]))


def factor(A: ArrayLike) -> "Factors":
    """The factors of a sparse or dense square matrix. It raises `numpy.linalg.LinAlgError` if `A` is singular."""
    factors: Factors = apply(determinants.factor, [A], finish=lambda matrix: Factors._of_children([matrix]))
    return factors


def _contents(matrix: Any) -> tuple[Any, Pattern | None] | None:
    """Its values and its pattern, unless it only stands for a matrix."""
    if not isinstance(matrix, SparseArray | DeviceArray | np.ndarray) or len(matrix.shape) != 2:
        return None
    pattern = matrix.pattern if isinstance(matrix, SparseArray) else None
    values = np.ascontiguousarray(matrix._values if isinstance(matrix, SparseArray) else matrix)
    is_floating = values.dtype.kind in "fc" and dtypes.computed_as(values.dtype) == values.dtype
    return (values, pattern) if is_floating and len(set(matrix.shape)) == 1 else None


class Factors(Container):
    """The factors of a matrix. Make them with `linalg.factor`.

    They can be passed to compiled functions, returned from them and captured by them. Made in a trace, they are
    differentiable in the matrix.
    """

    __slots__ = ("_held", "_matrix")
    _matrix: Any
    _held: Any
    """The numbers themselves. While they live, compiled code finds them by the matrix's contents."""

    def __init__(self) -> None:
        raise TypeError("make Factors with od.linalg.factor")

    @classmethod
    def _of_children(cls, children: Sequence[Any]) -> Self:
        factors, (matrix,) = object.__new__(cls), children
        factors._matrix = matrix
        factors._held = living_factors(*contents) if (contents := _contents(matrix)) else None
        return factors

    def _children(self) -> tuple[Any, ...]:
        if self._held is None and (contents := _contents(self._matrix)):
            self._held = factors_of(*contents)
        return (self._matrix,)

    @property
    def matrix(self) -> Array:
        """What was factorised. Of a gradient with respect to factors, this is the gradient for the matrix."""
        return self._matrix.copy() if isinstance(self._matrix, np.ndarray | Traced) else self._matrix

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._matrix.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self._matrix.dtype
        return dtype

    @property
    def method(self) -> str:
        """One of "cholesky", "ldl" and "lu"; or "superlu", once a sparse matrix has needed SciPy's factors."""
        if isinstance(self._children()[0], Traced):
            raise at_users_line(TypeError("the method is chosen at run time; return the factors, and look at it then"))
        if self._held is None:
            raise at_users_line(TypeError("these are the factors of a batch, or of another library's array"), "method")
        return str(self._held.method)

    def solve(self, b: ArrayLike, trans: str = "N") -> Array:
        """The `x` with `A @ x == b`, in the factors' precision. `trans` is "T" for `A.T`, or "H" for `A.conj().T`."""
        return apply(solve, [*self._children(), b], {"trans": trans, "keeps_precision": True})

    def slogdet(self) -> SlogdetResult:
        """As `linalg.slogdet` gives it."""
        return slogdet(*self._children())

    def inverse_entries(self) -> Array:
        """`inv(A)`. That of a sparse `A` has only the entries of `A` and the diagonal, and no derivative."""
        return apply(determinants.inverse_entries, self._children())

    def __reduce__(self) -> tuple[Any, ...]:
        return factor, (self._matrix,)

    def __repr__(self) -> str:
        return (
            f"Factors({self._matrix!r})"
            if isinstance(self._matrix, Traced)
            else f"Factors(shape={self.shape}, dtype={self.dtype})"
        )
