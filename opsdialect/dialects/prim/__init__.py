"""The `prim` dialect: the small set of primitives that every op decomposes into and autodiff works on."""

from xdsl.ir import Dialect

from opsdialect.dialects.prim import (
    arithmetic,
    array,
    boundary,
    callbacks,
    construction,
    control,
    convergence,
    convolution,
    custom,
    eigen_calls,
    elementary,
    factors,
    fourier,
    indexing,
    lapack,
    markers,
    patterns,
    scan,
    sequences,
    small_matrices,
    sparse_products,
    sparsity,
    special,
    special_calls,
    windows,
)
from opsdialect.dialects.prim.text import YieldOp, op_class
from opsdialect.ir.graph import PRIMITIVES
from opsdialect.ir.types import FactorsType, PatternType

__all__ = [
    "arithmetic",
    "array",
    "boundary",
    "callbacks",
    "construction",
    "control",
    "convergence",
    "convolution",
    "custom",
    "dialect",
    "eigen_calls",
    "elementary",
    "factors",
    "fourier",
    "indexing",
    "lapack",
    "markers",
    "patterns",
    "scan",
    "sequences",
    "small_matrices",
    "sparse_products",
    "sparsity",
    "special",
    "special_calls",
    "windows",
]


def dialect() -> Dialect:
    return Dialect("prim", [YieldOp, *map(op_class, PRIMITIVES.values())], [FactorsType, PatternType])
