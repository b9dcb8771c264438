"""The compiled forms of `scipy.linalg`, with SciPy's signatures. Options that only tune SciPy are accepted."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.argument_types import ArrayLike
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._forms.registry import form
from opsdialect._frontend.batching import vmap
from opsdialect._frontend.dispatch import apply_named as op
from opsdialect._frontend.tracing.trace import current_trace
from opsdialect._functions import linalg
from opsdialect._functions.arrays import concat, pad
from opsdialect._functions.linalg import adjoint, array_of

_TRANS = {0: "N", 1: "T", 2: "H", "N": "N", "T": "T", "C": "H"}
_KINDS = {"general": "gen", "symmetric": "sym", "hermitian": "her", "positive definite": "pos"}


def _refuse(function: str, **options: object) -> None:
    for name in (name for name, is_given in options.items() if is_given):
        raise at_users_line(TypeError(f"scipy.linalg.{function} cannot be compiled with this {name}"))


def _checked(x: ArrayLike, check_finite: bool) -> Any:
    return op("check_finite", x) if check_finite else array_of(x)


def _trans(trans: int | str) -> str:
    if trans not in _TRANS:
        raise at_users_line(ValueError(f'trans is 0, 1, 2, "N", "T" or "C", not {trans!r}'))
    return _TRANS[trans]


def _assumed(a: Any, assume_a: str | None, lower: bool) -> Any:
    """The matrix that `a` stands for, of which SciPy reads only a part."""
    kind = _KINDS.get(assume_a or "gen", assume_a or "gen")
    steps = op("cumsum", op("ones", a.shape[-1] if a.ndim else 1, dtype=np.int64))
    below = op("subtract", steps[:, None], steps)
    parts = {
        "diagonal": (0, 0),
        "tridiagonal": (-1, 1),
        "upper triangular": (-np.inf, 0),
        "lower triangular": (0, np.inf),
    }
    if kind in parts:
        return op("where", (below >= parts[kind][0]) & (below <= parts[kind][1]), a, 0)
    if kind in ("sym", "her", "pos"):
        whole = op(
            "where", below >= 0 if lower else below <= 0, a, op("matrix_transpose", a) if kind == "sym" else adjoint(a)
        )
        return whole if kind == "sym" else op("where", below == 0, op("real", a), whole)
    if kind not in ("gen", "banded"):
        raise at_users_line(ValueError(f"assume_a={assume_a!r} is no kind of matrix"))
    return a


def _by_cholesky(factor: Any, b: Any, lower: bool) -> Array:
    columns = b[:, None] if b.ndim == 1 else b
    for trans in ("N", "H") if lower else ("H", "N"):
        columns = op("solve_triangular", factor, columns, lower=bool(lower), trans=trans)
    solution: Array = columns[..., 0] if b.ndim == 1 else columns
    return solution


@form("scipy.linalg.solve")
def solve(
    a: ArrayLike,
    b: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Array:
    """The `x` with `a @ x == b`. With `assume_a`, only the part of `a` that SciPy reads is read."""
    matrix, given = _checked(a, check_finite), _checked(b, check_finite)
    if _KINDS.get(assume_a or "", assume_a) == "pos":
        factor = op("cholesky", matrix, upper=not lower)
        return _by_cholesky(op("conj", factor) if transposed else factor, given, lower)
    return op("solve", _assumed(matrix, assume_a, lower), given, trans="T" if transposed else "N")


@form("scipy.linalg.solve_triangular")
def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The `x` with `a @ x == b`, from one triangle of `a`."""
    operands = _checked(a, check_finite), _checked(b, check_finite)
    return op("solve_triangular", *operands, lower=bool(lower), trans=_trans(trans), unit=bool(unit_diagonal))


def _on_stacks(function: Callable[..., Array], *operands: Any) -> Array:
    """A function of single matrices, on stacks that broadcast."""
    rank = max(x.ndim for x in operands)
    if rank <= 2:
        return function(*operands)
    is_stacked = [x.ndim == rank and not (isinstance(x.shape[0], int) and x.shape[0] == 1) for x in operands]
    inner = [x if stacked or x.ndim < rank else x[0] for x, stacked in zip(operands, is_stacked)]
    if not any(is_stacked):
        return _on_stacks(function, *inner)[None]
    return vmap(functools.partial(_on_stacks, function), tuple(0 if x else None for x in is_stacked))(*inner)  # type: ignore[no-any-return]


