"""The table from primitives to the routines that compute them on scalars."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opsdialect.dialects import dtypes
from opsdialect.dialects.dtypes import DType
from opsdialect.lowering.loops.scalar import Scalar, constant

_Routine = TypeVar("_Routine", bound=Callable[..., Any])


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
ROUTINES: dict[tuple[str, str], Callable[..., Any]] = {}
"""By a primitive's name and a kind of dtype. If any operand is complex, the kind is "c"."""


def routine(name: str, kinds: str) -> Callable[[_Routine], _Routine]:
    def register(function: _Routine) -> _Routine:
        ROUTINES.update({(name, kind): function for kind in kinds})
        return function

    return register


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
