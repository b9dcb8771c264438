"""What to tell a user whose traced value has reached code that needs its elements: the call, and what works instead."""

import ast
import builtins
import re
import sys
import traceback
from collections.abc import Sequence
from itertools import takewhile
from types import FrameType
from typing import Any

import numpy as np

from opsdialect._arrays.blame import Refusal, at_users_line
from opsdialect._arrays.methods import ArrayMethods
from opsdialect._arrays.sparse_array import is_scipy
from opsdialect._forms.registry import forms_of, look_up
from opsdialect._frontend.tracing.trace import trace_function
from opsdialect._frontend.tracing.traced import NO_PLAIN_TARGET, Traced
from opsdialect._interop.spelling import dotted, expression_at, value_of
from opsdialect.runtime.users_code import is_the_users

CALL_BACK = "write it with functions that compile, or call it through od.pure_callback"
_NUMPY = "`import opsdialect.numpy as np`"
_NUMPYS_MODULES = {"scipy.linalg": ".linalg", "scipy.special": ""}
"""Where NumPy has functions that do what SciPy's of the same names do."""
_FOR_MEMBERS = {
    "resize": "write x = x.reshape(shape), or np.resize",
    "strides": "for windows, write np.lib.stride_tricks.sliding_window_view",
    "view": "write x[...] for a view, and x.real, x.imag or a + 1j * b to part or join complex numbers",
}
_WRAPPERS = ("wrapper", "wrapped")
_OTHER_NAMES = {"lgamma": "gammaln", "max": "maximum", "min": "minimum", "phase": "angle", "remainder": ""}
"""Of Python's own functions, where NumPy's or SciPy's of the same name is missing or means something else."""


def explained(error: Exception) -> Exception | None:
    """A better error for one that ended a trace, if it was due to a traced value in the wrong place."""
    steps = list(traceback.walk_tb(error.__traceback__))[::-1]
    if steps[0][0].f_code is trace_function.__code__:  # an inner trace has explained it, at the line where it arose
        return None
    if isinstance(error, AttributeError) and (advice := _instead_of_member(error)):
        where = f"{steps[0][0].f_code.co_filename}:{steps[0][1]}"
        return AttributeError(f"{where}: {advice}")
    below = list(takewhile(lambda frame: not is_the_users(frame), (frame for frame, _ in steps)))[::-1]
    foreign = [frame for frame in below if _module_of(frame).startswith(("numpy.", "scipy."))]
    refusal = next((x for x in (error, error.__cause__) if isinstance(x, Refusal)), None)  # NumPy wraps some
    running = next(filter(None, map(_function_of, foreign)), None)
    if refusal is None:
        if not foreign or foreign[-1] is not below[-1] or not _module_of(foreign[0]).startswith("scipy."):
            return None
        if not _holds_one_of_ours(foreign[0]):
            return None
    elif refusal.names_the_call and running is None:
        return None

    user, line = steps[len(below)] if len(below) < len(steps) else (None, 0)
    written = expression_at(user, _instruction_of(error, user)) if user else None
    if not isinstance(written, ast.Call | ast.Subscript) and running is None:
        return None
    advice = _advice_for(written, user, foreign) if user and written else None
    if advice is None and foreign and _module_of(foreign[0]) == "scipy.sparse.linalg._interface":
        advice = "pass the operator through `aslinearoperator` of `opsdialect.scipy.sparse.linalg` first"
    if advice is None and running:
        advice = _import_for(running, running.split(".")) if _has_form(running) else instead_of(running)
    quoted = f"`{ast.unparse(written)}`" if written else running
    reason = f", since {refusal.problem}" if refusal and not refusal.names_the_call else ""
    message = f"{quoted} cannot be compiled{reason}; {advice or (refusal.advice if refusal else CALL_BACK)}"
    return TypeError(f"{user.f_code.co_filename}:{line}: {message}") if user else at_users_line(TypeError(message))


def instead_of(name: str) -> str:
    """The advice for a function of that full name, which has no compiled form."""
    module, _, last = name.rpartition(".")
    if module in _NUMPYS_MODULES and _has_form(f"numpy{_NUMPYS_MODULES[module]}.{last}"):
        return f"write `np{_NUMPYS_MODULES[module]}.{last}`, which compiles"
    return CALL_BACK


def _instead_of_member(error: AttributeError) -> str | None:
    if re.search("'shape'.* of 'Traced' object has no setter", str(error)):
        return "a traced array cannot change its shape in place; write x = x.reshape(shape)"
    if isinstance(error.obj, Traced) and not error.obj._is_sparse and hasattr(np.ndarray, error.name or ""):
        return f"a traced array has no {error.name}; {_FOR_MEMBERS.get(error.name or '', CALL_BACK)}"
    return None


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def _instruction_of(error: Exception, frame: FrameType) -> int:
    step = error.__traceback__
    while step and step.tb_frame is not frame:
        step = step.tb_next
    return step.tb_lasti if step else frame.f_lasti


