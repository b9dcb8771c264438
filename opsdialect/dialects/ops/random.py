"""Random numbers as a function of a key and each element's place, so that no device or schedule changes them.

The generator is Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011). A key is any integer of up to 64
bits, and an element's counter is its row-major position.
"""

import math
from typing import Any

import numpy as np

from opsdialect.dialects.ops.axes import as_shape
from opsdialect.dialects.ops.declare import Operand, op
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim.arithmetic import complex_, convert, nextafter, where
from opsdialect.dialects.prim.array import broadcast_to, full, index_along
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.elementary import cos, log, sin, sqrt
from opsdialect.dialects.prim.indexing import flatten_indices
from opsdialect.dialects.prim.markers import with_derivative
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT32, FLOAT64, INT32, INT64, UINT64, DType
from opsdialect.ir.graph import Shape, Value

_WORD = np.dtype(np.uint32)
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA
_GROUPS_OF_ROUNDS = 5

# The top two bits of a counter, which no array reaches, tell one key's uses apart.
_NUMBERS, _ANGLES, _KEYS = 0, 1 << 62, 2 << 62


def _halves(x: Value) -> tuple[Value, Value]:
    return convert(x >> 32, dtype=_WORD), convert(x, dtype=_WORD)


def _words(key: Value, shape: Shape, stream: int = _NUMBERS) -> tuple[Value, Value]:
    """Two random words of 32 bits for each element."""
    if not dtypes.is_integer(key.dtype) or key.rank:
        raise TypeError("a key is one integer: a seed, or an element of od.random.split(key)")
    places = [index_along(axis, shape) for axis in range(len(shape))]
    counter = convert(flatten_indices(places, shape) if shape else full((), 0, INT64), dtype=UINT64) + stream
    high, low = _halves(convert(dense(key), dtype=UINT64))
    schedule = [high, low, high ^ low ^ _PARITY]
    x, y = (word + part for word, part in zip(_halves(counter), schedule))
    for group in range(1, _GROUPS_OF_ROUNDS + 1):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x = x + y
            y = ((y << rotation) | (y >> (32 - rotation))) ^ x
        x, y = x + schedule[group % 3], y + (schedule[(group + 1) % 3] + group)
    return x, y


def _joined(high: Value, low: Value) -> Value:
    return (convert(high, dtype=UINT64) << 32) | convert(low, dtype=UINT64)


def _fraction(high: Value, low: Value, dtype: DType) -> Value:
    """The leading bits as a number in [0, 1) that `dtype` holds exactly, in the dtype that it is computed as."""
    digits = next(n for n in range(1, 64) if np.asarray(1 + 2.0**-n, dtype) == 1)
    if digits < 32:
        return convert(convert(high >> (32 - digits), dtype=INT32), dtype=FLOAT32) * 2.0**-digits
    return convert(convert(_joined(high, low) >> (64 - digits), dtype=INT64), dtype=FLOAT64) * 2.0**-digits


def _checked(dtype: DType | None, kinds: str, wanted: str) -> DType:
    chosen = FLOAT64 if dtype is None else dtypes.canonical(dtype)
    if dtypes.kind(chosen) not in kinds:
        raise TypeError(f"dtype is a {wanted} type, not {chosen}")
    return chosen


@op(None)
def split_key(key: Value, /, shape: Any = 2) -> Value:
    """New keys, independent of each other and of the numbers that `key` gives."""
    return _joined(*_words(key, as_shape(shape), _KEYS))


@op(None)
def uniform(
    key: Value, /, minval: Operand = 0.0, maxval: Operand = 1.0, *, shape: Any = (), dtype: DType | None = None
) -> Value:
    """`minval + (maxval - minval) * u`, with `u` uniform in [0, 1). Rounding never takes it to `maxval`."""
    extents, dtype = as_shape(shape), _checked(dtype, "f", "real floating")
    fraction = _fraction(*_words(key, extents), dtype)
    low, high = (broadcast_to(dense(cast(bound, fraction.dtype)), extents) for bound in (minval, maxval))
    unit = where((high - low == math.inf) | (low - high == math.inf), 2, constant(1, low.dtype))
    start, stop = low * (1 / unit), high * (1 / unit)
    drawn = convert((start + (stop - start) * fraction) * unit, dtype=dtype)
    first, last = convert(low, dtype=dtype), convert(high, dtype=dtype)
    has_arrived = where(low < high, drawn >= last, drawn <= last)
    return with_derivative(where(has_arrived, nextafter(last, first), drawn), drawn)


@op("random")
def normal(key: Operand, shape: Any = (), dtype: DType | None = None) -> Value:
    """Normal numbers with mean 0 and variance 1, by default float64. Each part of a complex one has variance 1/2."""
    extents, dtype = as_shape(shape), _checked(dtype, "fc", "floating or complex")
    part, words = dtypes.computed_as(dtypes.real_part(dtype)), _words(key, extents)
    # Box and Muller's method takes two fractions. For float32, one word is enough for each.
    turn = _fraction(*(words[::-1] if part == FLOAT32 else _words(key, extents, _ANGLES)), part)
    energy, angle = -log(1 - _fraction(*words, part)), 2 * math.pi * turn
    if dtypes.is_complex(dtype):
        return sqrt(energy) * complex_(cos(angle), sin(angle))
    return convert(sqrt(2 * energy) * cos(angle), dtype=dtype)


@op("random")
def bernoulli(key: Operand, p: Operand = 0.5, shape: Any = None) -> Value:
    """Booleans that are true with probability `p`, by default in its shape."""
    if dtypes.is_complex(p.dtype):
        raise TypeError("a probability is a real number")
    extents = p.shape if shape is None else as_shape(shape)
    return _fraction(*_words(key, extents), FLOAT64) < broadcast_to(dense(cast(p, FLOAT64)), extents)
