"""Native calls of LAPACK and BLAS, on stacks of problems. They arise after autodiff, and never raise.

LAPACK goes by columns, so it takes and gives its matrices transposed. Workspace is a result that nothing reads, and its
lengths are the parameter `shape`.
"""

from collections.abc import Sequence
from typing import Any

from opsdialect.dialects.prim.factors import expect_floating
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT32
from opsdialect.ir.families import NativeCall
from opsdialect.ir.graph import Shape, Spec, Value, expect, expect_tensor, may_equal, tensor
from opsdialect.ir.primitive import no_derivative


def expect_matrices(*stacks: Value, square: bool = False) -> None:
    """Of one dtype and one stack. If `square`, the first one's are."""
    first = stacks[0]
    for x in stacks:
        expect_floating(x)
        expect(
            x.rank > 1 and x.dtype == first.dtype and may_equal(x.shape[:-2], first.shape[:-2]),
            "like stacks of matrices",
        )
    expect(not square or may_equal(first.shape[-1:], first.shape[-2:-1]), "square matrices")


class _InPlace(NativeCall):
    overwrites = 0
    jvp = no_derivative


def _results(a: Value, *others: tuple[Any, ...]) -> list[Spec]:
    """The changed operand; the others, each from its dtype and its extents; and the statuses."""
    return [a.spec, *(tensor(dtype, (*a.shape[:-2], *extents)) for dtype, *extents in (*others, (INT32,)))]


class Getrf(_InPlace):
    """The LU factors and the pivots."""

    def infer(self, columns: Value) -> list[Spec]:
        expect_matrices(columns, square=True)
        return _results(columns, (INT32, columns.shape[-2]))

    def arguments(self, columns: Any, pivots: Any) -> Sequence[Any]:
        size = columns.shape[0]
        return size, size, columns, size, pivots


class Getrs(_InPlace):
    """The solutions for right-hand sides, each a row of `b`, from what `getrf` gave."""

    def infer(self, b: Value, factors: Value, pivots: Value, *, adjoint: bool) -> list[Spec]:
        expect_floating(b)
        expect_tensor(factors, pivots)
        stack, size = b.shape[:-2], b.shape[-1:]
        expect(b.rank > 1 and (factors.dtype, pivots.dtype) == (b.dtype, INT32), "the results of getrf")
        fits = may_equal(factors.shape, stack + size + size) and may_equal(pivots.shape, stack + size)
        expect(fits, "factors of the right-hand sides' size")
        return [b.spec, tensor(INT32, stack)]

    def arguments(self, b: Any, factors: Any, pivots: Any, *, adjoint: bool) -> Sequence[Any]:
        count, size = b.shape
        return "C" if adjoint else "N", size, count, factors, size, pivots, b, size


class Potrf(_InPlace):
    """The Cholesky factor of our lower triangle, which is LAPACK's upper one. The other is left as it is."""

    def infer(self, a: Value) -> list[Spec]:
        expect_matrices(a, square=True)
        return _results(a)

    def arguments(self, a: Any) -> Sequence[Any]:
        return "U", a.shape[0], a, a.shape[0]


class _Triangular(_InPlace):
    """`one` times `b`, divided or multiplied by a triangle of `a`. Both are by rows, so BLAS acts on the right."""

    def infer(self, b: Value, a: Value, one: Value, *, lower: bool, adjoint: bool, unit: bool) -> list[Spec]:
        expect_matrices(a, b, one, square=True)
        expect(may_equal((b.shape[-2], 1, 1), (a.shape[-1], *one.shape[-2:])), "matrices that fit")
        return _results(b)

    def arguments(self, b: Any, a: Any, one: Any, *, lower: bool, adjoint: bool, unit: bool) -> Sequence[Any]:
        letters = "R", "U" if lower else "L", "C" if adjoint else "N", "U" if unit else "N"
        return *letters, b.shape[1], b.shape[0], one, a, a.shape[0], b, b.shape[1]


