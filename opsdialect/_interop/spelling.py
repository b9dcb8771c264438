"""How the user has written a call of another library's function, for a message to quote."""

import ast
import inspect
import itertools
import linecache
import re
import sys
from types import FrameType, ModuleType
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
    call = expression_at(frame, frame.f_lasti) if inspect.ismethod(function) else None
    if isinstance(call, ast.Call) and dotted(call.func)[-1:] == [name]:
        return ast.unparse(call.func) + suffix  # a method does not know the name of its object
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


def expression_at(frame: FrameType, instruction: int) -> ast.expr | None:
    """The call or subscript that an instruction carries out, if the source can be found."""
    line, last_line, column, end = next(itertools.islice(frame.f_code.co_positions(), instruction // 2, None))
    try:
        tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals)))
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Call | ast.Subscript) and (node.end_lineno, node.end_col_offset) == (last_line, end):
            method = node.func if isinstance(node, ast.Call) else None  # its call may begin on the line of its name
            if (node.lineno, node.col_offset) == (line, column) or (
                method and node.lineno != line == method.end_lineno
            ):
                return node
    return None


def dotted(node: ast.expr) -> list[str]:
    """The names in `a.b.c`, and none for any other expression."""
    if isinstance(node, ast.Attribute):
        return [*before, node.attr] if (before := dotted(node.value)) else []
    return [node.id] if isinstance(node, ast.Name) else []


def value_of(node: ast.expr, frame: FrameType) -> Any:
    """What `a.b.c` stands for, as far as that can be told without running the user's code."""
    first, *others = dotted(node) or [""]
    found = (frame.f_builtins | frame.f_globals | dict(frame.f_locals)).get(first)
    for name in others:
        is_the_librarys = isinstance(found, ModuleType) or type(found).__module__.startswith(("numpy", "scipy"))
        found = (getattr if is_the_librarys else inspect.getattr_static)(found, name, None)
    return found
