"""An object as its attributes, and back again. No `__init__` or `__post_init__` runs, so they may hold anything."""

import dataclasses
import functools
import inspect
from collections.abc import Iterable
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple

_UNSET = object()


class _Names(NamedTuple):
    declared: tuple[str, ...]
    """A dataclass's fields, and then any other slots."""
    cached: frozenset[str]
    """A copy computes these anew, from the attributes that it has."""
    static: frozenset[str]


@functools.lru_cache(maxsize=1024)
def _names_of(kind: type) -> _Names:
    members = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    stored = [field.name for field in fields if not inspect.isdatadescriptor(members.get(field.name))]
    slots = [
        name for name, member in members.items() if isinstance(member, MemberDescriptorType) and name != "__dict__"
    ]
    return _Names(
        tuple(dict.fromkeys([*(field.name for field in fields if field.name in (*stored, *slots)), *slots])),
        frozenset(name for name, member in members.items() if isinstance(member, functools.cached_property)),
        frozenset(field.name for field in fields if field.metadata.get("static")),
    )


def static_fields(kind: type) -> frozenset[str]:
    return _names_of(kind).static


def attributes_of(x: object) -> dict[str, Any]:
    declared, cached, _ = _names_of(type(x))  # type: ignore[arg-type]
    found = {name: value for name in declared if (value := getattr(x, name, _UNSET)) is not _UNSET}
    others = getattr(x, "__dict__", found)
    for name in sorted(others.keys() - found.keys() - cached) if not others.keys() <= found.keys() else ():
        if name != "__orig_class__":  # `typing` leaves it on what `Generic[T](...)` makes
            found[name] = others[name]
    return found


def with_attributes(kind: type, names: Iterable[str], values: Iterable[object]) -> Any:
    made: object = SimpleNamespace() if kind is SimpleNamespace else object.__new__(kind)
    for name, value in zip(names, values):
        object.__setattr__(made, name, value)
    return made
