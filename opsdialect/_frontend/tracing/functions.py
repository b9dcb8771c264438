"""Tracing a user's function for the arguments that it was given."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opsdialect._arrays.arguments import Argument, shared_patterns, spec_of_argument
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees
from opsdialect._frontend.tracing.captures import read_only
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.stand_in import StandIn
from opsdialect._frontend.tracing.trace import active_trace, current_trace, trace_function, trace_of
from opsdialect._frontend.tracing.traced import Traced, spec_of_leaf, standing_for
from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.ir.graph import UNKNOWN
from opsdialect.runtime.users_code import users_position


def name_of(function: Callable[..., Any], transform: str = "") -> str:
    """The name of what a transform was given, which must be a function."""
    if not callable(function):
        raise at_users_line(TypeError(f"expected a function, got {type(function).__name__}"), transform)
    return str(getattr(function, "__name__", "f"))


def trace_for(
    function: Callable[..., Any],
    arguments: list[Argument],
    name: str,
    has_positions: bool = True,
    dynamic: bool = False,
) -> Recording:
    """Trace a function of flat arguments for the given ones, outside any other trace."""

    def with_shared_patterns(*leaves: Traced) -> Any:
        shared = list(leaves)
        for position, first in shared_patterns(arguments):
            shared[position] = trace_of(leaves[first]).on_pattern_of(leaves[first], leaves[position])
        return function(*map(standing_for, shared, arguments))

    try:
        specs = [spec_of_argument(argument) for argument in arguments]
    except USER_ERRORS as error:
        raise located(error, users_position() if has_positions else "", f"an argument of {name}") from None
    if dynamic:
        specs = [replace(spec, shape=(UNKNOWN,) * len(spec.shape)) for spec in specs]
    return trace_function(with_shared_patterns, specs, name, has_positions)


def trace_on(
    function: Callable[..., Any], args: Sequence[Any], name: str
) -> tuple[Recording, list[Any], trees.Structure]:
    """Trace a function of nested arguments. Gives their leaves and their structure too."""
    leaves, structure = trees.flatten(tuple(args))
    try:
        specs = [spec_of_leaf(leaf) for leaf in leaves]
    except USER_ERRORS as error:
        raise at_users_line(error, f"an argument of {name}") from None

    def flat(*traced: Any) -> Any:
        return function(*trees.unflatten(structure, map(standing_for, traced, leaves)))

    return trace_function(flat, specs, name), leaves, structure


def on_copies(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a transform that hands some arguments on as they are: `function`, unable to change those in place."""
    is_outermost = current_trace() is None  # in a trace, an ndarray is a captured one, known by its identity

    def is_exposed(leaf: Any) -> bool:
        return isinstance(leaf, StandIn) or (is_outermost and type(leaf) is np.ndarray)

    def shielded(leaf: Any) -> Any:
        return copy.copy(leaf) if isinstance(leaf, StandIn) else read_only(leaf)

    def passed(argument: Any) -> Any:
        try:
            leaves, structure = trees.flatten(argument)
        except trees.NestingError:  # such as a dataclass with a reference to its parent, which is no tree
            return argument
        if not any(map(is_exposed, leaves)):
            return argument
        return trees.unflatten(structure, (shielded(leaf) if is_exposed(leaf) else leaf for leaf in leaves))

    return lambda *args, **kwargs: function(*map(passed, args), **{key: passed(x) for key, x in kwargs.items()})


def lift_like(structure: trees.Structure, tree: Any, what: str, context: str) -> list[Traced]:
    """The leaves of what a function returned, which must have the given structure."""
    try:
        leaves = trees.flatten_like(structure, tree, what)
        for leaf in leaves:
            if trees.flatten(leaf)[1] is not None:
                raise TypeError(f"the {what} must keep their nesting, but an array became a {type(leaf).__name__}")
        return [active_trace().lift(leaf) for leaf in leaves]
    except TypeError as error:
        raise at_users_line(error, context) from None
