"""A tensor of a few elements as scalars, which needs no memory and no kernel."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.elements import Element, from_parts, literal, parts_of
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, index, select
from opsdialect.lowering.machine import Machine


def fits_registers(shape: Iterable[Scalar], machine: Machine) -> bool:
    """A GPU's host could not read such a tensor without waiting for the device."""
    extents = [extent.known for extent in shape]
    return not machine.is_gpu and None not in extents and 0 < math.prod(extents) <= machine.in_registers.most_elements


def _choose(condition: Scalar, first: Element, second: Element) -> Element:
    return from_parts([select(condition, *pair) for pair in zip(parts_of(first), parts_of(second))], first.dtype)


@dataclass(frozen=True, eq=False)
class Registers:
    """It can be read like a `Buffer`."""

    dtype: DType
    shape: tuple[Scalar, ...]
    elements: Sequence[Element]

    @staticmethod
    def of(x: Buffer | Registers) -> Registers:
        if isinstance(x, Registers):
            return x
        size = math.prod(extent.known for extent in x.shape)
        flat = x.viewed_as([index(size)])
        return Registers(x.dtype, x.shape, [flat.reload([index(position)]) for position in range(size)])

    def viewed_as(self, shape: Iterable[Scalar]) -> Registers:
        return Registers(self.dtype, tuple(shape), self.elements)

    def load(self, indices: Sequence[Scalar], mask: Scalar | None = None) -> Element:
        nothing, offset = literal(0, self.dtype), Buffer(self.dtype, self.shape).offset(indices)
        if offset.known is not None:
            element = self.elements[offset.known] if offset.known in range(len(self.elements)) else nothing
        else:
            element = self.elements[0]
            for position, other in enumerate(self.elements[1:], 1):
                element = _choose(offset == position, other, element)
        return element if mask is None else _choose(mask, element, nothing)

    def read_back(self) -> Element:
        return self.elements[0]

    def store_in(self, buffer: Buffer) -> Buffer:
        flat = buffer.viewed_as([index(len(self.elements))])
        for position, element in enumerate(self.elements):
            flat.store([index(position)], element)
        return buffer

    def spilled(self) -> Buffer:
        return self.store_in(Buffer(self.dtype, self.shape).allocate())


Tensor = Buffer | Registers
