"""The table from primitives to the routines that compute them on scalars."""

from collections.abc import Callable
from typing import Any, TypeVar

_Routine = TypeVar("_Routine", bound=Callable[..., Any])


ROUTINES: dict[tuple[str, str], Callable[..., Any]] = {}
"""By a primitive's name and a kind of dtype. If any operand is complex, the kind is "c"."""


def routine(name: str, kinds: str) -> Callable[[_Routine], _Routine]:
    def register(function: _Routine) -> _Routine:
        ROUTINES.update({(name, kind): function for kind in kinds})
        return function

    return register
