"""The host calls that search for a few eigenvalues. A loop runs `eigen_step`, and makes the products it asks for."""

import enum

from opsdialect.dialects.prim.factors import expect_floating, expect_square
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64
from opsdialect.ir.families import HostCall
from opsdialect.ir.graph import Extent, Kind, Shape, Spec, Value, expect, expect_tensor, may_equal, tensor
from opsdialect.ir.primitive import Effect, no_derivative, zero_derivative


class Product(enum.IntEnum):
    NONE = 0
    """The search is over."""
    A = enum.auto()
    M = enum.auto()
    INVERSE = enum.auto()
    """Of `A - sigma * M`, or unless the search `inverts` that, of `M`."""


def inverts(shape_of_sigma: Shape, which: str) -> bool:
    """Whether the search goes by the inverse of `A - sigma * M`."""
    return shape_of_sigma == (1,) and which != "SM"


def expect_settings(start: Value, targets: Value, sigma: Value, tol: Value, maxiter: Value) -> None:
    """A start of zeros, no targets and an empty `sigma` stand for none."""
    for vector in start, targets, sigma:
        expect_floating(vector)
    expect(start.rank == targets.rank == 1 and sigma.shape in ((0,), (1,)), "a start, targets, and at most one shift")
    expect((tol.spec, maxiter.spec) == (tensor(FLOAT64), tensor(INT64)), "a tolerance and a number of restarts")


def found_specs(like: Value, rows: Extent, k: int, is_hermitian: bool) -> list[Spec]:
    """The values and the vectors, and then what a derivative needs to know.

    That is each value's first copy, whether it has a copy that was left out, the best eigenvalue that was left out and
    is no copy, and the size of `A` beside `M`.
    """
    real = dtypes.real_part(like.dtype)
    value, vector = (real, like.dtype) if is_hermitian else (dtypes.complex_of(real),) * 2
    pairs = tensor(value, (k,)), tensor(vector, (rows, k))
    return [*pairs, tensor(INT64, (k,)), tensor(BOOL, (k,)), tensor(value), tensor(real)]


class EigenStep(HostCall):
    """The handle 0 begins a search. It gives the handle, a `Product`, the block to multiply, and the search itself.

    After the settings may come what it is to factorise: `A` and `M`, and their common pattern if they are sparse.
    """

    effect, jvp = Effect.MAY_FAIL, no_derivative

    def infer(self, handle: Value, answer: Value, *operands: Value, **params: object) -> list[Spec]:
        expect(handle.spec == tensor(INT64) and len(operands) in (5, 7, 8), "a handle, a block, settings and matrices")
        expect_settings(*operands[:5])
        expect(answer.rank == 2 and may_equal(answer.shape[:1], operands[0].shape), "a block with the start's rows")
        for values in operands[5:7]:
            expect_square(values, *operands[7:])
        return [handle.spec, handle.spec, answer.spec, Spec(Kind.FACTORS, answer.dtype)]


class EigenResults(HostCall):
    jvp = no_derivative

    def infer(self, handle: Value, start: Value, *, k: int, is_hermitian: bool) -> list[Spec]:
        expect(handle.spec == tensor(INT64) and start.rank == 1, "a handle, and the search's start")
        return found_specs(start, start.shape[0], k, is_hermitian)


class EigenPins(HostCall):
    """A row for each eigenvector. Adding to the diagonal at those of a value's copies makes `A - value * M` regular."""

    jvp = zero_derivative

    def infer(self, right: Value, left: Value, leaders: Value) -> Spec:
        expect_tensor(right, left)
        expect(right.rank == 2 and may_equal(right.shape, left.shape), "the right and the left eigenvectors")
        expect(leaders.spec == tensor(INT64, right.shape[1:]), "each value's first copy")
        return leaders.spec


eigen_step, eigen_results, eigen_pins = EigenStep(), EigenResults(), EigenPins()
