"""The ops of kernels. The first few serve host programs too."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr, StringAttr, UnitAttr, i1, i32, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import (
    MemoryAllocEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoMemoryEffect,
    NoTerminator,
    Pure,
    RecursiveMemoryEffect,
)

from opsdialect.dialects.loops.base import (
    ANY_ACCESS,
    BUFFER,
    CONDITION,
    IN_KERNEL,
    INDEX,
    SCALAR,
    WORD,
    LoopsOp,
    element_dtype,
    enclosing,
    part_types,
)
from opsdialect.ir import dtypes
from opsdialect.ir.graph import expect
from opsdialect.ir.syntax import expect_types, show_types

# In host programs and in kernels


@irdl_op_definition
class OffsetOp(LoopsOp):
    """The buffer that begins at an element of another."""

    name = "loops.offset"
    buffer = operand_def(BUFFER)
    index = operand_def(INDEX)
    rest = result_def(BUFFER)
    traits = traits_def(Pure())

    def check(self) -> None:
        expect_types(self, [self.buffer.type])


@irdl_op_definition
class LoadOp(LoopsOp):
    """An element; zero, and no access, where the mask is off."""

    name = "loops.load"
    buffer = operand_def(BUFFER)
    index = operand_def(INDEX)
    mask = opt_operand_def(CONDITION)
    parts = var_result_def(SCALAR)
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
    buffer = operand_def(BUFFER)
    index = operand_def(INDEX)
    parts_and_mask = var_operand_def(SCALAR)
    traits = traits_def(MemoryWriteEffect())

    def check(self) -> None:
        _check_stored(self.buffer, self.parts_and_mask.types)


@irdl_op_definition
class LookupOp(LoopsOp):
    """An element of a constant table."""

    name = "loops.lookup"
    index = operand_def(INDEX)
    element = result_def(SCALAR)
    table = attr_def(DenseIntOrFPElementsAttr)
    traits = traits_def(NoMemoryEffect())

    def check(self) -> None:
        expect_types(self, part_types(dtypes.dtype_of(self.table.get_element_type())))


@irdl_op_definition
class AnyOp(LoopsOp):
    """Whether the condition holds in any lane that runs in step with this one."""

    name = "loops.any"
    condition = operand_def(CONDITION)
    holds = result_def(CONDITION)
    traits = traits_def(NoMemoryEffect())


# In kernels


@irdl_op_definition
class LanesOp(LoopsOp):
    """Run the region in `width` lanes. Its argument is the lane number."""

    name = "loops.lanes"
    body = region_def("single_block")
    width = attr_def(IntegerAttr)
    traits = traits_def(IN_KERNEL, NoTerminator(), RecursiveMemoryEffect())

    def check(self) -> None:
        self._lane_count("width")
        expect(self.body.block.arg_types == (i64,), "a region that takes the lane number, an i64")
        expect(enclosing(self, LanesOp) is None, "no loops.lanes around it")


@irdl_op_definition
class NativeCallOp(LoopsOp):
    """Call a routine of LAPACK, which takes each argument by address. It gives the status word."""

    name = "loops.native_call"
    arguments = var_operand_def(WORD)
    status = result_def(i32)
    routine = attr_def(StringAttr)
    traits = traits_def(IN_KERNEL, *ANY_ACCESS)

    def check(self) -> None:
        expect(enclosing(self, LanesOp) is None, "no loops.lanes around it")


@irdl_op_definition
class StreamOp(LoopsOp):
    """A store that, if `bypass` holds, need not leave its data in the cache."""

    name = "loops.stream"
    bypass = operand_def(CONDITION)
    buffer = operand_def(BUFFER)
    index = operand_def(INDEX)
    parts_and_mask = var_operand_def(SCALAR)
    traits = traits_def(IN_KERNEL, MemoryWriteEffect())

    def check(self) -> None:
        _check_stored(self.buffer, self.parts_and_mask.types)


@irdl_op_definition
class SwapOp(LoopsOp):
    """The value of the lane whose number differs in the bit `distance`: a step of a fold across lanes."""

    name = "loops.swap"
    own = operand_def(SCALAR)
    other = result_def(SCALAR)
    distance = attr_def(IntegerAttr)
    traits = traits_def(IN_KERNEL, NoMemoryEffect())

    def check(self) -> None:
        expect_types(self, [self.own.type])
        distance, lanes = self._lane_count("distance"), enclosing(self, LanesOp)
        expect(
            lanes is not None and distance < lanes.width.value.data, "a loops.lanes around it, wider than 'distance'"
        )


@irdl_op_definition
class PrefetchOp(LoopsOp):
    """A hint, whose index may be out of range. What is needed only much `later` goes into the second level."""

    name = "loops.prefetch"
    buffer = operand_def(BUFFER)
    index = operand_def(INDEX)
    later = opt_attr_def(UnitAttr)
    traits = traits_def(IN_KERNEL, MemoryWriteEffect())  # to the cache; as a mere read it would be dead code


# In a GPU's kernels


@irdl_op_definition
class ThreadOp(LoopsOp):
    """This thread's number in its block."""

    name = "loops.thread"
    number = result_def(INDEX)
    traits = traits_def(IN_KERNEL, Pure())


@irdl_op_definition
class ShuffleOp(LoopsOp):
    """The value of the thread whose number differs in the bit `distance`. The whole block takes part."""

    name = "loops.shuffle"
    own = operand_def(SCALAR)
    other = result_def(SCALAR)
    distance = attr_def(IntegerAttr)
    traits = traits_def(IN_KERNEL, *ANY_ACCESS)  # it waits for the other threads, like a barrier

    def check(self) -> None:
        expect_types(self, [self.own.type])
        self._lane_count("distance")


@irdl_op_definition
class SharedOp(LoopsOp):
    """A buffer of the task's own: in the block's shared memory, or on a CPU, on the stack."""

    name = "loops.shared"
    buffer = result_def(BUFFER)
    length = attr_def(IntegerAttr)
    traits = traits_def(MemoryAllocEffect())

    def check(self) -> None:
        expect(self.length.value.data > 0, "a positive length")


@irdl_op_definition
class BarrierOp(LoopsOp):
    """Wait until every thread of the task has come here, and sees what the others stored."""

    name = "loops.barrier"
    traits = traits_def(IN_KERNEL, *ANY_ACCESS)
