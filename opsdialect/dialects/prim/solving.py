"""The linear solve. It stays whole through autodiff, which differentiates it implicitly, and is expanded afterwards."""

from collections.abc import Sequence
from typing import Any

from opsdialect.dialects.prim.patterns import expect_pattern, plan
from opsdialect.dialects.prim.regions import Region, structured
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Spec, Value, expect, expect_tensor, may_equal, scalar, tensor

METHODS = ("lu", "cg", "bicgstab", "gmres")
SINGULAR, NOT_FINITE = -1, -2
"""What `factor` gives in place of a handle. It never raises, so it may be hoisted out of a loop that never runs."""


def _expect_matrix(values: Value, pattern: Sequence[Value]) -> None:
    expect_tensor(values)
    expect_pattern(*pattern)
    ranks = (values.rank, *(x.rank for x in pattern))
    expect(ranks in ((2,), (1, 2)) and values.dtype.name.startswith(("float", "complex")), "a floating matrix")


def _one_vector(regions: Sequence[Region], values: Value, b: Value, *rest: Value, **params: Any) -> list[Spec]:
    return [tensor(b.dtype, b.shape[:1])]


@structured(_one_vector)
def solve(
    values: Value,
    b: Value,
    rtol: Value,
    maxiter: Value,
    *pattern: Value,
    regions: Sequence[Region],
    method: str,
    adjoint: bool,
    where: str,
    allows_rounding: bool = False,
) -> Spec:
    """The solution for the matrix, or its conjugate transpose. A region, if there is one, is the preconditioner.

    If it `allows_rounding`, a residual above `rtol` passes when rounding in the matrix's product accounts for it.
    """
    _expect_matrix(values, pattern)
    expect_tensor(b)
    shape = (pattern[0] if pattern else values).shape
    expect(b.rank in (1, 2) and b.dtype == values.dtype and may_equal(shape, b.shape[:1] * 2), "a square system")
    expect((rtol.spec, maxiter.spec) == (tensor(FLOAT64), tensor(INT64)), "a tolerance and a number of steps")
    expect(method in METHODS and len(regions) <= 1, "a known method, and at most one preconditioner")
    for region in regions:
        expect([(x.dtype, x.rank) for x in region.results] == [(b.dtype, 1)], "a preconditioner that gives a vector")
    return b.spec


solve.may_fail = True


@plan
def factor(values: Value, *pattern: Value) -> Spec:
    """A handle to the matrix's LU factors, which lasts until this op runs again."""
    _expect_matrix(values, pattern)
    return scalar(INT64)


@plan
def substitute(factors: Value, b: Value, *, adjoint: bool) -> Spec:
    expect_tensor(b)
    expect(factors.spec == scalar(INT64), "a handle to factors")
    return b.spec
