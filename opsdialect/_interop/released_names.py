"""The private names in the pickles of version 0.1.0, whose modules have since moved or gone."""

import importlib
import importlib.util
import pkgutil
import sys
from functools import partial
from types import ModuleType


def _now_in(module: str, *names: str) -> dict[str, str]:
    return {name: f"opsdialect{module}:{name}" for name in names}


_RELEASED = {
    "_arrays": _now_in("", "arange", "concat", "einsum", "full", "pad", "roll", "split", "stack")
    | _now_in(".nn", "layer_norm", "rms_norm")
    | _now_in(".random", "uniform"),
    "_batching": _now_in("", "hessian", "jacobian", "vmap"),
    "_construct": _now_in("", "asarray", "at") | _now_in(".sparse", "coo", "csr", "diags", "eye"),
    "_control": _now_in("", "checkpoint", "cond", "custom_vjp", "fori_loop", "scan", "while_loop"),
    "_derivatives": _now_in("", "grad", "hvp", "jvp", "stop_gradient", "value_and_grad", "vjp"),
    "_device_array": _now_in("", "DeviceArray") | _now_in("._stored", "to_device"),
    "_elementwise": _now_in("", "clip"),
    "_jit": _now_in("", "jit") | _now_in("._stored", "Compiled"),
    "_load": _now_in("", "load") | _now_in("._stored", "LoadedFunction", "LoadedModule"),
    "_methods": _now_in("._stored", "ArrayMethods", "At") | {"_NotSparse": "opsdialect._stored:NotSparseError"},
    "_protocols": _now_in("._stored", "NumPyAndSciPyMethods"),
    "_solve": _now_in(".linalg", "solve"),
    "_sparse_array": _now_in("", "SparseArray")
    | {f"_{name}": f"opsdialect._stored:{name}" for name in ("unpickle_pattern_v2", "unpickle_v1", "unpickle_v2")},
    "runtime.cuda": _now_in("._stored", "DeviceError"),
    "runtime.native": _now_in("", "set_num_threads"),
}
"""By module and name then. Each leads to a public name or to one in `_stored`, so no later move can break it."""


def _find(module: str, names: dict[str, str], name: str) -> object:
    if name not in names:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(names[name])


def admit_released_names() -> None:
    """Let `pickle` find them. A module that is gone gets an empty one in its place."""
    for relative, names in _RELEASED.items():
        name = f"opsdialect.{relative}"
        if name not in sys.modules:
            sys.modules[name] = importlib.import_module(name) if importlib.util.find_spec(name) else ModuleType(name)
        vars(sys.modules[name])["__getattr__"] = partial(_find, name, names)
