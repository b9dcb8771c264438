"""LAPACK's factors of a large dense matrix, as `_algorithms/direct.py` makes them for a small one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.libraries.superlu import row_scales


class DenseFactors:
    method, is_in_doubt = "lu", False

    def __init__(self, values: NDArray[Any]) -> None:
        import scipy.linalg

        self.values, self.is_finite = values, bool(np.isfinite(values).all())
        with np.errstate(all="ignore"):
            self.scales = row_scales(abs(values).max(axis=1, initial=0))
            factors, pivots = np.multiply(values, self.scales[:, None], order="F"), np.zeros(0, np.int32)
            if values.size:
                getrf: Any = scipy.linalg.get_lapack_funcs("getrf", [factors])
                factors, pivots, _ = getrf(factors, overwrite_a=True)
            self.columns, self.pivots = factors.T, (pivots + 1).astype(np.int32)
            largest = abs(self.columns).max(axis=1, initial=0, where=np.tri(len(values), dtype=bool))
            noise = len(values) ** 0.5 * np.finfo(values.dtype).eps * largest
        self.is_regular = not (abs(factors.diagonal()) <= noise).any()

    def solve_quickly(self, b: NDArray[Any]) -> tuple[NDArray[Any], bool]:
        """For the columns of a matrix. Partial pivoting needs no check of the result."""
        import scipy.linalg

        x = scipy.linalg.lu_solve((self.columns.T, self.pivots - 1), b * self.scales[:, None], check_finite=False)
        return np.ascontiguousarray(x), True
