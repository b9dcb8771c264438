"""Sparse LU factors by SciPy, as host calls. A solve and its adjoint share one."""

import functools
import re
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.host_calls import host_function
from opsdialect.runtime.patterns.pattern import Pattern

_limiting_threads = threading.Lock()  # the limit is the whole process's, so overlapping ones would restore it wrongly


@functools.cache
def _blas() -> Any:
    import threadpoolctl

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


def _call_superlu(size: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """SuperLU reports most of its failed allocations as a RuntimeError, and the rest without a message."""
    try:
        return function(*arguments)
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, MemoryError) or re.search("alloc|memory", str(error), re.IGNORECASE):
            raise MemoryError(f"not enough memory for the LU factors of a sparse {size} x {size} matrix") from error
        raise


class _Factors:
    """The factors of a matrix whose rows are scaled by powers of two, so that a small pivot means a lost rank."""

    def __init__(self, values: NDArray[Any], pattern: Pattern) -> None:
        import scipy.sparse
        import scipy.sparse.linalg

        self._size, limits = pattern.shape[0], np.finfo(values.dtype)
        self.is_regular = True
        if not self._size:
            return
        parts: Any = values, pattern.coordinate(1), pattern.pointers()
        matrix = scipy.sparse.csr_array(parts, (self._size, pattern.shape[1]))
        exponents = np.frexp(_largest(matrix, axis=1))[1]
        self._scales = np.ldexp(limits.dtype.type(1), -np.clip(exponents, limits.minexp, limits.maxexp - 2))
        scaled = matrix * self._scales[:, None]
        try:
            # SuperLU makes many small BLAS calls, and each waits for all of BLAS's threads if the cores are busy.
            with _limiting_threads, _blas().limit(limits=1):
                self._lu = _call_superlu(self._size, scipy.sparse.linalg.splu, scaled.tocsc())
        except RuntimeError as error:
            if "exactly singular" not in str(error):
                raise
            self.is_regular = False
            return
        upper = self._lu.U
        noise = np.sqrt(self._size) * limits.eps * _largest(upper, axis=0)
        self.is_regular = not (abs(upper.diagonal()) <= noise).any()

    def solve(self, b: NDArray[Any], adjoint: bool) -> NDArray[Any]:
        if not b.size:
            return np.empty_like(b)
        scales = self._scales.reshape(-1, *[1] * (b.ndim - 1))
        x = _call_superlu(self._size, self._lu.solve, *((b, "H") if adjoint else (b * scales, "N")))
        return np.ascontiguousarray(x * scales if adjoint else x)


def _largest(matrix: Any, axis: int) -> Any:
    return abs(matrix).max(axis=axis).toarray().ravel()


@host_function
def sparse_lu(values: NDArray[Any], pattern: Pattern) -> tuple[_Factors | None, bool, bool]:
    if not np.isfinite(values).all():
        return None, False, False
    factors = _Factors(values, pattern)
    return factors if factors.is_regular else None, True, factors.is_regular


@host_function
def sparse_lu_solve(factors: _Factors | None, b: NDArray[Any], *, adjoint: bool) -> NDArray[Any]:
    """NaN if there are no factors: the check that says so may come later, or lie in a loop that never runs."""
    return np.full(b.shape, np.nan, b.dtype) if factors is None else factors.solve(b, adjoint)


def minimum_degree(graph: Any) -> NDArray[Any]:
    """An order for a symmetric CSR array of ones. SciPy offers it only as part of a factorisation, so that drops all."""
    import scipy.sparse.linalg

    dominant = (graph + scipy.sparse.eye_array(graph.shape[0], dtype=graph.dtype) * (2.0 * graph.shape[0])).T
    options = {"drop_tol": 1e9, "fill_factor": 1, "permc_spec": "MMD_AT_PLUS_A", "options": {"SymmetricMode": True}}
    with _limiting_threads, _blas().limit(limits=1):
        incomplete = _call_superlu(graph.shape[0], functools.partial(scipy.sparse.linalg.spilu, **options), dominant)
    return np.argsort(incomplete.perm_c)
