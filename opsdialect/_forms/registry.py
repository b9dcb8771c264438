"""The compiled forms by their full names, such as "numpy.interp". A library's are imported when one is first wanted."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from opsdialect.runtime.native.llvm import compiling

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Form(NamedTuple):
    function: Callable[..., Any]
    """Its parameters have the library's names. An option that it lacks is refused, unless it is at its default."""
    shares_memory: bool = False
    """Whether a result may be an argument or a view of one. Otherwise it changes on its own, however it was made."""
    always: bool = False
    """Whether it serves in a trace even for plain arguments, since it gives an object that may meet traced ones."""


_FORMS: dict[str, Form] = {}


def form(*names: str, shares_memory: bool = False, always: bool = False) -> Callable[[_Function], _Function]:
    """Declare a function to be the compiled form of these names."""

    def declare(function: _Function) -> _Function:
        for name in names:
            assert name not in _FORMS, name
            _FORMS[name] = Form(function, shares_memory, always)
        return function

    return declare


def is_declared(name: str) -> bool:
    return name in _FORMS


@functools.cache
def forms_of(library: str) -> dict[str, Form]:
    """All those of "numpy" or of "scipy"."""
    with compiling:  # a fork must not come amid an import
        importlib.import_module(f"{__package__}.{library}")
    return {name: found for name, found in _FORMS.items() if name.startswith(f"{library}.")}


def look_up(name: str) -> Form | None:
    return forms_of(name.partition(".")[0]).get(name)
