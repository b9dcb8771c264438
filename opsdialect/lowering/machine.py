"""The machines that code is scheduled for."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from opsdialect.lowering import tuning
from opsdialect.lowering.tuning import Caches
from opsdialect.runtime.cuda.driver import DeviceError
from opsdialect.runtime.native.llvm import Processor, host_processor


@dataclass(frozen=True)
class Machine:
    """All that decides the code besides the program, so its `repr` is part of the code cache's key."""

    name: str
    processor: Processor
    vector_bytes: int = 16
    registers: int = 16
    has_masks: bool = False
    """Whether it has registers for masks."""
    is_gpu: bool = False
    caches: Caches = field(default_factory=Caches)
    gpu: tuning.GpuTuning = field(default_factory=tuning.GpuTuning)
    in_registers: tuning.RegisterTuning = field(default_factory=tuning.RegisterTuning)
    routines: tuning.RoutineTuning = field(default_factory=tuning.RoutineTuning)

    @cached_property
    def fusion(self) -> tuning.FusionTuning:
        size = self.caches.second_level
        competing = range(0) if self.is_gpu else range(size, self.memory.bytes_beyond_cache)
        return tuning.FusionTuning(2 * size, 4 * size, competing, rows_waste_lanes=not self.is_gpu)

    @cached_property
    def tiles(self) -> tuning.TileTuning:
        return tuning.GPU_TILES if self.is_gpu else tuning.cpu_tiles(self.caches)

    @cached_property
    def loops(self) -> tuning.LoopTuning:
        return tuning.loops_for(self.registers)

    @cached_property
    def products(self) -> tuning.ProductTuning:
        return tuning.products_for(self.caches)

    @cached_property
    def memory(self) -> tuning.MemoryTuning:
        return tuning.memory_for(self.caches, is_intel=bool(_INTEL.search(self.processor.name)))


WARP, BLOCK = 32, 256
"""The threads of a GPU that run in step, and those that share a task."""
ACCESS_BYTES = 16
GPU_ARCHITECTURES = ("sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")

# Not the current core's: cores may differ, and the order of a sum must not depend on where the compiler ran.
_CACHES_OF_THE_FIRST_CORE = Path("/sys/devices/system/cpu/cpu0/cache")
_SMALLEST_SECOND_LEVEL = 128 << 10
_INTEL = re.compile("lake|rapids|forest|well")  # in LLVM's names of its cores since 2013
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
    processor, caches = host_processor(), caches_in(_CACHES_OF_THE_FIRST_CORE)
    features = processor.features.split(",")
    if {"+avx512f", "+avx512bw", "+avx512dq", "+avx512vl"} <= set(features):
        wide = Processor(processor.triple, processor.name, processor.features + ",-prefer-256-bit")
        return Machine("host", wide, 64, 32, has_masks=True, caches=caches)
    if "+avx2" in features:
        return Machine("host", processor, 32, caches=caches)
    return Machine("host", processor, 16, 16 if processor.triple.startswith("x86") else 32, caches=caches)


def caches_in(folder: Path) -> Caches:
    """The sizes that Linux lists for a core, or the defaults if it lists none that can be true."""
    sizes, lines = {}, {}
    try:
        for listed in folder.glob("index*"):
            if (listed / "type").read_text().strip() != "Instruction":
                level = int((listed / "level").read_text())
                sizes[level] = int((listed / "size").read_text().strip().removesuffix("K")) << 10
                lines[level] = int((listed / "coherency_line_size").read_text())
    except (OSError, ValueError):
        return Caches()
    if sizes.get(2, 0) < _SMALLEST_SECOND_LEVEL or lines[2] not in (32, 64, 128, 256):
        return Caches()
    return Caches(lines[2], sizes[2], max(sizes.values()))
