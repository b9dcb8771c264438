"""The `ops` dialect: the operations that users write, with broadcasting, promotion and sparse types."""

from xdsl.ir import Dialect

from opsdialect.dialects.ops import (
    activations,
    arithmetic,
    batching,
    callbacks,
    construction,
    control,
    convolution,
    creation,
    cumulative,
    derivatives,
    einsum,
    elementary,
    floats,
    fourier,
    indexing,
    jacobians,
    joining,
    layers,
    linalg,
    logic,
    nn,
    ordering,
    products,
    python_scalars,
    random,
    rearranging,
    reductions,
    requirements,
    scattering,
    searching,
    shapes,
    special,
    statistics,
    structure,
)
from opsdialect.dialects.ops.declare import DECLARATIONS, YieldOp
from opsdialect.dialects.prim import text
from opsdialect.ir.syntax import define_op

__all__ = [
    "activations",
    "arithmetic",
    "callbacks",
    "construction",
    "control",
    "convolution",
    "creation",
    "cumulative",
    "derivatives",
    "dialect",
    "einsum",
    "elementary",
    "floats",
    "fourier",
    "indexing",
    "jacobians",
    "joining",
    "layers",
    "linalg",
    "logic",
    "nn",
    "ordering",
    "products",
    "python_scalars",
    "random",
    "rearranging",
    "reductions",
    "requirements",
    "scattering",
    "searching",
    "shapes",
    "special",
    "statistics",
    "structure",
]

ConstantOp = define_op("ops.constant", text.ConstantOp)


def dialect() -> Dialect:
    declared = (declaration.op for declaration in DECLARATIONS.values())
    transforms = [batching.VmapOp, *derivatives.DERIVATIVE_OPS.values(), *jacobians.JACOBIAN_OPS.values()]
    return Dialect("ops", [ConstantOp, YieldOp, *transforms, *declared], [])
