"""The `loops` dialect: what func, scf, arith and math lack for parallel, vectorised code.

A function with a `loops.signature` is a host program, and any other is a kernel. Kernels stay scalar: inside
`loops.lanes`, a value that depends on the lane number differs from lane to lane, and the emitter widens it to a vector.
On a GPU a task is run by a block of threads, each with lanes of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, TypeVar

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseIntOrFPElementsAttr,
    FunctionType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    f32,
    f64,
    i1,
    i64,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Dialect, Operation, SSAValue
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import (
    MemoryAllocEffect,
    MemoryFreeEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoMemoryEffect,
    NoTerminator,
    OpTrait,
    Pure,
    RecursiveMemoryEffect,
)
from xdsl.utils.exceptions import VerifyException

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT64, DType
from opsdialect.ir.errors import ERRORS
from opsdialect.ir.graph import Kind, Spec, expect
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import CompactSyntax, Satisfies, expect_types, show_types

TARGET = "loops.target"
"""The module attribute that names the machine which the loops were scheduled for."""
SIGNATURE = "loops.signature"
"""The attribute of a host program that keeps its type at the `ops` level."""

_Op = TypeVar("_Op", bound=Operation)
_SIGNLESS = {size: IntegerType(8 * size) for size in (1, 2, 4, 8)}
_SCALARS = (i64, f32, f64, i1, *_SIGNLESS.values())
_LANE_COUNTS = [1 << bits for bits in range(11)]


@cache
def buffer_type(dtype: DType) -> Attribute:
    return MemRefType(dtypes.type_of(dtype), [DYNAMIC_INDEX])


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
    return [buffer_type(INT64) if spec.kind is Kind.PATTERN else scalar_type(spec.dtype)]


def element_dtype(buffer: SSAValue) -> DType:
    assert isinstance(buffer.type, MemRefType)
    return dtypes.dtype_of(buffer.type.element_type)


def _is_buffer(type_: Attribute) -> bool:
    return isinstance(type_, MemRefType) and type_.get_shape() == (DYNAMIC_INDEX,)


_BUFFER = Satisfies("a buffer, such as memref<?xf32>", _is_buffer)
_INDEX = Satisfies("i64", lambda type_: type_ == i64)
_CONDITION = Satisfies("i1", lambda type_: type_ == i1)
_SCALAR = Satisfies("f32, f64 or a signless integer", lambda type_: type_ in _SCALARS)
_WORD = Satisfies("a buffer or a scalar", lambda type_: _is_buffer(type_) or type_ in _SCALARS)
_DETAIL = Satisfies("i64 or f64", lambda type_: type_ in (i64, f64))


def _enclosing(op: Operation, kind: type[_Op]) -> _Op | None:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, kind):
        parent = parent.parent_op()
    return parent


@dataclass(frozen=True)
class _RunsOn(OpTrait):
    host: bool

    def verify(self, op: Operation) -> None:
        function = _enclosing(op, FuncOp)
        if function is not None and (SIGNATURE in function.attributes) != self.host:
            place = "a host program, which has a" if self.host else "a kernel, which has no"
            raise VerifyException(f"it belongs in {place} {SIGNATURE}")


_ON_HOST, _IN_KERNEL = _RunsOn(host=True), _RunsOn(host=False)
_ANY_ACCESS = MemoryReadEffect(), MemoryWriteEffect()
_MAY_END_THE_CALL = MemoryWriteEffect()  # as in MLIR, a write is the effect that no pass drops or merges


class LoopsOp(CompactSyntax):
    ATTRIBUTES: ClassVar[tuple[str, ...]] = ()
    """Of an op that hands parameters to the runtime: the attributes that are its own, and not among those."""

    def _lane_count(self, name: str) -> int:
        count = self.param(name)
        if type(count) is not int or count not in _LANE_COUNTS:
            raise ValueError(f"'{name}' is a power of two up to {_LANE_COUNTS[-1]}")
        return count


# In host programs


@irdl_op_definition
class AllocateOp(LoopsOp):
    """A buffer as long as the product of the extents."""

    name = "loops.allocate"
    extents = var_operand_def(_INDEX)
    buffer = result_def(_BUFFER)
    traits = traits_def(_ON_HOST, MemoryAllocEffect())


@irdl_op_definition
class FreeOp(LoopsOp):
    name = "loops.free"
    buffer = operand_def(_BUFFER)
    traits = traits_def(_ON_HOST, MemoryFreeEffect())


@irdl_op_definition
class DataOp(LoopsOp):
    """A read-only buffer with the given contents."""

    name = "loops.data"
    buffer = result_def(_BUFFER)
    value = attr_def(DenseIntOrFPElementsAttr)
    traits = traits_def(_ON_HOST, Pure())

    def check(self) -> None:
        expect_types(self, [buffer_type(dtypes.dtype_of(self.value.get_element_type()))])


@irdl_op_definition
class ThreadsOp(LoopsOp):
    """The most threads that a launch of this call may use."""

    name = "loops.threads"
    count = result_def(_INDEX)
    traits = traits_def(_ON_HOST, Pure())


@irdl_op_definition
class LaunchOp(LoopsOp):
    """Call `kernel(task, thread, arguments...)` for each task. `work` is an estimate of the cost."""

    name = "loops.launch"
    tasks = operand_def(_INDEX)
    work = operand_def(_INDEX)
    arguments = var_operand_def(_WORD)
    kernel = attr_def(SymbolRefAttr)
    traits = traits_def(_ON_HOST, *_ANY_ACCESS)

    def check(self) -> None:
        module, name = _enclosing(self, ModuleOp), self.kernel.root_reference.data
        functions = (op for op in module.ops if isinstance(op, FuncOp)) if module else ()
        kernel = next((function for function in functions if function.sym_name.data == name), None)
        if kernel is None or self.kernel.nested_references or SIGNATURE in kernel.attributes:
            raise ValueError(f"there is no kernel {self.kernel}")
        passed = FunctionType.from_lists([i64, i64, *self.arguments.types], [])
        if kernel.function_type != passed:
            raise TypeError(f"{self.kernel} is {kernel.function_type}, but its task, thread and these make {passed}")


@irdl_op_definition
class PlanOp(LoopsOp):
    """Have the runtime compute a plan, which may fail. Its other attributes are the plan's parameters."""

    name = "loops.plan"
    arguments = var_operand_def(_WORD)
    words = var_result_def(_WORD)
    plan = attr_def(StringAttr)
    signature = attr_def(FunctionType)
    traits = traits_def(_ON_HOST, MemoryReadEffect(), _MAY_END_THE_CALL)

    ATTRIBUTES: ClassVar[tuple[str, ...]] = ("plan", "signature")

    def check(self) -> None:
        taken, given = (
            tuple(word for type_ in types for word in word_types(spec_of(type_)))
            for types in (self.signature.inputs, self.signature.outputs)
        )
        expect(taken == self.operand_types, f"the operands that its signature spells out: {show_types(taken)}")
        expect_types(self, given)


