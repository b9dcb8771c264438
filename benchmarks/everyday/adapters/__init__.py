"""A module for each contestant, with `prepare(program, arrays, counts)`, which gives the call to time.

The call returns an array or a tuple, which for a gradient is the value and then the gradients. The namespace that a
program gets is a module with NumPy's names and these:

- `fori_loop` and `scan`, as in opsdialect. A `scan` stacks one array.
- `set_at(x, key, values)` and `add_at(x, key, values)` give the updated array, and may change `x` itself.
- `copy(x)` gives an array that the program may update.
"""

import importlib
from types import ModuleType

from benchmarks.contestants import OURS

PEERS = ("numpy", "jax")
"""Only these count in the ratio."""
MODULES = {
    OURS: "ours",
    "numpy": "in_place",
    "jax": "jax_jitted",
    "numba": "numba_jitted",
    "torch.compile": "torch_compiled",
}


def load(contestant: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{MODULES[contestant]}")
