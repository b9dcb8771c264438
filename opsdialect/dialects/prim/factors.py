"""LU factors: SuperLU's for a sparse matrix, through host calls, and LAPACK's for dense ones, through native calls.

None of these raises, so a factorisation may be hoisted out of a loop that never runs. They arise after autodiff.
"""

from collections.abc import Sequence
from typing import Any

from opsdialect.dialects.prim.patterns import expect_pattern
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT32, is_inexact
from opsdialect.ir.families import HostCall, NativeCall
from opsdialect.ir.graph import Kind, Spec, Value, expect, expect_tensor, may_equal, scalar, tensor
from opsdialect.ir.primitive import no_derivative


def _expect_floating(x: Value) -> None:
    expect_tensor(x)
    expect(is_inexact(x.dtype) and dtypes.computed_as(x.dtype) == x.dtype, "numbers of single or double precision")


class SparseLu(HostCall):
    """The factors of a square matrix, and whether it is finite and regular. If not, solves with them give NaN."""

    jvp = no_derivative

    def infer(self, values: Value, pattern: Value) -> list[Spec]:
        _expect_floating(values)
        expect_pattern(pattern)
        expect((values.rank, pattern.rank) == (1, 2), "a matrix")
        return [Spec(Kind.FACTORS, values.dtype), scalar(BOOL), scalar(BOOL)]


class SparseLuSolve(HostCall):
    jvp = no_derivative

    def infer(self, factors: Value, b: Value, *, adjoint: bool) -> Spec:
        _expect_floating(b)
        expect(factors.spec == Spec(Kind.FACTORS, b.dtype) and b.rank in (1, 2), "factors, and a right-hand side")
        return b.spec


class Getrf(NativeCall):
    """The factors and the pivots of a square matrix, which is given transposed since LAPACK goes by columns."""

    overwrites = 0
    jvp = no_derivative

    def infer(self, columns: Value) -> list[Spec]:
        _expect_floating(columns)
        expect(columns.rank > 1 and may_equal(columns.shape[-1:], columns.shape[-2:-1]), "square matrices")
        return [columns.spec, tensor(INT32, columns.shape[:-1]), tensor(INT32, columns.shape[:-2])]

    def arguments(self, columns: Any, pivots: Any) -> Sequence[Any]:
        size = columns.shape[0]
        return size, size, columns, size, pivots


class Getrs(NativeCall):
    """The solutions for right-hand sides, each a row of `b`, from what `getrf` gave."""

    overwrites = 0
    jvp = no_derivative

    def infer(self, b: Value, factors: Value, pivots: Value, *, adjoint: bool) -> list[Spec]:
        _expect_floating(b)
        expect_tensor(factors, pivots)
        stack, size = b.shape[:-2], b.shape[-1:]
        expect(b.rank > 1 and (factors.dtype, pivots.dtype) == (b.dtype, INT32), "the results of getrf")
        fits = may_equal(factors.shape, stack + size + size) and may_equal(pivots.shape, stack + size)
        expect(fits, "factors of the right-hand sides' size")
        return [b.spec, tensor(INT32, stack)]

    def arguments(self, b: Any, factors: Any, pivots: Any, *, adjoint: bool) -> Sequence[Any]:
        count, size = b.shape
        return "C" if adjoint else "N", size, count, factors, size, pivots, b, size


sparse_lu, sparse_lu_solve, getrf, getrs = SparseLu(), SparseLuSolve(), Getrf(), Getrs()
