"""Several arrays as one vector, and complex numbers as real ones."""

import itertools
from collections.abc import Sequence

from opsdialect._algorithms.ode.records import repeated, rows
from opsdialect.dialects.prim.arithmetic import complex_, convert, imag, maximum, real
from opsdialect.dialects.prim.array import reshape, size_of
from opsdialect.dialects.prim.boundary import as_tensor, extent_value
from opsdialect.dialects.prim.windows import concat
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64
from opsdialect.ir.graph import Extent, Value


def as_reals(x: Value) -> Value:
    """The real parts and then the imaginary ones, along the first axis."""
    return concat(real(x), imag(x), axis=0) if dtypes.is_complex(x.dtype) else x


def as_complex(parts: Value, length: Extent) -> Value:
    return complex_(rows(parts, 0, length), rows(parts, length, length))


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
