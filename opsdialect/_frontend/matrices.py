"""SciPy's `spmatrix` and `numpy.matrix`, which always have two axes, and for which `*` is the matrix product.

A traced value that stands for one has a mark, which operators, methods and NumPy's functions pass on. The functions of
`od` ignore it, and their results have none.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.traced import Traced, is_sparse

_REDUCTIONS = {"all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "std", "sum", "var"}
_LIKE_THE_FIRST_OPERAND = {"at_add", "at_set", "getitem", "take"}

FUNCTIONS_THAT_GIVE_MATRICES = _REDUCTIONS | {
    *("amax", "amin", "argsort", "around", "clip", "concatenate", "cumprod", "cumsum", "diff", "dot"),
    *("hstack", "imag", "nan_to_num", "ones_like", "real", "reshape", "round", "sort", "squeeze", "swapaxes"),
    *("take", "transpose", "vstack", "zeros_like"),
}
FUNCTIONS_THAT_GIVE_ARRAYS = {
    *("allclose", "array", "asarray", "copy", "diag", "diagonal", "iscomplexobj", "isrealobj", "linalg.norm", "ndim"),
    *("outer", "ravel", "result_type", "shape", "size", "trace", "tril", "triu", "where"),
}


def matrix_power(A: Any, power: Any) -> Any:
    """By repeated squaring, of a sparse or a dense matrix."""
    if isinstance(power := concrete(power, "a matrix's power"), bool) or np.ndim(power) or power != int(power.real):
        raise at_users_line(ValueError(f"the power of a matrix is an integer, not {power}"))
    if A.ndim != 2 or (not has_traced(A.shape) and A.shape[0] != A.shape[1]):
        raise at_users_line(TypeError(f"only a square matrix has powers, not one of shape {A.shape}"))
    if power < 0:
        if is_sparse(A):
            raise at_users_line(ValueError("a sparse matrix has no negative powers"))
        return matrix_power(apply_named("inv", A), -power)
    if power == 0:
        identity = apply_named("sparse_eye", shape=A.shape, dtype=A.dtype)
        return identity if is_sparse(A) else identity.to_dense()
    if power == 1:
        return apply_named("astype", A, A.dtype)
    half = matrix_power(A, int(power) // 2)
    return apply_named("matmul", apply_named("matmul", A, half) if power % 2 else half, half)


def matrix_operator(name: str, operands: Sequence[Any]) -> Any:
    """What `*` or `**` gives if it means a matrix product, and else None. The left operand decides if it is sparse."""
    if name not in ("multiply", "pow") or not any(map(is_matrix, operands)):
        return None
    left, right = operands
    if name == "pow":
        return as_for_matrices(name, operands, {}, matrix_power(left, right)) if is_matrix(left) else None
    sparse = next(filter(is_sparse, operands), None)
    if not all(isinstance(x, list) or np.ndim(x) for x in operands) or not (sparse is None or is_matrix(sparse)):
        return None
    if sparse is None and np.ndim(right) == 1:
        right = apply_named("expand_dims", right, 0)
    return as_for_matrices("matmul", operands, {}, apply_named("matmul", left, right))


def refuse_matrix_product(name: str, operands: Sequence[Any]) -> None:
    """Raise if `np.multiply` may have been written `*`, which is not elementwise for these operands."""
    if name == "multiply" and any(map(is_matrix, operands)) and all(map(np.ndim, operands)):
        problem = "`*` means a matrix product for SciPy's spmatrix and numpy.matrix"
        raise at_users_line(TypeError(f"{problem}; write `@` for that, or od.multiply"))


def _gives_matrix(name: str, operands: Sequence[Any], result: Traced) -> bool:
    if name in _LIKE_THE_FIRST_OPERAND:
        return is_matrix(operands[0])
    sparse = next(filter(is_sparse, operands), None)
    if sparse is None:
        return name != "to_dense"
    if name in ("matmul", "dot") and not is_sparse(result):
        return all(map(is_matrix, operands))
    return is_matrix(sparse) and name not in ("diagonal", "to_dense", "values")


def _gives_column(name: str, operands: Sequence[Any], options: Mapping[str, Any]) -> bool:
    """Whether a result with one axis stands upright. Otherwise it becomes a row."""
    if name == "getitem":
        column = re.fullmatch(r"[^,]*, (-?\d+|\?)", options["key"])
        return column is not None and (column[1] != "?" or not np.ndim(operands[-1]))
    return name in _REDUCTIONS and (operands[1] if len(operands) > 1 else options.get("axis")) in (1, -1, (1,), (-1,))


def as_for_matrices(name: str, operands: Sequence[Any], options: Mapping[str, Any], result: Tree) -> Tree:
    """The result of an operation on arrays, with the shape and the mark that it has if an operand is a matrix."""
    if isinstance(result, tuple):
        return tuple(as_for_matrices(name, operands, options, part) for part in result)
    if not isinstance(result, Traced) or not any(map(is_matrix, operands)):
        return result
    if name == "trace" and not is_sparse(operands[0]):
        result = apply_named("reshape", result, (1, 1))
    if not result.ndim or not _gives_matrix(name, operands, result):
        return result
    if result.ndim > 2:
        raise at_users_line(ValueError("a matrix has two axes; make it an array with od.asarray first"), name)
    if result.ndim == 1:
        result = apply_named("expand_dims", result, int(_gives_column(name, operands, options)))
    result._is_matrix = True
    return result
