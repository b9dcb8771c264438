# tools/document_api.py writes this file from the module and the declarations of its ops.
"""Linear algebra."""

from opsdialect._functions.factors import Factors, SlogdetResult, factor, slogdet
from opsdialect._functions.solve import solve
from opsdialect.typing import Array, ArrayLike, Axes

__all__ = ["Factors", "SlogdetResult", "expm_multiply", "factor", "norm", "slogdet", "solve"]

def expm_multiply(a: ArrayLike, v: ArrayLike, /) -> Array:
    """`expm(a) @ v`, without forming the exponential, for a vector or for the columns of a matrix.

    It takes equal steps of a Taylor series. The 1-norm of `a` decides, at run time, how many steps and terms keep the
    truncation error of each step below the dtype's precision.
    """

def norm(x: ArrayLike, /, ord: float | str | None = None, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """A norm of vectors along one axis, or of matrices over two; by default the 2-norm of all the elements.

    Vectors take any `ord`. Matrices take "fro", 1, -1, inf and -inf. The square of the 2-norm is smooth at 0.
    """
