"""What a row of the table is, and how each contestant takes a gradient."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

Call = Callable[[], Sequence[Any]]


class Row(NamedTuple):
    name: str
    target: float
    """For the fastest peer's time over ours."""
    inputs: Callable[[], Sequence[np.ndarray]]
    calls: dict[str, Callable[..., Call]]
    """From the inputs, each makes the call to time. A key is a contestant's package, or `package:variant`."""


def gradients_by_opsdialect(loss: Callable[..., Any], variables: int, inputs: Sequence[np.ndarray]) -> Call:
    import opsdialect as od

    return partial(od.jit(od.grad(loss, tuple(range(variables)))), *inputs)


def jitted_by_jax(function: Callable[..., Any], inputs: Sequence[np.ndarray]) -> Call:
    import jax

    compiled, arrays = jax.jit(function), jax.device_put(inputs)
    return lambda: jax.block_until_ready(compiled(*arrays))  # type: ignore[no-untyped-call]


def gradients_by_jax(loss: Callable[..., Any], variables: int, inputs: Sequence[np.ndarray]) -> Call:
    import jax

    return jitted_by_jax(jax.grad(loss, tuple(range(variables))), inputs)


def gradients_by_torch(loss: Callable[..., Any], variables: int, inputs: Sequence[np.ndarray]) -> Call:
    import torch

    tensors = [torch.tensor(x, requires_grad=position < variables) for position, x in enumerate(inputs)]
    return lambda: torch.autograd.grad(loss(*tensors), tensors[:variables])
