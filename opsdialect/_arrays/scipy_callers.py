"""What happens when SciPy's own code is given a traced value or a `SparseArray`."""

import sys
from collections.abc import Iterable, Iterator
from itertools import takewhile
from types import FrameType
from typing import Any

import numpy as np

from opsdialect._arrays.methods import ArrayMethods

_OPERATORS = {
    *(f"__{side}{name}__" for name in ("add", "sub", "mul", "matmul", "truediv") for side in ("", "r")),
    *(f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge")),
}


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def _running() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def _frames_in_scipy(frames: Iterable[FrameType]) -> list[FrameType]:
    """Of frames that are given innermost first, those of SciPy's functions that come before the user's code."""
    libraries = takewhile(lambda frame: _module_of(frame).startswith(("numpy.", "scipy.", "opsdialect.")), frames)
    return [frame for frame in libraries if _module_of(frame).startswith("scipy.")]


def array_for_scipy(x: Any) -> np.ndarray[Any, Any] | None:
    """For `__array__`, where SciPy converts a value only to decide what to do with the value itself."""
    frames = _frames_in_scipy(_running())
    if frames and frames[0].f_code.co_name == "array_namespace":  # it looks at the dtype, and chooses NumPy
        return np.empty(0, x.dtype)
    # A sparse operator tries the reflected one only if the conversion gives one object.
    if not any(_module_of(f).startswith("scipy.sparse._") and f.f_code.co_name in _OPERATORS for f in frames):
        return None
    box = np.empty((), object)
    box[()] = x
    return box


def numpy_for_scipy() -> Any:
    """For `__array_namespace__`: SciPy's namespace for NumPy, if SciPy asks and that serves its arguments better.

    Our own is for dense traced values. NumPy's can be mixed with ndarrays, and hands traced values to ufuncs, where
    SciPy would convert those of any other namespace.
    """
    frames = _frames_in_scipy(_running())
    if not frames or frames[0].f_code.co_name != "array_namespace":
        return None
    caller, arrays = frames[0], frames[0].f_locals.get("xs", ())
    traced = [x for x in arrays if isinstance(x, ArrayMethods)]
    is_mixed = any(isinstance(x, np.ndarray | np.generic) for x in arrays)
    asker = next((frame for frame in frames if frame.f_code.co_name != "array_namespace"), caller)
    is_for_a_ufunc = _module_of(asker).startswith("scipy.special.") and asker.f_code.co_name == "wrapped"
    if traced and not is_mixed and not is_for_a_ufunc and not any(x._is_sparse for x in traced):
        return None
    return caller.f_globals["array_namespace"](np.empty(0))
