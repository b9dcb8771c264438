# tools/document_api.py writes this file from the module and the declarations of its ops.
"""Making sparse arrays, and the functions that are particular to them."""

from opsdialect._frontend.jacobians import hessian, jacobian
from opsdialect._functions.construct import coo, csr, diags, eye
from opsdialect._functions.softmax import of_stored_entries as softmax
from opsdialect.typing import Array, ArrayLike, Integer

__all__ = ["coo", "csr", "diags", "eye", "from_dense", "hessian", "jacobian", "kron", "sample", "softmax"]

def from_dense(x: ArrayLike, /, format: str | None = None, sparse_rank: Integer | None = None) -> Array:
    """The non-zero elements of `x` as a sparse array, by default CSR, or COO for a vector.

    With `sparse_rank`, only that many leading axes are sparse, and an entry is stored unless it is all zeros.
    """

def kron(x: ArrayLike, y: ArrayLike, /, format: str | None = None) -> Array:
    """The Kronecker product, as a sparse array. Every element of a dense operand counts as stored."""

def sample(pattern: ArrayLike, dense: ArrayLike, /) -> Array:
    """An expression at the entries of the sparse array `pattern`, whose values play no part.

    The expression is only computed there, so `sample(A, x @ y.T)` never forms `x @ y.T`. It may be sparse, as in
    `sample(M, A @ B)`, and then gives zeros where it has no entry.
    """
