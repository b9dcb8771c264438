"""The first step of a call: its arguments as a flat list of arrays, apart from all that is not traced."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsdialect._arrays.arguments import Argument, as_argument
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees
from opsdialect._frontend.tracing.traced import Traced, escaped
from opsdialect.ir.errors import USER_ERRORS


class FlatCall(NamedTuple):
    leaves: list[Any]
    """The arrays and numbers among the arguments."""
    rest: Hashable
    """A key for all else: the nesting, and the static arguments."""
    function: Callable[..., Any]
    """The user's function, as one of the leaves alone."""
    donated: Sequence[int] = ()
    """The positions of the leaves whose memory the call may use."""
    instance: trees.Structure = None
    """That of `self`, if it is an ordinary object."""


def as_arguments(leaves: Sequence[Any], name: str) -> list[Argument]:
    for leaf in leaves:
        if isinstance(leaf, Traced):
            raise escaped(leaf)
    try:
        return [as_argument(leaf) for leaf in leaves]
    except USER_ERRORS as error:
        if str(error).startswith("expected an array"):
            error = TypeError(f"{error}; name it in static_argnums, or hold its arrays in a dataclass or a dict")
        raise at_users_line(error, f"an argument of {name}") from None


def as_positions(argnums: Any, keyword: str) -> list[int]:
    positions = argnums if isinstance(argnums, Sequence) else (argnums,)
    if not all(isinstance(position, int | np.integer) for position in positions):
        raise at_users_line(TypeError(f"{keyword} must be an integer or a sequence of them, not {argnums!r}"))
    return list(map(int, positions))


def names_at(positions: Sequence[int], function: Callable[..., Any], keyword: str) -> list[str]:
    """The names by which the arguments at these positions can be passed too."""
    parameters = _parameters_of(function) if positions else None
    if parameters is None:
        return []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if any(p.kind is p.VAR_POSITIONAL for p in parameters):
        return [names[position] for position in positions if 0 <= position < len(names)]
    if not all(-len(names) <= position < len(names) for position in positions):
        message = f"{keyword}={positions}, but the function has {len(names)} positional parameters"
        raise at_users_line(ValueError(message), "jit")
    return [names[position] for position in positions]


def as_names(argnames: Any, keyword: str) -> list[str]:
    names = list(argnames) if isinstance(argnames, Iterable) and not isinstance(argnames, str) else [argnames]
    if not all(isinstance(name, str) for name in names):
        raise at_users_line(TypeError(f"{keyword} must be a string or a sequence of them, not {argnames!r}"))
    return names


def positions_of(names: Sequence[str], function: Callable[..., Any], keyword: str) -> list[int]:
    """The positions at which the arguments of these names can be passed too."""
    parameters = _parameters_of(function) if names else None
    if parameters is None:
        return []
    known = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
    if not any(p.kind is p.VAR_KEYWORD for p in parameters) and (unknown := [x for x in names if x not in known]):
        raise at_users_line(ValueError(f"{keyword} has {unknown[0]!r}, but the function has no such parameter"), "jit")
    return [n for n, p in enumerate(parameters) if p.name in names and p.kind <= p.POSITIONAL_OR_KEYWORD]


def is_method(function: Callable[..., Any]) -> bool:
    return [p.name for p in (_parameters_of(function) or [])[:1]] == ["self"]


def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter] | None:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in function
        return None
