"""Memory that holds real or complex numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace

from opsdialect._direct.tables import TILE
from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.numbers import Number
from opsdialect.lowering.builder.scalar import constant
from opsdialect.lowering.builder.statements import Array, Integer


@dataclass(frozen=True, eq=False)
class Vectors:
    """Vectors of `width` numbers, each with its real parts before its imaginary ones. Width 1 gives NumPy's layout."""

    array: Array
    parts: int
    width: int = TILE

    @staticmethod
    def new(dtype: DType, parts: int, count: Integer, width: int = TILE) -> Vectors:
        return Vectors(Array.new(dtype, count * (parts * width)), parts, width)

    @staticmethod
    def on_stack(dtype: DType, parts: int, count: int, width: int = TILE) -> Vectors:
        return Vectors(Array.on_stack(dtype, count * parts * width), parts, width)

    @property
    def zero(self) -> Number:
        return Number(*[constant(0, self.array.dtype)] * self.parts)

    def after(self, count: Integer) -> Vectors:
        return replace(self, array=self.array.after(count * (self.parts * self.width)))

    def _places(self, key: Integer | tuple[Integer, Integer]) -> list[Integer]:
        vector, lane = key if isinstance(key, tuple) else (key, 0)
        return [vector * (self.parts * self.width) + lane + part * self.width for part in range(self.parts)]

    def prefetch(self, vector: Integer) -> None:
        """The processor's own guesses do not follow short loops through a long stream."""
        for place in self._places(vector)[: self.width]:
            self.array.prefetch(place)

    def __getitem__(self, key: Integer | tuple[Integer, Integer]) -> Number:
        return Number(*(self.array[place] for place in self._places(key)))

    def __setitem__(self, key: Integer | tuple[Integer, Integer], x: Number) -> None:
        for place, part in zip(self._places(key), x.parts):
            self.array[place] = part

    def add(self, vector: Integer, lane: Integer, x: Number) -> None:
        self[vector, lane] += x


class Cell:
    """A variable that holds a number, or with a `lane`, one in each of `width` lanes."""

    def __init__(self, initial: Number, lane: Integer = 0, width: int = 1) -> None:
        self._parts, self._lane = [Array.on_stack(part.dtype, width) for part in initial.parts], lane
        self.value = initial

    @property
    def value(self) -> Number:
        return Number(*(part[self._lane] for part in self._parts))

    @value.setter
    def value(self, x: Number) -> None:
        for memory, part in zip(self._parts, x.parts):
            memory[self._lane] = part