@form("scipy.linalg.solve_banded")
def solve_banded(
    l_and_u: Sequence[int],
    ab: ArrayLike,
    b: ArrayLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The solution for the band with `a[i, j] == ab[u + i - j, j]`. The sparse solver finds it."""
    (below, above), band = map(int, l_and_u), _checked(ab, check_finite)
    if (
        band.ndim < 2
        or min(below, above) < 0
        or (isinstance(band.shape[-2], int) and band.shape[-2] != below + above + 1)
    ):
        raise at_users_line(ValueError("ab must have l + u + 1 rows"), "solve_banded")

    def solve_one(band: Any, b: Any) -> Array:
        size = band.shape[1]
        offsets = tuple(k for k in range(-below, above + 1) if not isinstance(size, int) or not k or abs(k) < size)
        diagonals = (band[above - k, max(k, 0) :] for k in offsets)
        return op("solve", op("diags", *diagonals, offsets=offsets, shape=(size, size)), b)

    return _on_stacks(solve_one, band, _checked(b, check_finite))


@form("scipy.linalg.cholesky")
def cholesky(a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The upper triangular `U` with `U.conj().T @ U == a`, or the `lower` one."""
    return op("cholesky", _checked(a, check_finite), upper=not lower)


@form("scipy.linalg.cho_factor")
def cho_factor(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """What `cho_solve` takes. The other triangle is zero."""
    return cholesky(a, lower, check_finite=check_finite), lower


@form("scipy.linalg.cho_solve")
def cho_solve(c_and_lower: Sequence[Any], b: ArrayLike, overwrite_b: bool = False, check_finite: bool = True) -> Array:
    """The solution from what `cho_factor` gave."""
    factor, lower = _checked(c_and_lower[0], check_finite), c_and_lower[1]
    if current_trace() and not isinstance(lower, bool | int | np.bool):  # it has been an argument
        factor, lower = op("where", lower, factor, adjoint(factor)), True
    return _by_cholesky(factor, _checked(b, check_finite), bool(lower))


@form("scipy.linalg.lu_factor")
def lu_factor(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, Array]:
    """The LU factors of a square matrix, and the pivots."""
    both, pivots = op("lu_factor", _checked(a, check_finite))
    return both, pivots


@form("scipy.linalg.lu_solve")
def lu_solve(
    lu_and_piv: Sequence[Any], b: ArrayLike, trans: int = 0, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """The solution from what `lu_factor` gave."""
    both, order, given, how = lu_and_piv[0], op("row_order", lu_and_piv[1]), _checked(b, check_finite), _trans(trans)

    def rows_in(order: Any, x: Any) -> Array:
        rank = max(x.ndim, order.ndim + 1)
        return op(
            "take_along_axis", x[(None,) * (rank - x.ndim)], order[(None,) * (rank - order.ndim - 1)][..., None], -2
        )

    x = given[:, None] if given.ndim == 1 else given
    x = rows_in(order, x) if how == "N" else x
    for lower in (how == "N", how != "N"):
        x = op("solve_triangular", both, x, lower=lower, trans=how, unit=lower)
    x = x if how == "N" else rows_in(op("argsort", order), x)
    return x[..., 0] if given.ndim == 1 else x


@form("scipy.linalg.inv")
def inv(
    a: ArrayLike,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> Array:
    """The inverse."""
    matrix = _checked(a, check_finite)
    if _KINDS.get(assume_a or "", assume_a) == "pos":
        return solve(matrix, op("eye", matrix.shape[-1], dtype=matrix.dtype), lower, check_finite=False, assume_a="pos")
    return op("inv", _assumed(matrix, assume_a, lower))


@form("scipy.linalg.det")
def det(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The determinant. As in SciPy, it has double precision."""
    matrix = _checked(a, check_finite)
    return op("det", op("astype", matrix, np.promote_types(matrix.dtype, float)))


@form("scipy.linalg.norm")
def norm(
    a: ArrayLike, ord: float | str | None = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True
) -> Array:
    """As `od.linalg.norm`."""
    return op("norm", _checked(a, check_finite), ord, axis, keepdims)


@form("scipy.linalg.eigh")
def eigh(
    a: ArrayLike,
    b: ArrayLike | None = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: None = None,
    driver: str | None = None,
) -> Any:
    """The eigenvalues and eigenvectors of a Hermitian `a`, or of the generalised problem with the definite `b`."""
    _refuse("eigh", subset_by_value=subset_by_value is not None, type=type not in (1, 2, 3))
    matrix = _checked(a, check_finite)
    first, last = (0, -1) if subset_by_index is None else map(int, subset_by_index)
    if subset_by_index is not None and not (
        0 <= first <= last and (not isinstance(n := matrix.shape[-1], int) or last < n)
    ):
        raise at_users_line(ValueError("subset_by_index must be a range of the eigenvalues"), "eigh")
    chosen, triangle = slice(first, last + 1 or None), "L" if lower or b is not None else "U"
    if b is not None:
        other, matrix = _checked(b, check_finite), _assumed(matrix, "her", lower)
        factor = op("cholesky", other if lower else adjoint(other))
        for _ in range(2):
            matrix = adjoint(
                op("solve_triangular", factor, matrix, lower=True)
                if type == 1
                else op("matmul", adjoint(factor), matrix)
            )
    if eigvals_only:
        return op("eigvalsh", matrix, triangle)[..., chosen]
    values, vectors = (x[..., chosen] for x in op("eigh", matrix, triangle))
    if b is not None:
        vectors = (
            op("matmul", factor, vectors)
            if type == 3
            else op("solve_triangular", factor, vectors, lower=True, trans="H")
        )
    return values, vectors


@form("scipy.linalg.eigvalsh")
def eigvalsh(a: ArrayLike, b: ArrayLike | None = None, **options: Any) -> Array:
    """The eigenvalues alone, with the options of `eigh`."""
    values: Array = eigh(a, b, eigvals_only=True, **options)
    return values


@form("scipy.linalg.svd")
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """As `od.linalg.svd`."""
    result = linalg.svd(_checked(a, check_finite), full_matrices, compute_uv)
    return tuple(result) if compute_uv else result


@form("scipy.linalg.qr")
def qr(
    a: ArrayLike,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Array, ...]:
    """`Q` and `R`. The mode is "full", "economic" or "r"."""
    _refuse("qr", pivoting=pivoting, mode=mode not in ("full", "qr", "economic", "r"))
    return tuple(op("qr", _checked(a, check_finite), complete=mode != "economic"))[mode == "r" :]


@form("scipy.linalg.expm")
def expm(A: ArrayLike) -> Array:
    """The exponential of a matrix."""
    matrix = array_of(A)
    return op("expm", op("reshape", matrix, (1, 1)) if matrix.ndim < 2 and matrix.size == 1 else matrix)


@form("scipy.linalg.sqrtm")
def sqrtm(A: ArrayLike, *, blocksize: int | None = None) -> Array:
    """The principal square root. It has the dtype of `A`, so a real matrix whose root is complex raises."""
    return op("sqrtm", A)


@form("scipy.linalg.block_diag")
def block_diag(*arrs: ArrayLike) -> Array:
    """The matrices along the diagonal of one. A vector counts as a row."""
    blocks = [op("reshape", x, (1, x.size)) if x.ndim < 2 else x for x in map(array_of, arrs)]
    stack = () if all(x.ndim == 2 for x in blocks) else np.broadcast_shapes(*(x.shape[:-2] for x in blocks))
    widths, rows = [x.shape[-1] for x in blocks], []
    for n, block in enumerate(blocks):
        sides = *[(0, 0)] * (len(stack) + 1), (sum(widths[:n]), sum(widths[n + 1 :]))
        rows.append(pad(op("broadcast_to", block, (*stack, *block.shape[-2:])), sides))
    return concat(rows, -2)


@form("scipy.linalg.toeplitz")
def toeplitz(c: ArrayLike, r: ArrayLike | None = None) -> Array:
    """The matrix with constant diagonals, the first column `c` and the first row `r`, by default `conj(c)`."""
    column = array_of(c) if array_of(c).ndim else op("reshape", c, 1)
    row = (op("conj", column) if column.dtype.kind == "c" else column) if r is None else array_of(r)
    row = row if row.ndim else op("reshape", row, 1)
    stack = () if row.ndim == column.ndim == 1 else np.broadcast_shapes(row.shape[:-1], column.shape[:-1])
    line = concat([op("broadcast_to", x, (*stack, x.shape[-1])) for x in (row[..., :0:-1], column)], -1)
    down, along = (op("cumsum", op("ones", x.shape[-1], dtype=np.int64)) for x in (column, row))
    return op("take", line, down[:, None] - along + (row.shape[-1] - 1), -1)
