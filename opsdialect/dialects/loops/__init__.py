"""The `loops` dialect: what func, scf, arith and math lack for parallel, vectorised code.

A function with a `loops.signature` is a host program, and any other is a kernel. Kernels stay scalar: inside
`loops.lanes`, a value that depends on the lane number differs from lane to lane, and the emitter widens it to a vector.
On a GPU a task is run by a block of threads, each with lanes of its own.
"""

from xdsl.ir import Dialect

from opsdialect.dialects.loops.base import (
    SIGNATURE,
    SUBROUTINE,
    TARGET,
    LoopsOp,
    buffer_type,
    element_dtype,
    part_types,
    scalar_type,
    word_types,
)
from opsdialect.dialects.loops.host import (
    AllocateOp,
    DataOp,
    FailOp,
    FreeOp,
    HostCallOp,
    LaunchOp,
    PlanOp,
    PollOp,
    ReadOp,
    ThreadsOp,
)
from opsdialect.dialects.loops.kernels import (
    AnyOp,
    BarrierOp,
    LanesOp,
    LoadOp,
    LookupOp,
    NativeCallOp,
    OffsetOp,
    PrefetchOp,
    SharedOp,
    ShuffleOp,
    StoreOp,
    StreamOp,
    SwapOp,
    ThreadOp,
)

__all__ = [
    "SIGNATURE",
    "SUBROUTINE",
    "TARGET",
    "AllocateOp",
    "AnyOp",
    "BarrierOp",
    "DataOp",
    "FailOp",
    "FreeOp",
    "HostCallOp",
    "LanesOp",
    "LaunchOp",
    "LoadOp",
    "LookupOp",
    "Loops",
    "LoopsOp",
    "NativeCallOp",
    "OffsetOp",
    "PlanOp",
    "PollOp",
    "PrefetchOp",
    "ReadOp",
    "SharedOp",
    "ShuffleOp",
    "StoreOp",
    "StreamOp",
    "SwapOp",
    "ThreadOp",
    "ThreadsOp",
    "buffer_type",
    "element_dtype",
    "part_types",
    "scalar_type",
    "word_types",
]

Loops = Dialect("loops", [globals()[name] for name in __all__ if name.endswith("Op") and name != "LoopsOp"], [])
