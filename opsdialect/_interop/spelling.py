"""What to call another library's function in a message."""

import re
import sys
from types import ModuleType
from typing import Any

import numpy as np

from opsdialect.runtime.users_code import users_frame

_MOST_DOTS = 3


def _is(candidate: Any, function: Any) -> bool:
    """SciPy wraps its ufuncs when SCIPY_ARRAY_API is set."""
    return candidate is function or (callable(candidate) and getattr(candidate, "__wrapped__", None) is function)


def library_of(ufunc: np.ufunc) -> str | None:
    """A ufunc has a name, but anyone can make one of any name."""
    special = vars(sys.modules.get("scipy.special", np))
    if _is(vars(np).get(ufunc.__name__), ufunc):
        return "np"
    return "scipy.special" if any(_is(candidate, ufunc) for candidate in special.values()) else None


def as_written(function: Any, suffix: str = "") -> str:
    """The name by which the user's code reaches the function, and then its usual one if that is another."""
    module = re.sub(r"\._.*", "", getattr(function, "__module__", None) or "").replace("numpy", "np", 1)
    home = library_of(function) if isinstance(function, np.ufunc) else module
    name = getattr(function, "__name__", type(function).__name__)
    if home == "scipy.stats" and (distribution := getattr(getattr(function, "__self__", None), "name", None)):
        name = f"{distribution}.{name}"
    usual = f"{home}.{name}" if home else name
    frame = users_frame()
    names = frame.f_code.co_names
    level = {name: frame.f_globals[name] for name in names if name in frame.f_globals}
    level |= {name: x for name, x in frame.f_locals.items() if name in names or isinstance(x, ModuleType)}
    found: list[str] = []
    for _ in range(_MOST_DOTS + 1):
        found += [
            path for path, x in level.items() if x is function or (not isinstance(x, np.ufunc) and _is(x, function))
        ]
        modules = {path: vars(x) for path, x in level.items() if isinstance(x, ModuleType)}
        level = {f"{path}.{name}": module[name] for path, module in modules.items() for name in names if name in module}
    return f"{found[0]}{suffix} ({usual}{suffix})" if found and usual not in found else usual + suffix
