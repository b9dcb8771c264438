"""Modules that stand in for another library's. On plain values, each name is that library's own."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.methods import ArrayMethods
from opsdialect._frontend import trees
from opsdialect._frontend.staleness.reachable import is_array
from opsdialect._frontend.tracing.trace import current_trace

_P = ParamSpec("_P")
_R = TypeVar("_R")


def mirrored(name: str, compiled: Callable[_P, _R]) -> Callable[_P, _R]:
    """The function of that full name, such as "scipy.linalg.solve", with a compiled form that has its signature.

    That serves our own values, and in a trace every array, since a captured one is read again at each call.
    """
    library, _, own = name.rpartition(".")

    @functools.wraps(compiled)
    def function(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        leaves, is_tracing = trees.flatten((args, kwargs))[0], current_trace() is not None
        if not any(isinstance(x, ArrayMethods) or (is_tracing and is_array(x)) for x in leaves):
            result: _R = getattr(importlib.import_module(library), own)(*args, **kwargs)
            return result
        try:
            inspect.signature(compiled).bind(*args, **kwargs)
        except TypeError as error:
            raise at_users_line(TypeError(f"{name} cannot be compiled with these arguments: {error}")) from None
        return compiled(*args, **kwargs)

    function.__module__, function.__name__, function.__qualname__ = f"opsdialect.{library}", own, own
    return function


def rest_of(library: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which gives the library's other public names."""

    def look_up(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module 'opsdialect.{library}' has no attribute {name!r}")
        return getattr(importlib.import_module(library), name)

    return look_up
