"""Sorts compare signed integers, to which the elements of every real dtype are mapped in their order."""

import numpy as np

from opsdialect.ir.dtypes import DType
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, constant, select


def read(buffer: Buffer, *indices: Scalar, mask: Scalar | None = None) -> Scalar:
    """An element of a real buffer, as it is right now."""
    element = buffer.reload(indices, mask)
    assert isinstance(element, Scalar)
    return element


def key_dtype(dtype: DType) -> DType:
    return np.dtype(f"i{dtype.itemsize}")


def key_of_nan(dtype: DType) -> Scalar:
    """The bits of NumPy's NaN, which exceed those of infinity."""
    return constant(np.array(np.nan, dtype).view(key_dtype(dtype)), key_dtype(dtype))


def key_of(x: Scalar) -> Scalar:
    """The two zeros have one key, and so have all NaNs."""
    dtype = key_dtype(x.dtype)
    bits, limits = x.view(dtype), np.iinfo(dtype)
    if x.dtype.kind != "f":
        return bits ^ limits.min if x.dtype.kind == "u" else bits
    return select(x == x, select(bits < 0, limits.min - bits, bits), key_of_nan(x.dtype))


def value_of(key: Scalar, dtype: DType) -> Scalar:
    """An element with this key. Of the zeros it is the positive one, and of the NaNs, NumPy's."""
    sign = np.iinfo(key.dtype).min
    if dtype.kind != "f":
        return (key ^ sign if dtype.kind == "u" else key).view(dtype)
    return select(key < 0, sign - key, key).view(dtype)
