"""The ops that only a host program has."""

from typing import ClassVar

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FunctionType, ModuleOp, StringAttr, SymbolRefAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.irdl import attr_def, irdl_op_definition, operand_def, result_def, traits_def, var_operand_def, var_result_def
from xdsl.traits import MemoryAllocEffect, MemoryFreeEffect, MemoryReadEffect, Pure

from opsdialect.dialects.loops.base import (
    ANY_ACCESS,
    BUFFER,
    DETAIL,
    INDEX,
    MAY_END_THE_CALL,
    ON_HOST,
    SCALAR,
    SIGNATURE,
    WORD,
    LoopsOp,
    buffer_type,
    element_dtype,
    enclosing,
    part_types,
    word_types,
)
from opsdialect.ir import dtypes
from opsdialect.ir.errors import ERRORS
from opsdialect.ir.graph import expect
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import expect_types, show_types


@irdl_op_definition
class AllocateOp(LoopsOp):
    """A buffer as long as the product of the extents."""

    name = "loops.allocate"
    extents = var_operand_def(INDEX)
    buffer = result_def(BUFFER)
    traits = traits_def(ON_HOST, MemoryAllocEffect())


@irdl_op_definition
class FreeOp(LoopsOp):
    """Free a buffer, unless it is one of those that follow: the caller's own, which were donated."""

    name = "loops.free"
    buffer = operand_def(BUFFER)
    unless = var_operand_def(BUFFER)
    traits = traits_def(ON_HOST, MemoryFreeEffect())


@irdl_op_definition
class DataOp(LoopsOp):
    """A read-only buffer with the given contents."""

    name = "loops.data"
    buffer = result_def(BUFFER)
    value = attr_def(DenseIntOrFPElementsAttr)
    traits = traits_def(ON_HOST, Pure())

    def check(self) -> None:
        expect_types(self, [buffer_type(dtypes.dtype_of(self.value.get_element_type()))])


@irdl_op_definition
class ThreadsOp(LoopsOp):
    """The most threads that a launch of this call may use."""

    name = "loops.threads"
    count = result_def(INDEX)
    traits = traits_def(ON_HOST, Pure())


@irdl_op_definition
class LaunchOp(LoopsOp):
    """Call `kernel(task, thread, arguments...)` for each task. `work` is an estimate of the cost."""

    name = "loops.launch"
    tasks = operand_def(INDEX)
    work = operand_def(INDEX)
    arguments = var_operand_def(WORD)
    kernel = attr_def(SymbolRefAttr)
    traits = traits_def(ON_HOST, *ANY_ACCESS)

    def check(self) -> None:
        module, name = enclosing(self, ModuleOp), self.kernel.root_reference.data
        functions = (op for op in module.ops if isinstance(op, FuncOp)) if module else ()
        kernel = next((function for function in functions if function.sym_name.data == name), None)
        if kernel is None or self.kernel.nested_references or SIGNATURE in kernel.attributes:
            raise ValueError(f"there is no kernel {self.kernel}")
        passed = FunctionType.from_lists([i64, i64, *self.arguments.types], [])
        if kernel.function_type != passed:
            raise TypeError(f"{self.kernel} is {kernel.function_type}, but its task, thread and these make {passed}")


class _CallsPython(LoopsOp):
    """Its attributes, but for the `ATTRIBUTES`, are the parameters of what it calls. That may raise."""

    arguments = var_operand_def(WORD)
    words = var_result_def(WORD)
    signature = attr_def(FunctionType)
    traits = traits_def(ON_HOST, MemoryReadEffect(), MAY_END_THE_CALL)

    def check(self) -> None:
        taken, given = (
            tuple(word for type_ in types for word in word_types(spec_of(type_)))
            for types in (self.signature.inputs, self.signature.outputs)
        )
        expect(taken == self.operand_types, f"the operands that its signature spells out: {show_types(taken)}")
        expect_types(self, given)


@irdl_op_definition
class PlanOp(_CallsPython):
    """Have the runtime compute a plan, or give the one that it has kept."""

    name = "loops.plan"
    plan = attr_def(StringAttr)

    ATTRIBUTES: ClassVar[tuple[str, ...]] = ("plan", "signature")


@irdl_op_definition
class HostCallOp(_CallsPython):
    """Call one of the runtime's Python functions. Its results last until this op runs again."""

    name = "loops.host_call"
    function = attr_def(StringAttr)

    ATTRIBUTES: ClassVar[tuple[str, ...]] = ("function", "signature")


@irdl_op_definition
class FailOp(LoopsOp):
    """End the call with a Python exception. Each `{}` in the message stands for one of the details."""

    name = "loops.fail"
    details = var_operand_def(DETAIL)
    error = attr_def(StringAttr)
    message = attr_def(StringAttr)
    where = attr_def(StringAttr)
    traits = traits_def(ON_HOST, MAY_END_THE_CALL)

    def check(self) -> None:
        expect(self.error.data in ERRORS, f"one of the errors {', '.join(ERRORS)}")
        expect(self.message.data.count("{}") == len(self.details), "a detail for each {}")


@irdl_op_definition
class PollOp(LoopsOp):
    """Now and then let Python handle its signals, so that Ctrl-C ends a long loop."""

    name = "loops.poll"
    traits = traits_def(ON_HOST, MAY_END_THE_CALL)


@irdl_op_definition
class ReadOp(LoopsOp):
    """For the host, an element of a buffer that kernels wrote, and that may lie on a GPU."""

    name = "loops.read"
    buffer = operand_def(BUFFER)
    index = operand_def(INDEX)
    parts = var_result_def(SCALAR)
    traits = traits_def(ON_HOST, MemoryReadEffect())

    def check(self) -> None:
        expect_types(self, part_types(element_dtype(self.buffer)))
