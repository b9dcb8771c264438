"""Constants that survive printing and parsing bit for bit.

xDSL's own `dense<...>` reads hexadecimal floats as integers and prints `[0.0, -0.0]` as a splat.
"""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr, TensorType
from xdsl.ir import Attribute
from xdsl.parser import AttrParser

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType

_MOST_LISTED = 100
_MOST_SPLAT_ELEMENTS = 1 << 24

_Element = tuple[int | float, bool]
"""A number as written, and whether it was hexadecimal."""


def to_dense(array: NDArray[Any]) -> DenseIntOrFPElementsAttr:
    type_: Any = TensorType(dtypes.type_of(array.dtype), array.shape)
    return DenseIntOrFPElementsAttr(type_, BytesAttr(array.tobytes()))


def from_dense(attribute: DenseIntOrFPElementsAttr) -> NDArray[Any]:
    dtype = dtypes.dtype_of(attribute.get_element_type())
    return np.frombuffer(attribute.data.data, dtype).reshape(attribute.get_shape())


def show_elements(array: NDArray[Any]) -> str:
    """The text between `dense<` and `>`."""
    if array.size == 0:
        return ""
    data = array.tobytes()
    if array.size > 1 and data == data[: array.itemsize] * array.size:
        return show_elements(np.asarray(array.flat[0]))
    return _show_all(array)


def _show_all(array: NDArray[Any]) -> str:
    if array.size > _MOST_LISTED and array.dtype != dtypes.BOOL:  # upstream packs booleans in bits
        return f'"0x{array.tobytes().hex().upper()}"'
    if array.ndim:
        return f"[{', '.join(_show_all(np.asarray(part)) for part in array)}]"
    if array.dtype == dtypes.BOOL:
        return "true" if array else "false"
    if dtypes.is_complex(array.dtype):
        return f"({_show_all(array.real)}, {_show_all(array.imag)})"
    if dtypes.is_integer(array.dtype):
        return str(array)
    if not np.isfinite(array):
        return f"0x{array.tobytes()[::-1].hex().upper()}"
    shortest = str(array[()])
    # A narrow float's shortest digits can round differently when they are read through float64.
    text = shortest if array.dtype.type(float(shortest)) == array else repr(float(array))
    digits, _, exponent = text.partition("e")
    return digits + ("" if "." in digits else ".0") + (f"e{exponent}" if exponent else "")


def parse_typed_elements(parser: AttrParser, closing: bool) -> tuple[NDArray[Any], Attribute]:
    """Parse `elements : type`, or with `closing`, `elements> : type`."""
    start = parser.pos
    text = parser.parse_optional_str_literal()
    if text is None and closing and parser.parse_optional_punctuation(">"):
        written: Any = []
    else:
        written = _parse_nested(parser) if text is None else text
        if closing:
            parser.parse_punctuation(">")
    parser.parse_punctuation(":", " and the constant's type")
    type_ = parser.parse_type()
    try:
        if isinstance(type_, TensorType):
            return _assemble(written, dtypes.dtype_of(type_.element_type), type_.get_shape()), type_
        return _assemble(written, dtypes.dtype_of(type_), ()), type_
    except (TypeError, ValueError, OverflowError) as error:
        parser.raise_error(f"bad constant of type {type_}: {error}", start)


def _parse_nested(parser: AttrParser) -> Any:
    rows = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, lambda: _parse_nested(parser))
    if rows is not None:
        return rows
    parts = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, lambda: _parse_number(parser))
    return tuple(parts or [_parse_number(parser)])


def _parse_number(parser: AttrParser) -> _Element:
    start = parser.pos
    number = parser.parse_number(allow_boolean=True)
    if re.fullmatch(r"[eE]\d*", parser._current_token.text):
        parser.raise_error("a number with an exponent needs a decimal point, as in 1.0e3", start)
    return number, re.match(r"-?\s*0[xX]", parser.lexer.input.content[start : parser.pos]) is not None


def _assemble(written: Any, dtype: DType, shape: tuple[int, ...]) -> NDArray[Any]:
    if any(extent < 0 for extent in shape):
        raise ValueError("its shape must be static")
    if isinstance(written, list):
        if not written and 0 in shape:
            return np.empty(shape, dtype)
        if not shape or len(written) != shape[0] or any(isinstance(row, list) != (len(shape) > 1) for row in written):
            raise ValueError("the elements do not have that shape")
        return np.stack([_assemble(row, dtype, shape[1:]) for row in written])
    if isinstance(written, str):
        elements = _from_bytes(bytes.fromhex(written.removeprefix("0x")), dtype, math.prod(shape))
    elif len(written) != (2 if dtypes.is_complex(dtype) else 1):
        raise ValueError("complex numbers, and only they, are written (real, imaginary)")
    else:
        parts = [_convert(number, hexadecimal, dtypes.real_part(dtype)) for number, hexadecimal in written]
        elements = np.array(parts).view(dtype)
    if elements.size != 1:
        return elements.reshape(shape)
    if math.prod(shape) > _MOST_SPLAT_ELEMENTS:
        raise ValueError(f"a constant has at most {_MOST_SPLAT_ELEMENTS} elements; broadcast a scalar instead")
    return np.broadcast_to(elements[0], shape)


def _from_bytes(data: bytes, dtype: DType, count: int) -> NDArray[Any]:
    if dtype == dtypes.BOOL and len(data) == (count + 7) // 8:  # upstream packs booleans in bits
        return np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little").astype(bool)
    if len(data) not in (dtype.itemsize, count * dtype.itemsize):
        raise ValueError(f"{len(data)} bytes are not {count} elements")
    return np.frombuffer(data, np.uint8).astype(bool) if dtype == dtypes.BOOL else np.frombuffer(data, dtype)


def _convert(number: int | float, hexadecimal: bool, dtype: DType) -> NDArray[Any]:
    if dtypes.is_inexact(dtype):
        if hexadecimal:
            return np.array(number, f"u{dtype.itemsize}").view(dtype)
        with np.errstate(over="ignore"):
            return np.array(float(number), dtype)
    if isinstance(number, float) or (dtype == dtypes.BOOL and number not in (0, 1)):
        raise ValueError(f"{number} is not of that type")
    return np.array(number, dtype)
