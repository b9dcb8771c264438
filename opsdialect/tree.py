"""Functions of trees: arrays and numbers in tuples, lists, dicts and dataclasses."""

from opsdialect._frontend.tree_functions import TreeDef, flatten, leaves, map, unflatten
from opsdialect._interop.naming import publish as _publish

__all__ = ["TreeDef", "flatten", "leaves", "map", "unflatten"]
__all__ += _publish(globals())
