"""The functions of `numpy.linalg` that are more than one op."""

import math
import operator
import string
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from opsdialect._arrays.argument_types import ArrayLike, Axes
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.dispatch import apply_named as op
from opsdialect._functions.arrays import einsum, stack
from opsdialect._functions.construct import asarray
from opsdialect._functions.solve import solve
from opsdialect.ir import dtypes


class EigResult(NamedTuple):
    """What `eig` gives."""

    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    """What `eigh` gives."""

    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    """What `qr` gives."""

    Q: Array
    R: Array


class SVDResult(NamedTuple):
    """What `svd` gives."""

    U: Array
    S: Array
    Vh: Array


def array_of(x: ArrayLike) -> Any:
    """`x` as something with a shape and a dtype, without a copy."""
    return x if hasattr(x, "shape") else asarray(x)


def adjoint(x: Any) -> Any:
    return op("conj", op("matrix_transpose", x))


def _eps(x: Any) -> float:
    return float(np.finfo(dtypes.computed_as(x.dtype) if dtypes.is_inexact(x.dtype) else float).eps)


def eig(a: ArrayLike) -> EigResult:
    """The eigenvalues of a square matrix, and its right eigenvectors as columns. Both are always complex."""
    return EigResult(*op("eig", a))


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns. One triangle is read."""
    return EighResult(*op("eigh", a, UPLO=UPLO))


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """`Q` with orthonormal columns, and the upper triangular `R`. "complete" makes `Q` square; "r" gives only `R`."""
    if mode not in ("reduced", "complete", "r"):
        raise at_users_line(ValueError(f'the mode is "reduced", "complete" or "r", not {mode!r}'), "qr")
    result = QRResult(*op("qr", a, complete=mode == "complete"))
    return result.R if mode == "r" else result


def _from_lower_triangle(a: Any) -> Any:
    rows, columns = op("eye", a.shape[-1]).cumsum(axis=0), op("eye", a.shape[-1])
    return op("where", columns > 0, op("real", a), op("where", rows > 0, a, adjoint(a)))


def svd(a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """`U`, the descending singular values and `Vh`, or the values alone. With `hermitian`, one triangle is read."""
    a = _from_lower_triangle(array_of(a)) if hermitian else a
    return SVDResult(*op("svd", a, full_matrices=bool(full_matrices))) if compute_uv else op("svdvals", a)


def pinv(
    a: ArrayLike, rcond: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = 1e-15
) -> Array:
    """The pseudo-inverse. Singular values up to `rcond`, or `rtol`, times the largest count as zero.

    `rtol=None` stands for the longer side times the dtype's epsilon.
    """
    x = _from_lower_triangle(array_of(a)) if hermitian else array_of(a)
    return op("pinv", x, rcond if rcond is not None else _usual_cutoff(x) if rtol is None else rtol)


def _usual_cutoff(a: Any) -> Any:
    if a.ndim < 2:
        raise at_users_line(LinAlgError("expected a matrix, or a stack of them"))
    m, n = a.shape[-2:]
    return (max(m, n) if isinstance(m + n, int) else op("maximum", m, n)) * _eps(a)


def _count_above(values: Any, limit: Any) -> Array:
    return op("sum", op("greater", values, op("expand_dims", limit, -1)), -1)


def _largest(values: Any) -> Array:
    return op("sum", values[..., :1], -1)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: ArrayLike | None = None) -> tuple[Array, Array, Array, Array]:
    """The shortest `x` with the least `norm(b - a @ x)`; the squared residuals; the rank; and the singular values.

    The residuals are empty unless `a` has more rows than columns. Unlike NumPy's, their shape does not follow the rank.
    """
    matrix, given = array_of(a), array_of(b)
    if matrix.ndim != 2 or given.ndim not in (1, 2):
        raise at_users_line(LinAlgError("expected a matrix, and a vector or a matrix"), "lstsq")
    cutoff = _usual_cutoff(matrix) if rcond is None else op("where", op("less", rcond, 0), _eps(matrix) / 2, rcond)
    matrix = op("astype", matrix, np.result_type(matrix.dtype, op("real", given).dtype))
    x = op("least_squares", matrix, given if given.ndim == 2 else given[:, None], cutoff)
    x, values = x if given.ndim == 2 else x[:, 0], op("svdvals", matrix)
    misfit = op("subtract", given, op("matmul", matrix, x))
    residuals = op("reshape", op("sum", op("square", op("abs", misfit)), 0), -1)
    rank = op("astype", _count_above(values, cutoff * _largest(values)), np.int32)
    return x, residuals[: residuals.shape[0] * (matrix.shape[0] > matrix.shape[1])], rank, values


def matrix_rank(
    A: ArrayLike, tol: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> Array:
    """How many singular values are above `tol`, or above `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise at_users_line(ValueError("give tol or rtol, and not both"), "matrix_rank")
    if (a := array_of(A)).ndim < 2:
        return op("astype", op("any", a), np.int64)
    values = svd(a, compute_uv=False, hermitian=hermitian)
    return _count_above(values, _largest(values) * (_usual_cutoff(a) if rtol is None else rtol) if tol is None else tol)


def cond(x: ArrayLike, p: float | str | None = None) -> Array:
    """The condition number in the norm `p`, by default 2. That of a singular matrix is infinite, or huge."""
    if p is None or p in (2, -2):
        values = op("svdvals", x)
        ends = op("max", values, -1), op("min", values, -1)
        return op("where", ends[0] == 0, math.inf, op("divide", *(ends[::-1] if p == -2 else ends)))
    inverse = op("inverse_or_infinite", x)
    is_singular = op("any", op("isinf", inverse), (-2, -1))
    inverse = op("where", op("expand_dims", is_singular, (-2, -1)), 0, inverse)
    return op("where", is_singular, math.inf, op("multiply", matrix_norm(x, ord=p), matrix_norm(inverse, ord=p)))


def matrix_power(a: ArrayLike, n: int) -> Array:
    """A square matrix to a whole power, which must be known when it is traced."""
    power, count, result = array_of(a), operator.index(n), None
    if power.ndim < 2 or (isinstance(power.shape[-1], int) and power.shape[-2] != power.shape[-1]):
        raise at_users_line(LinAlgError("expected a square matrix, or a stack of them"), "matrix_power")
    if not count:
        return op("broadcast_to", op("eye", power.shape[-1], dtype=power.dtype), power.shape)
    power = op("inv", power) if count < 0 else op("astype", power, power.dtype)
    for place, digit in enumerate(reversed(f"{abs(count):b}")):
        power = op("matmul", power, power) if place else power
        result = result if digit == "0" else power if result is None else op("matmul", result, power)
    return result  # type: ignore[return-value]


def multi_dot(arrays: Sequence[ArrayLike]) -> Array:
    """The product of matrices, in the cheapest order. The first and the last may be vectors."""
    operands, letters = list(map(array_of, arrays)), string.ascii_letters
    if len(operands) >= len(letters):
        return multi_dot([multi_dot(operands[: len(letters) - 1]), *operands[len(letters) - 1 :]])
    if len(operands) < 2 or any(x.ndim != 2 for x in operands[1:-1]) or {operands[0].ndim, operands[-1].ndim} - {1, 2}:
        raise at_users_line(
            ValueError("expected two or more matrices; the first and the last may be vectors"), "multi_dot"
        )
    terms = [letters[n : n + 2] for n in range(len(operands))]
    terms[0], terms[-1] = terms[0][2 - operands[0].ndim :], terms[-1][: operands[-1].ndim]
    for left, right in pairwise(operands):  # einsum would stretch an extent of 1
        if isinstance(left.shape[-1] + right.shape[0], int) and left.shape[-1] != right.shape[0]:
            raise at_users_line(ValueError(f"the shapes {left.shape} and {right.shape} do not match"), "multi_dot")
    return einsum(f"{','.join(terms)}->{terms[0][:-1]}{terms[-1][1:]}", *operands)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """The `x` with `tensordot(a, x, x.ndim) == b`. The `axes` of `a` are first moved to its end."""
    tensor, given = array_of(a), array_of(b)
    last = normalize_axis_tuple(tuple(axes or ()), tensor.ndim)
    tensor = op("transpose", tensor, (*(axis for axis in range(tensor.ndim) if axis not in last), *last))
    shape = tensor.shape[given.ndim :]
    return op("reshape", solve(op("reshape", tensor, (-1, math.prod(shape))), op("reshape", given, -1)), shape)


def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """The inverse for `tensordot` over the first `ind` axes."""
    if ind <= 0:
        raise at_users_line(ValueError("ind must be positive"), "tensorinv")
    shape = array_of(a).shape
    return op("reshape", op("inv", op("reshape", a, (-1, math.prod(shape[ind:])))), (*shape[ind:], *shape[:ind]))


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """The sum along a diagonal of the last two axes."""
    return op("trace", x, offset, -2, -1, dtype)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A diagonal of the last two axes."""
    return op("diagonal", x, offset, -2, -1)


def _along(x: ArrayLike, axis: int) -> Any:
    """With that axis last."""
    rank = array_of(x).ndim
    (own,) = normalize_axis_tuple(axis, rank)
    return op("transpose", x, (*(other for other in range(rank) if other != own), own))


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of three elements."""
    u, v = _along(x1, axis), _along(x2, axis)
    if any(isinstance(x.shape[-1], int) and x.shape[-1] != 3 for x in (u, v)):
        raise at_users_line(ValueError("expected vectors of three elements"), "cross")
    u, v = (op("reshape", x, (*x.shape[:-1], 3)) for x in (u, v))
    return stack([u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in ((1, 2), (2, 0), (0, 1))], axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The outer product of two vectors."""
    if (array_of(x1).ndim, array_of(x2).ndim) != (1, 1):
        raise at_users_line(ValueError("expected two vectors"), "outer")
    return op("outer", x1, x2)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: int | Sequence[Axes] = 2) -> Array:
    """As `od.tensordot`."""
    return op("tensordot", x1, x2, axes)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """As `od.matmul`."""
    return op("matmul", x1, x2)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """As `od.matrix_transpose`."""
    return op("matrix_transpose", x)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    """A norm over the last two axes."""
    return op("norm", x, ord, (-2, -1), keepdims)


def vector_norm(x: ArrayLike, /, *, axis: Axes | None = None, keepdims: bool = False, ord: float | None = 2) -> Array:
    """A norm of the vectors that some axes make up together, by default all."""
    array = array_of(x)
    axes = tuple(range(array.ndim)) if axis is None else normalize_axis_tuple(axis, array.ndim)  # type: ignore[arg-type]
    others = [n for n in range(array.ndim) if n not in axes]
    shape = *(array.shape[n] for n in others), math.prod(array.shape[n] for n in axes)
    lengths = op("norm", op("reshape", op("transpose", array, (*others, *axes)), shape), ord, -1)
    return op("expand_dims", lengths, axes) if keepdims else lengths


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along an axis."""
    u, v = _along(x1, axis), _along(x2, axis)
    return op("matmul", (op("conj", u) if u.dtype.kind == "c" else u)[..., None, :], v[..., None])[..., 0, 0]


OF_NUMPY: list[Any] = [
    *(cond, cross, diagonal, eig, eigh, lstsq, matmul, matrix_norm, matrix_power, matrix_rank),
    *(matrix_transpose, multi_dot, outer, pinv, qr, svd, tensordot, tensorinv, tensorsolve, trace, vecdot, vector_norm),
]
