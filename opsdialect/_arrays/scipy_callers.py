"""What happens when SciPy's own code is given a traced value or a `SparseArray`."""

import sys
import traceback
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
_WRAPPERS = ("wrapper", "wrapped")
_COUNTERPARTS = {
    **dict.fromkeys(("solve", "spsolve", "inv"), "od.linalg.solve(A, b)"),
    **dict.fromkeys(("splu", "factorized"), "od.linalg.factor(A)"),
    **{method: f'od.linalg.solve(A, b, method="{method}")' for method in ("cg", "bicgstab", "gmres")},
    **{name: f"od.linalg.{name}" for name in ("expm_multiply", "norm")},
    **dict.fromkeys(("diags", "diags_array", "spdiags"), "od.sparse.diags"),
    **dict.fromkeys(("vstack", "hstack", "bmat", "block_array"), "od.concat"),
    **{name: f"od.{name}(A, x)" for name in ("multiply", "maximum", "minimum", "power")},
    **{name: f"od.nn.{name}" for name in ("softmax", "log_softmax")},
    **{name: f"opsdialect.scipy.special.{name}" for name in ("comb", "factorial", "polygamma")},
    "__getitem__": "od.asarray(A)[key]",
    "__init__": "od.sparse.csr, od.sparse.coo or od.sparse.from_dense",
    "kron": "od.sparse.kron",
    "logsumexp": "od.logsumexp",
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


def _name_called(frames: list[FrameType]) -> str | None:
    return next((frame.f_code.co_name for frame in reversed(frames) if frame.f_code.co_name not in _WRAPPERS), None)


def _advice(frames: list[FrameType]) -> str:
    name = _name_called(frames) or "function"
    counterpart = _COUNTERPARTS.get(name, "it with od's functions")
    if _module_of(frames[-1]) == "scipy.sparse.linalg._interface":
        counterpart = "aslinearoperator(A) of opsdialect.scipy.sparse.linalg for the operator A"
    return f"SciPy's {name} cannot be compiled, so write {counterpart}"


def advice_for_scipy(otherwise: str, already_refused: str = "") -> str:
    """What to write in place of the SciPy function that is running, if one is and the message has not named it yet."""
    frames = _frames_in_scipy(_running())
    is_named = already_refused and _name_called(frames) in (None, already_refused)  # a wrapper has no name of its own
    return _advice(frames) if frames and not is_named else otherwise


def failure_in_scipy(error: Exception) -> tuple[str, str] | None:
    """The user's line, if any, and what to write there, if SciPy's own code failed on a value that it does not know."""
    steps = list(traceback.walk_tb(error.__traceback__))[::-1]
    frames = _frames_in_scipy(frame for frame, _ in steps)
    if not frames or _module_of(steps[0][0]).startswith("opsdialect."):
        return None
    held = (x for local in frames[-1].f_locals.values() for x in (local if type(local) in (list, tuple) else [local]))
    if not any(isinstance(x, ArrayMethods) for x in held):
        return None
    caller, line = steps[[frame for frame, _ in steps].index(frames[-1]) + 1]
    is_the_users = not _module_of(caller).startswith("opsdialect.")
    return f"{caller.f_code.co_filename}:{line}" if is_the_users else "", _advice(frames)