@irdl_op_definition
class FailOp(LoopsOp):
    """End the call with a Python exception. Each `{}` in the message stands for one of the details."""

    name = "loops.fail"
    details = var_operand_def(_DETAIL)
    error = attr_def(StringAttr)
    message = attr_def(StringAttr)
    where = attr_def(StringAttr)
    traits = traits_def(_ON_HOST, _MAY_END_THE_CALL)

    def check(self) -> None:
        expect(self.error.data in ERRORS, f"one of the errors {', '.join(ERRORS)}")
        expect(self.message.data.count("{}") == len(self.details), "a detail for each {}")


@irdl_op_definition
class OffsetOp(LoopsOp):
    """The buffer that begins at an element of another."""

    name = "loops.offset"
    buffer = operand_def(_BUFFER)
    index = operand_def(_INDEX)
    rest = result_def(_BUFFER)
    traits = traits_def(_ON_HOST, Pure())

    def check(self) -> None:
        expect_types(self, [self.buffer.type])


@irdl_op_definition
class PollOp(LoopsOp):
    """Now and then let Python handle its signals, so that Ctrl-C ends a long loop."""

    name = "loops.poll"
    traits = traits_def(_ON_HOST, _MAY_END_THE_CALL)


@irdl_op_definition
class ReadOp(LoopsOp):
    """For the host, an element of a buffer that kernels wrote, and that may lie on a GPU."""

    name = "loops.read"
    buffer = operand_def(_BUFFER)
    index = operand_def(_INDEX)
    parts = var_result_def(_SCALAR)
    traits = traits_def(_ON_HOST, MemoryReadEffect())

    def check(self) -> None:
        expect_types(self, part_types(element_dtype(self.buffer)))


# In host programs and in kernels


@irdl_op_definition
class LoadOp(LoopsOp):
    """An element; zero, and no access, where the mask is off."""

    name = "loops.load"
    buffer = operand_def(_BUFFER)
    index = operand_def(_INDEX)
    mask = opt_operand_def(_CONDITION)
    parts = var_result_def(_SCALAR)
    traits = traits_def(MemoryReadEffect())

    def check(self) -> None:
        expect_types(self, part_types(element_dtype(self.buffer)))


def _check_stored(buffer: SSAValue, types: Sequence[Attribute]) -> None:
    parts = part_types(element_dtype(buffer))
    if tuple(types) not in (parts, (*parts, i1)):
        raise TypeError(f"{buffer.type} takes {show_types(parts)} and perhaps a mask, not {show_types(types)}")


