"""One element of a tensor as scalars: a real number, the parts of a complex one, or the bits of a narrow float."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.scalar import Scalar, constant


class Complex(NamedTuple):
    real: Scalar
    imag: Scalar

    @property
    def dtype(self) -> DType:
        return dtypes.complex_of(self.real.dtype)


class Narrow(NamedTuple):
    """A float of 16 bits, held as its bit pattern."""

    bits: Scalar
    dtype: DType


Element = Scalar | Complex | Narrow


NARROW_BITS = np.dtype(np.uint16)


def parts_of(element: Element) -> list[Scalar]:
    if isinstance(element, Narrow):
        return [element.bits]
    return list(element) if isinstance(element, Complex) else [element]


def part_dtypes(dtype: DType) -> list[DType]:
    if dtypes.computed_as(dtype) != dtype:
        return [NARROW_BITS]
    return [dtypes.real_part(dtype)] * (2 if dtypes.is_complex(dtype) else 1)


def from_parts(parts: Sequence[Scalar], dtype: DType) -> Element:
    if dtypes.computed_as(dtype) != dtype:
        return Narrow(parts[0], dtype)
    return Complex(*parts) if dtypes.is_complex(dtype) else parts[0]


def literal(value: Any, dtype: DType) -> Element:
    parts = part_dtypes(dtype)
    return from_parts([constant(part, parts[0]) for part in np.array([value], dtype).view(parts[0])], dtype)
