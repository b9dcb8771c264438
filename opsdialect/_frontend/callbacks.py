"""`pure_callback`: a call of Python from inside compiled code."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.sparse_array import SparseArray, is_scipy
from opsdialect._frontend import trees
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.tracing.closures import Callback
from opsdialect._frontend.tracing.functions import name_of
from opsdialect._frontend.tracing.trace import active_trace
from opsdialect._frontend.tracing.traced import Traced, is_array
from opsdialect.dialects.ops import callbacks, creation
from opsdialect.ir import dtypes


def pure_callback(f: Callable[..., object], result_like: Tree, *args: Tree, **kwargs: Tree) -> Tree:
    """`f(*args, **kwargs)`, run by Python each time that compiled code needs it, on NumPy's and SciPy's values.

    `result_like` is an array, or a container of arrays, with the shapes, dtypes and patterns of what `f` returns. `f`
    must depend on its arguments alone, since a call whose result is not used is dropped, and equal calls may be made
    once. It has no derivative until `custom_jvp` or `custom_vjp` gives it one.
    """
    name_of(f, "pure_callback")
    (leaves, arguments), (likes, results) = trees.flatten((args, kwargs)), trees.flatten(result_like)
    fixed = {position: leaf for position, leaf in enumerate(leaves) if not is_array(leaf)}

    def record(arrays: list[Traced]) -> Tree:
        trace = active_trace()
        operands = [trace.handle_of(Callback(f, arguments, fixed, results)), *arrays, *map(_like, likes)]
        return trees.unflatten(results, trace.record(callbacks.pure_callback, operands, {"arity": len(arrays)}))

    return run_traced(record, list(filter(is_array, leaves)), "pure_callback")


def _like(x: Any) -> Any:
    """Of a dense array only the type counts, so it is not captured."""
    if isinstance(x, type | np.dtype):
        problem = "result_like must be an array with the result's shape and dtype, and not a dtype; use np.empty"
        raise at_users_line(TypeError(problem), "pure_callback")
    if isinstance(x, Traced | SparseArray) or is_scipy(x) or not hasattr(x, "shape") or not hasattr(x, "dtype"):
        return x
    return active_trace().apply(creation.zeros, [], {"shape": tuple(x.shape), "dtype": dtypes.canonical(x.dtype)})
