"""Nested tuples, lists, dicts and dataclasses, as a hashable structure and a flat list of leaves."""

import abc
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.arguments import has_array_protocol
from opsdialect._frontend.attributes import attributes_of, static_fields, with_attributes

Structure = tuple[Any, tuple[Any, ...], tuple[Any, ...]] | None
"""A container's type, its keys or its attributes' names, and its children's structures; None for a leaf."""

MAX_DEPTH = 100

_NOTHING: Structure = (type(None), (), ())
_DICTS: dict[type, type] = {dict: dict, OrderedDict: OrderedDict, defaultdict: dict}
"""Each kind of dict that is a container, and what it comes back as. SciPy's DOK arrays are dicts too, but leaves."""


class NestingError(ValueError):
    """A container is too deep, or holds itself."""


class Container(abc.ABC):
    """One of our own classes that holds arrays, and is taken apart like a tuple."""

    __slots__ = ()

    @abc.abstractmethod
    def _children(self) -> tuple[Any, ...]: ...

    @classmethod
    @abc.abstractmethod
    def _of_children(cls, children: Sequence[Any]) -> Self: ...


class Static:
    """A Python value that is part of a structure. `1`, `1.0` and `True` differ, and so does an object once changed."""

    __slots__ = ("_key", "value")

    def __init__(self, value: object) -> None:
        self.value, self._key = value, (type(value), value if _is_hashable(value) else id(value), repr(value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _is_hashable(x: object) -> bool:
    try:
        hash(x)
    except TypeError:
        return False
    return True


def static(value: object) -> Structure:
    return Static, (Static(value),), ()


def is_dataclass(x: object) -> bool:
    """Whether it is taken apart as one. One that converts to an array is that array."""
    return hasattr(type(x), "__dataclass_fields__") and not has_array_protocol(x)


def has_attributes(kind: type) -> bool:
    """Whether the children of this kind of container are its attributes."""
    return not issubclass(kind, (tuple, list, dict, Static, type(None))) and Container not in kind.__mro__


def flatten(
    tree: Tree,
    is_leaf: Callable[[Any], bool] | None = None,
    *,
    sorts_keys: bool = False,
    opens: Callable[[Any], bool] = is_dataclass,
    is_static: Callable[[Any], bool] | None = None,
) -> tuple[list[Any], Structure]:
    """The objects that it `opens` are taken apart into their attributes. Strings are always static."""
    leaves: list[Any] = []

    def visit(node: Tree, depth: int) -> Structure:
        if depth > MAX_DEPTH:
            raise NestingError(f"containers nest at most {MAX_DEPTH} deep, and none may hold itself")
        if is_leaf is None or not is_leaf(node):
            kind, depth = type(node), depth + 1
            if isinstance(node, tuple | list):
                return kind, (), tuple([visit(child, depth) for child in node])
            if kind in _DICTS:
                keys = tuple(sorted(node) if sorts_keys and kind is not OrderedDict else node)
                return _DICTS[kind], keys, tuple([visit(node[key], depth) for key in keys])
            if Container in kind.__mro__:  # much quicker than isinstance of an abstract class
                return kind, (), tuple([visit(child, depth) for child in node._children()])
            if node is None:
                return _NOTHING
            if opens(node):
                named, fixed = attributes_of(node), static_fields(kind)
                return (
                    kind,
                    tuple(named),
                    tuple([static(x) if n in fixed else visit(x, depth) for n, x in named.items()]),
                )
            if isinstance(node, str) or (is_static and is_static(node)):
                return static(node)
        leaves.append(node)
        return None

    structure = visit(tree, 0)
    found, leaves = leaves, []  # `visit` is in a cycle, which would hold a GPU's arrays until the next collection
    return found, structure


def unflatten(structure: Structure, leaves: Iterable[object]) -> Tree:
    return _build(structure, iter(leaves))


def _build(structure: Structure, leaves: Iterator[object]) -> Tree:
    if structure is None:
        return next(leaves)
    kind, keys, children = structure
    items = [_build(child, leaves) for child in children]
    if kind is tuple or kind is list:
        return kind(items)
    if kind in _DICTS:
        return kind(zip(keys, items))
    if kind is Static:
        return keys[0].value
    if has_attributes(kind):
        return with_attributes(kind, keys, items)
    if issubclass(kind, Container):
        return kind._of_children(items)
    return kind(*items) if hasattr(kind, "_fields") else None if structure == _NOTHING else kind(items)


def flatten_like(structure: Structure, tree: Tree, what: str) -> list[Any]:
    """The leaves of a tree that must have the given structure, though a list may stand for a tuple."""
    if structure is None:
        return [tree]
    kind, keys, children = structure
    if kind is Static:
        if Static(tree) != keys[0]:
            raise TypeError(f"the {what} must keep the static value {keys[0].value!r}, but have {tree!r} there")
        return []
    if kind in _DICTS and isinstance(tree, dict) and set(tree) == set(keys):
        tree = [tree[key] for key in keys]
    elif isinstance(tree, Container) and type(tree) is kind:
        tree = tree._children()
    elif has_attributes(kind) and type(tree) is kind and (named := attributes_of(tree)).keys() == set(keys):
        tree = [named[key] for key in keys]
    elif tree is None and structure == _NOTHING:
        return []
    elif kind in _DICTS or has_attributes(kind) or not isinstance(tree, tuple | list) or len(tree) != len(children):
        raise TypeError(f"the {what} must be nested like the values that they belong to")
    return [leaf for child, item in zip(children, tree) for leaf in flatten_like(child, item, what)]


def map_leaves(function: Callable[[Any], Any], tree: Tree) -> Tree:
    leaves, structure = flatten(tree)
    return unflatten(structure, map(function, leaves))


def _named_children(structure: Structure, name: str) -> dict[str, Structure]:
    """By the expressions that the user would write for them."""
    kind, keys, children = structure or (tuple, (), ())
    pairs = zip(keys or range(len(children)), children)
    return {f"{name}.{key}" if has_attributes(kind) else f"{name}[{key!r}]": child for key, child in pairs}


def names_of_leaves(structure: Structure, name: str) -> Iterator[str]:
    if structure is None:
        yield name
    for step, child in _named_children(structure, name).items():
        yield from names_of_leaves(child, step)


def first_difference(old: Structure, new: Structure, name: str) -> str | None:
    """The name of a place where two structures differ, if they do."""
    if old == new:
        return None
    if old is None or new is None or old[0] is not new[0] or (not old[1] + new[1] and len(old[2]) != len(new[2])):
        return name
    before, after = _named_children(old, name), _named_children(new, name)
    places = (first_difference(before[x], after[x], x) if x in before and x in after else x for x in before | after)
    return next(filter(None, places), name)
