"""A matrix's factors, whether it is sparse or dense, and their checks."""

from typing import NamedTuple

from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense.lu import DenseFactorisation, dense_factorisation
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import check
from opsdialect.dialects.prim.factors import sparse_factors, sparse_slogdet, sparse_solve, sparse_substitution
from opsdialect.ir.graph import Value


class SparseFactorisation(NamedTuple):
    is_finite: Value
    is_regular: Value
    factors: Value

    def slogdet(self) -> tuple[Value, ...]:
        return sparse_slogdet.apply([self.factors], {})


Factorisation = SparseFactorisation | DenseFactorisation


def factorise(values: Value, *pattern: Value) -> Factorisation:
    """That of a stack of dense matrices, or of the values on a pattern."""
    if not pattern:
        return dense_factorisation(values)
    factors, is_finite, is_regular = sparse_factors.apply([values, *pattern], {})
    return SparseFactorisation(is_finite, is_regular, factors)


def checked_factors(values: Value, *pattern: Value, allows_nan: bool = False) -> Factorisation:
    factors = factorise(values, *pattern)
    if not allows_nan:
        check(factors.is_finite, LinAlgError, "the matrix has an infinite or NaN element")
    is_regular = factors.is_regular | ~factors.is_finite if allows_nan else factors.is_regular
    check(is_regular, LinAlgError, f"the matrix is singular to the precision of {values.dtype}")
    return factors


def solution(factors: Factorisation, b: Value, adjoint: bool) -> Value:
    """For a vector, or for the columns of matrices."""
    if isinstance(factors, DenseFactorisation):
        matrix = reshape(b, shape=(*factors.scales.shape, 1 if b.rank == 1 else b.shape[-1]))
        return reshape(factors.solve(matrix, adjoint=adjoint), shape=b.shape)
    x, is_accurate = sparse_solve.apply([factors.factors, b], {"adjoint": adjoint})
    check_accuracy(is_accurate, x)
    return x


def substitution(values: Value, pattern: Value, b: Value, lower: bool, adjoint: bool) -> Value:
    x, is_regular = sparse_substitution.apply([values, pattern, b], {"lower": lower, "adjoint": adjoint})
    check(is_regular, LinAlgError, "the matrix has a zero on its diagonal")
    return x


def check_accuracy(is_accurate: Value, result: Value) -> None:
    message = f"the matrix is singular, or too unstable for an accurate result in {result.dtype}"
    check(is_accurate, LinAlgError, message)
