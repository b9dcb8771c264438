# tools/document_api.py writes this file from the module and the declarations of its ops.
"""Linear algebra: all of `numpy.linalg`, and solves and factors of sparse matrices."""

from numpy.linalg import LinAlgError

from opsdialect._functions.eigen import eigs, eigsh, svds
from opsdialect._functions.factors import Factors, SlogdetResult, factor, slogdet
from opsdialect._functions.linalg import (
    EighResult,
    EigResult,
    QRResult,
    SVDResult,
    cond,
    cross,
    diagonal,
    eig,
    eigh,
    lstsq,
    matmul,
    matrix_norm,
    matrix_power,
    matrix_rank,
    matrix_transpose,
    multi_dot,
    outer,
    pinv,
    qr,
    svd,
    tensordot,
    tensorinv,
    tensorsolve,
    trace,
    vecdot,
    vector_norm,
)
from opsdialect._functions.solve import solve
from opsdialect.typing import Array, ArrayLike, Axes

__all__ = [
    "EigResult",
    "EighResult",
    "Factors",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigs",
    "eigsh",
    "eigvals",
    "eigvalsh",
    "expm_multiply",
    "factor",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svds",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]

def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The lower triangular `L` with `L @ L.conj().T == a`, or the `upper` one. It reads that triangle of `a`."""

def det(a: ArrayLike, /) -> Array:
    """The determinant of a dense square matrix. Its gradient is right at a singular one too."""

def eigvals(a: ArrayLike, /) -> Array:
    """The eigenvalues of a square matrix. They are always complex."""

def eigvalsh(a: ArrayLike, /, UPLO: str = "L") -> Array:
    """The ascending eigenvalues of a Hermitian matrix. Its lower triangle is read, or with "U" its upper one."""

def expm_multiply(a: ArrayLike, v: ArrayLike, /) -> Array:
    """`expm(a) @ v`, without forming the exponential, for a vector or for the columns of a matrix.

    It takes equal steps of a Taylor series. The 1-norm of `a` decides, at run time, how many steps and terms keep the
    truncation error of each step below the dtype's precision.
    """

def inv(a: ArrayLike, /) -> Array:
    """The inverse of a dense square matrix. It raises `LinAlgError` if that is singular to working precision."""

def norm(x: ArrayLike, /, ord: float | str | None = None, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """A norm of vectors along one axis, or of matrices over two; by default the 2-norm of all the elements.

    Vectors take any `ord`. Matrices take "fro", 1, -1, inf and -inf, and dense ones "nuc", 2 and -2.
    The square of the 2-norm is smooth at 0.
    """

def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, in descending order."""
