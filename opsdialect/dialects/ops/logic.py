"""Comparisons, choices, and operations on truths and bits."""

from collections.abc import Callable, Sequence

import numpy as np

from opsdialect.dialects.ops.pointwise import FIRST_KEEPS_ZERO, ZERO_MUST_STAY, Alone, Sparsity, pointwise
from opsdialect.dialects.ops.promotion import common
from opsdialect.dialects.prim import arithmetic as prim
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.masking import intersect
from opsdialect.dialects.prim.patterns import union
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT64, UINT64, DType
from opsdialect.ir.graph import Kind, Value

_BOTH = Sparsity((Alone.STORED, Alone.STORED), intersect)


def _comparable(operands: Sequence[Value]) -> list[DType]:
    """Integers compare by value: a Python integer need not fit the array, nor uint64 share a type with int64."""
    if all(dtypes.is_integer(operand.dtype) for operand in operands):
        promoted = common(operands)[0]
        if not dtypes.is_integer(promoted) or any(operand.kind is Kind.SCALAR for operand in operands):
            return [UINT64 if operand.dtype == UINT64 else INT64 for operand in operands]
    return common(operands)


def _compare(comparison: Callable[[Value, Value], Value], x: Value, y: Value) -> Value:
    if x.dtype != y.dtype:
        signed = x if x.dtype == INT64 else y
        if_negative = comparison(*(constant(-1 if operand is signed else 0, INT64) for operand in (x, y)))
        return prim.where(signed < 0, if_negative, comparison(*(prim.convert(z, dtype=UINT64) for z in (x, y))))
    if dtypes.is_complex(x.dtype) and comparison not in (prim.equal, prim.not_equal):  # NumPy's lexical order
        (a, b), (c, d) = ((prim.real(z), prim.imag(z)) for z in (x, y))
        return prim.where(a == c, comparison(b, d), comparison(a, c) & (b == b) & (d == d))
    return comparison(x, y)


@pointwise(_comparable, ZERO_MUST_STAY)
def equal(x: Value, y: Value, /) -> Value:
    """`x == y`."""
    return _compare(prim.equal, x, y)


@pointwise(_comparable, ZERO_MUST_STAY)
def not_equal(x: Value, y: Value, /) -> Value:
    """`x != y`."""
    return _compare(prim.not_equal, x, y)


@pointwise(_comparable, ZERO_MUST_STAY)
def less(x: Value, y: Value, /) -> Value:
    """`x < y`."""
    return _compare(prim.less, x, y)


@pointwise(_comparable, ZERO_MUST_STAY)
def less_equal(x: Value, y: Value, /) -> Value:
    """`x <= y`."""
    return _compare(prim.less_equal, x, y)


@pointwise(_comparable, ZERO_MUST_STAY)
def greater(x: Value, y: Value, /) -> Value:
    """`x > y`."""
    return _compare(prim.greater, x, y)


@pointwise(_comparable, ZERO_MUST_STAY)
def greater_equal(x: Value, y: Value, /) -> Value:
    """`x >= y`."""
    return _compare(prim.greater_equal, x, y)


@pointwise(lambda operands: [BOOL, *common(operands[1:])], Sparsity((Alone.IF_ZERO,) * 3, union))
def where(condition: Value, x: Value, y: Value, /) -> Value:
    """`x` where the condition holds and `y` elsewhere. What is not chosen adds nothing to any derivative."""
    return prim.where(condition, x, y)


def _truths(operands: Sequence[Value]) -> list[DType]:
    return [BOOL] * len(operands)


@pointwise(_truths, _BOTH)
def logical_and(x: Value, y: Value, /) -> Value:
    """Whether neither is zero."""
    return x & y


@pointwise(_truths, ZERO_MUST_STAY)
def logical_or(x: Value, y: Value, /) -> Value:
    """Whether either is not zero."""
    return x | y


@pointwise(_truths, ZERO_MUST_STAY)
def logical_xor(x: Value, y: Value, /) -> Value:
    """Whether exactly one is not zero."""
    return x ^ y


@pointwise(_truths)
def logical_not(x: Value, /) -> Value:
    """Whether `x` is zero."""
    return ~x


@pointwise(np.bitwise_and, _BOTH)
def bitwise_and(x: Value, y: Value, /) -> Value:
    """`x & y`."""
    return x & y


@pointwise(np.bitwise_or, ZERO_MUST_STAY)
def bitwise_or(x: Value, y: Value, /) -> Value:
    """`x | y`."""
    return x | y


@pointwise(np.bitwise_xor, ZERO_MUST_STAY)
def bitwise_xor(x: Value, y: Value, /) -> Value:
    """`x ^ y`."""
    return x ^ y


@pointwise(np.left_shift, FIRST_KEEPS_ZERO)
def bitwise_left_shift(x: Value, y: Value, /) -> Value:
    """`x << y`. A count that is negative, or not below the width, shifts every bit out."""
    return x << y


@pointwise(np.right_shift, FIRST_KEEPS_ZERO)
def bitwise_right_shift(x: Value, y: Value, /) -> Value:
    """`x >> y`, keeping the sign. A count that is negative, or not below the width, shifts every bit out."""
    return x >> y


@pointwise(np.invert)
def bitwise_invert(x: Value, /) -> Value:
    """`~x`."""
    return ~x
