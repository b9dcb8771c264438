"""The `self` of a compiled method, where that is an ordinary object.

It is taken apart at each call, so that nothing in it can go stale: its arrays are arguments, and the rest is static.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees
from opsdialect._frontend.staleness.reachable import is_the_users
from opsdialect._frontend.tracing.stand_in import StandIn
from opsdialect._frontend.tracing.traced import is_array


def is_ordinary(x: object) -> bool:
    """Whether it is of a class of the user's that is no container, and a copy of its attributes can stand for it."""
    kind: Any = type(x)
    if kind is SimpleNamespace:
        return True
    is_plain = kind.__new__ is object.__new__ and not hasattr(kind, "__del__") and not is_array(x)
    return is_plain and is_the_users(kind.__module__) and not trees.is_dataclass(x)


def flatten_instance(instance: object) -> tuple[list[Any], trees.Structure]:
    opened: set[int] = set()

    def opens(x: object) -> bool:
        """An object that is met again stays itself, so references may go in circles."""
        if id(x) in opened or not (is_ordinary(x) or trees.is_dataclass(x)):
            return False
        opened.add(id(x))
        return True

    def is_static(x: Any) -> bool:
        return not is_array(x) or getattr(getattr(x, "dtype", None), "kind", "f") not in "biufcV"

    return trees.flatten(instance, opens=opens, is_static=is_static)


def without_changes(method: Callable[[], Any], instance: object, name: str) -> Any:
    """The result of a method that runs on a copy, in which a change would be lost unless it returns that copy."""

    def state() -> tuple[list[Any], list[int], trees.Structure]:
        leaves, structure = flatten_instance(instance)
        return leaves, [x._memory.changes if isinstance(x, StandIn) else 0 for x in leaves], structure

    (old, old_counts, before), result, (new, new_counts, after) = state(), method(), state()
    if any(x is instance for x in trees.flatten(result, lambda x: x is instance)[0]):
        return result
    names = trees.names_of_leaves(before, "self")
    written = (name for name, x, y, m, n in zip(names, old, new, old_counts, new_counts) if x is not y or m != n)
    if changed := trees.first_difference(before, after, "self") or next(written, None):
        problem = f"{name} changes `{changed}`, but a compiled call leaves its arguments as they are"
        raise at_users_line(TypeError(f"{problem}; return the new value, and assign it outside"))
    return result
