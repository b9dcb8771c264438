"""The libraries that compete.

Each has a module with a function for each workload. That function takes the inputs as NumPy and SciPy arrays, converts
them, and yields one or more variants: a label, and the call to time. A call returns a tuple of arrays, in which a
sparse array may be its values in CSR order. The module's `to_numpy` converts one of them, outside the timing. On a
GPU, its `synchronize` waits for the calls so far.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Variants = Iterator[tuple[str, Callable[[], Sequence[Any]]]]


@dataclass(frozen=True)
class Contestant:
    module: str
    package: str
    """What must be installed."""
    devices: tuple[str, ...] = ("cpu", "cuda")


OURS = "opsdialect"
CONTESTANTS = {
    OURS: Contestant("ours", "opsdialect"),
    "numpy": Contestant("by_hand", "scipy", ("cpu",)),
    "torch": Contestant("torch_eager", "torch"),
    "torch.compile": Contestant("torch_compiled", "torch"),
    "jax": Contestant("jax_jitted", "jax"),
    "paddle": Contestant("paddle_eager", "paddle", ("cpu",)),
    "cupy": Contestant("cupy_sparse", "cupy", ("cuda",)),
}


def conjugate_gradient_step(times: Callable[[Any], Any], state: Sequence[Any]) -> tuple[Any, ...]:
    """The state is the solution, the residual, the direction, and the residual's squared norm."""
    x, r, p, squared = state
    q = times(p)
    alpha = squared / (p * q).sum()
    x, r = x + alpha * p, r - alpha * q
    following = (r * r).sum()
    return x, r, r + following / squared * p, following
