"""Where values enter and leave the tensor world: constants, scalars, run-time checks and autodiff's markers."""

from typing import Any

import numpy as np

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.errors import ERRORS, failure
from opsdialect.ir.graph import (
    PRIMITIVES,
    Extent,
    Kind,
    Node,
    Size,
    Spec,
    Tangents,
    Value,
    current_graph,
    dim,
    expect,
    expect_tensor,
    may_equal,
    primitive,
    scalar,
    tensor,
)


@primitive
def constant_(*, spec: Spec, data: bytes) -> Spec:
    return spec


def constant(value: Any, dtype: DType, kind: Kind = Kind.TENSOR) -> Value:
    with np.errstate(over="ignore"):
        array = np.asarray(value, dtype)
    result = constant_(spec=Spec(kind, dtype, array.shape), data=array.tobytes())
    if not array.ndim:
        result.known = array[()]
    return result


def extent_value(extent: Extent) -> Value:
    if isinstance(extent, int) and extent >= 2**63:
        raise OverflowError(f"an extent or a flat index must be below 2**63, and this takes {extent}")
    return extent.value if isinstance(extent, Size) else constant(extent, dtypes.INT64, Kind.SCALAR)


@dim.simplifies
def _(x: Value, *, axis: int) -> Value | None:
    extent = x.shape[axis]
    return None if isinstance(extent, int) and extent < 0 else extent_value(extent)


@primitive
def from_scalar(x: Value) -> Spec:
    expect(x.kind is Kind.SCALAR, "a scalar")
    return tensor(x.dtype)


@primitive
def to_scalar(x: Value) -> Spec:
    expect(x.kind is Kind.TENSOR and not x.rank, "a tensor of rank 0")
    return scalar(x.dtype)


@from_scalar.simplifies
def _(x: Value) -> Value | None:
    if node := x.made_by(to_scalar):
        return node.operands[0]
    return None if x.known is None else constant(x.known, x.dtype)


@to_scalar.simplifies
def _(x: Value) -> Value | None:
    if node := x.made_by(from_scalar):
        return node.operands[0]
    return None if x.known is None else constant(x.known, x.dtype, Kind.SCALAR)


from_scalar.transposes(lambda node, cotangent, position: to_scalar(cotangent))
to_scalar.transposes(lambda node, cotangent, position: from_scalar(cotangent))


def as_tensor(x: Value) -> Value:
    return from_scalar(x) if x.kind is Kind.SCALAR else x


def as_scalar(x: Value) -> Value:
    return x if x.kind is Kind.SCALAR else to_scalar(x)


@primitive
def check_(condition: Value, *details: Value, error: str, message: str, where: str) -> list[Spec]:
    """Fail the call unless `condition` holds. Each `{}` in the message stands for one of the details."""
    expect(condition.spec == scalar(dtypes.BOOL), "a boolean scalar")
    expect(all(x.spec in (scalar(dtypes.INT64), scalar(dtypes.FLOAT64)) for x in details), "i64 or f64 details")
    expect(error in ERRORS and message.count("{}") == len(details), "a known error, and a detail for each {}")
    return []


def check(condition: Value, error: type[Exception], message: str, *details: Value | Extent) -> None:
    values = [as_scalar(detail) if isinstance(detail, Value) else extent_value(detail) for detail in details]
    if condition.known is None:
        params = {"error": error.__name__, "message": message, "where": current_graph().position}
        check_.apply([as_scalar(condition), *values], params)
    elif not condition.known:
        raise failure(error.__name__, "", message, *("?" if x.known is None else x.known.item() for x in values))


def same_extent(first: Extent, second: Extent) -> Extent:
    """The better known of two extents, which must be equal."""
    if first != second:
        condition = extent_value(first) == extent_value(second)
        check(condition, ValueError, "the extents {} and {} do not match", first, second)
    return second if isinstance(second, int) else first


@primitive
def variable(x: Value, *, serial: int) -> Spec:
    """`x` again, as a value of its own: what autodiff differentiates for."""
    return x.spec


variable.transposes(lambda node, cotangent, position: cotangent)


@primitive
def stop_gradient(x: Value) -> Spec:
    expect_tensor(x)
    return x.spec


@primitive
def with_derivative(x: Value, model: Value) -> Spec:
    """The value of `x` with the derivatives of `model`."""
    expect_tensor(x, model)
    expect(x.dtype == model.dtype and may_equal(x.shape, model.shape), "operands of one type")
    return x.spec


@with_derivative.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    return tangents[1]


@primitive
def with_slope(x: Value, slope: Value) -> Spec:
    """The value of `x`, with its tangent times `slope`. The slope's own derivatives count from the second order on."""
    return with_derivative.infer(x, slope)  # type: ignore[return-value]


@with_slope.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    return None if tangents[0] is None else PRIMITIVES["scale"](tangents[0], node.operands[1])


@primitive
def as_root(x: Value, squares: Value) -> Spec:
    """`x`, which is the square root of `squares`. They stand for its square, which is then smooth at 0."""
    return with_derivative.infer(x, squares)  # type: ignore[return-value]


as_root.differentiates(lambda node, tangents: tangents[0])

MARKERS = (variable, stop_gradient, with_derivative, with_slope, as_root)
"""The primitives that equal their first operand, and matter only until autodiff is done."""


@primitive
def derivative_order(*, taken: int) -> Spec:
    """How many derivatives are taken of the code around it. Autodiff counts them, and then it becomes a constant."""
    expect(type(taken) is int and taken >= 0, "a number of derivatives")
    return scalar(dtypes.INT64)
