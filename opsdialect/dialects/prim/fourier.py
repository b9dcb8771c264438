"""The discrete Fourier, cosine and sine transforms. Each is linear, and its transpose is one of them again.

All run over `axes`, and divide by `divisor`: "one", the "size" of the transform, or its "root". `inverse` only sets the
sign of the exponent.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect.dialects.prim.arithmetic import where
from opsdialect.dialects.prim.array import broadcast, expect_shape, iota
from opsdialect.dialects.prim.boundary import constant, extent_value
from opsdialect.dialects.prim.windows import pad, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.families import HostCall, Linear
from opsdialect.ir.graph import Extent, Node, Shape, Spec, Value, expect, expect_tensor, may_equal, tensor
from opsdialect.ir.primitive import Batch, Sparsity

Axes = tuple[int, ...]

DIVISORS = ("one", "root", "size")
INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}
"""For each type of cosine or sine transform, that of its inverse and its transpose."""


def with_extents(shape: Shape, axes: Sequence[int], extents: Sequence[Extent]) -> Shape:
    changed = dict(zip(axes, extents))
    return tuple(changed.get(axis, extent) for axis, extent in enumerate(shape))


def cropped(x: Value, starts: Shape, shape: Shape) -> Value:
    return slice_(x, starts=starts, steps=(1,) * x.rank, shape=shape)


def padded(x: Value, starts: Shape, shape: Shape) -> Value:
    return pad(x, starts=starts, steps=(1,) * x.rank, shape=shape)


def complex_of(dtype: DType) -> DType:
    return np.result_type(dtype, np.complex64)


def _weighted(x: Value, axis: int, chosen: Value, weight: float) -> Value:
    """`x`, times `weight` at the places along an axis that a boolean vector chooses."""
    weights = where(chosen, constant(weight, dtypes.real_part(x.dtype)), 1)
    return x * broadcast(weights, axes=(axis,), shape=x.shape)


def _with_pairs_weighted(half: Value, axis: int, length: Extent, weight: float) -> Value:
    """In half of a real signal's spectrum, all but the constant and the alternating term stand for two."""
    frequency = iota(shape=(half.shape[axis],))
    return _weighted(half, axis, (frequency > 0) & (2 * frequency < extent_value(length)), weight)


class _Transform(HostCall, Linear):
    def _expect(self, x: Value, kinds: str, axes: Axes, divisor: str, *flags: bool) -> None:
        expect_tensor(x)
        expect(
            dtypes.kind(x.dtype) in kinds and dtypes.computed_as(x.dtype) == x.dtype, f"another dtype than {x.dtype}"
        )
        are_axes = isinstance(axes, tuple) and all(type(axis) is int and axis in range(x.rank) for axis in axes)
        expect(are_axes and 0 < len(axes) == len(set(axes)), "some distinct axes in range")
        expect(divisor in DIVISORS, f"a divisor among {DIVISORS}")
        expect(all(type(flag) is bool for flag in flags), "true or false for each flag")

    def batch(self, node: Node, batch: Batch) -> Sequence[Value]:
        axes = tuple(axis + 1 for axis in node.params["axes"])
        return self.apply([batch.of(node.operands[0])], {**node.params, "axes": axes})

    def dependence(self, node: Node, sparsity: Sparsity) -> None:
        sparsity.mixed(node, [axis for axis in range(node.result.rank) if axis not in node.params["axes"]])


def _opposite(node: Node) -> dict[str, Any]:
    return {"axes": node.params["axes"], "inverse": not node.params["inverse"], "divisor": node.params["divisor"]}


class Fft(_Transform):
    """The spectrum of a complex array."""

    overwrites = 0

    def infer(self, x: Value, *, axes: Axes, inverse: bool, divisor: str) -> Spec:
        self._expect(x, "c", axes, divisor, inverse)
        return x.spec

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return self(cotangent, **_opposite(node))


class FftFromReal(_Transform):
    """The spectrum of a real array, without the negative frequencies of the last of the axes."""

    def infer(self, x: Value, *, axes: Axes, inverse: bool, divisor: str) -> Spec:
        self._expect(x, "f", axes, divisor, inverse)
        return tensor(complex_of(x.dtype), with_extents(x.shape, axes[-1:], [x.shape[axes[-1]] // 2 + 1]))

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        last = node.params["axes"][-1]
        length = node.operands[0].shape[last]
        return fft_to_real(_with_pairs_weighted(cotangent, last, length, 0.5), **_opposite(node), length=(length,))


class FftToReal(_Transform):
    """The real transform of a Hermitian array, from its first half along the last of the axes, which gets `length`."""

    def infer(self, x: Value, *, axes: Axes, inverse: bool, divisor: str, length: Shape) -> Spec:
        self._expect(x, "c", axes, divisor, inverse)
        expect_shape(length)
        expect(len(length) == 1 and may_equal((length[0] // 2 + 1,), (x.shape[axes[-1]],)), "a length for that half")
        return tensor(dtypes.real_part(x.dtype), with_extents(x.shape, axes[-1:], length))

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        half = fft_from_real(cotangent, **_opposite(node))
        return _with_pairs_weighted(half, node.params["axes"][-1], node.params["length"][0], 2)


class TrigonometricTransform(_Transform):
    """SciPy's cosine or sine transform of some type. If `orthogonal`, its ends are weighted to make it so."""

    overwrites = 0

    def infer(self, x: Value, *, axes: Axes, sine: bool, type: int, divisor: str, orthogonal: bool) -> Spec:
        self._expect(x, "fc", axes, divisor, sine, orthogonal)
        expect(type in INVERSE_TYPES, "a type from 1 to 4")
        return x.spec

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        """The plain transform is the orthogonal one with those weights undone, on its operand and on its result."""
        axes, sine, type_ = (node.params[name] for name in ("axes", "sine", "type"))
        transposed = {**node.params, "type": INVERSE_TYPES[type_], "orthogonal": True}
        if node.params["orthogonal"] or type_ == 4 or (sine and type_ == 1):
            return self(cotangent, **transposed)

        def with_ends(x: Value, weight: float) -> Value:
            for axis in axes:
                place = iota(shape=(x.shape[axis],))
                is_first, is_last = place == 0, place == extent_value(x.shape[axis] - 1)
                x = _weighted(x, axis, is_first | is_last if type_ == 1 else is_last if sine else is_first, weight)
            return x

        result = self(cotangent if type_ == 3 else with_ends(cotangent, math.sqrt(2)), **transposed)
        return result if type_ == 2 else with_ends(result, math.sqrt(0.5))


fft, fft_from_real, fft_to_real, trigonometric_transform = Fft(), FftFromReal(), FftToReal(), TrigonometricTransform()
