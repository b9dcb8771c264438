"""Nested tuples, lists and dicts, as a hashable structure and a flat list of leaves."""

import abc
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

from opsdialect._arrays.argument_types import Tree

Structure = tuple[Any, tuple[Any, ...], tuple[Any, ...]] | None
"""A container's type, its keys if it is a dict, and its children's structures; None for a leaf."""

MAX_DEPTH = 100

_NOTHING: Structure = (type(None), (), ())
_DICTS: dict[type, type] = {dict: dict, OrderedDict: OrderedDict, defaultdict: dict}
"""Each kind of dict that is a container, and what it comes back as. SciPy's DOK arrays are dicts too, but leaves."""


class Container(abc.ABC):
    """One of our own classes that holds arrays, and is taken apart like a tuple."""

    __slots__ = ()

    @abc.abstractmethod
    def _children(self) -> tuple[Any, ...]: ...

    @classmethod
    @abc.abstractmethod
    def _of_children(cls, children: Sequence[Any]) -> Self: ...


def flatten(tree: Tree) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []

    def visit(node: Tree, depth: int) -> Structure:
        if depth > MAX_DEPTH:
            raise ValueError(f"tuples, lists and dicts nest at most {MAX_DEPTH} deep, and none may hold itself")
        if isinstance(node, tuple | list):
            return type(node), (), tuple([visit(child, depth + 1) for child in node])
        if type(node) in _DICTS:
            return _DICTS[type(node)], tuple(node), tuple([visit(child, depth + 1) for child in node.values()])
        if Container in type(node).__mro__:  # much quicker than isinstance of an abstract class
            return type(node), (), tuple([visit(child, depth + 1) for child in node._children()])
        if node is None:
            return _NOTHING
        leaves.append(node)
        return None

    return leaves, visit(tree, 0)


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
    if issubclass(kind, Container):
        return kind._of_children(items)
    return kind(*items) if hasattr(kind, "_fields") else None if structure == _NOTHING else kind(items)


def flatten_like(structure: Structure, tree: Tree, what: str) -> list[Any]:
    """The leaves of a tree that must have the given structure, though a list may stand for a tuple."""
    if structure is None:
        return [tree]
    kind, keys, children = structure
    if kind in _DICTS and isinstance(tree, dict) and set(tree) == set(keys):
        tree = [tree[key] for key in keys]
    elif isinstance(tree, Container) and type(tree) is kind:
        tree = tree._children()
    elif tree is None and structure == _NOTHING:
        return []
    elif kind in _DICTS or not isinstance(tree, tuple | list) or len(tree) != len(children):
        raise TypeError(f"the {what} must be nested like the values that they belong to")
    return [leaf for child, item in zip(children, tree) for leaf in flatten_like(child, item, what)]


def map_leaves(function: Callable[[Any], Any], tree: Tree) -> Tree:
    leaves, structure = flatten(tree)
    return unflatten(structure, map(function, leaves))
