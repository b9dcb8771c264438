"""LLVM itself: target machines, the optimiser and the in-process linker."""

import itertools
import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from llvmlite import binding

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
            return str(_machine(self).emit_assembly(self._optimised(source)))

    def object_code(self, source: str) -> bytes:
        with compiling:
            return bytes(_machine(self).emit_object(self._optimised(source)))

    def _optimised(self, source: str) -> Any:
        machine = _machine(self)
        # A context of its own, because a context never frees the constants of the modules that it has held.
        module = binding.parse_assembly(source, binding.create_context())
        module.triple, module.data_layout = self.triple, str(machine.target_data)
        module.verify()
        # The code arrives vectorised, unrolled and hoisted, so the default pipelines would only take longer.
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, _pass_builder(self))
        # llvmlite's own disposal misses the pass manager.
        binding.ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)
        passes.detach()
        return module


@cache
def _machine(processor: Processor) -> Any:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    target = binding.Target.from_triple(processor.triple)
    return target.create_target_machine(processor.name, processor.features, opt=2, reloc="pic", codemodel="small")


def _pass_builder(processor: Processor) -> Any:
    return binding.create_pass_builder(_machine(processor), binding.create_pipeline_tuning_options(1))


@cache
def host_processor() -> Processor:
    features = binding.get_host_cpu_features().flatten()
    return Processor(binding.get_process_triple(), binding.get_host_cpu_name(), features)


@lru_cache(maxsize=1)
def _linker(generation: int) -> Any:
    """A linker keeps 9 KB of each library that it has unloaded, so it is replaced, and dies with its last library."""
    _machine(host_processor())
    return binding.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


def link(object_code: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> Any:
    """Load code into this process. The result maps exported names to addresses, and owns the code."""
    library = binding.JITLibraryBuilder().add_object_img(object_code).add_current_process()
    for name, address in imports.items():
        library.import_symbol(name, address)
    for name in exports:
        library.export_symbol(name)
    with compiling:
        number = next(_library_numbers)
        return library.link(_linker(number // _LIBRARIES_PER_LINKER), f"library{number}")
