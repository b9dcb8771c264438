"""The private modules that pickles of version 0.1.0 name, though those files are gone."""

import importlib
import sys
from types import ModuleType

_NOW_IN = {
    **{f"_{name}": f"_frontend.{name}" for name in ("batching", "control", "derivatives", "jit", "load")},
    **{f"_{name}": f"_functions.{name}" for name in ("arrays", "construct", "elementwise", "solve")},
    **{f"_{name}": f"_arrays.{name}" for name in ("device_array", "sparse_array")},
    "runtime.cuda": "runtime.cuda.driver",
    "runtime.native": "runtime.native.library",
}


def install() -> None:
    for old, new in _NOW_IN.items():
        module = sys.modules.setdefault(f"opsdialect.{old}", ModuleType(f"opsdialect.{old}"))
        vars(module)["__getattr__"] = _finder(importlib.import_module(f"opsdialect.{new}"))


def _finder(home: ModuleType) -> object:
    def find(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(home, name)

    return find
