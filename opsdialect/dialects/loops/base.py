"""The types, constraints and traits that the ops of the `loops` dialect share."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar, TypeVar

from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerType, MemRefType, f32, f64, i1, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, OpTrait
from xdsl.utils.exceptions import VerifyException

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT64, DType
from opsdialect.ir.graph import Kind, Spec
from opsdialect.ir.syntax import CompactSyntax, Satisfies

TARGET = "loops.target"
"""The module attribute that names the machine which the loops were scheduled for."""
SIGNATURE = "loops.signature"
"""The attribute of a host program that keeps its type at the `ops` level."""
SUBROUTINE = "loops.subroutine"
"""The attribute of a function that a CPU's kernels call. Inside lanes, it takes a scalar for each lane."""

_Op = TypeVar("_Op", bound=Operation)
_SIGNLESS = {size: IntegerType(8 * size) for size in (1, 2, 4, 8)}
_SCALARS = (i64, f32, f64, i1, *_SIGNLESS.values())
_LANE_COUNTS = [1 << bits for bits in range(11)]


@cache
def buffer_type(dtype: DType) -> Attribute:
    return MemRefType(dtypes.type_of(dtype), [DYNAMIC_INDEX])


@cache
def scalar_type(dtype: DType) -> Attribute:
    """As in arith, an integer's type does not say whether it has a sign."""
    return _SIGNLESS[dtype.itemsize] if dtypes.is_integer(dtype) else dtypes.type_of(dtype)


@cache
def part_types(dtype: DType) -> tuple[Attribute, ...]:
    """The scalars that an element is loaded as: a complex number's two parts, or the bits of a 16-bit float."""
    if dtypes.computed_as(dtype) != dtype:
        return (_SIGNLESS[dtype.itemsize],)
    return (scalar_type(dtypes.real_part(dtype)),) * (2 if dtypes.is_complex(dtype) else 1)


def word_types(spec: Spec) -> list[Attribute]:
    """How a value crosses to the runtime: a tensor as a buffer and its extents, and a pattern as its header."""
    if spec.kind is Kind.TENSOR:
        return [buffer_type(spec.dtype), *[i64] * len(spec.shape)]
    if spec.kind is Kind.FACTORS:  # the address of a Python object
        return [i64]
    return [buffer_type(INT64) if spec.kind is Kind.PATTERN else scalar_type(spec.dtype)]


def element_dtype(buffer: SSAValue) -> DType:
    assert isinstance(buffer.type, MemRefType)
    return dtypes.dtype_of(buffer.type.element_type)


def _is_buffer(type_: Attribute) -> bool:
    return isinstance(type_, MemRefType) and type_.get_shape() == (DYNAMIC_INDEX,)


BUFFER = Satisfies("a buffer, such as memref<?xf32>", _is_buffer)
INDEX = Satisfies("i64", lambda type_: type_ == i64)
CONDITION = Satisfies("i1", lambda type_: type_ == i1)
SCALAR = Satisfies("f32, f64 or a signless integer", lambda type_: type_ in _SCALARS)
WORD = Satisfies("a buffer or a scalar", lambda type_: _is_buffer(type_) or type_ in _SCALARS)
DETAIL = Satisfies("i64 or f64", lambda type_: type_ in (i64, f64))


def enclosing(op: Operation, kind: type[_Op]) -> _Op | None:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, kind):
        parent = parent.parent_op()
    return parent


@dataclass(frozen=True)
class _RunsOn(OpTrait):
    host: bool

    def verify(self, op: Operation) -> None:
        function = enclosing(op, FuncOp)
        if function is not None and (SIGNATURE in function.attributes) != self.host:
            place = "a host program, which has a" if self.host else "a kernel, which has no"
            raise VerifyException(f"it belongs in {place} {SIGNATURE}")


ON_HOST, IN_KERNEL = _RunsOn(host=True), _RunsOn(host=False)
ANY_ACCESS = MemoryReadEffect(), MemoryWriteEffect()
MAY_END_THE_CALL = MemoryWriteEffect()  # as in MLIR, a write is the effect that no pass drops or merges


class LoopsOp(CompactSyntax):
    ATTRIBUTES: ClassVar[tuple[str, ...]] = ()
    """Of an op that hands parameters to the runtime: the attributes that are its own, and not among those."""

    def _lane_count(self, name: str) -> int:
        count = self.param(name)
        if type(count) is not int or count not in _LANE_COUNTS:
            raise ValueError(f"'{name}' is a power of two up to {_LANE_COUNTS[-1]}")
        return count
