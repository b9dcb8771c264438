"""The host calls that rest on SciPy's Schur decomposition. Each takes stacks of matrices."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.host_calls import host_function


@host_function
def schur_root(a: NDArray[Any]) -> tuple[NDArray[Any], bool]:
    """The principal square roots, and whether they fit the dtype."""
    import scipy.linalg

    roots, fits = np.full_like(a, np.nan), True
    for at in np.ndindex(a.shape[:-2]):
        if a.size and np.isfinite(a[at]).all():
            with warnings.catch_warnings(action="ignore"):
                root = scipy.linalg.sqrtm(a[at])
            # Rounding can take a zero eigenvalue below zero, and its root is then as large as this.
            noise = (len(root) * np.finfo(a.dtype).eps) ** 0.5 * abs(root).max()
            fits &= np.iscomplexobj(a) or not abs(root.imag).max() > noise
            roots[at] = root if np.iscomplexobj(a) else root.real
    return roots, fits


@host_function
def schur_sylvester(a: NDArray[Any], b: NDArray[Any]) -> tuple[NDArray[Any], bool]:
    """The `x` with `a @ x + x @ a == b`, and whether there is just one. `a` is a square root, with its errors."""
    import scipy.linalg

    x, is_regular = np.full_like(b, np.nan), True
    for at in np.ndindex(a.shape[:-2]):
        if a.size and np.isfinite(a[at]).all():
            triangle, basis = scipy.linalg.schur(a[at], "complex")
            values, trsyl = triangle.diagonal(), scipy.linalg.get_lapack_funcs(["trsyl"], [triangle])[0]  # type: ignore[index]
            is_regular &= bool(
                abs(values[:, None] + values).min() > 4 * np.finfo(a.dtype).eps ** 0.5 * abs(values).max()
            )
            inner, scale, _ = trsyl(triangle, triangle, basis.conj().T @ b[at] @ basis)
            solution = basis @ (inner / scale) @ basis.conj().T
            x[at] = solution if np.iscomplexobj(b) else solution.real
    return x, is_regular
