"""Between the types of IR and the specs of a graph."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import NoneAttr, TensorType
from xdsl.ir import Attribute

from opsdialect.ir import dtypes
from opsdialect.ir.graph import MAX_RANK, UNKNOWN, Kind, Size, Spec, pattern_spec, scalar
from opsdialect.ir.types import EncodingAttr, FactorsType, PatternType


def anonymous(spec: Spec) -> Spec:
    """`spec` without the names of its run-time extents: no more than a type says."""
    shape = tuple(UNKNOWN if isinstance(extent, Size) else extent for extent in spec.shape)
    return Spec(spec.kind, spec.dtype, shape, spec.layout)


def type_of(spec: Spec) -> Attribute:
    return _type_of(anonymous(spec))


@lru_cache(maxsize=4096)
def _type_of(spec: Spec) -> Attribute:
    shape: Any = spec.shape
    if spec.kind is Kind.PATTERN:
        return PatternType(shape)
    element = dtypes.type_of(spec.dtype)
    if spec.kind is Kind.FACTORS:
        return FactorsType(element)
    if spec.kind is Kind.SCALAR:
        return element
    return TensorType(element, shape, EncodingAttr(spec.layout) if spec.layout else NoneAttr())


@lru_cache(maxsize=4096)
def spec_of(type_: Attribute) -> Spec:
    if isinstance(type_, PatternType):
        return pattern_spec(type_.data)
    if isinstance(type_, FactorsType):
        return Spec(Kind.FACTORS, dtypes.dtype_of(type_.element_type))
    if not isinstance(type_, TensorType):
        return scalar(dtypes.dtype_of(type_))
    dtype, shape = dtypes.dtype_of(type_.element_type), type_.get_shape()
    if len(shape) > MAX_RANK or any(extent >= 2**63 for extent in shape):
        raise ValueError(f"a tensor has at most {MAX_RANK} axes, each shorter than 2**63")
    if isinstance(type_.encoding, NoneAttr):
        return Spec(Kind.TENSOR, dtype, shape)
    if not isinstance(type_.encoding, EncodingAttr) or type_.encoding.data.rank != len(shape):
        raise TypeError(f"the encoding of {type_} must be a #sparse_tensor.encoding of its rank")
    return Spec(Kind.SPARSE, dtype, shape, type_.encoding.data)
