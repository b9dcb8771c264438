"""Factors of small matrices as generated code, with one matrix of a stack in each lane. They arise after autodiff."""

import enum

from opsdialect.dialects.prim.lapack import expect_matrices
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT32
from opsdialect.ir.families import Routine
from opsdialect.ir.graph import Spec, Value, expect, may_equal, tensor
from opsdialect.ir.primitive import all_members_at_once, no_derivative

_MOST_ROWS, _MOST_COMPLEX_ROWS = 8, 6  # the code grows with the cube
MOST_ROWS_BY_COFACTORS = 3


class Status(enum.IntEnum):
    REGULAR = 0
    SINGULAR = 1
    NOT_FINITE = 2


def is_small(a: Value) -> bool:
    size = a.shape[-1]
    return isinstance(size, int) and 0 < size <= (_MOST_COMPLEX_ROWS if dtypes.is_complex(a.dtype) else _MOST_ROWS)


class _OnSmall(Routine):
    jvp, batch = no_derivative, all_members_at_once

    def _expect(self, a: Value, *b: Value) -> None:
        expect_matrices(a, *b, square=True)
        expect(is_small(a) and all(may_equal(x.shape[:-1], a.shape[:-1]) for x in b), "small matrices that fit")


class SmallLu(_OnSmall):
    """What `getrf` gives; the powers of two by which the rows were first `scaled`; and a `Status`."""

    def infer(self, a: Value, *, scaled: bool) -> list[Spec]:
        self._expect(a)
        vectors = (tensor(dtype, a.shape[:-1]) for dtype in (INT32, dtypes.real_part(a.dtype)))
        return [a.spec, *vectors, tensor(INT32, a.shape[:-2])]


class SmallDeterminant(_OnSmall):
    """The product of the pivots, or if few terms hardly cancel, their sum. No factors are stored."""

    def infer(self, a: Value) -> Spec:
        self._expect(a)
        return tensor(a.dtype, a.shape[:-2])


class SmallLuSolve(_OnSmall):
    def infer(self, columns: Value, pivots: Value, scales: Value, b: Value, *, adjoint: bool) -> Spec:
        self._expect(columns, b)
        vectors = zip((pivots, scales), (INT32, dtypes.real_part(b.dtype)))
        expect(all(x.dtype == dtype and may_equal(x.shape, b.shape[:-1]) for x, dtype in vectors), "small_lu's results")
        return b.spec


class SmallCholesky(_OnSmall):
    """The factor of the lower triangle, and a status that is 0 unless the matrix is indefinite."""

    def infer(self, a: Value) -> list[Spec]:
        self._expect(a)
        return [a.spec, tensor(INT32, a.shape[:-2])]


class SmallTriangularSolve(_OnSmall):
    def infer(self, a: Value, b: Value, *, lower: bool, adjoint: bool, unit: bool) -> Spec:
        self._expect(a, b)
        return b.spec


small_lu, small_lu_solve, small_determinant = SmallLu(), SmallLuSolve(), SmallDeterminant()
small_cholesky, small_triangular_solve = SmallCholesky(), SmallTriangularSolve()
