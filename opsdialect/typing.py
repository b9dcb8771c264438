"""Types for annotating code that uses this package."""

from opsdialect._arrays.argument_types import ArrayLike, Axes, DTypeLike, Integer, Shape, Tree
from opsdialect._arrays.array_type import Array

__all__ = ["Array", "ArrayLike", "Axes", "DTypeLike", "Integer", "Shape", "Tree"]
