"""Several arrays as one vector, and complex numbers as real ones."""

import itertools
from collections.abc import Sequence

from opsdialect._algorithms.ode.records import repeated, rows
from opsdialect.dialects.prim.arithmetic import complex_, convert, imag, maximum, real
from opsdialect.dialects.prim.array import reshape, size_of
from opsdialect.dialects.prim.boundary import as_tensor, extent_value
from opsdialect.dialects.prim.windows import concat, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64
from opsdialect.ir.graph import Extent, Value


def as_reals(x: Value) -> Value:
    """Each row's real parts, and then its imaginary ones."""
    if not dtypes.is_complex(x.dtype):
        return x
    parts = (reshape(part(x), shape=(x.shape[0], 1, *x.shape[1:])) for part in (real, imag))
    return reshape(concat(*parts, axis=1), shape=(x.shape[0] * 2, *x.shape[1:]))


def as_complex(parts: Value, length: Extent) -> Value:
    others, shape = parts.rank - 1, (length, *parts.shape[1:])
    return complex_(*(slice_(parts, starts=(n, *[0] * others), steps=(2, *[1] * others), shape=shape) for n in (0, 1)))


def share_of_one(count: Extent) -> Value:
    """In a mean."""
    return 1 / convert(as_tensor(maximum(extent_value(count), 1)), dtype=FLOAT64)


class Packing:
    """Of arrays like those given, in the dtype of the first."""

    def __init__(self, likes: Sequence[Value]) -> None:
        self._likes, self._dtype = likes, likes[0].dtype
        self._lengths = [self._flat(like).shape[0] for like in likes]
        self.shares = concat(*(repeated(share_of_one(length), length) for length in self._lengths), axis=0)
        """They make a norm that of each array's mean, so a large array does not hide a small one's errors."""

    def _is_split(self, x: Value) -> bool:
        return dtypes.is_complex(x.dtype) and not dtypes.is_complex(self._dtype)

    def _flat(self, x: Value) -> Value:
        vector = reshape(x, shape=(size_of(x.shape),))
        return convert(as_reals(vector) if self._is_split(x) else vector, dtype=self._dtype)

    def packed(self, arrays: Sequence[Value]) -> Value:
        return reshape(concat(*map(self._flat, arrays), axis=0), shape=self.shares.shape)

    def unpacked(self, vector: Value) -> list[Value]:
        def restored(like: Value, start: Extent, length: Extent) -> Value:
            part = rows(vector, start, length)
            part = as_complex(part, size_of(like.shape)) if self._is_split(like) else part
            part = part if dtypes.is_complex(like.dtype) else real(part)
            return reshape(convert(part, dtype=like.dtype), shape=like.shape)

        return list(map(restored, self._likes, itertools.accumulate(self._lengths, initial=0), self._lengths))
