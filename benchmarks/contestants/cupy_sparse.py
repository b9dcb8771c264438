"""CuPy, for the rows that are one call of cuSPARSE or cuBLAS."""

from typing import Any

import cupy
import cupyx.scipy.sparse

from benchmarks.contestants import Variants

to_numpy = cupy.asnumpy


def synchronize() -> None:
    cupy.cuda.Device().synchronize()


def spmv(matrix: Any, dense: Any) -> Variants:
    A = cupyx.scipy.sparse.csr_matrix(matrix)
    for order in "CF"[: dense.ndim]:
        x = cupy.asarray(dense, order=order)
        yield f"cuSPARSE, order {order}", lambda x=x: (A @ x,)


spmm = spmv


def matmul(left: Any, right: Any) -> Variants:
    a, b = cupy.asarray(left), cupy.asarray(right)
    yield "cuBLAS", lambda: (a @ b,)
