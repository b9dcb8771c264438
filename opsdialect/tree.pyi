# tools/document_api.py writes this file from the module and the declarations of its ops.
"""Functions of trees: arrays and numbers in tuples, lists, dicts and dataclasses."""

from opsdialect._frontend.tree_functions import TreeDef, flatten, leaves, map, unflatten

__all__ = ["TreeDef", "flatten", "leaves", "map", "unflatten"]
