"""Real and complex numbers under one spelling, for routines that are written once for both."""

from __future__ import annotations

import functools

import numpy as np

from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder.scalar import Scalar, constant, fma, larger, select, smaller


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


def inverse_power(size: Scalar, root: bool = False) -> Scalar:
    """The power of two that takes `size` into [0.5, 1), or whose square takes it into [0.25, 1). For zero it is 1."""
    limits, bits = np.finfo(size.dtype), np.dtype(f"i{size.dtype.itemsize}")
    exponent = (size.view(bits) >> limits.nmant) - (limits.maxexp - 2)
    exponent = smaller((exponent + 1) >> 1 if root else exponent, limits.maxexp - 2)
    return select(size > 0, ((limits.maxexp - 1 - exponent) << limits.nmant).view(size.dtype), 1.0)


def inverse_exponent(power: Scalar) -> Scalar:
    """The `k` for which a normal power of two is `2 ** -k`."""
    limits, bits = np.finfo(power.dtype), np.dtype(f"i{power.dtype.itemsize}")
    return limits.maxexp - 1 - (power.view(bits) >> limits.nmant)


def split_exponent(x: Number) -> tuple[Number, Scalar]:
    """A number whose square is in range, and the power of two that takes it back to `x`."""
    factor = inverse_power(x.size)
    return x * factor, inverse_exponent(factor).to(INT64)


def times_power_of_two(x: Number, exponent: Scalar) -> Number:
    """That power may itself be out of range."""
    dtype = x.parts[0].dtype
    limits, bits = np.finfo(dtype), np.dtype(f"i{dtype.itemsize}")
    bias = limits.maxexp - 1
    for _ in range(3):  # so many steps take any number out of range
        step = smaller(larger(exponent, 1 - bias), bias)
        x, exponent = x * ((step.to(bits) + bias) << limits.nmant).view(dtype), exponent - step
    return x
