"""NumPy dtypes, and the builtin types that stand for them in IR."""

from typing import Any

import numpy as np
from xdsl.dialects.builtin import ComplexType, IntegerType, Signedness, f16, f32, f64, i1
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


def canonical(dtype: Any) -> DType:
    """The native form of anything that NumPy takes for a supported dtype."""
    found = _CANONICAL.get(np.dtype(dtype))
    if found is None:
        raise TypeError(f"dtype {np.dtype(dtype)} is not supported; use one of {', '.join(map(str, _TYPES))}")
    return found


def type_of(dtype: DType) -> Attribute:
    return _TYPES[dtype]


def dtype_of(type_: Attribute) -> DType:
    if type_ not in _DTYPES:
        raise TypeError(f"{type_} is not a supported element type; use one of {', '.join(map(str, _DTYPES))}")
    return _DTYPES[type_]


def kind(dtype: DType) -> str:
    """One of "b", "i", "u", "f" and "c", as in NumPy."""
    return dtype.kind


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
