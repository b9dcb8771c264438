"""LU factorisations by SciPy, as host calls. A solve and its adjoint share one."""

import functools
import itertools
import re
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.dialects.prim.solving import NOT_FINITE, SINGULAR
from opsdialect.runtime.patterns.pattern import Pattern
from opsdialect.runtime.patterns.plans import plan

_handles = itertools.count()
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

    def __init__(self, values: NDArray[Any], pattern: Pattern | None) -> None:
        import scipy.linalg
        import scipy.sparse
        import scipy.sparse.linalg

        matrix: Any = values
        if pattern is not None:
            rows, columns = pattern.shape
            matrix = scipy.sparse.csr_array((values, pattern.coordinate(1), pattern.pointers()), (rows, columns))
        size, limits = matrix.shape[0], np.finfo(values.dtype)
        self._solve: Callable[[NDArray[Any], bool], NDArray[Any]]
        self.is_singular = False
        if not size:
            return
        exponents = np.frexp(_largest(matrix, axis=1))[1]
        self._scales = np.ldexp(limits.dtype.type(1), -np.clip(exponents, limits.minexp, limits.maxexp - 2))
        scaled = matrix * self._scales[:, None]
        if pattern is None:
            with warnings.catch_warnings(action="ignore", category=scipy.linalg.LinAlgWarning):
                dense = scipy.linalg.lu_factor(scaled)
            upper = np.triu(dense[0])
            self._solve = lambda b, adjoint: scipy.linalg.lu_solve(dense, b, 2 if adjoint else 0, check_finite=False)
        else:
            try:
                # SuperLU makes many small BLAS calls, and each waits for all of BLAS's threads if the cores are busy.
                with _limiting_threads, _blas().limit(limits=1):
                    sparse = _call_superlu(size, scipy.sparse.linalg.splu, scaled.tocsc())
            except RuntimeError as error:
                if "exactly singular" not in str(error):
                    raise
                self.is_singular = True
                return
            upper = sparse.U
            self._solve = lambda b, adjoint: _call_superlu(size, sparse.solve, b, "H" if adjoint else "N")
        self.is_singular = (abs(upper.diagonal()) <= np.sqrt(size) * limits.eps * _largest(upper, axis=0)).any()

    def solve(self, b: NDArray[Any], adjoint: bool) -> NDArray[Any]:
        if not b.size:
            return np.empty_like(b)
        scales = self._scales.reshape(-1, *[1] * (b.ndim - 1))
        return np.ascontiguousarray(self._solve(b, True) * scales if adjoint else self._solve(b * scales, False))


def _largest(matrix: Any, axis: int) -> Any:
    largest = abs(matrix).max(axis=axis)
    return largest if isinstance(largest, np.ndarray) else largest.toarray().ravel()


_by_handle: weakref.WeakValueDictionary[int, _Factors] = weakref.WeakValueDictionary()


@plan
def factor(values: NDArray[Any], pattern: Pattern | None = None) -> tuple[int, _Factors | None]:
    """The handle, and the factors for the call to keep alive."""
    if not np.isfinite(values).all():
        return NOT_FINITE, None
    factors = _Factors(values, pattern)
    if factors.is_singular:
        return SINGULAR, None
    handle = next(_handles)
    _by_handle[handle] = factors
    return handle, factors


@plan
def substitute(handle: int, b: NDArray[Any], *, adjoint: bool) -> NDArray[Any]:
    """NaN if there are no factors: the check that says so may come later, or lie in a loop that never runs."""
    return np.full(b.shape, np.nan, b.dtype) if handle < 0 else _by_handle[handle].solve(b, adjoint)
