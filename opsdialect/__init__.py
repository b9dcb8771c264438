"""A differentiable compiler for dense, sparse and complex tensor programs."""

from typing import TYPE_CHECKING, Any

from opsdialect import linalg, nn, random, sparse
from opsdialect._arrays import arange, concat, einsum, full, pad, roll, split, stack
from opsdialect._construct import asarray, at
from opsdialect._derivatives import grad, hvp, jvp, stop_gradient, value_and_grad, vjp
from opsdialect._dispatch import export_ops as _export_ops
from opsdialect._jit import jit
from opsdialect._load import load
from opsdialect._sparse_array import SparseArray
from opsdialect.runtime.native import set_num_threads

__version__ = "0.1.0"

__all__ = [
    "SparseArray",
    "arange",
    "asarray",
    "at",
    "concat",
    "einsum",
    "full",
    "grad",
    "hvp",
    "jit",
    "jvp",
    "linalg",
    "load",
    "nn",
    "pad",
    "random",
    "roll",
    "set_num_threads",
    "sparse",
    "split",
    "stack",
    "stop_gradient",
    "value_and_grad",
    "vjp",
]

__all__ += _export_ops(globals())

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
