"""The functions of neural networks, as composites of the primitives."""

from opsdialect.dialects.ops.axes import Axes, some_axes
from opsdialect.dialects.ops.declare import Operand, op
from opsdialect.dialects.ops.layouts import dense, is_sparse, numbers_of, with_numbers
from opsdialect.dialects.ops.pointwise import KEEPS_ZERO, pointwise
from opsdialect.dialects.ops.promotion import cast, floating, real_common, real_floating
from opsdialect.dialects.ops.reductions import fold_stored, spread_stored
from opsdialect.dialects.prim.arithmetic import real, showing_nan, where
from opsdialect.dialects.prim.elementary import exp, log, log1p
from opsdialect.dialects.prim.markers import stop_gradient, with_derivative
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import Value


@pointwise(real_common, KEEPS_ZERO, namespace="nn")
def relu(x: Value, /) -> Value:
    """`x` where it is positive, and 0 elsewhere. The slope at 0 is 0."""
    return where(x <= 0, 0, showing_nan(x))


@pointwise(real_floating, KEEPS_ZERO, namespace="nn")
def leaky_relu(x: Value, /, negative_slope: Operand = 0.01) -> Value:
    """`x` where it is not negative, and `negative_slope * x` elsewhere."""
    return where(x < 0, negative_slope * x, showing_nan(x))


def _shifted(x: Value, axis: Axes) -> tuple[Value, tuple[int, ...], DType]:
    """`x` less its maximum, so that no exponential overflows; the axes; and the result's dtype.

    A dense maximum is differentiated too. That keeps the digits of the largest element's slope, which would otherwise
    be a difference from 1. For a sparse array it would cost two more passes over the entries.
    """
    axes, x = some_axes(axis, x.rank), floating(x)
    wide = cast(x, dtypes.computed_as(x.dtype))
    values = numbers_of(wide)
    largest = fold_stored(
        with_numbers(wide, stop_gradient(real(values)) if is_sparse(x) else real(values)), "max", axes
    )
    return with_numbers(wide, values - cast(spread_stored(largest, x, axes), wide.dtype)), axes, x.dtype


@op(None)
def softmax(x: Value, /, axis: Axes = -1) -> Value:
    """`exp(x)`, scaled to sum to 1 along `axis`. That of a sparse array runs over its stored entries alone."""
    shifted, axes, dtype = _shifted(x, axis)
    weights = exp(numbers_of(shifted))
    totals = fold_stored(with_numbers(shifted, weights), "sum", axes)
    return cast(with_numbers(shifted, weights / spread_stored(totals, x, axes)), dtype)


@op("nn")
def log_softmax(x: Value, /, axis: Axes = -1) -> Value:
    """The logarithm of the softmax along `axis`, without overflow."""
    shifted, axes, dtype = _shifted(dense(x), axis)
    weights, is_largest = exp(shifted), shifted == 0
    # The sum is 1 and a rest, which would be lost in it.
    rest = fold_stored(where(is_largest, 0, weights), "sum", axes) + (
        fold_stored(cast(is_largest, weights.dtype), "sum", axes) - 1
    )
    logarithm = with_derivative(log1p(rest), log(fold_stored(weights, "sum", axes)))
    return cast(shifted - spread_stored(logarithm, x, axes), dtype)
