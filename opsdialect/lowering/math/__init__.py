"""The math library: every elementwise primitive as scalar arithmetic, written once for all targets."""

from collections.abc import Sequence
from typing import Any

from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import PRIMITIVES
from opsdialect.lowering.builder.elements import Complex, Element, Narrow
from opsdialect.lowering.math import (
    basic,
    bessel,
    complex_arithmetic,
    complex_exponential,
    complex_inverse,
    complex_power,
    conversions,
    divisor_slope,
    error_function,
    exponential,
    gamma,
    inverse,
    logarithm,
    logistic,
    neighbours,
    normal,
    power,
    quotients,
    trigonometric,
)
from opsdialect.lowering.math.registry import ROUTINES

__all__ = [
    "basic",
    "bessel",
    "complex_arithmetic",
    "complex_exponential",
    "complex_inverse",
    "complex_power",
    "compute",
    "conversions",
    "divisor_slope",
    "error_function",
    "exponential",
    "gamma",
    "inverse",
    "logarithm",
    "logistic",
    "neighbours",
    "normal",
    "power",
    "quotients",
    "trigonometric",
]


def compute(name: str, operands: Sequence[Element], result: DType, **params: Any) -> Element:
    """The primitive called `name`, applied to scalars."""
    if any(isinstance(operand, Narrow) for operand in operands) and not _keeps_bits(name):
        wide = [conversions.convert(operand, dtypes.FLOAT32) for operand in operands]
        return conversions.convert(compute(name, wide, dtypes.computed_as(result), **params), result)
    kind = "c" if any(isinstance(operand, Complex) for operand in operands) else dtypes.kind(operands[-1].dtype)
    element: Element = ROUTINES[name, kind](*operands, **params)
    return element


def _keeps_bits(name: str) -> bool:
    primitive = PRIMITIVES[name]
    return isinstance(primitive, Elementwise) and primitive.keeps_bits
