"""The road from `ops` to machine code, as named passes that can be entered and left anywhere."""

import os
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.passes import ModulePass

from opsdialect.dialects import loops
from opsdialect.lowering.emit.cpu import emit_cpu
from opsdialect.lowering.emit.nvptx import emit_nvptx
from opsdialect.lowering.fusion.fuse import Fuse
from opsdialect.lowering.host.program import KernelToLoops
from opsdialect.lowering.machine import Machine, machine_named
from opsdialect.lowering.scheduling import ScheduleKernels
from opsdialect.source.verifying import stage_of, verify
from opsdialect.transforms.autodiff import Autodiff
from opsdialect.transforms.decompose import Decompose
from opsdialect.transforms.simplify import Simplify

STAGES = ("ops", "prim", "kernel", "loops")


def lower(module: ModuleOp, stage: str, arch: str = "host") -> ModuleOp:
    """Run, in place, whatever is left of the passes that lead to `stage`."""
    if stage not in STAGES:
        raise ValueError(f"unknown stage {stage!r}; use one of {', '.join(STAGES)}")
    steps: list[list[ModulePass]] = [[Autodiff(decompose=True), Simplify()], [Fuse(arch)], [KernelToLoops(arch)]]
    if stage != "prim":  # the fuser simplifies as it reads
        steps[0].pop()
    if stage == "kernel":  # only then can anyone read the schedules; `kernel-to-loops` chooses the same ones
        steps[1].append(ScheduleKernels(arch))
    for step in steps[STAGES.index(stage_of(module)) : STAGES.index(stage)]:
        for module_pass in step:
            _apply(module_pass, module)
    return module


def _apply(module_pass: ModulePass, module: ModuleOp) -> None:
    module_pass.apply(Context(), module)
    verify_if_asked(module, module_pass.name)


def verify_if_asked(module: ModuleOp, author: str) -> None:
    if os.environ.get("OPSDIALECT_VERIFY", "") in ("", "0"):  # it slows compiling, and finds only our own mistakes
        return
    try:
        verify(module)
    except ValueError as error:  # as that, it would pass for a mistake in the user's program
        raise AssertionError(f"{author} left invalid IR: {error}") from error


@dataclass(frozen=True)
class LowerToLoops(ModulePass):
    name = "ops-lower-to-loops"

    arch: str = "host"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower(op, "loops", self.arch)


PASSES = (Decompose, Autodiff, Simplify, Fuse, ScheduleKernels, KernelToLoops, LowerToLoops)


def llvm_source(module: ModuleOp, arch: str) -> tuple[str, Machine]:
    """Lower a module in place, and emit it for `arch`."""
    machine = machine_named(arch)
    scheduled = lower(module, "loops", arch).attributes[loops.TARGET]
    if not isinstance(scheduled, StringAttr) or machine_named(scheduled.data).is_gpu != machine.is_gpu:
        raise ValueError(
            f"these loops were scheduled for {scheduled}; lower them with ops-lower-to-loops{{arch={arch}}}"
        )
    return emit_nvptx(module, machine) if machine.is_gpu else emit_cpu(module, machine).source, machine


def llvm(module: ModuleOp, arch: str = "host") -> str:
    source, machine = llvm_source(module, arch)
    return machine.processor.optimise(source)


def assembly(module: ModuleOp, arch: str = "host") -> str:
    """The CPU's assembly, or for a GPU's architecture, PTX."""
    source, machine = llvm_source(module, arch)
    return machine.processor.assembly(source)


def ptx(module: ModuleOp, arch: str) -> str:
    if not machine_named(arch).is_gpu:
        raise ValueError(f"PTX is for NVIDIA's architectures, such as sm_80, and not for {arch!r}")
    return assembly(module, arch)
