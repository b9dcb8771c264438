"""`torch.compile`, which traces NumPy's namespace. It unrolls loops, so a long one runs out of time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from benchmarks.everyday.adapters import in_place
from benchmarks.everyday.program import Array, Function, Program

torch.compiler.config.force_disable_caches = True
vars(in_place).update({name: getattr(np, name) for name in np.__all__})  # tracing cannot follow its `__getattr__`

GRADIENTS = True


def prepare(program: Program, arrays: Sequence[Array], counts: Sequence[int]) -> Function:
    @torch.compile(fullgraph=True, dynamic=False)
    @torch.compiler.wrap_numpy
    def compiled(*arrays: Array) -> Any:
        return program.function(in_place, *arrays, *counts)

    torch.compiler.reset()
    tensors = [torch.from_numpy(x).requires_grad_(position in program.variables) for position, x in enumerate(arrays)]

    def value_and_gradients() -> Any:
        value = compiled(*tensors)
        return value.detach(), torch.autograd.grad(value, [tensors[position] for position in program.variables])

    return value_and_gradients if program.variables else lambda: compiled(*tensors)
