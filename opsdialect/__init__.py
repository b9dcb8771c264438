"""A differentiable compiler for dense, sparse and complex tensor programs."""

from typing import TYPE_CHECKING, Any

from opsdialect import sparse
from opsdialect._construct import asarray
from opsdialect._derivatives import grad, hvp, jvp, stop_gradient, value_and_grad, vjp
from opsdialect._dispatch import functions_in as _functions_in
from opsdialect._jit import jit
from opsdialect._load import load
from opsdialect._sparse_array import SparseArray
from opsdialect.runtime.native import set_num_threads

__version__ = "0.1.0"

__all__ = [
    "SparseArray",
    "asarray",
    "grad",
    "hvp",
    "jit",
    "jvp",
    "load",
    "set_num_threads",
    "sparse",
    "stop_gradient",
    "value_and_grad",
    "vjp",
]

_functions = _functions_in("")
globals().update(_functions)
__all__ += sorted(_functions)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
