"""The direct solvers of `scipy.sparse.linalg`, and its functions of matrices. Options that only tune are accepted."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._arrays.argument_types import ArrayLike
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._forms.registry import form
from opsdialect._forms.scipy.sparse_blocks import triangle
from opsdialect._forms.scipy.sparse_construction import as_sparse, finished
from opsdialect._frontend.control import scan
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.matrices import matrix_power
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect._frontend.tracing.traced import is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.construct import eye
from opsdialect._functions.eigen import svds
from opsdialect._functions.factors import Factors, factor
from opsdialect.runtime.users_code import users_position


def _is_column(b: Any) -> bool:
    return b.ndim == 2 and not has_traced(b.shape[1]) and b.shape[1] == 1


def _dense(b: Any, name: str) -> Any:
    b = od.asarray(b)
    if is_sparse(b) and b.ndim > 1 and not _is_column(b):
        advice = "if it fits in memory as a dense one, call .toarray() on it"
        raise at_users_line(TypeError(f"{name} cannot be compiled for a sparse matrix on the right; {advice}"))
    return b.to_dense() if is_sparse(b) else b


@form("scipy.sparse.linalg.spsolve")
def _spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    b = _dense(b, "spsolve")
    return od.linalg.solve(A, b[:, 0] if _is_column(b) else b)


class SuperLU(Factors):
    """What `splu` gives in a trace."""

    __slots__ = ()

    def solve(self, rhs: ArrayLike, trans: str = "N") -> Array:
        return super().solve(rhs, trans)

    def __getattr__(self, name: str) -> Any:
        problem = f"in a trace, the factors of splu are not SciPy's, and have no {name}"
        raise AttributeError(f"{users_position()}: {problem}; they have solve, slogdet and shape")


@form("scipy.sparse.linalg.splu", always=True)
def _splu(
    A: Any,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: Any = None,
) -> SuperLU:
    return SuperLU._of_children(factor(A)._children())


@form("scipy.sparse.linalg.factorized", always=True)
def _factorized(A: Any) -> Callable[..., Array]:
    return _splu(A).solve


@form("scipy.sparse.linalg.spsolve_triangular")
def _spsolve_triangular(
    A: Any,
    b: Any,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Any:
    A, b = as_sparse(A), od.asarray(b)
    part = triangle(A, operator.le if lower else operator.ge, (-1 if lower else 1) * bool(unit_diagonal))
    part = part + eye(A.shape[0], dtype=A.dtype) if unit_diagonal else part
    dtype = np.result_type(A.dtype, np.float32, b.dtype)
    return apply_named("sparse_solve_triangular", part, od.asarray(b, dtype), lower=bool(lower))


@form("scipy.sparse.linalg.expm_multiply")
def _expm_multiply(
    A: Any, B: Any, start: Any = None, stop: Any = None, num: Any = None, endpoint: Any = None, traceA: Any = None
) -> Any:
    if is_sparse(B):
        raise at_users_line(TypeError("expm_multiply cannot be compiled for a sparse B; call .toarray() on it"))
    A, B = od.asarray(A), od.asarray(B)
    if all(x is None for x in (start, stop, num, endpoint)):
        return od.linalg.expm_multiply(A, B)
    count = 50 if num is None else operator.index(concrete(num, "num"))
    if start is None or stop is None or count < 2:
        raise at_users_line(ValueError("expm_multiply over an interval needs start, stop and at least two times"))
    A = od.asarray(A, np.result_type(A.dtype, np.float64))
    step = A * ((stop - start) / (count if endpoint is not None and not endpoint else count - 1))
    first = od.linalg.expm_multiply(A * start, B)
    _, later = scan(lambda state, _: (od.linalg.expm_multiply(step, state),) * 2, first, None, length=count - 1)
    return od.concat([first[None], later])


@form("scipy.sparse.linalg.norm")
def _norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    if not is_sparse(x):
        raise at_users_line(TypeError("this norm takes a sparse array; for a dense one, call np.linalg.norm"))
    if ord == 2 and x.ndim == 2 and (axis is None or np.shape(axis) == (2,)):
        if axis is not None:
            np.lib.array_utils.normalize_axis_tuple(axis, 2)  # either order gives the same norm
        return svds(od.asarray(x), 1, return_singular_vectors=False)[0]
    return od.linalg.norm(od.asarray(x), ord="fro" if ord == "f" else ord, axis=axis)


@form("scipy.sparse.linalg.matrix_power")
def _matrix_power(A: Any, power: Any) -> Any:
    if not is_sparse(A):
        return matrix_power(A, power)
    result = matrix_power(od.asarray(A), power)
    return finished(result, storage_of(result).format if power else "dia", is_matrix(A) and bool(power))
