"""What happens when SciPy's own code is given a traced value or a `SparseArray`."""

import sys
from collections.abc import Iterable, Iterator
from itertools import takewhile
from types import FrameType
from typing import Any

import numpy as np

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
