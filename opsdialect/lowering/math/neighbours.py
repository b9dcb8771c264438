"""`nextafter`, which steps through the bits of a float of any width."""

import math

from opsdialect.ir import dtypes
from opsdialect.lowering.builder.elements import Element, Narrow, literal
from opsdialect.lowering.builder.scalar import Scalar, select
from opsdialect.lowering.math.conversions import convert
from opsdialect.lowering.math.floats import bits_of
from opsdialect.lowering.math.registry import routine


def _bits(x: Element) -> Scalar:
    assert isinstance(x, Scalar | Narrow)
    return x.bits if isinstance(x, Narrow) else bits_of(x)


@routine("nextafter", "f")
def nextafter(x: Scalar | Narrow, y: Scalar | Narrow) -> Element:
    start, goal = (convert(operand, dtypes.computed_as(x.dtype)) for operand in (x, y))
    assert isinstance(start, Scalar) and isinstance(goal, Scalar)
    stepped = select((start < goal) ^ (start < 0), _bits(x) + 1, _bits(x) - 1)
    stepped = select(start == 0, (_bits(y) & _bits(literal(-0.0, x.dtype))) | 1, stepped)
    unmoved = select(start == goal, _bits(y), _bits(literal(math.nan, x.dtype)))
    bits = select((start < goal) | (start > goal), stepped, unmoved)
    return Narrow(bits, x.dtype) if isinstance(x, Narrow) else bits.view(x.dtype)
