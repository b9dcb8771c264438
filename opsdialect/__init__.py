"""A differentiable compiler for dense, sparse and complex tensor programs."""

from opsdialect import (
    _stored,  # noqa: F401  # importing it gives pickles their names
    debug,
    fft,
    linalg,
    nn,
    numpy,
    random,
    scipy,
    sparse,
    tree,
)
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.operations import provide as _provide
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._frontend.batching import hessian, jacobian, vmap
from opsdialect._frontend.callbacks import pure_callback
from opsdialect._frontend.control import checkpoint, cond, fori_loop, scan, while_loop
from opsdialect._frontend.custom_rules import custom_jvp, custom_vjp
from opsdialect._frontend.derivatives import grad, hvp, jvp, stop_gradient, value_and_grad, vjp
from opsdialect._frontend.jit import jit
from opsdialect._frontend.load import load
from opsdialect._functions.arrays import arange, concat, einsum, full, pad, roll, split, stack
from opsdialect._functions.construct import asarray, at
from opsdialect._functions.elementwise import clip
from opsdialect._interop.array_operations import OPERATIONS as _OPERATIONS
from opsdialect._interop.naming import publish as _publish
from opsdialect._interop.released_names import admit_released_names as _admit_released_names
from opsdialect.ir.errors import ConvergenceError
from opsdialect.runtime.native.library import set_num_threads

__version__ = "0.1.0"

__all__ = [
    "ConvergenceError",
    "DeviceArray",
    "SparseArray",
    "arange",
    "asarray",
    "at",
    "checkpoint",
    "clip",
    "concat",
    "cond",
    "custom_jvp",
    "custom_vjp",
    "debug",
    "einsum",
    "fft",
    "fori_loop",
    "full",
    "grad",
    "hessian",
    "hvp",
    "jacobian",
    "jit",
    "jvp",
    "linalg",
    "load",
    "nn",
    "numpy",
    "pad",
    "pure_callback",
    "random",
    "roll",
    "scan",
    "scipy",
    "set_num_threads",
    "sparse",
    "split",
    "stack",
    "stop_gradient",
    "tree",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
]

__all__ += _publish(globals())
_provide(_OPERATIONS)
_admit_released_names()
