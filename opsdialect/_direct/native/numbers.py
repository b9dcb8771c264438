"""Real and complex numbers under one spelling, and memory that holds them."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

from opsdialect._direct.tables import TILE
from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.scalar import Scalar, constant, fma, larger, select
from opsdialect.lowering.builder.statements import Array, Integer


class Number:
    def __init__(self, *parts: Scalar) -> None:
        self.parts = parts

    def like(self, real: Scalar | float) -> Number:
        zero = constant(0, self.parts[0].dtype)
        return Number(real if isinstance(real, Scalar) else constant(real, zero.dtype), *[zero] * (len(self.parts) - 1))

    def __add__(self, other: Number) -> Number:
        return Number(*(x + y for x, y in zip(self.parts, other.parts)))

    def __sub__(self, other: Number) -> Number:
        return Number(*(x - y for x, y in zip(self.parts, other.parts)))

    def __neg__(self) -> Number:
        return Number(*(-x for x in self.parts))

    def __mul__(self, other: Number | Scalar) -> Number:
        if isinstance(other, Scalar) or len(other.parts) == 1:
            factor = other if isinstance(other, Scalar) else other.parts[0]
            return Number(*(x * factor for x in self.parts))
        (a, b), (c, d) = self.parts, other.parts
        return Number(fma(a, c, -(b * d)), fma(a, d, b * c))

    def plus(self, x: Number, y: Number) -> Number:
        """`self + x * y`."""
        if len(self.parts) == 1:
            return Number(fma(x.parts[0], y.parts[0], self.parts[0]))
        (a, b), (c, d), (real, imag) = x.parts, y.parts, self.parts
        return Number(fma(-b, d, fma(a, c, real)), fma(b, c, fma(a, d, imag)))

    def minus(self, x: Number, y: Number) -> Number:
        """`self - x * y`."""
        return self.plus(-x, y)

    def turned(self, sign: Scalar) -> Number:
        """Its conjugate if the sign is -1, and itself if that is 1."""
        return Number(self.parts[0], *(imag * sign for imag in self.parts[1:]))

    def real_if_turned(self, sign: Scalar) -> Number:
        """A Hermitian matrix's diagonal is real, but for rounding."""
        return Number(self.parts[0], *(select(sign < 0, 0.0, imag) for imag in self.parts[1:]))

    def reciprocal(self) -> Number:
        """Of a number whose square is in range."""
        if len(self.parts) == 1:
            return Number(1 / self.parts[0])
        real, imag = self.parts
        return Number(real, -imag) * (1 / fma(real, real, imag * imag))

    def where(self, condition: Scalar, otherwise: Number | None = None) -> Number:
        others = (otherwise or self.like(0)).parts
        return Number(*(select(condition, x, y) for x, y in zip(self.parts, others)))

    @property
    def size(self) -> Scalar:
        """At most the modulus, and at least 0.7 of it."""
        return functools.reduce(larger, map(abs, self.parts))

    @property
    def bound(self) -> Scalar:
        """At least the modulus, and NaN if a part is."""
        return functools.reduce(Scalar.__add__, map(abs, self.parts))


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
