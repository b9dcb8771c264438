"""Linear maps, be they dense matrices, sparse ones or functions of a vector, and how a primitive holds them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from opsdialect._algorithms.dense.stacks import flipped, identity
from opsdialect.dialects.ops import arithmetic, shapes
from opsdialect.dialects.ops.construction import sparse_eye
from opsdialect.dialects.ops.layouts import densify, is_sparse, values_on
from opsdialect.dialects.ops.products import matmul
from opsdialect.dialects.prim.arithmetic import complex_, conj, imag, real
from opsdialect.dialects.prim.array import or_zeros, reshape, zeros_like
from opsdialect.dialects.prim.patterns import assemble, pattern_of, values_of
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import Extent, Value, expect
from opsdialect.ir.primitive import Body
from opsdialect.transforms.linearize import Differentiation


class Function(NamedTuple):
    """It takes a vector of its dtype, and gives one with so many rows."""

    of_vector: Callable[[Value], Value]
    dtype: DType
    rows: Extent


Map = Value | Function | None
"""None is the identity."""
_OPERANDS = {"identity": 0, "function": 0, "dense": 1, "sparse": 2}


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

    def of_vector(x: Value) -> Value:
        pulled = Differentiation().pull_back_at(lambda y: [product(a, y)], [zeros_like(x)], [conj(x)])
        return conj(or_zeros(pulled, [x])[0])

    return a._replace(of_vector=of_vector)


def packed(maps: Sequence[Map]) -> tuple[tuple[str, ...], list[Value], list[Body]]:
    """A word for each, the operands of the matrices, and the regions of the functions."""
    formats, operands, bodies = [], list[Value](), list[Body]()
    for a in maps:
        if isinstance(a, Value):
            formats.append("sparse" if is_sparse(a) else "dense")
            operands += [pattern_of(a), values_of(a)] if is_sparse(a) else [a]
        else:
            formats.append("function" if a else "identity")
            bodies += [lambda x, a=a: [product(a, x)]] if a else []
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
