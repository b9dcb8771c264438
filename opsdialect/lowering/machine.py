"""The machines that code is scheduled for."""

from dataclasses import dataclass
from functools import cache

from opsdialect.runtime.cuda.driver import DeviceError
from opsdialect.runtime.native.llvm import Processor, host_processor


@dataclass(frozen=True)
class Machine:
    name: str
    processor: Processor
    vector_bytes: int = 16
    registers: int = 16
    has_masks: bool = False
    """Whether it has registers for masks."""
    is_gpu: bool = False


WARP, BLOCK = 32, 256
"""The threads of a GPU that run in step, and those that share a task."""
ACCESS_BYTES = 16
GPU_ARCHITECTURES = ("sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")

_X86 = "x86_64-unknown-linux-gnu"
_CPUS = {
    "avx512": Machine("avx512", Processor(_X86, "x86-64-v4", "-prefer-256-bit"), 64, 32, has_masks=True),
    "avx2": Machine("avx2", Processor(_X86, "x86-64-v3"), 32),
    "neon": Machine("neon", Processor("aarch64-unknown-linux-gnu", "generic", "+neon"), 16, 32),
}


@cache
def machine_named(name: str) -> Machine:
    """`host`, one of the families of CPU, or an NVIDIA architecture such as `sm_90`."""
    if name == "host":
        return _host()
    if name in GPU_ARCHITECTURES:
        return Machine(name, Processor("nvptx64-nvidia-cuda", name), is_gpu=True)
    if name not in _CPUS:
        raise ValueError(f"unknown architecture {name!r}; use one of {', '.join(['host', *_CPUS, *GPU_ARCHITECTURES])}")
    return _CPUS[name]


def architecture_for(capability: int) -> str:
    """The newest architecture whose PTX runs on a GPU of this compute capability, such as 90."""
    fitting = [name for name in GPU_ARCHITECTURES if int(name.removeprefix("sm_")) <= capability]
    if not fitting:
        raise DeviceError(f"the GPU is an sm_{capability}, and the oldest that is supported is {GPU_ARCHITECTURES[0]}")
    return fitting[-1]


def _host() -> Machine:
    processor = host_processor()
    features = processor.features.split(",")
    if {"+avx512f", "+avx512bw", "+avx512dq", "+avx512vl"} <= set(features):
        wide = Processor(processor.triple, processor.name, processor.features + ",-prefer-256-bit")
        return Machine("host", wide, 64, 32, has_masks=True)
    if "+avx2" in features:
        return Machine("host", processor, 32)
    return Machine("host", processor, 16, 16 if processor.triple.startswith("x86") else 32)
