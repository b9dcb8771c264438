"""NumPy dtypes, and the builtin types that stand for them in IR."""

from typing import Any

import numpy as np
from xdsl.dialects.builtin import ComplexType, IntegerType, Signedness, bf16, f16, f32, f64, i1
from xdsl.ir import Attribute

DType = np.dtype[Any]
Number = bool | int | float | complex

BOOL, INT32, INT64, UINT64 = np.dtype(bool), np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.uint64)
FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
COMPLEX64, COMPLEX128 = np.dtype(np.complex64), np.dtype(np.complex128)

_TYPES: dict[DType, Attribute] = {
    BOOL: i1,
    **{np.dtype(f"int{bits}"): IntegerType(bits) for bits in (8, 16, 32, 64)},
    **{np.dtype(f"uint{bits}"): IntegerType(bits, Signedness.UNSIGNED) for bits in (8, 16, 32, 64)},
    FLOAT16: f16,
    FLOAT32: f32,
    FLOAT64: f64,
    COMPLEX64: ComplexType(f32),
    COMPLEX128: ComplexType(f64),
}
_DTYPES = {type_: dtype for dtype, type_ in _TYPES.items()}
_CANONICAL = {variant: dtype for dtype in _TYPES for variant in (dtype, dtype.newbyteorder())}


def bfloat16() -> DType:
    """It comes from an optional package, which only a program that has the type imports."""
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("bfloat16 needs the package ml_dtypes; install opsdialect[bfloat16]") from None
    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16"


def canonical(dtype: Any) -> DType:
    """The native form of anything that NumPy takes for a supported dtype."""
    given = bfloat16() if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype)
    if given in _CANONICAL:
        return _CANONICAL[given]
    if is_bfloat16(given):
        return bfloat16()
    raise TypeError(f"dtype {given} is not supported; use one of {', '.join(map(str, _TYPES))}, bfloat16")


def type_of(dtype: DType) -> Attribute:
    return bf16 if is_bfloat16(dtype) else _TYPES[dtype]


def dtype_of(type_: Attribute) -> DType:
    if type_ in _DTYPES:
        return _DTYPES[type_]
    if type_ == bf16:
        return bfloat16()
    raise TypeError(f"{type_} is not a supported element type; use one of {', '.join(map(str, _DTYPES))}, bf16")


def kind(dtype: DType) -> str:
    """One of "b", "i", "u", "f" and "c", as in NumPy, which does not know that bfloat16 is a float."""
    return "f" if is_bfloat16(dtype) else dtype.kind


def is_inexact(dtype: DType) -> bool:
    return kind(dtype) in "fc"


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c"


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu"


def computed_as(dtype: DType) -> DType:
    """Floats of 16 bits are only stored; arithmetic on them is float32's."""
    return FLOAT32 if kind(dtype) == "f" and dtype.itemsize == 2 else dtype


def real_part(dtype: DType) -> DType:
    return np.dtype(f"f{dtype.itemsize // 2}") if is_complex(dtype) else dtype


def complex_of(dtype: DType) -> DType:
    return np.promote_types(dtype, COMPLEX64)


def of_number(number: Number) -> DType:
    """The dtype that holds a Python scalar exactly."""
    if isinstance(number, bool):
        return BOOL
    if isinstance(number, int):
        if not -(2**63) <= number < 2**64:
            raise OverflowError("a Python integer must fit in 64 bits; convert it with float()")
        return INT64 if number < 2**63 else UINT64
    return FLOAT64 if isinstance(number, float) else COMPLEX128
