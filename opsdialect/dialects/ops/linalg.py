"""The action of a matrix exponential, and what it shares with solves."""

import math

import numpy as np

from opsdialect.dialects.ops import arithmetic
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.derivatives import stop_gradient
from opsdialect.dialects.ops.layouts import dense, is_sparse, without_trailing_axes
from opsdialect.dialects.ops.products import matmul
from opsdialect.dialects.ops.promotion import cast, floating, result_dtype
from opsdialect.dialects.ops.reductions import fold_stored
from opsdialect.dialects.prim.arithmetic import convert, floor, maximum, where
from opsdialect.dialects.prim.array import reduce, reshape
from opsdialect.dialects.prim.boundary import as_scalar, check, constant, same_extent
from opsdialect.dialects.prim.markers import derivative_order
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Size, Value, current_graph, may_equal

_STEP_NORM = 3.0  # the largest norm for one Taylor series: its terms then outgrow their sum by at most e**6
_MOST_TERMS, _MOST_STEPS = 40, 1e12
_SPARE_TERMS = 2  # at least, so that a value and its first two derivatives share one series


def square_system(a: Value, b: Value) -> tuple[Value, Value]:
    if (
        a.rank != 2
        or b.rank not in (1, 2)
        or not may_equal((*a.shape, a.shape[0]), (b.shape[0], b.shape[0], a.shape[1]))
    ):
        raise ValueError("expected a square matrix, and a vector or matrix with as many rows; vmap takes batches")
    same_extent(*a.shape)
    same_extent(a.shape[0], b.shape[0])
    return without_trailing_axes(a) if is_sparse(a) else a, dense(b)


@op("linalg")
def expm_multiply(a: Value, v: Value, /) -> Value:
    """`expm(a) @ v`, without forming the exponential, for a vector or for the columns of a matrix.

    It takes equal steps of a Taylor series. The 1-norm of `a` decides, at run time, how many steps and terms keep the
    truncation error of each step below the dtype's precision.
    """
    a, v = square_system(floating(a), v)
    result = result_dtype(a, floating(v) if dtypes.is_inexact(v.dtype) else a)
    dtype = dtypes.computed_as(result)
    part = dtypes.real_part(dtype)
    a = cast(a, dtype if dtypes.is_complex(a.dtype) else part)

    column_sums = fold_stored(arithmetic.abs_(stop_gradient(a)), "sum", (0,))
    norm = maximum(convert(reduce(column_sums, combiner="max", keep=()), dtype=FLOAT64), 0)
    check(
        norm < _MOST_STEPS,
        ValueError,
        "the matrix has the 1-norm {}, too large for its exponential to be applied",
        norm,
    )
    steps = where(norm < _MOST_STEPS, floor(norm / _STEP_NORM) + 1, 0)
    # A series of m terms is enough for a norm up to (eps * m!) ** (1 / m).
    reach = [(float(np.finfo(part).eps) / 2 * math.factorial(m)) ** (1 / m) for m in range(1, _MOST_TERMS)]
    too_short = convert(constant(reach, FLOAT64) < norm / steps, dtype=INT64)
    # Each derivative of the series is one term shorter.
    spare = maximum(derivative_order(taken=current_graph().derivatives), _SPARE_TERMS)
    terms = reduce(too_short, combiner="sum", keep=()) + spare

    def advance(_: Value, state: Value) -> list[Value]:
        def horner(term: Value, tail: Value) -> list[Value]:
            weight = convert(1 / (steps * convert(term + 1, dtype=FLOAT64)), dtype=part)
            return [state + reshape(matmul(a, tail), shape=state.shape) * weight]

        return scan(horner, [state], [], Size(as_scalar(terms)), reverse=True)

    (final,) = scan(advance, [cast(v, dtype)], [], Size(as_scalar(convert(steps, dtype=INT64))))
    return convert(final, dtype=result)


@op(None)
def check_finite(x: Value, /) -> Value:
    """`x`, which must have no infinity and no NaN."""
    if dtypes.is_inexact(x.dtype):
        wide = cast(dense(x), dtypes.computed_as(x.dtype))
        check(reduce(wide - wide == 0, combiner="min", keep=()), ValueError, "the array must not contain infs or NaNs")
    return dense(x)
