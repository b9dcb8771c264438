"""NumPy 2's promotion. A value of scalar type is weak, like a Python scalar: it adapts to the arrays beside it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsdialect.dialects.ops.layouts import map_values
from opsdialect.dialects.prim.arithmetic import convert
from opsdialect.dialects.prim.boundary import as_tensor, check
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT16, DType
from opsdialect.ir.graph import Kind, Value

Rule = Callable[[Sequence[Value]], Sequence[DType]]
"""Gives the dtype that each operand is converted to."""

_PYTHON_TYPES = {"i": int, "u": int, "f": float, "c": complex}


def _strengths(operands: Sequence[Value]) -> list[Any]:
    """Each operand's dtype, or its Python type if it is weak. Among scalars alone, none gives way."""
    if all(operand.kind is Kind.SCALAR for operand in operands):
        return [operand.dtype for operand in operands]
    weak = [operand.kind is Kind.SCALAR and operand.dtype != BOOL for operand in operands]
    return [_PYTHON_TYPES[dtypes.kind(x.dtype)] if is_weak else x.dtype for x, is_weak in zip(operands, weak)]


def _promote(operands: Sequence[Value], resolve: Callable[[list[Any]], Sequence[DType]]) -> list[DType]:
    """Ask NumPy, with float16 standing in for bfloat16. Where the two meet, float32 holds both."""
    strengths = _strengths(operands)
    halves = {s for s in strengths if isinstance(s, np.dtype) and dtypes.computed_as(s) != s}
    half = dtypes.FLOAT32 if len(halves) > 1 else next(iter(halves), FLOAT16)
    resolved = map(dtypes.canonical, resolve([FLOAT16 if s in halves else s for s in strengths]))
    return [half if dtype == FLOAT16 else dtype for dtype in resolved]


def result_dtype(*operands: Value) -> DType:
    return _promote(operands, lambda given: [np.result_type(*(s() if isinstance(s, type) else s for s in given))])[0]


def common(operands: Sequence[Value]) -> list[DType]:
    return [result_dtype(*operands)] * len(operands)


def real_common(operands: Sequence[Value]) -> list[DType]:
    if any(dtypes.is_complex(operand.dtype) for operand in operands):
        raise TypeError("complex numbers have no order; it takes boolean, integer or real floating operands")
    return common(operands)


def real_floating(operands: Sequence[Value]) -> list[DType]:
    return [dtype if dtypes.is_inexact(dtype) else dtypes.FLOAT64 for dtype in real_common(operands)]


def like(ufunc: np.ufunc, kinds: str = "biufc") -> Rule:
    """Promote as `ufunc` does, for operands of the given kinds."""

    def rule(operands: Sequence[Value]) -> list[DType]:
        if all(dtypes.kind(operand.dtype) in kinds for operand in operands):
            try:
                outputs = [None] * ufunc.nout
                return _promote(operands, lambda given: ufunc.resolve_dtypes((*given, *outputs))[: ufunc.nin])
            except TypeError:
                pass
        taken = {np.dtype(letter).kind for loop in ufunc.types for letter in loop[: ufunc.nin]} & set(kinds)
        raise TypeError(f"these dtypes are not supported; it takes {name_kinds(taken)} operands")

    return rule


def name_kinds(kinds: Any) -> str:
    names = {"b": "boolean", "i": "integer", "f": "real floating", "c": "complex"}
    return " or ".join(name for kind, name in names.items() if kind in kinds)


def cast(x: Value, dtype: DType) -> Value:
    """`x` as a tensor of `dtype`. A weak integer must fit, and is converted in one step."""
    if x.kind is Kind.SCALAR and dtypes.is_integer(x.dtype) and dtypes.is_integer(dtype):
        source, target = np.iinfo(x.dtype), np.iinfo(dtype)
        if source.min < target.min or source.max > target.max:
            fits = (x >= max(source.min, target.min)) & (x <= min(source.max, target.max))
            details = [x] if x.dtype == dtypes.INT64 else []
            check(fits, OverflowError, f"Python integer {'{} ' * len(details)}out of bounds for {dtype}", *details)
    return map_values(lambda values: convert(values, dtype=dtype), as_tensor(x))


def floating(x: Value) -> Value:
    """`x` as NumPy's `mean` would take it: integers become float64."""
    return cast(x, x.dtype if dtypes.is_inexact(x.dtype) else dtypes.FLOAT64)
