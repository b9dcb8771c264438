"""The `loops` dialect: what func, scf, arith and math lack for parallel, vectorised code.

Bodies stay scalar. Inside `loops.lanes`, a value that depends on the lane number differs from lane to lane: the
emitter widens it to a vector. On a GPU a task is run by a block of threads, each with lanes of its own.
"""

from typing import Any, ClassVar

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Attribute, Dialect
from xdsl.traits import NoTerminator, OpTrait

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.syntax import CompactOp, define_op

TARGET = "loops.target"
"""The module attribute that names the machine which the loops were scheduled for."""
SIGNATURE = "loops.signature"
"""The attribute of an entry function that keeps its type at the `ops` level."""
_LANE_COUNTS = [1 << bits for bits in range(11)]


def buffer_type(dtype: DType) -> Attribute:
    return MemRefType(dtypes.type_of(dtype), [DYNAMIC_INDEX])


class LoopsOp(CompactOp):
    OPERANDS: ClassVar[int]
    """The least number of operands."""
    ATTRIBUTES: ClassVar[tuple[str, ...]]

    def check(self) -> None:
        if len(self.operands) < self.OPERANDS:
            raise TypeError(f"expected at least {self.OPERANDS} operands")
        for name in self.ATTRIBUTES:
            value = self.param(name)
            if name in ("width", "distance") and (type(value) is not int or value not in _LANE_COUNTS):
                raise ValueError(f"'{name}' is a power of two up to {_LANE_COUNTS[-1]}")


_OPS: list[Any] = []


def _op(name: str, operands: int, *attributes: str, traits: tuple[OpTrait, ...] = ()) -> type[LoopsOp]:
    _OPS.append(made := define_op(f"loops.{name}", LoopsOp, traits, OPERANDS=operands, ATTRIBUTES=attributes))
    return made


# In host functions

AllocateOp = _op("allocate", 0)
"""(extents...) -> a buffer of their product's length."""
FreeOp = _op("free", 1)
DataOp = _op("data", 0, "value")
"""() -> a read-only buffer with the given contents."""
ThreadsOp = _op("threads", 0)
"""() -> the most threads that a launch of this call may use."""
LaunchOp = _op("launch", 2, "kernel")
"""(tasks, work, arguments...): call `kernel(task, thread, arguments...)` for each task. `work` is a cost estimate."""
PlanOp = _op("plan", 0, "plan", "signature")
"""Have the runtime compute a plan. Each operand and result of `signature` is spelled out in buffers and extents."""
HostCallOp = _op("host_call", 0, "function", "signature")
NativeCallOp = _op("native_call", 0, "routine")
FailOp = _op("fail", 0, "error", "message", "where")
"""(details...): end the call with a Python exception."""
OffsetOp = _op("offset", 2)
"""(buffer, index) -> the buffer that begins at that element."""
PollOp = _op("poll", 0)
"""Now and then let Python handle its signals, so that Ctrl-C ends a long loop."""
ReadOp = _op("read", 2)
"""(buffer, index) -> an element of a buffer that kernels wrote, for the host."""

# In kernels

LanesOp = _op("lanes", 0, "width", traits=(NoTerminator(),))
"""Run the region in `width` lanes. Its argument is the lane number."""
LoadOp = _op("load", 2)
"""(buffer, index[, mask]) -> an element, or the two parts of a complex one; zero where the mask is off."""
StoreOp = _op("store", 3)
"""(buffer, index, parts...[, mask])."""
StreamOp = _op("stream", 4)
"""(condition, ...): a store that, if the condition holds, need not leave its data in the cache."""
LookupOp = _op("lookup", 1, "table")
"""(index) -> an element of a constant table."""
AnyOp = _op("any", 1)
"""(condition) -> whether any lane that runs in step with this one has it."""
SwapOp = _op("swap", 1, "distance")
"""(value) -> the value of the lane whose number differs in the bit `distance`: a step of a lane reduction."""
PrefetchOp = _op("prefetch", 2)
"""(buffer, index): a hint, which may be out of range."""

# In a GPU's kernels

ThreadOp = _op("thread", 0)
"""() -> this thread's number in its block."""
ShuffleOp = _op("shuffle", 1, "distance")
"""(value) -> the value of the thread whose number differs in the bit `distance`. The whole block takes part."""
SharedOp = _op("shared", 0, "length")
"""() -> a buffer in the block's shared memory."""
BarrierOp = _op("barrier", 0)
"""Wait until every thread of the task has come here, and sees what the others stored."""

Loops = Dialect("loops", _OPS, [])
