"""The functions of `od.tree`. As in JAX, a dict's leaves come in the order of its sorted keys."""

import builtins
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees

_IsLeaf = Callable[[Any], bool] | None


@dataclass(frozen=True, repr=False)
class TreeDef:
    """A tree without its leaves. It can be compared and hashed."""

    _structure: trees.Structure
    num_leaves: int

    def __repr__(self) -> str:
        return f"TreeDef({trees.unflatten(self._structure, itertools.repeat(...))!r})".replace("Ellipsis", "*")


def flatten(tree: Tree, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeDef]:
    """The leaves of a tree, and all the rest of it. Whatever `is_leaf` accepts is not taken apart."""
    found, structure = trees.flatten(tree, is_leaf, sorts_keys=True)
    return found, TreeDef(structure, len(found))


def unflatten(treedef: TreeDef, leaves: Iterable[Any]) -> Tree:
    """The tree that `flatten` took apart, with these leaves."""
    if not isinstance(treedef, TreeDef):
        raise at_users_line(TypeError(f"expected a TreeDef first, got {type(treedef).__name__}"), "tree.unflatten")
    if len(given := list(leaves)) != treedef.num_leaves:
        raise at_users_line(ValueError(f"expected {treedef.num_leaves} leaves, got {len(given)}"), "tree.unflatten")
    return trees.unflatten(treedef._structure, given)


def leaves(tree: Tree, is_leaf: _IsLeaf = None) -> list[Any]:
    """All that a tree holds, but for containers, strings, static fields and None."""
    return flatten(tree, is_leaf)[0]


def map(f: Callable[..., object], tree: Tree, *rest: Tree, is_leaf: _IsLeaf = None) -> Tree:
    """A tree like the first, of `f` of each leaf and of what the other trees have in its place."""
    first, treedef = flatten(tree, is_leaf)
    try:
        others = [trees.flatten_like(treedef._structure, other, "other trees") for other in rest]
    except TypeError as error:
        raise at_users_line(ValueError(f"{error}; the first is {treedef}"), "tree.map") from None
    # Dicts get their own order back, so that a compiled function takes the result as it took the first tree.
    places, structure = unflatten(treedef, range(len(first))), trees.flatten(tree, is_leaf)[1]
    results = list(builtins.map(f, first, *others))
    return trees.unflatten(structure, (results[place] for place in trees.flatten_like(structure, places, "results")))
