"""The host program of a module for a GPU. Its buffers are the device's, so it reaches them only through the runtime."""

from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from opsdialect.ir import dtypes, literals
from opsdialect.lowering.emit.cpu import Emitted, emit_entries, kernels_of
from opsdialect.lowering.emit.host import HostWalker
from opsdialect.lowering.emit.text import (
    I1,
    I8,
    I64,
    POINTER,
)
from opsdialect.runtime.native import frame as frames


class _DeviceHostWalker(HostWalker):
    def _request(self, service: str, *arguments: Any) -> None:
        status = self.call(service, I64, *arguments)
        self._leave_if(self.builder.icmp_unsigned("!=", status, I64(0)), status)

    RECALLS_PLANS = False

    def loops_free(self, op: Operation, buffer: Any, *donated: Any) -> list[Any]:
        self._request("od_free", buffer)
        return []

    def loops_data(self, op: Any) -> Any:
        size = I64(literals.from_dense(op.attributes["value"]).nbytes)
        buffer = self.call("od_constant", POINTER, super().loops_data(op), size)
        is_missing = self.builder.icmp_unsigned("==", self.builder.ptrtoint(buffer, I64), I64(0))
        self._leave_if(is_missing, I64(frames.RAISED))
        return buffer

    def loops_read(self, op: Operation, buffer: Any, index: Any) -> list[Any]:
        size = dtypes.dtype_of(op.operands[0].type.element_type).itemsize  # type: ignore[attr-defined]
        copy = self._on_stack([], spare=2)
        self._request("od_read", copy, self.address(buffer, index, I8, size), I64(size))
        return self.loops_load(op, copy, I64(0))

    def loops_launch(self, op: Any, tasks: Any, work: Any, *arguments: Any) -> list[Any]:
        kernel = self._kernels[op.attributes["kernel"].string_value()]
        widened = [self.builder.zext(value, I64) if value.type == I1 else value for value in arguments]
        self._request("od_launch", kernel, tasks, self._on_stack(widened), I64(len(arguments)))
        return []


def emit_device_host(module: ModuleOp) -> Emitted:
    """A kernel is known by its number."""
    numbers = {kernel.sym_name.data: I64(number) for number, kernel in enumerate(kernels_of(module))}
    return emit_entries([], module, numbers, _DeviceHostWalker, {})
