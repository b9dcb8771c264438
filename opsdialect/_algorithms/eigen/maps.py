"""Linear maps, be they dense matrices, sparse ones or functions of a vector, and how a primitive holds them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opsdialect._algorithms.dense.stacks import flipped, identity
from opsdialect._algorithms.krylov.linearity import adjoint_of
from opsdialect._algorithms.solve import solve, solve_function
from opsdialect.dialects.ops import arithmetic, shapes
from opsdialect.dialects.ops.construction import sparse_eye
from opsdialect.dialects.ops.layouts import densify, is_sparse, values_on
from opsdialect.dialects.ops.products import matmul
from opsdialect.dialects.prim.arithmetic import complex_, conj, imag, real
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.patterns import assemble, pattern_of, values_of
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, DType
from opsdialect.ir.graph import Extent, Value, expect
from opsdialect.ir.primitive import Body


class Function(NamedTuple):
    """It takes a vector of its dtype, and gives one with so many rows."""

    of_vector: Callable[[Value], Value]
    dtype: DType
    rows: Extent


Map = Value | Function | None
"""None is the identity."""
_DIGITS_OF_A_SOLVE = 0.8
_OPERANDS = {"identity": 0, "function": 0, "dense": 1, "sparse": 2}


def are_stored(*maps: Map) -> bool:
    return not any(isinstance(a, Function) for a in maps)


def product(a: Map, x: Value) -> Value:
    """With a vector, or with the columns of a matrix."""
    if a is None:
        return x
    if isinstance(a, Value):
        return reshape(matmul(a, x), shape=(x.shape[0] if a.shape[0] == a.shape[1] else a.shape[0], *x.shape[1:]))
    if dtypes.is_complex(x.dtype) and not dtypes.is_complex(a.dtype):
        return complex_(product(a, real(x)), product(a, imag(x)))
    if x.rank == 1:
        return reshape(a.of_vector(x), shape=(a.rows,))
    return flipped(scan(lambda _, column: [product(a, column)], [], [flipped(x)], x.shape[1])[0])


def transposed(a: Map) -> Map:
    """Of a square one, if it is a function."""
    if not isinstance(a, Function):
        return None if a is None else shapes.transpose(a)
    return a._replace(of_vector=lambda x: conj(adjoint_of(as_body(a), x)(conj(x))[0]))


def as_body(a: Map) -> Body:
    return lambda x: [product(a, x)]


def solved(matrix: Value, b: Value) -> Value:
    x: Value | Sequence[Value] = solve(matrix, b)
    return x if isinstance(x, Value) else x[0]


def iterated(operator: Callable[[Value], Value], b: Value, method: str, preconditioner: Map = None) -> Value:
    """The solution for a vector, about as exact as rounding allows."""
    rtol = constant(float(np.finfo(b.dtype).eps ** _DIGITS_OF_A_SOLVE), FLOAT64)
    regions = [lambda x: [operator(x)], *([] if preconditioner is None else [as_body(preconditioner)])]
    x: Value = solve_function(b, rtol, method=method, limits=("rtol",), allows_rounding=True, regions=regions)[0]
    return x


def packed(maps: Sequence[Map]) -> tuple[tuple[str, ...], list[Value], list[Body]]:
    """A word for each, the operands of the matrices, and the regions of the functions."""
    formats, operands, bodies = [], list[Value](), list[Body]()
    for a in maps:
        if isinstance(a, Value):
            formats.append("sparse" if is_sparse(a) else "dense")
            operands += [pattern_of(a), values_of(a)] if is_sparse(a) else [a]
        else:
            formats.append("function" if a else "identity")
            bodies += [as_body(a)] if a else []
    return tuple(formats), operands, bodies


def unpacked(
    formats: Sequence[str], operands: Sequence[Value], bodies: Sequence[Body], dtype: DType, rows: Sequence[Extent]
) -> list[Map]:
    """The inverse of `packed`. `rows` has those of each map."""
    expect(set(formats) <= _OPERANDS.keys() and len(formats) == len(rows), "a known format for each map")
    counts = sum(_OPERANDS[format] for format in formats), formats.count("function")
    expect(counts == (len(operands), len(bodies)), "operands for each matrix, and a region for each function")

    def one(format: str, rows: Extent, values: Iterator[Value], regions: Iterator[Body]) -> Map:
        if format == "function":
            body = next(regions)
            return Function(lambda x: body(x)[0], dtype, rows)
        if format == "sparse":
            return assemble(next(values), next(values), format="csr")
        return next(values) if format == "dense" else None

    sources = iter(operands), iter(bodies)
    return [one(*each, *sources) for each in zip(formats, rows)]


class Aligned(NamedTuple):
    """The numbers of `A`, `M` and the identity: as dense matrices, or on a pattern that holds them all."""

    a: Value
    m: Value
    identity: Value
    pattern: tuple[Value, ...]

    @staticmethod
    def of(a: Value, m: Value | None) -> "Aligned":
        if not is_sparse(a) or not (m is None or is_sparse(m)):
            ones = identity(a.shape, a.dtype)
            return Aligned(densify(a), ones if m is None else reshape(densify(m), shape=a.shape), ones, ())
        ones = sparse_eye(shape=a.shape, dtype=a.dtype)
        pattern = pattern_of(arithmetic.add(a if m is None else arithmetic.add(a, m), ones))
        return Aligned(
            values_on(pattern, a), values_on(pattern, ones if m is None else m), values_on(pattern, ones), (pattern,)
        )
