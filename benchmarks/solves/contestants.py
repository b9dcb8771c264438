"""Each contestant takes a matrix, and gives its call. Only SciPy need be installed for the libraries' ones.

`gradient_*` give a function of `d`: the value and the gradient of `sum(abs(solve(A + diag(d), b)) ** 2)`.
`factorise_*` analyse the pattern, and give a function of a matrix on it, which factorises that and gives its solve.
"""

import ctypes
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg

Call = Callable[[Any], Any]
SPLU_OPTIONS: Any = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.001, "options": {"SymmetricMode": True}}


class Unsuited(Exception):
    """The library does not take such a matrix."""


def _is_symmetric(A: Any) -> bool:
    return bool(abs(A - A.T).max() <= 1e-15 * abs(A).max())


def _is_definite(A: Any) -> bool:
    """That holds for each of the Hermitian problems."""
    return bool(abs(A - A.conj().T).max() <= 1e-15 * abs(A).max())


def gradient_ours(A: Any, b: Any) -> Call:
    import opsdialect as od

    held = od.asarray(A)
    return od.jit(od.value_and_grad(lambda d: od.sum(abs(od.linalg.solve(held + od.sparse.diags(d), b)) ** 2)))


def gradient_scipy(A: Any, b: Any) -> Call:
    columns = A.tocsc()

    def call(d: Any) -> Any:
        factors = scipy.sparse.linalg.splu(columns + sp.diags_array(d, format="csc"), **SPLU_OPTIONS)
        x = factors.solve(b)
        return np.vdot(x, x).real, -(factors.solve(2 * x, "H") * x.conj()).real

    return call


def _held_like(A: Any) -> Call:
    import opsdialect as od

    held = od.asarray(A)
    return lambda matrix: held.with_values(matrix.data)


def factorise_ours(A: Any) -> tuple[Call, Call]:
    import opsdialect as od

    return _held_like(A), lambda matrix: od.linalg.factor(matrix).solve


def logdet_ours(A: Any) -> tuple[Call, Call]:
    import opsdialect as od

    return _held_like(A), od.jit(od.value_and_grad(lambda matrix: od.linalg.slogdet(matrix).logabsdet))


def factorise_cholmod(A: Any) -> tuple[Call, Call]:
    if not _is_definite(A):
        raise Unsuited
    cholmod = importlib.import_module("sksparse.cholmod")
    factors = cholmod.analyze(sp.csc_matrix(A))

    def call(matrix: Any) -> Any:
        factors.cholesky_inplace(matrix)
        return factors

    return sp.csc_matrix, call


def factorise_mumps(A: Any) -> tuple[Call, Call]:
    context, is_symmetric = importlib.import_module("mumps").Context(), _is_symmetric(A)
    context.set_matrix(sp.coo_array(A), symmetric=is_symmetric)
    context.analyze(ordering="auto")

    def call(values: Any) -> Any:
        context.data[:] = values
        context.factor(reuse_analysis=True)
        return context.solve

    return lambda matrix: sp.coo_array(sp.triu(matrix) if is_symmetric else matrix).data, call


def factorise_pardiso(A: Any) -> tuple[Call, Call]:
    """Through MKL's C interface, with its default settings for the kind of matrix."""
    library = ctypes.CDLL(str(min(Path(sys.prefix, "lib").glob("libmkl_rt.so*"), default="libmkl_rt.so")))
    is_complex, is_half = A.dtype.kind == "c", _is_definite(A) or _is_symmetric(A)
    kind = (
        (4 if is_complex else 2) if _is_definite(A) else (6 if is_complex else -2) if is_half else 11 + 2 * is_complex
    )
    state, settings, status = np.zeros(64, np.int64), np.zeros(64, np.int32), np.zeros(1, np.int32)

    def stored(matrix: Any) -> Any:
        return sp.csr_array(sp.triu(matrix)) if is_half else matrix

    def pointers(*arguments: Any) -> list[Any]:
        return [(np.array(x, np.int32) if isinstance(x, int) else x).ctypes for x in arguments]

    def phase(number: int, values: Any, b: Any) -> Any:
        x, matrix = np.empty_like(b), (A.shape[0], values, *indices)
        library.pardiso(*pointers(state, 1, 1, kind, number, *matrix, 0, 1, settings, 0, b, x, status))
        if status[0]:
            raise RuntimeError(f"PARDISO's error {status[0]}")
        return x

    def call(values: Any) -> Any:
        phase(22, values, np.zeros(1))
        return lambda b: phase(33, values, b)

    indices = stored(A).indptr.astype(np.int32) + 1, stored(A).indices.astype(np.int32) + 1
    library.pardisoinit(*pointers(state, kind, settings))
    phase(11, stored(A).data, np.zeros(1))
    return lambda matrix: stored(matrix).data, call