@irdl_op_definition
class StoreOp(LoopsOp):
    """Store an element's parts, unless a mask follows them and is off."""

    name = "loops.store"
    buffer = operand_def(_BUFFER)
    index = operand_def(_INDEX)
    parts_and_mask = var_operand_def(_SCALAR)
    traits = traits_def(MemoryWriteEffect())

    def check(self) -> None:
        _check_stored(self.buffer, self.parts_and_mask.types)


@irdl_op_definition
class LookupOp(LoopsOp):
    """An element of a constant table."""

    name = "loops.lookup"
    index = operand_def(_INDEX)
    element = result_def(_SCALAR)
    table = attr_def(DenseIntOrFPElementsAttr)
    traits = traits_def(NoMemoryEffect())

    def check(self) -> None:
        expect_types(self, part_types(dtypes.dtype_of(self.table.get_element_type())))


@irdl_op_definition
class AnyOp(LoopsOp):
    """Whether the condition holds in any lane that runs in step with this one."""

    name = "loops.any"
    condition = operand_def(_CONDITION)
    holds = result_def(_CONDITION)
    traits = traits_def(NoMemoryEffect())


# In kernels


@irdl_op_definition
class LanesOp(LoopsOp):
    """Run the region in `width` lanes. Its argument is the lane number."""

    name = "loops.lanes"
    body = region_def("single_block")
    width = attr_def(IntegerAttr)
    traits = traits_def(_IN_KERNEL, NoTerminator(), RecursiveMemoryEffect())

    def check(self) -> None:
        self._lane_count("width")
        expect(self.body.block.arg_types == (i64,), "a region that takes the lane number, an i64")
        expect(_enclosing(self, LanesOp) is None, "no loops.lanes around it")


@irdl_op_definition
class StreamOp(LoopsOp):
    """A store that, if `bypass` holds, need not leave its data in the cache."""

    name = "loops.stream"
    bypass = operand_def(_CONDITION)
    buffer = operand_def(_BUFFER)
    index = operand_def(_INDEX)
    parts_and_mask = var_operand_def(_SCALAR)
    traits = traits_def(_IN_KERNEL, MemoryWriteEffect())

    def check(self) -> None:
        _check_stored(self.buffer, self.parts_and_mask.types)


@irdl_op_definition
class SwapOp(LoopsOp):
    """The value of the lane whose number differs in the bit `distance`: a step of a fold across lanes."""

    name = "loops.swap"
    own = operand_def(_SCALAR)
    other = result_def(_SCALAR)
    distance = attr_def(IntegerAttr)
    traits = traits_def(_IN_KERNEL, NoMemoryEffect())

    def check(self) -> None:
        expect_types(self, [self.own.type])
        distance, lanes = self._lane_count("distance"), _enclosing(self, LanesOp)
        expect(
            lanes is not None and distance < lanes.width.value.data, "a loops.lanes around it, wider than 'distance'"
        )


@irdl_op_definition
class PrefetchOp(LoopsOp):
    """A hint, whose index may be out of range."""

    name = "loops.prefetch"
    buffer = operand_def(_BUFFER)
    index = operand_def(_INDEX)
    traits = traits_def(_IN_KERNEL, MemoryWriteEffect())  # to the cache; as a mere read it would be dead code


# In a GPU's kernels


@irdl_op_definition
class ThreadOp(LoopsOp):
    """This thread's number in its block."""

    name = "loops.thread"
    number = result_def(_INDEX)
    traits = traits_def(_IN_KERNEL, Pure())


@irdl_op_definition
class ShuffleOp(LoopsOp):
    """The value of the thread whose number differs in the bit `distance`. The whole block takes part."""

    name = "loops.shuffle"
    own = operand_def(_SCALAR)
    other = result_def(_SCALAR)
    distance = attr_def(IntegerAttr)
    traits = traits_def(_IN_KERNEL, *_ANY_ACCESS)  # it waits for the other threads, like a barrier

    def check(self) -> None:
        expect_types(self, [self.own.type])
        self._lane_count("distance")


@irdl_op_definition
class SharedOp(LoopsOp):
    """A buffer in the block's shared memory."""

    name = "loops.shared"
    buffer = result_def(_BUFFER)
    length = attr_def(IntegerAttr)
    traits = traits_def(_IN_KERNEL, MemoryAllocEffect())

    def check(self) -> None:
        expect(self.length.value.data > 0, "a positive length")


@irdl_op_definition
class BarrierOp(LoopsOp):
    """Wait until every thread of the task has come here, and sees what the others stored."""

    name = "loops.barrier"
    traits = traits_def(_IN_KERNEL, *_ANY_ACCESS)


Loops = Dialect("loops", list(LoopsOp.__subclasses__()), [])
