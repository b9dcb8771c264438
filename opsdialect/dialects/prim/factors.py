"""Factors of matrices. Host calls make and use a sparse one's, and make a large dense one's.

None of these raises but for want of memory, so a factorisation may be hoisted out of a loop that never runs. They
arise after autodiff.
"""

from opsdialect.dialects.prim.patterns import entry_count, expect_pattern
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT32, is_inexact
from opsdialect.ir.families import HostCall
from opsdialect.ir.graph import Kind, Spec, Value, expect, expect_tensor, may_equal, scalar, tensor
from opsdialect.ir.primitive import no_derivative


def expect_floating(x: Value) -> None:
    expect_tensor(x)
    expect(is_inexact(x.dtype) and dtypes.computed_as(x.dtype) == x.dtype, "numbers of single or double precision")


def expect_square(values: Value, *pattern: Value) -> None:
    """A dense matrix, or values on a pattern."""
    expect_floating(values)
    expect_pattern(*pattern)
    ranks, shape = (values.rank, *(x.rank for x in pattern)), (pattern[0] if pattern else values).shape
    expect(ranks in ((2,), (1, 2)) and may_equal(shape, shape[::-1]), "a square matrix")


def _expect_factors(factors: Value) -> None:
    expect(factors.kind is Kind.FACTORS, "factors")


class _OfFactors(HostCall):
    jvp = no_derivative


class DenseFactors(_OfFactors):
    """The factors; whether the matrix is finite and regular; what `getrf` gives for the scaled rows; and the scales."""

    def infer(self, matrix: Value) -> list[Spec]:
        expect_square(matrix)
        size, flags = matrix.shape[:1], [scalar(BOOL)] * 2
        arrays = matrix.spec, tensor(INT32, size), tensor(dtypes.real_part(matrix.dtype), size)
        return [Spec(Kind.FACTORS, matrix.dtype), *flags, *arrays]


class SparseFactors(_OfFactors):
    """The factors, and whether the matrix is finite and regular. If not, solves with them give NaN."""

    def infer(self, values: Value, pattern: Value) -> list[Spec]:
        expect_square(values, pattern)
        return [Spec(Kind.FACTORS, values.dtype), scalar(BOOL), scalar(BOOL)]


class SparseSolve(_OfFactors):
    """The solution, and whether its backward error is small. Within an iteration it need not be checked."""

    def infer(self, factors: Value, b: Value, *, adjoint: bool, is_checked: bool = True) -> list[Spec]:
        expect_floating(b)
        expect(factors.spec == Spec(Kind.FACTORS, b.dtype) and b.rank in (1, 2), "factors, and a right-hand side")
        return [b.spec, scalar(BOOL)]


class SparseSlogdet(_OfFactors):
    def infer(self, factors: Value) -> list[Spec]:
        _expect_factors(factors)
        return [tensor(factors.dtype), tensor(dtypes.real_part(factors.dtype))]


class SparseInverse(_OfFactors):
    """The inverse, or its transpose, at entries of the matrix or of the diagonal; and whether that is accurate."""

    def infer(self, factors: Value, wanted: Value, *, transposed: bool) -> list[Spec]:
        _expect_factors(factors)
        expect_pattern(wanted)
        expect(wanted.rank == 2, "the pattern of a matrix")
        return [tensor(factors.dtype, (entry_count(wanted),)), scalar(BOOL)]


class Multigrid(_OfFactors):
    """The levels of algebraic multigrid. Like factors, they stand for the inverse, though only roughly."""

    def infer(self, values: Value, pattern: Value) -> Spec:
        expect_square(values, pattern)
        return Spec(Kind.FACTORS, values.dtype)


class MultigridCycle(_OfFactors):
    def infer(self, levels: Value, b: Value) -> Spec:
        expect_floating(b)
        expect(levels.spec == Spec(Kind.FACTORS, b.dtype) and b.rank == 1, "levels, and a vector")
        return b.spec


class SparseSubstitution(_OfFactors):
    """The solution for a triangular matrix, which is its own factor, and whether its diagonal has no zero."""

    def infer(self, values: Value, pattern: Value, b: Value, *, lower: bool, adjoint: bool) -> list[Spec]:
        expect_square(values, pattern)
        expect_tensor(b)
        expect(b.dtype == values.dtype and b.rank in (1, 2), "a right-hand side of the matrix's dtype")
        return [b.spec, scalar(BOOL)]


sparse_substitution = SparseSubstitution()
multigrid, multigrid_cycle = Multigrid(), MultigridCycle()
dense_factors = DenseFactors()
sparse_factors, sparse_solve = SparseFactors(), SparseSolve()
sparse_slogdet, sparse_inverse = SparseSlogdet(), SparseInverse()
