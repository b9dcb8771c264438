"""Where values enter and leave the tensor world: constants, extents, scalars and run-time checks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.errors import ERRORS, failure
from opsdialect.ir.families import Aligned, Bookkeeping, Index, Linear
from opsdialect.ir.graph import PRIMITIVES, Extent, Kind, Node, Size, Spec, Value, current_graph, expect, scalar, tensor
from opsdialect.ir.primitive import (
    Batch,
    Effect,
    Indexing,
    Primitive,
    as_first_operand,
    member_by_member,
    zero_derivative,
)


class Constant(Aligned):
    """Of rank 0 it is part of the code, and otherwise it lies in memory."""

    jvp, batch = zero_derivative, member_by_member

    def infer(self, *, spec: Spec, data: bytes) -> Spec:
        return spec

    def indexing_of(self, node: Node) -> Indexing:
        return Indexing.WHOLE if node.result.rank else Indexing.ALIGNED

    def element(self, node: Node, index: Index, operands: Sequence[Value]) -> Value:
        return constant(node.result.known, node.result.dtype, Kind.SCALAR)

    def is_free(self, node: Node) -> bool:
        return not node.result.rank


constant_ = Constant()


def constant(value: Any, dtype: DType, kind: Kind = Kind.TENSOR) -> Value:
    if type(value) is int or type(value) is np.int64:  # most are, and the same few again and again
        known, key = current_graph().integers, (type(value), int(value), dtype, kind)
        return known[key] if key in known else known.setdefault(key, _constant(value, dtype, kind))
    return _constant(value, dtype, kind)


def _constant(value: Any, dtype: DType, kind: Kind) -> Value:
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


class Dim(Bookkeeping):
    """An extent of a tensor or pattern."""

    jvp = zero_derivative

    def infer(self, x: Value, *, axis: int) -> Spec:
        expect(0 <= axis < x.rank, "an axis of the operand")
        return scalar(dtypes.INT64)

    def simplify(self, x: Value, *, axis: int) -> Value | None:
        extent = x.shape[axis]
        return None if isinstance(extent, int) and extent < 0 else extent_value(extent)


def _as_a_vector(self: Primitive, node: Node, batch: Batch) -> Sequence[Value]:
    """A batch of scalars is a vector, like a batch of tensors of rank 0."""
    return [batch.of(node.operands[0])]


class FromScalar(Aligned, Linear):
    batch, dependence = _as_a_vector, as_first_operand

    def infer(self, x: Value) -> Spec:
        expect(x.kind is Kind.SCALAR, "a scalar")
        return tensor(x.dtype)

    def simplify(self, x: Value) -> Value | None:
        if node := x.made_by(to_scalar):
            return node.operands[0]
        return None if x.known is None else constant(x.known, x.dtype)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return to_scalar(cotangent)

    def element(self, node: Node, index: Index, operands: Sequence[Value]) -> Value:
        return operands[0]


class ToScalar(Bookkeeping, Linear):
    batch, dependence = _as_a_vector, as_first_operand

    def infer(self, x: Value) -> Spec:
        expect(x.kind is Kind.TENSOR and not x.rank, "a tensor of rank 0")
        return scalar(x.dtype)

    def simplify(self, x: Value) -> Value | None:
        if node := x.made_by(from_scalar):
            return node.operands[0]
        return None if x.known is None else constant(x.known, x.dtype, Kind.SCALAR)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return from_scalar(cotangent)


dim, from_scalar, to_scalar = Dim(), FromScalar(), ToScalar()


def as_tensor(x: Value) -> Value:
    return from_scalar(x) if x.kind is Kind.SCALAR else x


def as_scalar(x: Value) -> Value:
    return x if x.kind is Kind.SCALAR else to_scalar(x)


class Check(Bookkeeping):
    """Fail the call unless `condition` holds. Each `{}` in the message stands for one of the details."""

    effect = Effect.MAY_FAIL
    jvp = zero_derivative

    def infer(self, condition: Value, *details: Value, error: str, message: str, where: str) -> list[Spec]:
        expect(condition.spec == scalar(dtypes.BOOL), "a boolean scalar")
        expect(all(x.spec in (scalar(dtypes.INT64), scalar(dtypes.FLOAT64)) for x in details), "i64 or f64 details")
        expect(error in ERRORS and message.count("{}") == len(details), "a known error, and a detail for each {}")
        return []

    def batch(self, node: Node, batch: Batch) -> Sequence[Value]:
        """It fails with the details of the first member that does."""
        iota, reduce, where = (PRIMITIVES[name] for name in ("iota", "reduce", "where"))
        (holds, *details), member, count = (
            map(batch.of, node.operands),
            iota(shape=(batch.length,)),
            extent_value(batch.length),
        )
        first = reduce(where(holds, count, member), combiner="min", keep=())
        its = (reduce(where(member == first, detail, 0), combiner="sum", keep=()) for detail in details)
        return self.apply([as_scalar(first >= count), *map(as_scalar, its)], node.params)


check_ = Check()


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
