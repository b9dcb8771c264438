"""LU factorisations by SciPy, as host calls. A solve and its adjoint share one."""

import itertools
import warnings
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.pattern import Pattern
from opsdialect.runtime.plans import plan

_handles = itertools.count()


class _Factors:
    """The factors of a matrix whose rows are scaled by powers of two, so that a small pivot means a lost rank."""

    def __init__(self, values: NDArray[Any], pattern: Pattern | None) -> None:
        import scipy.linalg
        import scipy.sparse
        import scipy.sparse.linalg

        matrix: Any = values
        if pattern is not None:
            matrix = scipy.sparse.csr_array((values, pattern.coordinate(1), pattern.pointers()), pattern.shape)  # type: ignore[call-overload]
        self._size, limits = matrix.shape[0], np.finfo(values.dtype)
        if not self._size:
            return
        if not np.isfinite(values).all():
            raise np.linalg.LinAlgError("solve: the matrix has an infinite or NaN element")
        exponents = np.frexp(_largest(matrix, axis=1))[1]
        self._scales = np.ldexp(limits.dtype.type(1), -np.clip(exponents, limits.minexp, limits.maxexp - 2))
        scaled = matrix * self._scales[:, None]
        try:
            if pattern is None:
                with warnings.catch_warnings(action="ignore", category=scipy.linalg.LinAlgWarning):
                    dense = scipy.linalg.lu_factor(scaled)
                upper = np.triu(dense[0])
                self._solve = lambda b, adjoint: scipy.linalg.lu_solve(dense, b, 2 * adjoint, check_finite=False)
            else:
                sparse = scipy.sparse.linalg.splu(scaled.tocsc())
                upper = sparse.U
                self._solve = lambda b, adjoint: sparse.solve(b, "H" if adjoint else "N")
        except RuntimeError as error:
            raise np.linalg.LinAlgError(f"solve: the matrix is singular ({str(error).strip()})") from None
        if (abs(upper.diagonal()) <= np.sqrt(self._size) * limits.eps * _largest(upper, axis=0)).any():
            raise np.linalg.LinAlgError(f"solve: the matrix is singular to the precision of {values.dtype}")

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
def factor(values: NDArray[Any], pattern: Pattern | None = None) -> tuple[int, _Factors]:
    """The handle, and the factors for the call to keep alive."""
    handle = next(_handles)
    factors = _by_handle[handle] = _Factors(values, pattern)
    return handle, factors


@plan
def substitute(handle: int, b: NDArray[Any], *, adjoint: bool) -> NDArray[Any]:
    return _by_handle[handle].solve(b, adjoint)
