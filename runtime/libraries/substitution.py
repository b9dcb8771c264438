"""SuperLU's substitution with a sparse triangular matrix, which takes time in proportion to the entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.patterns.pattern import Pattern, index_dtype


def substitute(
    values: NDArray[Any], pattern: Pattern, b: NDArray[Any], lower: bool, adjoint: bool
) -> tuple[NDArray[Any], bool]:
    """The solution, and whether the diagonal has no zero."""
    import scipy.sparse.linalg

    size, width = pattern.shape[0], index_dtype(max(pattern.nnz, *pattern.shape))
    parts: Any = values, pattern.coordinate(1).astype(width), pattern.pointers().astype(width)
    matrix = scipy.sparse.csr_array(parts, (size, size))
    is_regular = bool(matrix.diagonal().all())
    if not (is_regular and b.size):
        return np.full_like(b, np.nan), is_regular
    system: Any = matrix.conj().T if adjoint else matrix
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(scipy.sparse.linalg.spsolve_triangular(system, b, lower != adjoint)), True
