"""LLVM itself: target machines, the optimiser and the in-process linker."""

import ctypes
import itertools
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from llvmlite import binding

UNOPTIMISED = "optnone"
"""The last attribute of a function that is to be compiled quickly. `objects` does so with its whole module."""

_LIBRARIES_PER_LINKER = 32
_library_numbers = itertools.count()
compiling = threading.RLock()
"""Held for a whole compilation: target machines and the linker are shared, and neither is thread-safe."""

# A fork waits for other threads to leave the compiler, or its child would inherit locks that nobody will release.
# llvmlite takes its own lock to dispose of code too. The last to be registered is the first to be taken.
for _held in (binding.ffi.lib._lock._lock, compiling):
    os.register_at_fork(before=_held.acquire, after_in_parent=_held.release, after_in_child=_held.release)


@dataclass(frozen=True)
class Processor:
    """What LLVM needs to know to generate code for one kind of chip."""

    triple: str
    name: str
    features: str = ""

    def optimise(self, source: str) -> str:
        with compiling:
            return str(self._optimised(source))

    def assembly(self, source: str) -> str:
        with compiling:
            return str(_machine(self, 0).emit_assembly(self._optimised(source)))

    def object_code(self, source: str) -> bytes:
        return self.objects([source])[0]

    def objects(self, sources: Sequence[str]) -> list[bytes]:
        """The object code of several modules, each compiled in a thread of its own."""

        def compile_one(thread: int) -> bytes:
            if f" {UNOPTIMISED} {{" in sources[thread]:
                return _object_code(_machine(self, thread, level=0), self._parsed(sources[thread], thread))
            return _object_code(_machine(self, thread), self._optimised(sources[thread], thread))

        with compiling, ThreadPoolExecutor(len(sources)) as pool:
            for thread in range(len(sources)):
                _machine(self, thread)
            try:
                others = [pool.submit(compile_one, thread) for thread in range(1, len(sources))]
            except RuntimeError:  # no thread can be started, as when Python is shutting down
                pool.shutdown()
                return list(map(compile_one, range(len(sources))))
            return [compile_one(0), *(other.result() for other in others)]

    def _parsed(self, source: str, thread: int) -> Any:
        # A context of its own, because a context never frees the constants of the modules that it has held.
        module = binding.parse_assembly(source, binding.create_context())
        module.triple, module.data_layout = self.triple, str(_machine(self, thread).target_data)
        module.verify()
        return module

    def _optimised(self, source: str, thread: int = 0) -> Any:
        module, machine = self._parsed(source, thread), _machine(self, thread)
        # The code arrives vectorised, unrolled and hoisted, so the default pipelines would only take longer.
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(1)))
        # llvmlite's own disposal misses the pass manager.
        binding.ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)
        passes.detach()
        return module


@cache
def _machine(processor: Processor, thread: int, level: int = 2) -> Any:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    target = binding.Target.from_triple(processor.triple)
    return target.create_target_machine(processor.name, processor.features, opt=level, reloc="pic", codemodel="small")


def _object_code(machine: Any, module: Any) -> bytes:
    """`machine.emit_object`, without llvmlite's lock. LLVM needs none where threads share no context and no machine."""
    library = binding.ffi.lib
    with binding.ffi.OutputString() as message:
        if not (buffer := library.LLVMPY_TargetMachineEmitToMemory._cfn(machine, module, 1, message)):
            raise RuntimeError(str(message))
    code = ctypes.string_at(library.LLVMPY_GetBufferStart(buffer), library.LLVMPY_GetBufferSize(buffer))
    library.LLVMPY_DisposeMemoryBuffer(buffer)
    return code


@cache
def host_processor() -> Processor:
    features = binding.get_host_cpu_features().flatten()
    return Processor(binding.get_process_triple(), binding.get_host_cpu_name(), features)


@lru_cache(maxsize=1)
def _linker(generation: int) -> Any:
    """A linker keeps 9 KB of each library that it has unloaded, so it is replaced, and dies with its last library."""
    _machine(host_processor(), 0)
    return binding.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


def link(objects: Sequence[bytes], imports: Mapping[str, int], exports: Iterable[str]) -> Any:
    """Load code into this process. The result maps exported names to addresses, and owns the code."""
    library = binding.JITLibraryBuilder().add_current_process()
    for object_code in objects:
        library.add_object_img(object_code)
    for name, address in imports.items():
        library.import_symbol(name, address)
    for name in exports:
        library.export_symbol(name)
    with compiling:
        number = next(_library_numbers)
        return library.link(_linker(number // _LIBRARIES_PER_LINKER), f"library{number}")