class Geqrf(_InPlace):
    """The triangle and the reflections of a QR factorisation, and the reflections' factors."""

    def infer(self, columns: Value, *, shape: Shape) -> list[Spec]:
        expect_matrices(columns)
        count, length = shape
        return _results(columns, (columns.dtype, count), (columns.dtype, length))

    def arguments(self, columns: Any, factors: Any, work: Any, *, shape: Any) -> Sequence[Any]:
        return columns.shape[1], columns.shape[0], columns, columns.shape[1], factors, work, work.shape[0]


class Orgqr(_InPlace):
    """The product of the reflections."""

    def infer(self, columns: Value, factors: Value, *, shape: Shape) -> list[Spec]:
        expect_matrices(columns)
        expect(
            factors.dtype == columns.dtype and may_equal(factors.shape[:-1], columns.shape[:-2]), "the results of geqrf"
        )
        return _results(columns, (columns.dtype, *shape))

    def arguments(self, columns: Any, factors: Any, work: Any, *, shape: Any) -> Sequence[Any]:
        count, length = columns.shape
        return length, count, factors.shape[0], columns, length, factors, work, work.shape[0]


class Syevd(_InPlace):
    """The eigenvectors, if they are wanted, and the eigenvalues of a Hermitian matrix's lower triangle."""

    def infer(self, columns: Value, *, vectors: bool, shape: Shape) -> list[Spec]:
        expect_matrices(columns, square=True)
        real = dtypes.real_part(columns.dtype)
        return _results(columns, (real, columns.shape[-1]), *zip((columns.dtype, INT32, real), shape))

    def arguments(self, columns: Any, values: Any, *works: Any, vectors: bool, shape: Any) -> Sequence[Any]:
        work, integers, *reals = ((x, x.shape[0]) for x in works)
        size, of_complex = columns.shape[0], reals[0] if reals else ()
        return "V" if vectors else "N", "L", size, columns, size, values, *work, *of_complex, *integers


class Geev(_InPlace):
    """The right eigenvectors, and the eigenvalues. A real matrix gives their real and imaginary parts apart."""

    def infer(self, columns: Value, *, vectors: bool, shape: Shape) -> list[Spec]:
        expect_matrices(columns, square=True)
        dtype, size, (length, reals) = columns.dtype, columns.shape[-1], shape
        side = size if vectors else 1
        return _results(columns, (dtype, side, side), (dtype, size), (dtypes.real_part(dtype), reals), (dtype, length))

    def arguments(
        self, columns: Any, right: Any, values: Any, reals: Any, work: Any, *, vectors: bool, shape: Any
    ) -> Sequence[Any]:
        size, is_complex = columns.shape[0], dtypes.is_complex(columns.dtype)
        rest = right, 1, right, right.shape[0], work, work.shape[0]
        return (
            "N",
            "V" if vectors else "N",
            size,
            columns,
            size,
            values,
            *((*rest, reals) if is_complex else (reals, *rest)),
        )


class Gesdd(_InPlace):
    """The singular values, `U` and `Vh`. The `job` is "A" for all vectors, "S" for the first, or "N" for none."""

    def infer(self, columns: Value, *, job: str, shape: Shape) -> list[Spec]:
        expect_matrices(columns)
        dtype, real, (n, m), (k, *lengths) = columns.dtype, dtypes.real_part(columns.dtype), columns.shape[-2:], shape
        left, right = {"A": ((m, m), (n, n)), "S": ((k, m), (n, k)), "N": ((1, 1), (1, 1))}[job]
        return _results(columns, (real, k), (dtype, *left), (dtype, *right), *zip((dtype, INT32, real), lengths))

    def arguments(
        self, columns: Any, values: Any, left: Any, right: Any, *works: Any, job: str, shape: Any
    ) -> Sequence[Any]:
        (n, m), (work, integers, *reals) = columns.shape, works
        return (
            job,
            m,
            n,
            columns,
            m,
            values,
            left,
            left.shape[1],
            right,
            right.shape[1],
            work,
            work.shape[0],
            *reals,
            integers,
        )


getrf, getrs, potrf, trsm, trmm = Getrf(), Getrs(), Potrf(), _Triangular("trsm"), _Triangular("trmm")
geqrf, orgqr, syevd, geev, gesdd = Geqrf(), Orgqr(), Syevd(), Geev(), Gesdd()
