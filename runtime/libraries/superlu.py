"""What we take from SciPy's SuperLU: factors with partial pivoting, and an order by minimum degree."""

import functools
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.patterns.pattern import Pattern

_GOOD_ERROR, _MOST_STEPS = 32, 10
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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small BLAS calls, each of which would wait for all of BLAS's threads if the cores are busy."""
    with _limiting_threads, _blas().limit(limits=1):
        yield


def _on_one_thread(size: int, function: Callable[..., Any], *arguments: Any) -> Any:
    with one_blas_thread():
        return _call_superlu(size, function, *arguments)


def row_scales(largest: NDArray[Any]) -> NDArray[Any]:
    """The powers of two that take each row's largest element into [0.5, 1)."""
    limits = np.finfo(largest.dtype)
    exponents = np.clip(np.frexp(largest)[1], limits.minexp, limits.maxexp - 2)
    return np.ldexp(np.ones_like(largest), -exponents)  # type: ignore[no-any-return]


class SuperLU:
    """The factors of a finite matrix. Its rows are scaled by powers of two, so a small pivot means a lost rank."""

    def __init__(self, values: NDArray[Any], pattern: Pattern) -> None:
        import scipy.sparse.csgraph
        import scipy.sparse.linalg

        self._size, self._limits = pattern.shape[0], np.finfo(values.dtype)
        self._pivots, self._scales = np.zeros(self._size, values.dtype), np.ones(self._size)
        self.steps = (np.arange(self._size),) * 2
        """When each row, and each column, is eliminated."""
        self.is_regular = not self._size
        if not pattern.nnz:
            return
        parts: Any = values, pattern.coordinate(1), pattern.pointers()
        matrix = scipy.sparse.csr_array(parts, (self._size, pattern.shape[1]))
        self._scales = row_scales(_largest(matrix, axis=1))
        self._scaled: Any = (matrix * self._scales[:, None]).tocsc()
        self._scaled.eliminate_zeros()
        if not self._scaled.diagonal().all() and scipy.sparse.csgraph.structural_rank(self._scaled) < self._size:
            return  # SuperLU would fail in its own words, or pass BLAS a negative size
        try:
            self._lu = _on_one_thread(self._size, scipy.sparse.linalg.splu, self._scaled)
        except RuntimeError as error:
            if "exactly singular" not in str(error):
                raise
            return
        upper = self._lu.U
        self._pivots, self.steps = upper.diagonal(), (self._lu.perm_r, self._lu.perm_c)
        noise = np.sqrt(self._size) * self._limits.eps * _largest(upper, axis=0)
        self.is_regular = not (abs(self._pivots) <= noise).any()

    def determinant(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """It is the product of the first numbers over that of the second, which are powers of two."""
        return np.append(self._pivots, _parity(self.steps[0]) * _parity(self.steps[1])), self._scales

    def solve(self, b: NDArray[Any], adjoint: bool) -> tuple[NDArray[Any], float]:
        """The refined solution, and its backward error."""
        scales, columns = self._scales[:, None], b.reshape(self._size, -1)
        with np.errstate(all="ignore"):
            matrix, wanted = (self._scaled.conj().T, columns) if adjoint else (self._scaled, columns * scales)
            units, tiny = scales if adjoint else np.ones_like(scales), self._limits.tiny
            sums = abs(matrix) @ (1 / units)
            # In its own precision, a long row's rounding would pass for the error.
            wide = matrix.astype(np.promote_types(b.dtype, np.float64 if self._limits.bits < 64 else np.longdouble))
            y, residual, error = np.zeros_like(columns), wanted, np.inf
            for _ in range(_MOST_STEPS):
                y = y + _call_superlu(self._size, self._lu.solve, residual, "H" if adjoint else "N")
                residual = (wanted - wide @ y).astype(b.dtype)
                errors = abs(residual) / (sums * (abs(y * units).max(axis=0) + tiny) + abs(wanted) + tiny)
                is_finite = np.isfinite(y).all(axis=0)  # if not, `b` was not, or the solution is out of range
                before, error, residual[:, ~is_finite] = error, errors[:, is_finite].max(initial=0), 0
                if not _GOOD_ERROR * self._limits.eps < error < before / 2:
                    break
            return np.ascontiguousarray(y * units).reshape(b.shape), float(error)


def _largest(matrix: Any, axis: int) -> Any:
    return abs(matrix).max(axis=axis).toarray().ravel()


def _parity(permutation: NDArray[Any]) -> np.int8:
    """A cycle of `k` elements takes `k - 1` exchanges."""
    import scipy.sparse.csgraph

    size = len(permutation)
    graph = scipy.sparse.csr_array(
        (np.ones(size), permutation, np.arange(size + 1, dtype=permutation.dtype)), (size, size)
    )
    return np.int8((-1) ** (size - scipy.sparse.csgraph.connected_components(graph, directed=False)[0]))


def minimum_degree(graph: Any) -> NDArray[Any]:
    """An order for a symmetric CSR array of ones. SciPy has it only within a factorisation, so that drops all."""
    import scipy.sparse.linalg

    dominant = (graph + scipy.sparse.eye_array(graph.shape[0], dtype=graph.dtype) * (2.0 * graph.shape[0])).T
    options = {"drop_tol": 1e9, "fill_factor": 1, "permc_spec": "MMD_AT_PLUS_A", "options": {"SymmetricMode": True}}
    return np.argsort(
        _on_one_thread(graph.shape[0], functools.partial(scipy.sparse.linalg.spilu, **options), dominant).perm_c
    )
