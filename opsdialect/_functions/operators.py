"""SciPy's `LinearOperator` for traced values. Importing this imports SciPy's solvers, so do it only where needed."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from opsdialect._algorithms.krylov.linearity import adjoint
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.batching import vmap
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.dispatch import apply_named as op
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced, is_sparse, spec_of_leaf
from opsdialect._functions.construct import asarray
from opsdialect.ir import dtypes
from opsdialect.ir.specs import spec_of

Product = Callable[[Any], Any]


def _array(x: Any) -> Any:
    """A copy, so that a function may change it, which is no `numpy.matrix`."""
    return op("to_dense", x) if is_sparse(x) else asarray(x)


def _differ(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two shapes are known to. Extents that only a run knows are compared then, by the ops."""
    pairs = [(a, b) for a, b in zip(first, second) if not isinstance(a, Traced) and not isinstance(b, Traced)]
    return len(first) != len(second) or any(a != b for a, b in pairs)


def _is_scalar(x: Any) -> bool:
    return np.isscalar(x) or getattr(x, "ndim", None) == 0


class Operator(LinearOperator):
    """A linear map whose products can be traced.

    `forward` and `backward`, which is the adjoint, each take a vector or a matrix of columns. `matrix` is the stored
    matrix, if the operator is no more than that.
    """

    def __init__(self, shape: Sequence[Any], dtype: Any, forward: Product, backward: Product, matrix: Any = None):
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)  # type: ignore[misc]  # SciPy's takes no traced shape
        self._forward, self._backward, self.matrix = forward, backward, matrix

    def matvec(self, x: Any) -> Any:
        x = _array(x)
        if _differ(x.shape, (self.shape[1], 1)[: max(x.ndim, 1)]):
            raise self._mismatch(x)
        y = self._forward(x.reshape(self.shape[1]))
        return y if x.ndim == 1 else y[:, None]

    def matmat(self, X: Any) -> Any:
        X = _array(X)
        if X.ndim != 2 or _differ(X.shape[:1], self.shape[1:]):
            raise self._mismatch(X)
        return self._forward(X)

    def rmatvec(self, x: Any) -> Any:
        return self.H.matvec(x)

    def rmatmat(self, X: Any) -> Any:
        return self.H.matmat(X)

    _matvec, _matmat, _rmatvec, _rmatmat = matvec, matmat, rmatvec, rmatmat

    def _mismatch(self, other: Any) -> Exception:
        return at_users_line(ValueError(f"an operator of shape {self.shape} does not fit the shape {other.shape}"))

    def _adjoint(self) -> Operator:
        return Operator(self.shape[::-1], self.dtype, self._backward, self._forward)

    def _transpose(self) -> Operator:
        def conjugated(product: Product) -> Product:
            return lambda x: product(op("conj", x)).conj()

        return Operator(self.shape[::-1], self.dtype, conjugated(self._backward), conjugated(self._forward))

    def dot(self, x: Any) -> Any:
        if _is_scalar(x):
            dtype = np.result_type(self.dtype, getattr(x, "dtype", x))
            forward, backward, x = self._forward, self._backward, x.copy() if hasattr(x, "copy") else x
            conjugate = op("conj", x) if np.iscomplexobj(x) else x
            return Operator(self.shape, dtype, lambda v: x * forward(v), lambda v: conjugate * backward(v))
        if not isinstance(x, LinearOperator):
            return self.matvec(x) if np.ndim(x) == 1 else self.matmat(x)
        right = as_operator(x)
        if _differ(self.shape[1:], right.shape[:1]):
            raise self._mismatch(right)
        return Operator(
            (self.shape[0], right.shape[1]),
            np.result_type(self.dtype, right.dtype),
            lambda v: self._forward(right._forward(v)),
            lambda v: right._backward(self._backward(v)),
        )

    def __rmul__(self, x: Any) -> Any:
        if _is_scalar(x):
            return self.dot(x)
        return as_operator(x).dot(self) if isinstance(x, LinearOperator) else self.T.dot(_array(x).T).T

    def __truediv__(self, x: Any) -> Any:
        if not _is_scalar(x):
            raise at_users_line(ValueError("an operator can be divided only by a scalar"))
        return self.dot(1 / x)

    def __neg__(self) -> Any:
        return self.dot(-1)

    def __add__(self, x: Any) -> Any:
        if not isinstance(x, LinearOperator):
            return NotImplemented
        other = as_operator(x)
        if _differ(self.shape, other.shape):
            raise self._mismatch(other)
        return Operator(
            self.shape,
            np.result_type(self.dtype, other.dtype),
            lambda v: self._forward(v) + other._forward(v),
            lambda v: self._backward(v) + other._backward(v),
        )

    __radd__ = __add__

    def __pow__(self, p: Any) -> Any:
        power = concrete(p, "the power of an operator")
        if _differ(self.shape[:1], self.shape[1:]) or not isinstance(power, int | np.integer) or power < 0:
            raise at_users_line(ValueError("expected a square operator, and a power that is a whole number from 0"))
        return functools.reduce(operator.matmul, [self] * int(power), _identity(self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"<{self.shape[0]}x{self.shape[1]} traced LinearOperator with dtype={self.dtype}>"


def _identity(shape: Sequence[Any], dtype: Any) -> Operator:
    return Operator(shape, dtype, _array, _array)


def _of_matrix(A: Any) -> Operator:
    matrix = asarray(A)
    if matrix.ndim > 2:
        raise at_users_line(ValueError(f"expected a matrix, not the shape {matrix.shape}"))
    matrix = matrix if matrix.ndim == 2 else matrix.reshape(1, -1)
    return Operator(matrix.shape, matrix.dtype, lambda x: matrix @ x, lambda x: matrix.T.conj() @ x, matrix)


def _applied(function: Product, x: Any) -> Any:
    """A function in C, such as SuperLU's `solve`, refuses a traced value in words that give no line and no remedy."""
    try:
        return function(x.copy())
    except TypeError as error:
        if not str(error).endswith(f"not {Traced.__name__}"):
            raise
        advice = "use od.linalg.factor(A).solve for SciPy's factors, or call it through od.pure_callback"
        raise at_users_line(TypeError(f"an operator's function is traced, but {error}; {advice}")) from error


def _either_rank(rows: Any, of_vector: Product | None, of_columns: Product | None) -> Product:
    """One product for vectors and matrices, from at least one of the two."""

    def fitted(y: Any, *columns: Any) -> Any:
        y, shape = _array(y), (rows, *columns)
        if _differ(y.shape, shape) and (columns or _differ([y.size], shape)):
            raise at_users_line(ValueError(f"the operator's function must give the shape {shape}, not {y.shape}"))
        return y.reshape(shape)

    def product(x: Any) -> Any:
        if x.ndim == 2:
            return fitted(_applied(of_columns, x), x.shape[1]) if of_columns else vmap(product, 1, 1)(x)
        return fitted(_applied(of_vector, x)) if of_vector else product(x[:, None])[:, 0]

    return product


def from_functions(
    shape: Any,
    matvec: Product | None,
    rmatvec: Product | None = None,
    matmat: Product | None = None,
    dtype: Any = None,
    rmatmat: Product | None = None,
) -> Operator:
    """As SciPy's constructor. Without `rmatvec` and `rmatmat`, the adjoint is found by transposition."""
    shape = tuple(e if isinstance(e, Traced) else operator.index(e) for e in shape)
    if len(shape) != 2 or any(not isinstance(e, Traced) and e < 0 for e in shape):
        raise at_users_line(ValueError(f"the shape of an operator is two lengths, not {shape}"))
    if not (callable(matvec) or callable(matmat)):
        raise at_users_line(TypeError(f"expected a function as matvec, not {type(matvec).__name__}"))
    forward = _either_rank(shape[0], matvec, matmat)
    if dtype is None:  # as in SciPy, what it makes of the narrowest type
        dtype = spec_of(trace_function(lambda: forward(op("zeros", shape[1], np.int8)), []).result_types[0]).dtype

    def transposed(y: Any) -> Any:
        def record(y: Traced) -> Traced:
            like = op("zeros", shape[1], y.dtype)
            return active_trace().record(adjoint, [like, y], {}, [trace_function(forward, [spec_of_leaf(like)])])[0]

        return run_traced(record, y.astype(dtypes.computed_as(np.result_type(dtype, y.dtype, 1.0))), "rmatvec")

    backward = _either_rank(shape[1], rmatvec or (None if rmatmat else transposed), rmatmat)
    return Operator(shape, dtype, forward, backward)


_COMPOSITIONS: dict[str, Callable[..., Any]] = {
    "_SumLinearOperator": lambda A, B: as_operator(A) + B,
    "_ProductLinearOperator": lambda A, B: as_operator(A) @ B,
    "_ScaledLinearOperator": lambda A, scalar: as_operator(A) * scalar,
    "_PowerLinearOperator": lambda A, power: as_operator(A) ** power,
    "_AdjointLinearOperator": lambda A: as_operator(A).H,
    "_TransposedLinearOperator": lambda A: as_operator(A).T,
    "_AdjointMatrixOperator": lambda A: as_operator(A).H,
    "MatrixLinearOperator": _of_matrix,
}
"""SciPy's own methods convert to NumPy's arrays, so its operators are built again here from their `args`."""


def _of_scipy(A: Any) -> Operator:
    kind = type(A)
    name = kind.__name__ if kind.__module__ == LinearOperator.__module__ else ""
    if name in _COMPOSITIONS:
        composed: Operator = _COMPOSITIONS[name](*A.args)
        return composed
    if name == "IdentityOperator":
        return _identity(A.shape, A.dtype or np.int8)

    def given(method: str) -> Any:
        if name == "_CustomLinearOperator":
            return getattr(A, f"{name}__{method}_impl")
        own = [key for key in (f"_{method}", method) if getattr(kind, key) is not getattr(LinearOperator, key)]
        return getattr(A, own[0]) if own else None

    matvec, rmatvec, matmat, rmatmat = map(given, ("matvec", "rmatvec", "matmat", "rmatmat"))
    if name and not (matvec or matmat) and (rmatvec or rmatmat):  # the adjoint of one that had no rmatvec
        return _of_scipy(A.H)._adjoint()
    return from_functions(A.shape, matvec, rmatvec, matmat, A.dtype, rmatmat)


def as_operator(A: Any, shape: Sequence[Any] | None = None) -> Operator:
    """Any matrix or operator, as one whose products can be traced. With a `shape`, a function serves too."""
    if isinstance(A, Operator):
        return A
    if isinstance(A, LinearOperator):
        return _of_scipy(A)
    if hasattr(A, "shape") and hasattr(A, "matvec"):
        rmatvec, matmat, dtype, rmatmat = (getattr(A, key, None) for key in ("rmatvec", "matmat", "dtype", "rmatmat"))
        return from_functions(A.shape, A.matvec, rmatvec, matmat, dtype, rmatmat)
    if callable(A) and shape is None:
        raise at_users_line(TypeError("a function has no shape; give it one with LinearOperator(shape, function)"))
    return from_functions(shape, A) if callable(A) else _of_matrix(A)
