"""A program on its way to machine code, for reading."""

from xdsl.dialects.builtin import ModuleOp

from opsdialect import source
from opsdialect.lowering import pipeline
from opsdialect.lowering.explain import explain
from opsdialect.lowering.machine import machine_named
from opsdialect.transforms.rebuild import functions_of, is_private


class Lowered:
    """A function for given argument types, which can be printed at every level. Nothing is run."""

    def __init__(self, module: ModuleOp, entries: int | None = None) -> None:
        self._module, self._entries = module, entries

    def mlir(self, stage: str = "ops") -> str:
        """The IR at one of the levels "ops", "prim", "kernel" and "loops"."""
        return source.show(pipeline.lower(self._module.clone(), stage))

    def explain(self, arch: str = "host") -> str:
        """Print, and return, an account of the kernels: what each one fused, and the largest temporary.

        It names each call that runs on the host. `arch` can be a GPU's, such as "sm_90".
        """
        report = explain(pipeline.lower(self._module.clone(), "kernel", arch), self._entries, machine_named(arch))
        print(report)
        return report

    def llvm(self, arch: str = "host") -> str:
        """The LLVM IR, for this CPU or for "avx512", "avx2" or "neon"."""
        return pipeline.llvm(self._module.clone(), arch)

    def asm(self, arch: str = "host") -> str:
        """The assembly, for this CPU or for "avx512", "avx2" or "neon"."""
        return pipeline.assembly(self._module.clone(), arch)

    def ptx(self, arch: str = "sm_80") -> str:
        """The kernels as PTX. It needs no GPU and no CUDA toolkit."""
        return pipeline.ptx(self._module.clone(), arch)

    def __repr__(self) -> str:
        public = (function for function in functions_of(self._module) if not is_private(function))
        return f"Lowered({', '.join(str(function.function_type) for function in public)})"