def _function_of(frame: FrameType) -> str | None:
    """The public name of the library's function that runs in a frame."""
    name = frame.f_code.co_name
    name = type(frame.f_locals.get("self")).__name__ if name == "__init__" else name
    return None if name in _WRAPPERS else re.sub(r"\._.*", "", _module_of(frame)) + f".{name}"


def _holds_one_of_ours(frame: FrameType) -> bool:
    pending, seen = list(frame.f_locals.values()), set[int]()
    while pending:
        if isinstance(x := pending.pop(), ArrayMethods):
            return True
        if type(x) in (list, tuple, dict) and id(x) not in seen:
            seen.add(id(x))
            pending += x.values() if type(x) is dict else x
    return False


def _advice_for(written: ast.expr, user: FrameType, foreign: Sequence[FrameType]) -> str | None:
    if isinstance(written, ast.Subscript):
        if isinstance(written.ctx, ast.Store):
            return NO_PLAIN_TARGET
        if isinstance(value_of(written.value, user), dict):
            return None
        if name := _name_of_form(value_of(written.value, user)):
            return _import_for(name, dotted(written.value))
        return _as_ours(written.value, f"[{ast.unparse(written.slice)}]", foreign)
    if not isinstance(written, ast.Call):
        return None
    function, callee = written.func, value_of(written.func, user)
    if name := _name_of_form(callee):
        return _import_for(name, dotted(function))
    if any(callee is kind for kind in (float, int, complex)):
        return f"leave it out, write .astype({callee.__name__}), or name the argument in static_argnums"
    if getattr(callee, "__module__", None) in ("math", "cmath") or callee is builtins.max or callee is builtins.min:
        return _namesake_of(callee.__name__)
    if not isinstance(function, ast.Attribute):
        return None
    owner = function.value
    frozen = value_of(owner.func, user) if isinstance(owner, ast.Call) else None
    if name := _name_of_form(getattr(frozen, function.attr, None)):  # as in `norm(0, 2).logpdf(x)`
        return _import_for(name.rpartition(".")[0], dotted(owner.func))  # type: ignore[attr-defined]
    receiver = foreign[0].f_locals.get("self") if foreign else value_of(owner, user)
    is_array = isinstance(receiver, np.ndarray) or is_scipy(receiver) or (receiver is None and not foreign)
    return _as_ours(owner, f".{function.attr}(...)", foreign) if is_array and hasattr(Traced, function.attr) else None


def _as_ours(array: ast.expr, use: str, foreign: Sequence[FrameType]) -> str:
    if foreign and is_scipy(foreign[0].f_locals.get("self")):
        return f"write `od.asarray({ast.unparse(array)}){use}`"
    return f"write {_NUMPY} and `np.asarray({ast.unparse(array)}){use}`"


def _namesake_of(name: str) -> str:
    name = _OTHER_NAMES.get(name, name)
    if name in np.__all__ and _name_of_form(getattr(np, name)):
        return f"write {_NUMPY} and `np.{name}`"
    return _import_for(full, full.split(".")) if _has_form(full := f"scipy.special.{name}") else CALL_BACK


def _has_form(name: str) -> bool:
    return name.startswith(("numpy.", "scipy.")) and look_up(name) is not None


def _loaded(name: str) -> Any:
    """What a full name stands for, if its module has been imported."""
    module, _, last = name.rpartition(".")
    if module in sys.modules:
        return vars(sys.modules[module]).get(last)
    return getattr(_loaded(module), last, None) if module else None


def _name_of_form(function: Any) -> str | None:
    """The full name under which a library's own function has a compiled form."""
    if function is None or isinstance(function, np.ndarray | ArrayMethods) or is_scipy(function):
        return None
    if type(function).__module__.startswith("opsdialect."):
        return None
    names = (name for library in ("numpy", "scipy") if library in sys.modules for name in forms_of(library))
    return next((name for name in names if (own := _loaded(name)) is function or _is_same_method(own, function)), None)


def _is_same_method(first: Any, second: Any) -> bool:
    return type(first) is type(second) and hasattr(first, "__self__") and bool(first == second)


def _import_for(name: str, written: Sequence[str]) -> str:
    """The line that makes what the user wrote mean the compiled form, or else the usual line and spelling."""
    parts, depth = name.split("."), len(written) - 1
    is_kept = 0 <= depth < len(parts) and written[0] not in ("numpy", "scipy") and parts[: -depth or None] != ["scipy"]
    if not is_kept:
        depth = len(parts) - 1 - (parts[0] == "scipy")
        written = ["np", *parts[1:]] if parts[0] == "numpy" else parts[1:]
    *package, imported = parts[: len(parts) - depth]
    line = f"from opsdialect.{'.'.join(package)} import {imported}" if package else f"import opsdialect.{imported}"
    line += f" as {written[0]}" * (written[0] != imported)
    return f"write `{line}`" + f" and `{'.'.join(written)}`" * (not is_kept)
