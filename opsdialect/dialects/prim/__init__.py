"""The `prim` dialect: the small set of primitives that every op decomposes into and autodiff works on."""

from xdsl.ir import Dialect

from opsdialect.dialects.prim import (
    arithmetic,
    array,
    boundary,
    construction,
    elementary,
    indexing,
    patterns,
    sequences,
    sparse_products,
)
from opsdialect.dialects.prim.graph import PRIMITIVES
from opsdialect.dialects.prim.text import op_class
from opsdialect.dialects.types import PatternType

__all__ = [
    "arithmetic",
    "array",
    "boundary",
    "construction",
    "dialect",
    "elementary",
    "indexing",
    "patterns",
    "sequences",
    "sparse_products",
]


def dialect() -> Dialect:
    return Dialect("prim", [op_class(primitive) for primitive in PRIMITIVES.values()], [PatternType])
