"""The `prim` dialect: the small set of primitives that every op decomposes into and autodiff works on."""

from xdsl.ir import Dialect

from opsdialect.dialects.prim import (
    arithmetic,
    array,
    boundary,
    construction,
    control,
    elementary,
    indexing,
    patterns,
    sequences,
    solving,
    sparse_products,
)
from opsdialect.dialects.prim.text import YieldOp, op_class
from opsdialect.ir.graph import PRIMITIVES
from opsdialect.ir.types import PatternType

__all__ = [
    "arithmetic",
    "array",
    "boundary",
    "construction",
    "control",
    "dialect",
    "elementary",
    "indexing",
    "patterns",
    "sequences",
    "solving",
    "sparse_products",
]


def dialect() -> Dialect:
    return Dialect("prim", [YieldOp, *map(op_class, PRIMITIVES.values())], [PatternType])
