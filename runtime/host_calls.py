"""The Python functions that compiled code calls by name.

Their arrays are only lent for the call. Their results must be contiguous, and are kept until the same place runs again.
"""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

HOST_FUNCTIONS: dict[str, Callable[..., Any]] = {}


def host_function(function: _Function) -> _Function:
    HOST_FUNCTIONS[function.__name__.strip("_")] = function
    return function
